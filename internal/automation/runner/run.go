package runner

import (
	"encoding/json"
	"slices"

	"github.com/chela-gateway/chela/internal/automation/sop"
	"github.com/chela-gateway/chela/plugin"
)

// A Status is that of a run, of one of its steps, or of its delivery.
type Status string

// The statuses.
const (
	Pending Status = "pending"
	Running Status = "running"
	// Waiting is for the owner's approval.
	Waiting Status = "waiting"

	OK     Status = "ok"
	Failed Status = "error"
	// Interrupted was cut off, and nobody knows how far it got.
	Interrupted Status = "interrupted"
	Cancelled   Status = "cancelled"
	Skipped     Status = "skipped"
	Missed      Status = "missed"
)

// Over reports whether the status is final.
func (s Status) Over() bool { return s != Pending && s != Running && s != Waiting }

// A Run is a procedure and how far it has got. A job's turn or tool call is a procedure of one step.
type Run struct {
	ID string `json:"id"`
	// Source is "cron:<job id>", "hook:<name>" or "sop:<name>", and Title says the same in words.
	Source string `json:"source"`
	Title  string `json:"title"`
	Work
	Target Target `json:"target,omitzero"`
	// RetryDelay is the delivery's.
	RetryDelay string `json:"retryDelay,omitempty"`
	Slots      Slots  `json:"slots,omitzero"`

	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	// Verdict is set while it rolls back, and becomes its Status.
	Verdict  Status      `json:"verdict,omitempty"`
	Steps    []StepState `json:"steps,omitempty"`
	Delivery *State      `json:"delivery,omitempty"`
	// Failures counts the source's runs in a row that failed or were not delivered, up to this one.
	Failures int `json:"failures,omitempty"`

	CreatedAt int64 `json:"createdAtMs"`
	StartedAt int64 `json:"startedAtMs,omitempty"`
	EndedAt   int64 `json:"endedAtMs,omitempty"`

	// Holder is the gateway that is at work on it.
	Holder       string `json:"holder,omitempty"`
	CancelWanted bool   `json:"cancelWanted,omitempty"`
	// Successor is a run that starts when this one ends.
	Successor string `json:"successor,omitempty"`
}

// Work is what a run does, and with whose rights.
type Work struct {
	// SOP names the file that Procedure is a copy of. An edit to the file does not reach a run that has begun.
	SOP       string        `json:"sop,omitempty"`
	Procedure sop.Procedure `json:"procedure,omitzero"`
	// Chore is a job of Chela's own, which the one step stands for.
	Chore string `json:"chore,omitempty"`
	// Verbatim work has no references to fill in.
	Verbatim bool            `json:"verbatim,omitempty"`
	Input    json.RawMessage `json:"input,omitempty"`
	// Caller has a SessionKey only if the steps are to share that conversation.
	Caller plugin.Caller `json:"caller,omitzero"`
}

// Single makes a procedure of one action.
func Single(action sop.Action) sop.Procedure {
	return sop.Procedure{Steps: []sop.Step{{ID: "main", Action: action}}}
}

// Slots are the times of a schedule that a run stands for: more than one after downtime.
type Slots struct {
	First int64 `json:"firstMs"`
	Last  int64 `json:"lastMs"`
	// Count is 0 if there were too many to count.
	Count int `json:"count"`
}

// A StepState is that of a step, and of its rollback once that is due.
type StepState struct {
	ID string `json:"id"`
	State
	Rollback *State `json:"rollback,omitempty"`
}

// A State is how one action has gone.
type State struct {
	Status Status `json:"status"`
	// Attempts counts its starts, and Interruptions those that were cut off.
	Attempts      int `json:"attempts,omitempty"`
	Interruptions int `json:"interruptions,omitempty"`
	Result
	Error string `json:"error,omitempty"`
	// Question is what an approval asks.
	Question string `json:"question,omitempty"`
	// Until is when a retry is due or an approval lapses.
	Until     int64 `json:"untilMs,omitempty"`
	StartedAt int64 `json:"startedAtMs,omitempty"`
	EndedAt   int64 `json:"endedAtMs,omitempty"`
}

// A Result is what an action gave.
type Result struct {
	Output  string          `json:"output,omitempty"`
	Details json.RawMessage `json:"details,omitempty"`
	// Cut is set if it was too large to keep whole.
	Cut bool `json:"cut,omitempty"`
}

// Open reports whether anything is left to do, if only the delivery.
func (r *Run) Open() bool { return !r.Status.Over() || r.Delivery != nil && !r.Delivery.Status.Over() }

// Output is that of the last step that gave one.
func (r *Run) Output() string {
	if last := r.lastToAnswer(); last >= 0 {
		return r.Steps[last].Output
	}
	return ""
}

func (r *Run) lastToAnswer() int {
	for i, step := range slices.Backward(r.Steps) {
		if step.Status == OK && step.Question == "" {
			return i
		}
	}
	return -1
}

// Problem says why the run or its delivery failed, if either did.
func (r *Run) Problem() string {
	if r.Status == Failed || r.Status == Interrupted {
		return r.Error
	}
	if r.Delivery != nil && r.Delivery.Error != "" {
		return "it ran, but its delivery failed: " + r.Delivery.Error
	}
	return ""
}

// Approval is the step that waits for the owner, or nil.
func (r *Run) Approval() *StepState {
	for i := range r.Steps {
		if r.Steps[i].Status == Waiting {
			return &r.Steps[i]
		}
	}
	return nil
}
