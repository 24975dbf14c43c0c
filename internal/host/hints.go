package host

// A Hint says how a form shows a config key. Manifests give numbers where texts belong, and a form is no reason to refuse one.
type Hint struct {
	Label       any  `json:"label,omitempty"`
	Placeholder any  `json:"placeholder,omitempty"`
	Help        any  `json:"help,omitempty"`
	Advanced    any  `json:"advanced,omitempty"`
	Sensitive   bool `json:"sensitive,omitempty"`
}
