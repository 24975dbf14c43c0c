package gateway

import (
	"log/slog"
	"maps"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/chela-gateway/chela/builtin/eventlog"
	"github.com/chela-gateway/chela/builtin/files"
	"github.com/chela-gateway/chela/builtin/memory"
	"github.com/chela-gateway/chela/builtin/parts"
	"github.com/chela-gateway/chela/builtin/shell"
	"github.com/chela-gateway/chela/builtin/skills"
	"github.com/chela-gateway/chela/builtin/web"
	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/api/httpapi"
	"github.com/chela-gateway/chela/internal/api/wire"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/format/bundle"
	"github.com/chela-gateway/chela/internal/format/microclaw"
	"github.com/chela-gateway/chela/internal/format/oneclaw"
	"github.com/chela-gateway/chela/internal/format/openclaw"
	"github.com/chela-gateway/chela/internal/format/process"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/js"
	"github.com/chela-gateway/chela/internal/llm"
	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/secret/google"
	"github.com/chela-gateway/chela/internal/secret/vault"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/plugin"
)

// assemble makes the parts, and hands each what it calls.
func (g *gateway) assemble(serving bool) (err error) {
	state := g.options.Home
	if g.vault, err = vault.Open(g.store, state.VaultKey(), &g.redactor); err != nil {
		return err
	}
	if err := g.checkVault(serving); err != nil {
		return err
	}
	traces := g.store.TraceSink(func(err error) { g.log.Error("could not store traces", "error", err) }).Masked(g.redactor.Text)
	g.config = &config.Live[Settings]{
		Path: g.options.configPath(), Overlay: g.store, Getenv: g.vault.Getenv, Unseal: g.unseal, Discard: g.discardSealed, Prepare: g.prepare, Log: g.log,
	}
	g.guard = access.New(g.cliKey, time.Now)
	g.inbox = &session.Inbox{}
	g.skills = &skills.Library{Home: state, Watch: serving, Log: g.log}
	g.google = &google.Account{Vault: g.vault, Redactor: &g.redactor}
	methods, scripts := api.Methods{}, js.NewRuntime(state.Cache())
	partTools := &parts.Plugin{}
	g.host, err = host.New(host.Options{
		Home:    state,
		Formats: []host.Format{process.Format{}, microclaw.Format{}, openclaw.New(scripts), oneclaw.New(scripts, g.google), bundle.Format{}},
		Bundled: g.withChannels([]plugin.Plugin{
			&files.Plugin{}, shell.Plugin{}, eventlog.Plugin{}, web.Fetch{}, web.Search{}, &g.automation.tool, node.Tool{Hub: &g.nodes},
			&memory.Plugin{Store: g.store, Mask: g.redactor.Text}, skills.Plugin{Library: g.skills}, partTools, &g.authoring,
		}),
		Compiled: g.options.Plugins,
		Serving:  serving,
		Reserved: host.Reserved{
			Command: func(name string) bool { return slices.Contains(session.ReservedCommands, name) },
			CLI:     func(name string) bool { return slices.Contains(g.options.OwnCommands, name) },
			Method:  methods.Reserves, Path: httpapi.OwnsPath, Provider: llm.IsBuiltIn,
		},
		Agents:     g.inbox,
		LendNode:   scripts.Lend,
		Speak:      g.speak,
		SaveConfig: g.saveConfig,
		Chats:      &g.chats,
		Ask:        g.ask,
		Notify:     g.notify,
		Jobs:       g.automation.servePlugin,
		Changed:    g.mcp.Changed,
		Audit:      g.audit,
		Secrets:    g.vault,
		Redactor:   &g.redactor,
		Arrivals:   g.store,
		Log:        g.log,
		Traces:     traces,

		SignedInToGoogle: func() bool { return g.google.Status().SignedIn },
	})
	if err != nil {
		return err
	}
	g.skills.Host = g.host
	g.sessions = session.New(session.Parts{Skills: g.skills, Store: g.store, Host: g.host, Approvals: &g.desk, Redactor: &g.redactor, Traces: traces, Log: g.log})
	g.inbox.Manager = g.sessions
	*partTools = parts.Plugin{List: g.host.Parts, Find: g.host.FindPart, Run: g.sessions.RunSubagent}
	g.assembleFaces(methods, serving)
	return nil
}

// assembleFaces fills the method table, and puts the WebSocket and HTTP servers in front of it.
func (g *gateway) assembleFaces(methods api.Methods, serving bool) {
	tools := &api.Tools{Host: g.host, Sessions: g.sessions, Dormant: map[string]string{"web_search": web.HowToConfigure}}
	chat := &api.Chat{Sessions: g.sessions, Store: g.store}
	oversight := &api.Oversight{Desk: &g.desk, Store: g.store, Chat: chat}
	plugins := &api.Plugins{Host: g.host, Settings: g.config, Home: g.options.Home, ConfigFile: g.config.Path, Vault: g.vault, Audit: g.audit, FindNode: g.findNode}
	g.authoring.Installer = plugins
	skillMethods := &api.Skills{Library: g.skills, Sessions: g.sessions, Audit: g.audit}
	terminals := &api.Terminals{Host: g.host}
	models := &api.Models{Terminals: terminals, Sessions: g.sessions, Settings: g.config, Vault: g.vault, Audit: g.audit}
	mcpTokens := g.assembleMCP()
	for _, part := range []api.Methods{
		g.methods(), api.UsageMethods(g.host), tools.Methods(), oversight.Methods(), chat.Methods(), chat.SessionMethods(),
		plugins.Methods(), skillMethods.Methods(), terminals.Methods(), models.Methods(), mcpTokens.Methods(),
		(&api.Parts{Host: g.host, Sessions: g.sessions}).Methods(),
		(&api.Google{Account: g.google, Plugins: plugins}).Methods(),
		g.assembleNodes(chat), g.assembleAutomation(chat, serving), g.assembleChannels(serving),
	} {
		maps.Copy(methods, part)
	}
	maps.Copy(methods, (&api.Imports{Plugins: plugins, Skills: skillMethods, Jobs: g.automation.jobs, Redactor: &g.redactor, Sift: g.sift}).Methods())
	g.desk.Announce = g.announcer(oversight)

	table := &api.Table{Methods: methods, Host: g.host, Redactor: &g.redactor, OnCall: oversight.Notice}
	g.socket = &wire.Server{Table: table, Guard: g.guard, Nodes: &g.nodes, BeforeCall: g.config.Settle, Started: g.started}
	g.http = &httpapi.API{
		Table: table, Guard: g.guard, Host: g.host, Sessions: g.sessions, Tools: tools, BeforeCall: g.config.Settle, Started: g.started,
		WebSocket: g.socket, Inbound: &g.automation.inbound, MCP: &g.mcp, MCPTokens: mcpTokens,
	}
	g.assembleUI(table, chat, plugins, models)
	g.server = &http.Server{
		Handler:           g.http.Handler(),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(g.log.Handler(), slog.LevelWarn),
	}
	if serving {
		g.port = &port{server: g.server, state: g.options.Home, contact: Contact{PID: os.Getpid(), Key: g.cliKey, ConfigFile: g.config.Path}, log: g.log}
	}
}
