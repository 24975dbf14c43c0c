package expect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

// A Subject is a loaded plugin.
type Subject interface {
	CallTool(ctx context.Context, call plugin.ToolCall) (plugin.Result, error)
	RunCommand(ctx context.Context, name string, call plugin.CommandCall) (plugin.Reply, error)
	Emit(ctx context.Context, event *plugin.Event) error
}

// Missing is a [Subject]'s error for what the plugin does not have. It fails a case, whatever that expects.
type Missing struct{ Reason string }

func (m Missing) Error() string { return m.Reason }

// NoCommand is the error for a call that none of a plugin's commands takes.
func NoCommand(call plugin.CommandCall, name string, commands []string) error {
	if call.Args != "" && slices.Contains(commands, name) {
		return Missing{"/" + name + " does not accept arguments, so this message would go to the model"}
	}
	return Missing{"the plugin has no command /" + name + text.Suggest(name, commands)}
}

// A Verdict is how a case went.
type Verdict struct {
	Name  string `json:"name"`
	Place string `json:"place"`
	// Differences are none if it passed.
	Differences []string `json:"differences"`
}

// Run makes the case's call for a caller, who is the owner unless the case says otherwise.
func (c Case) Run(ctx context.Context, subject Subject, caller plugin.Caller) Verdict {
	caller.Owner = c.From.Owner == nil || *c.From.Owner
	caller.Control, caller.Channel, caller.SenderID = caller.Owner, cmp.Or(c.From.Channel, "cli"), cmp.Or(c.From.ID, "tester")
	verdict := Verdict{c.Title(), c.place, []string{}}
	value, err := c.perform(ctx, subject, caller)
	_, isMissing := errors.AsType[Missing](err)
	_, mayFail := c.Expect["error"]
	if isMissing || errors.Is(err, hook.ErrNoHook) || err != nil && !mayFail {
		verdict.Differences = append(verdict.Differences, "it failed: "+err.Error())
		return verdict
	}
	outcome, _ := config.Parse("outcome", []byte(show(value)))
	if err != nil {
		outcome = config.With(outcome, err.Error(), "error")
	}
	verdict.Differences = append(verdict.Differences, differences("", c.Expect, outcome)...)
	return verdict
}

func (c Case) perform(ctx context.Context, subject Subject, caller plugin.Caller) (any, error) {
	switch {
	case c.Tool != "":
		args := json.RawMessage(show(config.Merge(c.Args, nil)))
		result, err := subject.CallTool(ctx, plugin.ToolCall{ID: "test", Name: c.Tool, Args: args, Caller: caller})
		if err == nil && result.IsError {
			err = errors.New(result.Content.Text())
		}
		return config.Tree{"text": result.Content.Text(), "content": result.Content, "details": result.Details}, err
	case c.Command != "":
		name, args := SplitCommand(c.Command)
		reply, err := subject.RunCommand(ctx, name, plugin.CommandCall{Body: strings.TrimSpace("/" + name + " " + args), Args: args, Caller: caller})
		return config.Tree{"text": reply.Text, "mediaUrls": reply.MediaURLs, "prompt": reply.Prompt}, err
	}
	var event plugin.Event
	decode(c.Event, &event) // Read has checked it.
	event.Name, event.Caller = plugin.HookEvent(c.Hook), caller
	if event.Tool.Name != "" && event.Tool.Args == nil {
		event.Tool.Args = json.RawMessage("{}")
	}
	return &event, subject.Emit(ctx, &event)
}

// SplitCommand takes "/name args" apart.
func SplitCommand(typed string) (name, args string) {
	name = strings.TrimPrefix(strings.TrimSpace(typed), "/")
	if end := strings.IndexFunc(name, unicode.IsSpace); end >= 0 {
		name, args = name[:end], strings.TrimSpace(name[end:])
	}
	return strings.ToLower(name), args
}
