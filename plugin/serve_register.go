package plugin

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/chela-gateway/chela/internal/remote/protocol"
)

// declare leaves names for the gateway to judge. It checks only what cannot be sent there, which is the function.
func (g *guest) declare(what string, hasFunction bool, add func(*registration)) {
	g.mu.Lock()
	sealed := g.sealed
	if !sealed && hasFunction {
		add(&g.declared)
	}
	g.mu.Unlock()
	if sealed {
		g.Fault(what + " was dropped: it came after Register had returned")
	} else if !hasFunction {
		g.Fault(what + " was dropped: it needs a function")
	}
}

func (g *guest) RegisterTool(tool Tool) {
	if len(tool.Schema) > 0 && !json.Valid(tool.Schema) {
		g.Fault("tool " + tool.Name + " was dropped: its schema is not JSON")
		return
	}
	g.declare("tool "+tool.Name, tool.Run != nil, func(r *registration) { r.Tools = append(r.Tools, tool) })
}

func (g *guest) RegisterToolFactory(factory ToolFactory) {
	g.declare("a tool factory", factory.Make != nil, func(r *registration) {
		g.factories = append(g.factories, factory)
		r.ToolFactories = append(r.ToolFactories, protocol.Factory{Names: factory.Names})
	})
}

func (g *guest) RegisterCommand(c Command) {
	g.declare("command /"+c.Name, c.Run != nil, func(r *registration) {
		g.commands = append(g.commands, c)
		r.Commands = append(r.Commands, protocol.Command{Name: c.Name, Description: c.Description, AcceptsArgs: c.AcceptsArgs, Public: c.Public})
	})
}

func (g *guest) RegisterHook(event HookEvent, name string, priority int, handler HookHandler) {
	g.AddHook(Hook{Event: event, Name: name, Priority: priority, Run: handler})
}

func (g *guest) AddHook(h Hook) {
	g.declare("hook "+cmp.Or(h.Name, string(h.Event)), h.Run != nil, func(r *registration) {
		g.hooks = append(g.hooks, h.Run)
		r.Hooks = append(r.Hooks, protocol.Hook{Event: string(h.Event), Name: h.Name, Priority: h.Priority, TimeoutMS: int(h.Timeout.Milliseconds())})
	})
}

func (g *guest) RegisterHTTPRoute(method, pattern string, handler http.HandlerFunc) {
	g.declare("route "+pattern, handler != nil, func(r *registration) {
		g.routes = append(g.routes, func(w http.ResponseWriter, request *http.Request) bool { handler(w, request); return true })
		r.Routes = append(r.Routes, protocol.Route{Method: method, Pattern: cmp.Or(pattern, "/")})
	})
}

func (g *guest) RegisterWebhook(w Webhook) {
	g.declare("route "+w.Path, w.Serve != nil, func(r *registration) {
		g.routes = append(g.routes, w.Serve)
		r.Routes = append(r.Routes, protocol.Route{Path: w.Path, Prefix: w.Prefix, Public: w.Public})
	})
}

func (g *guest) RegisterMethod(m Method) {
	g.declare("method "+m.Name, m.Run != nil, func(r *registration) {
		g.methods = append(g.methods, m)
		r.Methods = append(r.Methods, protocol.Method{Name: m.Name, Scope: m.Scope})
	})
}

func (g *guest) RegisterCLI(c CLICommand) {
	g.declare("CLI command "+c.Name, c.Run != nil, func(r *registration) {
		g.cli = append(g.cli, c)
		r.CLI = append(r.CLI, protocol.CLICommand{Name: c.Name, Description: c.Description})
	})
}

func (g *guest) RegisterLogin(l Login) {
	g.declare("provider "+l.Provider, l.Run != nil, func(r *registration) {
		g.logins = append(g.logins, l)
		r.Logins = append(r.Logins, protocol.Login{Provider: l.Provider, Label: l.Label})
	})
}

// A packedSkill carries its embedded files, if it has any.
type packedSkill struct {
	Skill
	Zip []byte `json:"zip,omitempty"`
}

func (g *guest) RegisterSkill(s Skill) {
	var packed bytes.Buffer
	if s.Files != nil {
		archive := zip.NewWriter(&packed)
		if err := errors.Join(archive.AddFS(s.Files), archive.Close()); err != nil {
			g.Fault("skill " + s.Name + " was dropped: " + err.Error())
			return
		}
	}
	g.declare("skill "+s.Name, true, func(r *registration) { r.Skills = append(r.Skills, packedSkill{s, packed.Bytes()}) })
}

func (g *guest) RegisterService(s Service) {
	g.declare("service "+s.ID, s.Start != nil, func(r *registration) {
		g.jobs[protocol.Job{Kind: protocol.ServiceJob, ID: s.ID}] = &job{Service: s}
		r.Services = append(r.Services, s.ID)
	})
}

func (g *guest) RegisterChannel(c ChannelAdapter) {
	g.declare("a channel", c != nil, func(r *registration) {
		spec := protocol.Channel{ID: c.ID(), Configured: true}
		if aliased, ok := c.(Aliased); ok {
			spec.Aliases = aliased.Aliases()
		}
		g.jobs[protocol.Job{Kind: protocol.ChannelJob, ID: spec.ID}] = &job{Service: Service{
			Start: func(ctx context.Context) error { g.listenTo(c); return c.Start(ctx) },
			Stop:  func(context.Context) error { return c.Stop() },
		}}
		g.channels, r.Channels = append(g.channels, c), append(r.Channels, spec)
	})
}

func (g *guest) RegisterProvider(p Provider) {
	g.declare("a provider", p != nil, func(r *registration) {
		g.providers, r.Providers = append(g.providers, p), append(r.Providers, p.ID())
	})
}

func (g *guest) RegisterContext(c ContextProvider) {
	g.declare("context "+c.Name, c.Provide != nil, func(r *registration) {
		g.contexts = append(g.contexts, c)
		r.Contexts = append(r.Contexts, protocol.Context{Name: c.Name, Document: c.Document})
	})
}
