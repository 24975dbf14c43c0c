package session

import (
	"context"
	"time"

	"github.com/chela-gateway/chela/internal/agent"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

// A Request is a message to an agent.
type Request struct {
	// Caller comes from [Roster.Locate], with the sender filled in. Its RunID is
	// the idempotency key: a request that repeats one is not run again.
	Caller plugin.Caller
	// Input is usually one user message.
	Input []plugin.Message

	// MayApprove lets the sender answer approvals with /approve.
	MayApprove  bool
	ExtraSystem string
	// Model overrides the agent's.
	Model       string
	ClientTools []plugin.ToolSpec
	Timeout     time.Duration

	// Accepted is called once the message is stored, and before any event. Neither it nor Observe may block.
	Accepted func(*Run)
	Observe  func(agent.Event)

	// typed is the last message with its secrets still in it, for a command that takes one.
	typed plugin.Message
}

// Say makes the input for a text message.
func Say(text string) []plugin.Message {
	return []plugin.Message{{Role: plugin.RoleUser, Content: plugin.Text(text)}}
}

// The ways in which a run can end.
const (
	StatusOK      = "ok"
	StatusError   = "error"
	StatusAborted = "aborted"
)

// Outcome is how a run ended.
type Outcome struct {
	Status string `json:"status"`
	Error  string `json:"error,omitempty"`
	agent.Answer
	MediaURLs  []string `json:"mediaUrls,omitempty"`
	SessionID  string   `json:"sessionId,omitempty"`
	DurationMS int64    `json:"durationMs"`
}

// A Run is the handling of one message.
type Run struct {
	Caller plugin.Caller

	cancel  context.CancelCauseFunc
	done    chan struct{}
	outcome Outcome
	// followed is set for a run that only waits for its twin on another gateway.
	followed bool
}

// Done closes when the run is over.
func (r *Run) Done() <-chan struct{} { return r.done }

// Outcome waits for the run to be over.
func (r *Run) Outcome() Outcome {
	<-r.done
	return r.outcome
}

// Abort stops the run. Its message stays in the conversation.
func (r *Run) Abort() { r.cancel(errStopped) }

func (r Request) check() error {
	if len(r.Caller.RunID) > maxKeyBytes {
		return badRequest("an idempotency key is at most %d bytes", maxKeyBytes)
	}
	if len(r.Input) == 0 || r.last().Role == plugin.RoleUser && isBlank(r.last().Content) {
		return badRequest("the message is empty")
	}
	return nil
}

func (r Request) last() plugin.Message { return r.Input[len(r.Input)-1] }

func (r Request) stored() store.Run {
	return store.Run{ID: r.Caller.RunID, SessionKey: r.Caller.SessionKey, Input: r.Input}
}
