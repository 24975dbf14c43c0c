package api

import (
	"context"

	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/plugin"
)

// HookList is the result of "hooks.list". Each event's hooks are in the order in which they run.
type HookList struct {
	Hooks  []hook.Tally       `json:"hooks"`
	Events []plugin.HookEvent `json:"events"`
}

// UsageMethods tell what the hooks and the plugins have done.
func UsageMethods(h *host.Host) Methods {
	return Methods{
		"hooks.list": Handle(ScopeRead, func(ctx context.Context, _ Call, _ struct{}) (HookList, error) {
			return HookList{h.Hooks(ctx), hook.Events()}, nil
		}),
		"plugins.usage": Handle(ScopeRead, func(context.Context, Call, struct{}) (map[string]host.Usage, error) { return h.Usages(), nil }),
	}
}
