// Package plugintest runs a Go plugin's tools, commands and hooks in the test's own process, with no
// model and no gateway. Arguments are checked, and hooks are run, by the gateway's own code.
//
// There is no sandbox, and [plugin.API.HTTPClient] reaches only loopback. `chela plugins test` runs
// the same test file against the built program, in the sandbox.
package plugintest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/devkit/expect"
	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/schema"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

// Run runs each case of a YAML or JSON5 test file as a subtest.
func Run(t *testing.T, p plugin.Plugin, file string) {
	t.Helper()
	suite, err := expect.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range suite.Secrets {
		t.Setenv(name, value)
	}
	loaded := Load(t, p, string(suite.Settings()))
	if err := suite.Furnish(loaded.Caller.Workspace); err != nil {
		t.Fatal(err)
	}
	for _, test := range suite.Cases {
		t.Run(test.Title(), func(t *testing.T) {
			if verdict := test.Run(t.Context(), loaded.subject, loaded.Caller); len(verdict.Differences) > 0 {
				t.Errorf("%s\n%s", verdict.Place, strings.Join(verdict.Differences, "\n"))
			}
		})
	}
}

// Loaded is a plugin that has registered.
type Loaded struct {
	// Caller makes each call. It starts as the owner, with an empty workspace.
	Caller plugin.Caller

	t       testing.TB
	subject subject
}

// Load registers a plugin with a config in JSON, which may be "". The plugin is closed when the test ends.
func Load(t testing.TB, p plugin.Plugin, config string) *Loaded {
	t.Helper()
	api := newRecorder(t, p.ID(), config)
	caller := plugin.Caller{AgentID: "main", Workspace: t.TempDir(), SessionKey: "agent:main:main", ChatID: "main", Owner: true, Control: true}
	t.Cleanup(func() {
		if err := p.Close(); err != nil {
			t.Errorf("%s did not close: %v", p.ID(), err)
		}
	})
	if err := p.Register(api); err != nil {
		t.Fatalf("%s did not register: %v", p.ID(), err)
	}
	return &Loaded{caller, t, subject{api, hook.NewBus(api.hooks), map[plugin.Caller]map[string]plugin.Tool{}}}
}

// Call calls a tool with arguments in JSON, between the plugin's own hooks.
func (l *Loaded) Call(tool, args string) (plugin.Result, error) {
	return l.subject.CallTool(l.t.Context(), plugin.ToolCall{ID: "test", Name: tool, Args: json.RawMessage(args), Caller: l.Caller})
}

// Command sends a message such as "/name words".
func (l *Loaded) Command(message string) (plugin.Reply, error) {
	name, args := expect.SplitCommand(message)
	return l.subject.RunCommand(l.t.Context(), name, plugin.CommandCall{Body: message, Args: args, Caller: l.Caller})
}

// Emit runs the hooks on an event, observers too, and returns it as they left it. The error is a denial or a failure.
func (l *Loaded) Emit(event plugin.Event) (plugin.Event, error) {
	event.Caller = l.Caller
	err := l.subject.Emit(l.t.Context(), &event)
	return event, err
}

type subject struct {
	*recorder
	bus hook.Bus
	// offered has each conversation's tools.
	offered map[plugin.Caller]map[string]plugin.Tool
}

func (s subject) Emit(ctx context.Context, event *plugin.Event) error {
	return s.bus.Rehearse(ctx, s.id, event)
}

func (s subject) emitIfHooked(ctx context.Context, name plugin.HookEvent, event *plugin.Event) error {
	if event.Name = name; len(s.bus[name]) == 0 {
		return nil
	}
	return s.Emit(ctx, event)
}

func (s subject) find(ctx context.Context, call plugin.ToolCall) (plugin.Tool, error) {
	tools := s.offered[call.Caller]
	if tools == nil {
		tools = maps.Clone(s.tools)
		for _, factory := range s.factories {
			made, err := factory.Make(ctx, call.Caller)
			if err != nil {
				return plugin.Tool{}, err
			}
			for _, tool := range made {
				tools[tool.Name] = tool
			}
		}
		s.offered[call.Caller] = tools
	}
	tool, found := tools[call.Name]
	if !found {
		return tool, expect.Missing{Reason: "Tool not available: " + call.Name + text.Suggest(call.Name, slices.Collect(maps.Keys(tools)))}
	} else if tool.OwnerOnly && !call.Caller.Owner {
		return tool, fmt.Errorf("Tool not available: %s (it is for the owner alone)", call.Name) //nolint:staticcheck // These are the gateway's words.
	}
	return tool, nil
}

func checkArguments(tool plugin.Tool, args json.RawMessage) error {
	if len(tool.Schema) == 0 {
		return nil
	}
	compiled, err := schema.Compile(tool.Schema)
	if err == nil {
		err = compiled.Check(args, "args")
	}
	if err != nil {
		return fmt.Errorf("invalid arguments for %s: %w", tool.Name, err)
	}
	return nil
}

func (s subject) CallTool(ctx context.Context, call plugin.ToolCall) (plugin.Result, error) {
	tool, err := s.find(ctx, call)
	if err == nil {
		err = checkArguments(tool, call.Args)
	}
	event := plugin.Event{Caller: call.Caller, Tool: plugin.ToolEvent{CallID: call.ID, Name: call.Name, Plugin: s.id, Args: call.Args}}
	if err == nil {
		err = s.emitIfHooked(ctx, plugin.BeforeToolCall, &event)
	}
	if err == nil && event.Tool.Ask != "" {
		err = fmt.Errorf("%s needs the owner's approval (%s)", call.Name, event.Tool.Ask)
	}
	if call.Args = event.Tool.Args; err == nil {
		event.Tool.Result, err = tool.Run(ctx, call)
	}
	for _, name := range []plugin.HookEvent{plugin.ToolReturning, plugin.AfterToolCall} {
		if err == nil {
			err = s.emitIfHooked(ctx, name, &event)
		}
	}
	if err != nil {
		return plugin.Result{}, err
	}
	return event.Tool.Result, nil
}

func (s subject) RunCommand(ctx context.Context, name string, call plugin.CommandCall) (plugin.Reply, error) {
	command, found := s.commands[name]
	if !found || call.Args != "" && !command.AcceptsArgs {
		return plugin.Reply{}, expect.NoCommand(call, name, slices.Collect(maps.Keys(s.commands)))
	} else if !command.Public && !call.Caller.Owner {
		return plugin.Reply{Text: "Only the owner may use /" + command.Name + "."}, nil
	}
	return command.Run(ctx, call)
}
