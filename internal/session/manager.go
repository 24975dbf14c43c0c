// Package session takes messages in, keeps each conversation's turns in order,
// and sees that no acknowledged message is lost.
package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-gateway/chela/internal/guard/approval"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/llm"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/trace"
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
	Bindings     Bindings
}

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
	totals totals
	active sync.WaitGroup
	// lifetime ends when a shutdown will wait no longer.
	lifetime context.Context
	end      context.CancelCauseFunc
	// doors are shared out among the conversations.
	doors [64]sync.Mutex

	recovering  sync.Mutex
	recoveryDue atomic.Bool

	mu            sync.Mutex
	runs          map[string]*Run
	conversations map[string]*conversation
	// notes are what plugins have left for each conversation's next turn.
	notes map[string][]string
	// unrecorded are the outcomes that are yet to be stored.
	unrecorded map[string]Outcome
	closed     bool
}

// New makes a manager, which needs [Manager.Configure] before use.
func New(parts Parts) *Manager {
	m := &Manager{
		Parts: parts, runs: map[string]*Run{}, notes: map[string][]string{}, conversations: map[string]*conversation{}, unrecorded: map[string]Outcome{},
	}
	m.lifetime, m.end = context.WithCancelCause(context.Background())
	m.listenToPeers()
	return m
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
	return m.submit(request, m.handle)
}

func (m *Manager) submit(request Request, handle func(context.Context, Request, *place) Outcome) (run *Run, repeated bool, err error) {
	request.Caller.RunID = cmp.Or(request.Caller.RunID, rand.Text())
	if err := request.check(); err != nil {
		return nil, false, err
	}
	request.typed, request.Input = request.last(), m.Redactor.Messages(request.Input)
	for i := range request.Input {
		request.Input[i].Timestamp = time.Now().UnixMilli()
	}
	ctx, cancel := context.WithCancelCause(m.lifetime)
	run = &Run{Caller: request.Caller, cancel: cancel, done: make(chan struct{})}
	place, earlier, err := m.accept(ctx, run, request)
	if err != nil || earlier != nil {
		if earlier != run {
			cancel(nil)
		}
		return earlier, earlier != nil, err
	}
	if request.Accepted != nil {
		request.Accepted(run)
	}
	go func() { m.finish(run, place, handle(ctx, request, place)) }()
	return run, false, nil
}

// accept lets one message of a conversation in at a time, so that the order on disk is the order in line.
// It returns a place in that line, or else the run that a repeated request is to follow.
func (m *Manager) accept(ctx context.Context, run *Run, request Request) (*place, *Run, error) {
	id, key := run.Caller.RunID, run.Caller.SessionKey
	door := &m.doors[crc32.ChecksumIEEE([]byte(key))%uint32(len(m.doors))]
	door.Lock()
	defer door.Unlock()
	if active, err := m.enrol(run, request); active != nil || err != nil {
		return nil, active, err
	}
	earlier, err := m.Store.Accept(request.stored())
	if err != nil {
		err = fmt.Errorf("store the message: %w", err)
		m.recoverSoon() // It may have been stored all the same.
	} else if earlier != nil {
		err = sameConversation(id, earlier.SessionKey, key)
	}
	if err != nil {
		m.release(run, nil, Outcome{})
		return nil, nil, err
	}
	if earlier != nil && (earlier.Outcome != nil || !m.Store.Shared()) {
		m.follow(ctx, run, earlier.Outcome)
		return nil, run, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if run.followed = earlier != nil; run.followed {
		go m.follow(ctx, run, nil)
		return nil, run, nil
	}
	return m.join(run), nil, nil
}

// enrol counts a run as active, unless there is no room or one with its id is.
func (m *Manager) enrol(run *Run, request Request) (active *Run, err error) {
	name, _ := parseCommand(request.last())
	m.mu.Lock()
	defer m.mu.Unlock()
	id, key := run.Caller.RunID, run.Caller.SessionKey
	if active := m.runs[id]; active != nil {
		return active, sameConversation(id, active.Caller.SessionKey, key)
	}
	waiting := m.conversations[key]
	if m.closed {
		return nil, fmt.Errorf("%w, as it is shutting down", ErrBusy)
	}
	if !slices.Contains(unblockers, name) && (len(m.runs) >= maxInAll || waiting != nil && len(waiting.places) >= maxPerConversation) {
		return nil, fmt.Errorf("%w, as too many are waiting; try again shortly", ErrBusy)
	}
	m.runs[id] = run
	m.active.Add(1)
	return nil, nil
}

func sameConversation(id, was, is string) error {
	if was != is {
		return badRequest("the idempotency key %q was used in another conversation; make a new one for each message", id)
	}
	return nil
}

func (m *Manager) finish(run *Run, place *place, outcome Outcome) {
	if place.stranded {
		m.release(run, place, outcome)
		return
	}
	if err := m.Store.Finish(run.Caller.RunID, outcome); err != nil {
		m.Log.Error("could not record the end of a turn", "error", err)
		m.mu.Lock()
		m.unrecorded[run.Caller.RunID] = outcome
		m.mu.Unlock()
		defer m.recoverSoon()
	}
	m.release(run, place, outcome)
}

// release undoes [Manager.enrol], and gives up the run's place if it has one.
func (m *Manager) release(run *Run, place *place, outcome Outcome) {
	defer m.active.Done()
	defer run.cancel(nil)
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.runs, run.Caller.RunID)
	if place != nil {
		m.leave(place)
	}
	run.outcome = outcome
	close(run.done)
}

// Close refuses new messages, lets the turns finish until ctx ends, and stops the rest.
func (m *Manager) Close(ctx context.Context) {
	m.mu.Lock()
	m.closed = true
	m.mu.Unlock()
	defer context.AfterFunc(ctx, func() { m.end(errShutdown) })()
	m.active.Wait()
}
