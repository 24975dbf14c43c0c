// Package session takes messages in, keeps each conversation's turns in order,
// and sees that no acknowledged message is lost.
package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-gateway/chela/internal/agent"
	"github.com/chela-gateway/chela/internal/approval"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/llm"
	"github.com/chela-gateway/chela/internal/redact"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/trace"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// Past these many unfinished messages, more are refused.
	maxPerConversation = 64
	maxInAll           = 4096
)

var (
	// ErrBusy means that the message was not taken, and may be sent again later.
	ErrBusy = errors.New("the gateway cannot take a message now")

	errStopped  = errors.New("the turn was stopped")
	errShutdown = errors.New("the gateway shut down during the turn")
)

// Config is what the manager takes from the gateway's config.
type Config struct {
	*Roster
	Models       *llm.Router
	Channels     map[string]ChannelSettings
	ControlChats ControlChats
}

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

// Parts are what a manager works with.
type Parts struct {
	Store     *store.Store
	Host      *host.Host
	Skills    Skills
	Approvals *approval.Desk
	Redactor  *redact.Set
	Traces    trace.Sink
	Log       *slog.Logger
}

// Manager runs the conversations.
type Manager struct {
	Parts
	config atomic.Pointer[Config]
	turns  limiter
	active sync.WaitGroup

	mu            sync.Mutex
	runs          map[string]*Run
	conversations map[string]*conversation
	// notes are what plugins have left for each conversation's next turn.
	notes  map[string][]string
	closed bool
}

// New makes a manager, which needs [Manager.Configure] before use.
func New(parts Parts) *Manager {
	return &Manager{Parts: parts, runs: map[string]*Run{}, notes: map[string][]string{}, conversations: map[string]*conversation{}}
}

// Configure applies to the turns that start from now on.
func (m *Manager) Configure(cfg *Config) {
	m.config.Store(cfg)
	m.turns.setLimit(cfg.MaxConcurrent)
}

// Config returns the config in force.
func (m *Manager) Config() *Config { return m.config.Load() }

// Submit stores a message and starts on it. If its idempotency key is known,
// the earlier run is returned, with repeated set.
func (m *Manager) Submit(request Request) (run *Run, repeated bool, err error) {
	request.Caller.RunID = cmp.Or(request.Caller.RunID, rand.Text())
	if err := request.check(); err != nil {
		return nil, false, err
	}
	request.typed, request.Input = request.last(), m.Redactor.Messages(request.Input)
	for i := range request.Input {
		request.Input[i].Timestamp = time.Now().UnixMilli()
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	run = &Run{Caller: request.Caller, cancel: cancel, done: make(chan struct{})}
	place, earlier, err := m.accept(run, request)
	if err != nil || earlier != nil {
		cancel(nil)
		return earlier, earlier != nil, err
	}
	if request.Accepted != nil {
		request.Accepted(run)
	}
	go func() {
		defer m.active.Done()
		defer cancel(nil)
		m.finish(run, place, m.handle(ctx, request, place))
	}()
	return run, false, nil
}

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

// accept holds the lock while it stores, so that the order on disk is the order in line.
func (m *Manager) accept(run *Run, request Request) (*place, *Run, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	id, key := run.Caller.RunID, run.Caller.SessionKey
	if active := m.runs[id]; active != nil {
		return nil, active, sameConversation(id, active.Caller.SessionKey, key)
	}
	name, _ := parseCommand(request.last())
	waiting := m.conversations[key]
	if m.closed {
		return nil, nil, fmt.Errorf("%w, as it is shutting down", ErrBusy)
	}
	if !slices.Contains(unblockers, name) && (len(m.runs) >= maxInAll || waiting != nil && len(waiting.places) >= maxPerConversation) {
		return nil, nil, fmt.Errorf("%w, as too many are waiting; try again shortly", ErrBusy)
	}
	earlier, err := m.Store.Accept(request.stored())
	if err != nil {
		return nil, nil, fmt.Errorf("store the message: %w", err)
	}
	if earlier != nil {
		close(run.done)
		if json.Unmarshal(earlier.Outcome, &run.outcome) != nil {
			run.outcome = interrupted
		}
		return nil, run, sameConversation(id, earlier.SessionKey, key)
	}
	m.runs[id] = run
	m.active.Add(1)
	return m.join(run), nil, nil
}

func sameConversation(id, was, is string) error {
	if was != is {
		return badRequest("the idempotency key %q was used in another conversation; make a new one for each message", id)
	}
	return nil
}

func (m *Manager) finish(run *Run, place *place, outcome Outcome) {
	if err := m.Store.Finish(run.Caller.RunID, outcome); err != nil {
		m.Log.Error("could not record the end of a turn", "error", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.runs, run.Caller.RunID)
	m.leave(place)
	run.outcome = outcome
	close(run.done)
}

var interrupted = Outcome{Status: StatusError, Error: "the gateway stopped before it answered; the message is in the conversation"}

// Recover runs at a gateway's start. It puts the messages that a crash left
// waiting into their conversations, without running them: their tools may have run already.
func (m *Manager) Recover() error {
	runs, err := m.Store.Unfinished()
	if err != nil {
		return err
	}
	for _, run := range runs {
		if len(run.Input) > 0 {
			if name, _ := parseCommand(run.Input[len(run.Input)-1]); name == "" {
				if _, err := m.Store.Begin(run); err != nil {
					return err
				}
			}
		}
		if err := m.Store.Finish(run.ID, interrupted); err != nil {
			return err
		}
	}
	return nil
}

// Close refuses new messages, lets the turns finish until ctx ends, and stops the rest.
func (m *Manager) Close(ctx context.Context) {
	m.mu.Lock()
	m.closed = true
	m.mu.Unlock()
	defer context.AfterFunc(ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, run := range m.runs {
			run.cancel(errShutdown)
		}
	})()
	m.active.Wait()
}
