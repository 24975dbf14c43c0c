package session

import (
	"context"
	"slices"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/toolbox"
	"github.com/chela-gateway/chela/plugin"
)

// turnTools are the tools of one turn. They are listed again after each step, which may have activated or installed some.
type turnTools struct {
	host   *host.Host
	caller plugin.Caller
	// allowLists are how hooks have narrowed them.
	allowLists [][]string
	clients    []plugin.ToolSpec

	items []toolbox.Item
	box   *toolbox.Box
}

func (t *turnTools) list(ctx context.Context, history []plugin.Message) []plugin.ToolSpec {
	t.items = slices.DeleteFunc(t.host.Tools(ctx, t.caller, t.allowLists...), func(ours toolbox.Item) bool {
		return slices.ContainsFunc(t.clients, func(theirs plugin.ToolSpec) bool { return theirs.Name == ours.Name })
	})
	t.box = toolbox.Arrange(t.items, history, len(t.clients))
	return t.box.Listed
}

func (t *turnTools) call(ctx context.Context, call plugin.ToolCall) (plugin.Result, error) {
	if result, answered := t.box.Answer(call); answered {
		return result, nil
	}
	for _, list := range t.allowLists {
		ctx = host.Within(ctx, host.Only(list, "a hook has narrowed this turn's tools"))
	}
	return t.host.CallTool(ctx, call)
}
