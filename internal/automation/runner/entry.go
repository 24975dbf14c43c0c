package runner

import (
	"cmp"
	"strings"
)

// An Entry is a run as a line of history, in OpenClaw's shape.
type Entry struct {
	Time   int64  `json:"ts"`
	JobID  string `json:"jobId,omitempty"`
	RunID  string `json:"runId"`
	Source string `json:"source"`
	// Action is "finished", or "started" while the run is open.
	Action string `json:"action"`
	// Status is one of OpenClaw's three, and Outcome is exact.
	Status           Status `json:"status,omitempty"`
	Outcome          Status `json:"outcome"`
	CompletionStatus string `json:"completionStatus,omitempty"`
	Error            string `json:"error,omitempty"`
	Summary          string `json:"summary,omitempty"`
	RunAt            int64  `json:"runAtMs,omitempty"`
	DurationMS       int64  `json:"durationMs"`
	Slots            Slots  `json:"slots,omitzero"`

	Delivered      bool   `json:"delivered,omitempty"`
	DeliveryStatus string `json:"deliveryStatus,omitempty"`
	DeliveryError  string `json:"deliveryError,omitempty"`
}

// Entry sums the run up.
func (r *Run) Entry() Entry {
	entry := Entry{
		Time: cmp.Or(r.EndedAt, r.CreatedAt), RunID: r.ID, Source: r.Source, Action: "started", Outcome: r.Status,
		Error: r.Error, RunAt: cmp.Or(r.StartedAt, r.CreatedAt), Slots: r.Slots, DeliveryStatus: "not-requested",
	}
	if id, isJob := strings.CutPrefix(r.Source, "cron:"); isJob {
		entry.JobID = id
	}
	if !r.Status.Over() {
		if r.Target != (Target{}) {
			entry.DeliveryStatus = "pending"
		}
		return entry
	}
	entry.Action, entry.DurationMS = "finished", r.EndedAt-entry.RunAt
	entry.Status, entry.CompletionStatus = Failed, "failed"
	switch r.Status {
	case OK:
		if entry.Status, entry.Summary = OK, r.Output(); r.Problem() == "" {
			entry.CompletionStatus = "succeeded"
		}
	case Skipped, Missed:
		entry.Status = Skipped
	}
	if r.Delivery != nil {
		words := map[Status]string{OK: "delivered", Failed: "not-delivered", Interrupted: "unknown", Skipped: "not-requested"}
		entry.Delivered, entry.DeliveryStatus, entry.DeliveryError = r.Delivery.Status == OK, cmp.Or(words[r.Delivery.Status], "pending"), r.Delivery.Error
	}
	return entry
}
