// Package adminhook turns the config's tools.hooks into guards that see each tool call as it will run.
package adminhook

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const section = "tools.hooks"

var actions = []string{"block", "ask", "notify", "webhook"}

// A Rule is one entry of tools.hooks. A call must match all that it gives of Tools, Agents and Args.
type Rule struct {
	Name string `json:"name"`
	// Tools is written as tools.deny is.
	Tools  []string `json:"tools"`
	Agents []string `json:"agents"`
	// Args has a regular expression for each argument, by its key with dots between levels, or "*" for any.
	Args    map[string]string `json:"args"`
	Action  string            `json:"action"`
	Message string            `json:"message"`
	// URL and Secret are a webhook's.
	URL    string `json:"url"`
	Secret string `json:"secret"`
}

// Outlets are the ways in which a hook tells of a call.
type Outlets struct {
	Notify func(source, title, text string)
	// Mask takes the secrets out of the JSON that is sent.
	Mask   func([]byte) []byte
	Failed func(error)
}

// Compile checks the rules, and makes their hooks. Those that only tell come first, so that a block hides no call from them.
func Compile(rules []Rule, agents []string, out Outlets) (hook.Bus, error) {
	var handlers []*hook.Handler
	for i, rule := range rules {
		handler, err := rule.compile(fmt.Sprintf("%s[%d]", section, i), agents, out)
		if err != nil {
			return nil, err
		}
		handlers = append(handlers, handler)
	}
	return hook.NewBus(handlers), nil
}

func (r Rule) compile(key string, agents []string, out Outlets) (*hook.Handler, error) {
	matches, err := r.matcher(key, agents)
	if err != nil {
		return nil, err
	}
	r.Name = cmp.Or(strings.TrimSpace(r.Name), strings.TrimPrefix(key, "tools."))
	handler := &hook.Handler{Plugin: hook.Admin, Name: r.Name, Event: plugin.BeforeToolCall, When: matches, Failed: func(err error) {
		out.Failed(fmt.Errorf("%s: %w", key, err))
	}}
	switch action := strings.ToLower(strings.TrimSpace(r.Action)); action {
	case "block":
		handler.Run = func(context.Context, *plugin.Event) error {
			return hook.Denial(cmp.Or(r.Message, "the owner does not allow it"))
		}
	case "ask":
		handler.Run = func(_ context.Context, event *plugin.Event) error {
			event.Tool.Ask = cmp.Or(r.Message, "the hook "+r.Name+" asks for it")
			return nil
		}
	case "notify":
		handler.Priority, handler.Background = 1, true
		handler.Run = func(_ context.Context, event *plugin.Event) error {
			out.Notify(section, cmp.Or(r.Message, r.Name), fmt.Sprintf("Agent %s calls %s %s", event.Caller.AgentID, event.Tool.Name, event.Tool.Args))
			return nil
		}
	case "webhook":
		handler.Priority, handler.Background = 1, true
		handler.Run, err = r.poster(key, out.Mask)
	default:
		err = fmt.Errorf("%s.action must be one of %s%s", key, strings.Join(actions, ", "), text.Suggest(action, actions))
	}
	return handler, err
}
