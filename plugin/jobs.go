package plugin

// A JobOrder is about a plugin's own cron jobs. Each run of one is a turn with only the plugin's own tools.
type JobOrder struct {
	// Action is "add", "edit", "enable", "disable", "remove" or "list". An edit changes the fields that are set.
	Action string `json:"action"`
	// Job is the id or name of the one that is meant.
	Job string `json:"job,omitempty"`

	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	// One of Cron ("0 9 * * 1-5"), Every ("30m") and At ("2031-05-17 09:30" or "20m") says when.
	Cron  string `json:"cron,omitempty"`
	Every string `json:"every,omitempty"`
	At    string `json:"at,omitempty"`
	Zone  string `json:"tz,omitempty"`

	Prompt         string  `json:"prompt,omitempty"`
	TimeoutSeconds float64 `json:"timeoutSeconds,omitempty"`
	// Channel and To name the chat that gets each reply.
	Channel string `json:"channel,omitempty"`
	To      string `json:"to,omitempty"`
}
