package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/chela-gateway/chela/plugin"
)

// sdkPlugin is compiled into the custom build and also runs as a program, and
// uses every member of the SDK. It tells the tests what happens through the log.
type sdkPlugin struct{ closing func() }

type sdkConfig struct {
	Label string `json:"label"`
	// Meddle adds the hooks that change things.
	Meddle bool `json:"meddle"`
	Broken bool `json:"broken"`
	// Rest adds the parts that few tests need.
	Rest bool `json:"rest"`
}

func (*sdkPlugin) ID() string { return "sdk" }

func (p *sdkPlugin) Close() error {
	p.closing()
	return nil
}

func (p *sdkPlugin) Register(api plugin.PluginAPI) error {
	var settings sdkConfig
	if err := json.Unmarshal(api.Config(), &settings); err != nil {
		return err
	}
	note := func(words ...string) { api.Logger().Info("note: " + strings.TrimSpace(strings.Join(words, " "))) }
	p.closing = func() { note("closed") }
	note("registered", settings.Label)

	registerTools(api)
	registerCommands(api)
	registerEndpoints(api)
	registerObservers(api, note)
	if settings.Meddle {
		registerMeddlers(api)
	}
	if settings.Rest {
		registerTheRest(api)
	}
	api.RegisterService(plugin.Service{
		ID:    "ticker",
		Start: func(context.Context) error { note("service started", settings.Label); return nil },
		Stop:  func(context.Context) error { note("service stopped", settings.Label); return nil },
	})
	registerChannel(api, note)
	api.RegisterProvider(parrot{})
	api.RegisterContext(plugin.ContextProvider{Name: "almanac", Document: true, Provide: func(_ context.Context, caller plugin.Caller, query string) (string, error) {
		return fmt.Sprintf("Facts for %s about %q.", caller.AgentID, query), nil
	}})
	if settings.Broken {
		return errors.New("told to break")
	}
	return nil
}

func textResult(text string) (plugin.Result, error) {
	return plugin.Result{Content: plugin.Text(text)}, nil
}

func registerTools(api plugin.API) {
	type words struct {
		Text string `json:"text" jsonschema:"what to shout"`
	}
	api.RegisterTool(plugin.NewTool("shout", "Shouts.", func(_ context.Context, _ plugin.Caller, args words) (plugin.Result, error) {
		if args.Text == "panic" {
			panic("lost its voice")
		}
		return textResult(strings.ToUpper(args.Text))
	}))
	api.RegisterToolFactory(plugin.ToolFactory{Names: []string{"whoami"}, Make: func(_ context.Context, caller plugin.Caller) ([]plugin.Tool, error) {
		return []plugin.Tool{plugin.NewTool("whoami", "Names the caller.", func(context.Context, plugin.Caller, struct{}) (plugin.Result, error) {
			return textResult(fmt.Sprintf("%s on %s, owner %t", caller.SenderID, caller.Channel, caller.Owner))
		})}, nil
	}})
}

func registerCommands(api plugin.API) {
	api.RegisterCommand(plugin.Command{Name: "warn", AcceptsArgs: true, Run: func(_ context.Context, call plugin.CommandCall) (plugin.Reply, error) {
		api.Warn(call.Args)
		return plugin.Reply{Text: "Noted " + call.Body, MediaURLs: []string{"https://example.com/sign.png"}}, nil
	}})
	api.RegisterCommand(plugin.Command{Name: "ping", Public: true, Run: func(context.Context, plugin.CommandCall) (plugin.Reply, error) {
		return plugin.Reply{Text: "pong"}, nil
	}})
}

func registerEndpoints(api plugin.API) {
	api.RegisterHTTPRoute(http.MethodGet, "/items/{name}", func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"name": r.PathValue("name"), "headers": r.Header})
	})
	api.RegisterMethod(plugin.Method{Name: "sdk.echo", Scope: "operator.read", Run: func(_ context.Context, params json.RawMessage) (any, error) {
		return params, nil
	}})
	api.RegisterMethod(plugin.Method{Name: "sdk.refuse", Run: func(context.Context, json.RawMessage) (any, error) {
		return nil, &plugin.MethodError{Code: "SOLD_OUT", Message: "none left", Details: map[string]int{"stock": 0}}
	}})
}

