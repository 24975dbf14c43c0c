package hook

import (
	"sync/atomic"
	"time"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const maxErrorBytes = 500

// A Tally describes a handler, and what it has done since it was registered.
type Tally struct {
	Name     string           `json:"name"`
	Plugin   string           `json:"plugin"`
	Event    plugin.HookEvent `json:"event"`
	Priority int              `json:"priority"`
	// Role is "guard", "modifier" or "observer".
	Role  string `json:"role"`
	Calls int64  `json:"calls"`
	// Errors counts a guard's denials too.
	Errors  int64   `json:"errors"`
	TotalMS float64 `json:"totalMs"`
	// LastError is empty if it has had none.
	LastError   string    `json:"lastError"`
	LastErrorAt time.Time `json:"lastErrorAt,omitzero"`
}

type counters struct {
	calls, errors, nanoseconds atomic.Int64
	last                       atomic.Pointer[failure]
}

type failure struct {
	text string
	at   time.Time
}

func (c *counters) note(began time.Time, err error) {
	c.calls.Add(1)
	c.nanoseconds.Add(int64(time.Since(began)))
	if err != nil {
		c.errors.Add(1)
		c.last.Store(&failure{text.Shorten(err.Error(), maxErrorBytes), time.Now()})
	}
}

// Tally reads the handler's counts.
func (h *Handler) Tally() Tally {
	tally := Tally{
		Name: h.Name, Plugin: h.Plugin, Event: h.Event, Priority: h.Priority, Role: string(h.role()),
		Calls: h.counts.calls.Load(), Errors: h.counts.errors.Load(), TotalMS: float64(h.counts.nanoseconds.Load()/1e3) / 1e3,
	}
	if last := h.counts.last.Load(); last != nil {
		tally.LastError, tally.LastErrorAt = last.text, last.at
	}
	return tally
}
