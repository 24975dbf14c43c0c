package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/chela-gateway/chela/internal/remote/protocol"
)

// rememberedConversations bounds the tools that are kept from factories.
const rememberedConversations = 1024

// named finds the first that has a name, which is the one that the gateway kept.
func named[T any](items []T, name string, nameOf func(T) string) (found T, err error) {
	i := slices.IndexFunc(items, func(item T) bool { return nameOf(item) == name })
	if i < 0 {
		return found, fmt.Errorf("it no longer has %s", name)
	}
	return items[i], nil
}

type factoryUse = protocol.ForCaller[Caller]

// madeTools are those that the factories have made, by conversation.
type madeTools struct {
	once  sync.Once
	cache *lru.Cache[factoryUse, []Tool]
}

func (m *madeTools) byUse() *lru.Cache[factoryUse, []Tool] {
	m.once.Do(func() { m.cache, _ = lru.New[factoryUse, []Tool](rememberedConversations) })
	return m.cache
}

func (g *guest) makeTools(ctx context.Context, use factoryUse) ([]Tool, error) {
	use.Caller.RunID = ""
	if tools, ok := g.made.byUse().Get(use); ok {
		return tools, nil
	}
	tools, err := g.factories[use.Factory].Make(ctx, use.Caller)
	if err == nil {
		g.made.byUse().Add(use, tools)
	}
	return tools, err
}

func (g *guest) callTool(ctx context.Context, call struct {
	ToolCall
	Factory  *int
	Progress int64
}) (_ Result, err error) {
	tools := g.declared.Tools
	if call.Factory != nil {
		if tools, err = g.makeTools(ctx, factoryUse{Factory: *call.Factory, Caller: call.Caller}); err != nil {
			return Result{}, err
		}
	}
	tool, err := named(tools, call.Name, func(t Tool) string { return t.Name })
	if err != nil {
		return Result{}, err
	}
	if call.Progress != 0 {
		ctx = WithProgress(ctx, func(progress Progress) {
			_ = g.peer.Notify("tool.progress", struct { // With the gateway gone, nobody listens.
				Progress
				Token int64 `json:"progress"`
			}{progress, call.Progress})
		})
	}
	return tool.Run(ctx, call.ToolCall)
}

func (g *guest) runCommand(ctx context.Context, call struct {
	CommandCall
	Name string
}) (Reply, error) {
	command, err := named(g.commands, call.Name, func(c Command) string { return c.Name })
	if err != nil {
		return Reply{}, err
	}
	return command.Run(ctx, call.CommandCall)
}

func (g *guest) runHook(ctx context.Context, call protocol.HookCall[Event]) (answer protocol.HookAnswer[Event, Message], _ error) {
	event := *call.Event
	if err := g.hooks[call.Index](ctx, &event); err != nil {
		return answer, err
	}
	answer.Messages, answer.AllowLists = event.Assembled, event.Prompt.AllowLists
	if !reflect.DeepEqual(&event, call.Event) {
		event.Messages, event.Request = nil, ModelRequest{} // They are long, and no hook can change them.
		answer.Event = &event
	}
	return answer, nil
}

func (g *guest) callMethod(ctx context.Context, call protocol.MethodCall) (answer protocol.MethodAnswer[*MethodError], _ error) {
	method, err := named(g.methods, call.Name, func(m Method) string { return m.Name })
	if err != nil {
		return answer, err
	}
	result, err := method.Run(ctx, call.Params)
	if shaped, ok := errors.AsType[*MethodError](err); ok {
		answer.Error, answer.Payload = shaped, shaped.Payload
		return answer, nil
	} else if err != nil {
		return answer, err
	}
	answer.OK = true
	answer.Payload, err = json.Marshal(result)
	return answer, err
}

func (g *guest) provideContext(ctx context.Context, call protocol.ForCaller[Caller]) (string, error) {
	return g.contexts[call.Context].Provide(ctx, call.Caller, call.Query)
}

func (g *guest) streamReply(ctx context.Context, call protocol.ModelCall[ModelRequest]) (answer protocol.ModelAnswer[ModelReply], _ error) {
	provider, err := named(g.providers, call.Provider, Provider.ID)
	if err != nil {
		return answer, err
	}
	stream := g.peer.Borrow(ctx, call.Stream)
	answer.Reply, err = provider.Stream(ctx, call.Request, func(delta string) {
		_, _ = stream.Write([]byte(delta)) // It fails only once ctx has ended.
	})
	if failed, ok := errors.AsType[*ModelError](err); ok {
		answer.Failure, answer.Message, answer.RetryAfterMS = protocol.Failures[failed.Failure], failed.Message, failed.RetryAfter.Milliseconds()
		return answer, nil
	}
	return answer, err
}

func (g *guest) runCLI(ctx context.Context, argv []string) (int, error) {
	command, err := named(g.cli, argv[0], func(c CLICommand) string { return c.Name })
	if err != nil {
		return 0, err
	}
	return command.Run(ctx, argv[1:], g.terminal(ctx))
}

func (g *guest) runLogin(ctx context.Context, call protocol.LoginCall) (Credentials, error) {
	login, err := named(g.logins, call.Provider, func(l Login) string { return l.Provider })
	if err != nil {
		return Credentials{}, err
	}
	return login.Run(ctx, call.Method, g.terminal(ctx))
}

func (g *guest) terminal(ctx context.Context) Terminal {
	printTo := func(stream string) writerFunc {
		return func(data []byte) error {
			return g.peer.Call(ctx, "terminal.write", protocol.Output{Stream: stream, Data: data}, nil)
		}
	}
	return Terminal{Stdin: g.peer.Borrow(ctx, g.hello.Stdin), Stdout: printTo("stdout"), Stderr: printTo("stderr")}
}

// A writerFunc takes all of what is written, or fails.
type writerFunc func([]byte) error

func (write writerFunc) Write(data []byte) (int, error) {
	if err := write(data); err != nil {
		return 0, err
	}
	return len(data), nil
}
