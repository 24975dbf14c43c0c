package host

import (
	"context"
	"slices"

	"github.com/chela-gateway/chela/internal/guard/policy"
)

type gatesKey struct{}

// Within puts gates on every tool that is listed or called under a context. So a tool
// that calls others, as a subagent does, can reach nothing that its own caller could not.
func Within(ctx context.Context, gates ...Gate) context.Context {
	if len(gates) == 0 {
		return ctx
	}
	outer, _ := ctx.Value(gatesKey{}).([]Gate)
	return context.WithValue(ctx, gatesKey{}, slices.Concat(outer, gates))
}

// keptOut says why the gates of a context keep a tool out, or gives "".
func keptOut(ctx context.Context, t *tool) string {
	gates, _ := ctx.Value(gatesKey{}).([]Gate)
	for _, gate := range gates {
		if reason := gate(t.subject()); reason != "" {
			return reason
		}
	}
	return ""
}

// Only is a gate for the tools that a list covers, as tools.allow would.
func Only(list []string, reason string) Gate {
	return func(tool policy.Tool) string {
		if _, covered := tool.In(list); !covered {
			return reason
		}
		return ""
	}
}

// AllBut is a gate for the tools that a list does not cover.
func AllBut(list []string, reason string) Gate {
	return func(tool policy.Tool) string {
		if _, covered := tool.In(list); covered {
			return reason
		}
		return ""
	}
}
