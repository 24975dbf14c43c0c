package host

import (
	"context"

	"github.com/chela-gateway/chela/plugin"
)

// Rehearse shows an event to one plugin's hooks, for a test, and returns their failures.
func (h *Host) Rehearse(ctx context.Context, id string, event *plugin.Event) error {
	r := h.current()
	if found, ok := r.findTool(ctx, event.Caller, event.Tool.Name); ok {
		event.Tool.Plugin, event.Tool.Group = found.value.owner.id, found.value.Group
	}
	return r.hooks.Rehearse(ctx, id, event)
}
