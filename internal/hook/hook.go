// Package hook is the one bus that every plugin's hooks hang on.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/internal/trace"
	"github.com/chela-gateway/chela/internal/usage"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// DefaultTimeout is how long a handler may take, unless it asks for another time.
	DefaultTimeout = 15 * time.Second
	// MaxTimeout is the most that it may ask for.
	MaxTimeout = 10 * time.Minute
)

// Admin stands in for a plugin's id in the hooks that the config declares. No plugin's id has its form.
const Admin = "(config)"

// maxBacklog is how many events a slow observer may fall behind before it misses some.
const maxBacklog = 4096

// headStart is the longest that an observer waits for those of a higher priority, so that a stuck one stops no other.
const headStart = 2 * time.Second

type role string

const (
	observer role = "observer"
	modifier role = "modifier"
	guard    role = "guard"
)

var roles = map[plugin.HookEvent]role{
	plugin.BeforeToolCall:     guard,
	plugin.ToolReturning:      guard,
	plugin.BeforeModelCall:    guard,
	plugin.TurnEnding:         modifier,
	plugin.BeforePromptBuild:  modifier,
	plugin.MessageSending:     modifier,
	plugin.MessageDispatching: modifier,
	plugin.MessageStoring:     modifier,
	plugin.ContextAssemble:    modifier,
	plugin.ContextIngest:      modifier,
	plugin.MemoryPrompt:       modifier,
	plugin.AgentEnd:           observer,
	plugin.CompactionStart:    observer,
	plugin.CompactionEnd:      observer,
	plugin.SubagentEnd:        observer,
	plugin.CommandUsed:        modifier,
	plugin.GatewayStart:       observer,
	plugin.GatewayStop:        observer,
	plugin.MessageReceived:    observer,
	plugin.MessageSent:        observer,
	plugin.AfterToolCall:      observer,
	plugin.SessionStart:       observer,
	plugin.SessionEnd:         observer,
	plugin.LLMInput:           observer,
	plugin.LLMOutput:          observer,
}

// Events lists the events that fire.
func Events() []plugin.HookEvent { return slices.Sorted(maps.Keys(roles)) }

// A Denial is a guard's considered no, where any other error is its failure. Both deny.
type Denial string

func (d Denial) Error() string { return string(d) }

// A Handler is one subscription.
type Handler struct {
	Plugin   string
	Name     string
	Event    plugin.HookEvent
	Priority int
	Timeout  time.Duration
	Run      plugin.HookHandler
	// When, if set, passes over the events that are not for it.
	When func(*plugin.Event) bool
	// Background makes it an observer, whatever its event.
	Background bool
	// Failed hears of each failure that does not deny a call.
	Failed func(error)

	meter   usage.Meter
	denials atomic.Int64

	mu      sync.Mutex
	backlog []notice
	// idle is nil, or closes when the backlog is done.
	idle chan struct{}
}

// A notice is an event on its way to an observer.
type notice struct {
	event plugin.Event
	// after has the seen of each observer that goes first, and counts until the deadline.
	after    []chan struct{}
	deadline time.Time
	// seen is nil unless another observer may wait for this one.
	seen chan struct{}
}

func (h *Handler) owner() string {
	if h.Plugin == Admin {
		return "the config"
	}
	return "plugin " + h.Plugin
}

func (h *Handler) role() role {
	if h.Background {
		return observer
	}
	return roles[h.Event]
}

// A Bus is an immutable set of handlers.
type Bus map[plugin.HookEvent][]*Handler

// NewBus orders handlers by falling priority. Ties keep the order given.
func NewBus(handlers []*Handler) Bus {
	bus := Bus{}
	for _, handler := range slices.SortedStableFunc(slices.Values(handlers), func(a, b *Handler) int { return cmp.Compare(b.Priority, a.Priority) }) {
		bus[handler.Event] = append(bus[handler.Event], handler)
	}
	return bus
}

