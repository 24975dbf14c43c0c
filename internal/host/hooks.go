package host

import (
	"context"
	"slices"

	"github.com/chela-gateway/chela/internal/hook"
)

// Hooks describes every hook, by event and then in the order in which they run.
func (h *Host) Hooks(ctx context.Context) (tallies []hook.Tally) {
	h.Settle(ctx)
	r, cfg := h.current(), h.config.Load()
	for _, event := range hook.Events() {
		for _, handler := range slices.Concat(r.hooks[event], cfg.AdminHooks[event]) {
			tallies = append(tallies, handler.Tally())
		}
	}
	return tallies
}
