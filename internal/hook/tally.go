package hook

import (
	"github.com/chela-gateway/chela/internal/usage"
	"github.com/chela-gateway/chela/plugin"
)

// A Tally describes a handler, and what it has done since it was registered.
type Tally struct {
	Name     string           `json:"name"`
	Plugin   string           `json:"plugin"`
	Event    plugin.HookEvent `json:"event"`
	Priority int              `json:"priority"`
	// Role is "guard", "modifier" or "observer".
	Role string `json:"role"`
	// Denials are not among the errors.
	Denials int64 `json:"denials"`
	usage.Reading
}

// Tally reads the handler's counts.
func (h *Handler) Tally() Tally {
	return Tally{h.Name, h.Plugin, h.Event, h.Priority, string(h.role()), h.denials.Load(), h.meter.Read()}
}
