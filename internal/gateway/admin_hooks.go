package gateway

import (
	"context"
	"reflect"

	"github.com/chela-gateway/chela/internal/guard/adminhook"
	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/plugin"
)

type adminHooks struct {
	rules []adminhook.Rule
	bus   hook.Bus
}

// compileAdminHooks keeps the hooks in use, and so their counts, over a change to another setting.
func (g *gateway) compileAdminHooks(rules []adminhook.Rule, agents []string) (*adminHooks, error) {
	for _, rule := range rules {
		g.redactor.AddLikely(rule.Secret)
	}
	bus, err := adminhook.Compile(rules, agents, adminhook.Outlets{
		Notify: g.notify, Mask: g.redactor.JSON,
		Failed: func(err error) { g.log.Warn("a hook failed", "error", err) },
	})
	if inUse := g.adminHooks.Load(); inUse != nil && reflect.DeepEqual(inUse.rules, rules) {
		return inUse, err
	}
	return &adminHooks{rules, bus}, err
}

// drain lets the notices and webhooks that wait go out.
func (a *adminHooks) drain(ctx context.Context) {
	if a == nil {
		return
	}
	for _, handler := range a.bus[plugin.BeforeToolCall] {
		handler.Drain(ctx)
	}
}