// Emit runs an event's handlers and leaves their changes in it. It fails only when a guard denies.
func (b Bus) Emit(ctx context.Context, event *plugin.Event) error {
	handlers := b[event.Name]
	var higher, told []chan struct{}
	for i, handler := range handlers {
		if i > 0 && handler.Priority < handlers[i-1].Priority {
			higher = told
		}
		if handler.When != nil && !handler.When(event) {
			continue
		}
		role := handler.role()
		if role == observer {
			n := notice{event: *event, after: higher}
			if higher != nil {
				n.deadline = time.Now().Add(headStart)
			}
			if handler.Priority > handlers[len(handlers)-1].Priority {
				n.seen = make(chan struct{})
				told = append(told, n.seen)
			}
			handler.enqueue(n)
			continue
		}
		changed, err := handler.call(ctx, *event)
		switch {
		case err == nil:
			if adopt(event, changed); event.Name == plugin.BeforeModelCall && event.Handled {
				return nil
			}
		case role == guard:
			return fmt.Errorf("hook %s of %s: %w", handler.Name, handler.owner(), err)
		case ctx.Err() == nil:
			handler.Failed(err)
		}
	}
	return nil
}

// adopt takes only the changes that have an effect. A handler that could rename
// the tool would hide it from the guards that follow.
func adopt(event *plugin.Event, changed plugin.Event) {
	if event.Tool.Args = changed.Tool.Args; event.Name != plugin.CommandUsed {
		event.Text = changed.Text
	}
	event.Tool.Result, event.Assembled = changed.Tool.Result, changed.Assembled
	event.Refused = event.Refused || changed.Refused
	event.Tool.Ask = cmp.Or(event.Tool.Ask, changed.Tool.Ask)
	event.Prompt.System, event.Prompt.Context = changed.Prompt.System, changed.Prompt.Context
	if had := len(event.Prompt.AllowLists); len(changed.Prompt.AllowLists) > had {
		event.Prompt.AllowLists = slices.Concat(event.Prompt.AllowLists, changed.Prompt.AllowLists[had:])
	}
	event.Prompt.Model, event.Handled, event.Message.Content = changed.Prompt.Model, changed.Handled, changed.Message.Content
}

// call works on a copy, so that a handler that fails or is still running changes nothing.
func (h *Handler) call(ctx context.Context, event plugin.Event) (plugin.Event, error) {
	began, span := time.Now(), trace.Step(ctx, trace.Hook, h.Plugin+"/"+h.Name)
	changed, err := isolate.Call(ctx, cmp.Or(h.Timeout, DefaultTimeout), func(ctx context.Context) (plugin.Event, error) {
		err := h.Run(ctx, &event)
		return event, err
	})
	span.End(err)
	failure := err
	if _, denied := errors.AsType[Denial](err); denied && h.role() == guard {
		h.denials.Add(1)
		failure = nil
	}
	h.meter.Note(began, failure)
	return changed, err
}

// enqueue hands an observer its events in order, without making the emitter wait.
func (h *Handler) enqueue(n notice) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.backlog) >= maxBacklog {
		h.Failed(errors.New("it is too slow, and has missed events"))
		return
	}
	h.backlog = append(h.backlog, n)
	if h.idle == nil {
		h.idle = make(chan struct{})
		go h.work()
	}
}

func (h *Handler) work() {
	for {
		h.mu.Lock()
		if len(h.backlog) == 0 {
			close(h.idle)
			h.backlog, h.idle = nil, nil
			h.mu.Unlock()
			return
		}
		n := h.backlog[0]
		h.backlog = h.backlog[1:]
		h.mu.Unlock()
		for _, seen := range n.after {
			select {
			case <-seen:
			case <-time.After(time.Until(n.deadline)):
			}
		}
		if _, err := h.call(context.Background(), n.event); err != nil {
			h.Failed(err)
		}
		if n.seen != nil {
			close(n.seen)
		}
	}
}

// Drain waits until an observer has seen its events, or else drops them when ctx ends.
func (h *Handler) Drain(ctx context.Context) {
	h.mu.Lock()
	idle := h.idle
	h.mu.Unlock()
	if idle == nil {
		return
	}
	select {
	case <-idle:
	case <-ctx.Done():
		h.mu.Lock()
		defer h.mu.Unlock()
		h.backlog = nil
	}
}
