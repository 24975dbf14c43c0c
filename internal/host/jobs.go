package host

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/plugin"
)

func (r requests) Jobs(ctx context.Context, order plugin.JobOrder) (json.RawMessage, error) {
	if err := r.permit("manage cron jobs"); err != nil {
		return nil, err
	}
	if r.onTrial {
		return nil, errors.New("a plugin has no jobs until it is installed")
	}
	answer, err := r.host.options.Jobs(ctx, r.id, order)
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}

// Narrowed reports whether a call has fewer tools than its caller would have by itself.
func Narrowed(ctx context.Context) bool { return ctx.Value(gatesKey{}) != nil }

// MayAct reports whether a plugin is loaded, and may have agents work for it.
func (h *Host) MayAct(ctx context.Context, id string) bool {
	h.Settle(ctx)
	owner := h.current().byID[id]
	return owner != nil && (owner.compiled || owner.has.Has(grant.Agent))
}