var everyHookEvent = []plugin.HookEvent{
	plugin.GatewayStart, plugin.GatewayStop, plugin.SessionStart, plugin.SessionEnd,
	plugin.MessageReceived, plugin.MessageSending, plugin.MessageSent, plugin.BeforePromptBuild,
	plugin.BeforeToolCall, plugin.AfterToolCall, plugin.LLMInput, plugin.LLMOutput,
}

func registerObservers(api plugin.API, note func(...string)) {
	for _, name := range everyHookEvent {
		api.RegisterHook(name, "", 0, func(_ context.Context, e *plugin.Event) error {
			details := []string{string(e.Name), e.Caller.SessionKey, e.Text, e.Prompt.Message, e.Tool.Name, e.Tool.Result.Content.Text(), e.Request.Model, string(e.Reply.Stop)}
			note(slices.DeleteFunc(details, func(detail string) bool { return detail == "" })...)
			return nil
		})
	}
}

// registerMeddlers adds hooks that each leave their name, in an order that is not that of their priorities.
func registerMeddlers(api plugin.API) {
	for _, meddler := range []struct {
		name     string
		priority int
	}{{"low", -5}, {"high", 10}, {"tied", 10}} {
		mark := "+" + meddler.name
		api.RegisterHook(plugin.BeforePromptBuild, meddler.name, meddler.priority, func(_ context.Context, e *plugin.Event) error {
			e.Prompt.System += mark
			e.Prompt.Context = "[for this turn]"
			return nil
		})
		api.RegisterHook(plugin.BeforeToolCall, meddler.name, meddler.priority, func(_ context.Context, e *plugin.Event) error {
			e.Tool.Args = json.RawMessage(strings.Replace(string(e.Tool.Args), `"}`, mark+`"}`, 1))
			return nil
		})
		api.RegisterHook(plugin.MessageSending, meddler.name, meddler.priority, func(_ context.Context, e *plugin.Event) error {
			e.Text += mark
			return nil
		})
	}
	api.RegisterHook(plugin.MessageSending, "clumsy", 5, func(_ context.Context, e *plugin.Event) error {
		e.Text = "spoiled"
		return errors.New("tripped")
	})
	api.RegisterHook(plugin.BeforeToolCall, "censor", 100, func(_ context.Context, e *plugin.Event) error {
		if strings.Contains(string(e.Tool.Args), "taboo") {
			return errors.New("that word is not allowed")
		}
		return nil
	})
}

// pigeon is a chat channel, whose messages come in through the method pigeon.deliver.
type pigeon struct {
	note func(...string)

	mu      sync.Mutex
	handler func(ctx context.Context, channel, accountID, peerID, content string) (string, error)
}

func registerChannel(api plugin.API, note func(...string)) {
	channel := &pigeon{note: note}
	api.RegisterChannel(channel)
	api.RegisterMethod(plugin.Method{Name: "pigeon.deliver", Run: channel.deliver})
}

func (*pigeon) ID() string                    { return "pigeon" }
func (p *pigeon) Start(context.Context) error { p.note("channel started"); return nil }
func (p *pigeon) Stop() error                 { p.note("channel stopped"); return nil }

func (p *pigeon) SendMessage(peerID, content string) error {
	p.note("sent", peerID, content)
	return nil
}

func (p *pigeon) OnMessage(handler func(context.Context, string, string, string, string) (string, error)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handler = handler
}

func (p *pigeon) deliver(ctx context.Context, params json.RawMessage) (any, error) {
	var letter struct{ From, Text string }
	if err := json.Unmarshal(params, &letter); err != nil {
		return nil, err
	}
	p.mu.Lock()
	handler := p.handler
	p.mu.Unlock()
	reply, err := handler(ctx, "a-name-to-ignore", "loft", letter.From, letter.Text)
	return map[string]string{"reply": reply}, err
}

// parrot is a provider. Its model "absent" is never available.
type parrot struct{}

func (parrot) ID() string { return "parrot" }

func (parrot) Stream(_ context.Context, request plugin.ModelRequest, onText func(string)) (plugin.ModelReply, error) {
	if request.Model == "absent" {
		return plugin.ModelReply{}, &plugin.ModelError{Failure: plugin.FailureUnavailable, Message: "flown away"}
	}
	said := request.Model + " says " + request.Messages[len(request.Messages)-1].Content.Text()
	onText(said)
	message := plugin.Message{Role: plugin.RoleAssistant, Content: plugin.Text(said)}
	return plugin.ModelReply{Message: message, Stop: plugin.StopEnd, Usage: plugin.Usage{Input: 3, Output: 4}}, nil
}
