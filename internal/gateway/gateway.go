// Package gateway wires Chela's parts together, to serve on a port or for the length of one command.
package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/chela-gateway/chela/builtin/authoring"
	"github.com/chela-gateway/chela/builtin/eventlog"
	"github.com/chela-gateway/chela/builtin/files"
	"github.com/chela-gateway/chela/builtin/memory"
	"github.com/chela-gateway/chela/builtin/parts"
	"github.com/chela-gateway/chela/builtin/shell"
	"github.com/chela-gateway/chela/builtin/skills"
	"github.com/chela-gateway/chela/builtin/web"
	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/approval"
	"github.com/chela-gateway/chela/internal/channel"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/format/bundle"
	"github.com/chela-gateway/chela/internal/format/microclaw"
	"github.com/chela-gateway/chela/internal/format/oneclaw"
	"github.com/chela-gateway/chela/internal/format/openclaw"
	"github.com/chela-gateway/chela/internal/format/process"
	"github.com/chela-gateway/chela/internal/google"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/httpapi"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/js"
	"github.com/chela-gateway/chela/internal/llm"
	"github.com/chela-gateway/chela/internal/mcpserver"
	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/redact"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/vault"
	ui "github.com/chela-gateway/chela/internal/web"
	"github.com/chela-gateway/chela/internal/wire"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// shutdownGrace is how long running turns and calls get to finish.
	shutdownGrace = 10 * time.Second
	// farewellGrace is how long clients then get to hear of it.
	farewellGrace = time.Second

	logMegabytes = 10
	logsKept     = 3
)

// Options are what a gateway is started with.
type Options struct {
	Home home.Dir
	// ConfigFile replaces the one in Home. It must exist.
	ConfigFile string
	// Plugins are compiled in.
	Plugins []plugin.Plugin
	// OwnCommands are the CLI's, which no plugin can have.
	OwnCommands []string
	// Port, if set, wins over the config.
	Port *int
	// Console gets the log, as the log file does.
	Console io.Writer
	// Interactive is true if a person is at the terminal to answer questions.
	Interactive bool
}

// A gateway is the parts. It has no logic but their wiring.
type gateway struct {
	options Options
	started time.Time
	// cliKey logs the CLI in for as long as this process lives.
	cliKey string
	// port is nil for a gateway that serves one command.
	port *port
	// stop gets ErrRestart or nil.
	stop chan error

	log      *slog.Logger
	logLevel slog.LevelVar
	logFile  io.Closer

	redactor   redact.Set
	store      *store.Store
	storeURL   string
	vault      *vault.Vault
	desk       approval.Desk
	config     *config.Live[Settings]
	guard      *access.Guard
	host       *host.Host
	sessions   *session.Manager
	skills     *skills.Library
	inbox      *session.Inbox
	automation automation
	chats      channel.Hub
	nodes      node.Hub
	adminHooks atomic.Pointer[adminHooks]
	voice      atomic.Pointer[voice]
	mcp        mcpserver.Server
	ui         ui.Server
	socket     *wire.Server
	http       *httpapi.API
	server     *http.Server

	google     *google.Account
	authoring  authoring.Plugin
	ownersChat atomic.Pointer[noticeSettings]
}

func open(options Options, serving bool) (_ *gateway, err error) {
	if err := options.Home.Create(); err != nil {
		return nil, err
	}
	if _, err := os.Stat(options.ConfigFile); err != nil && options.ConfigFile != "" {
		return nil, fmt.Errorf("--config: %w", err)
	}
	g := &gateway{options: options, started: time.Now(), cliKey: rand.Text(), stop: make(chan error, 1)}
	g.redactor.Add(g.cliKey)
	learnEnvironment(&g.redactor)
	g.openLog()
	if err := g.openStore(); err != nil {
		return nil, errors.Join(err, g.logFile.Close())
	}
	if err := g.assemble(serving); err != nil {
		return nil, errors.Join(err, g.store.Close(), g.logFile.Close())
	}
	if err = g.sessions.Recover(); err == nil && serving {
		err = g.config.Watch()
	}
	if err == nil {
		err = g.nodes.Load()
	}
	if err == nil {
		err = g.config.Load()
	}
	if err == nil && serving {
		g.nodes.Resume()
		err = g.automation.start()
	}
	if err == nil && serving {
		err = g.chats.Start()
	}
	if err != nil {
		return nil, errors.Join(err, g.close("failed to start"))
	}
	g.followPeers()
	return g, nil
}

func (g *gateway) openLog() {
	file := &lumberjack.Logger{Filename: g.options.Home.Log(), MaxSize: logMegabytes, MaxBackups: logsKept}
	var out io.Writer = file
	if g.options.Console != nil {
		out = io.MultiWriter(g.options.Console, file) // In this order, a full disk does not silence the console.
	}
	g.log, g.logFile = slog.New(slog.NewTextHandler(g.redactor.Writer(out), &slog.HandlerOptions{Level: &g.logLevel})), file
}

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
		Path: g.options.configPath(), Overlay: g.store, Getenv: g.vault.Getenv, Unseal: g.unseal, Prepare: g.prepare, Log: g.log,
	}
	g.guard = access.New(g.cliKey, time.Now)
	g.inbox = &session.Inbox{}
	g.skills = &skills.Library{Home: state, Watch: serving, Log: g.log}
	g.google = &google.Account{Vault: g.vault, Redactor: &g.redactor}
	methods, scripts := api.Methods{}, js.NewRuntime(state.Cache())
	partTools := &parts.Plugin{}
	g.host, err = host.New(host.Options{
		Home:     state,
		Formats:  []host.Format{process.Format{}, microclaw.Format{}, openclaw.New(scripts), oneclaw.New(scripts, g.google), bundle.Format{}},
		Bundled:  g.withChannels([]plugin.Plugin{&files.Plugin{}, shell.Plugin{}, eventlog.Plugin{}, web.Fetch{}, web.Search{}, &g.automation.tool, node.Tool{Hub: &g.nodes}, &memory.Plugin{Store: g.store, Mask: g.redactor.Text}, skills.Plugin{Library: g.skills}, partTools, &g.authoring}),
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
		(&api.Parts{Host: g.host, Sessions: g.sessions}).Methods(),
		skillMethods.Methods(),
		mcpTokens.Methods(), g.assembleNodes(chat), chat.SessionMethods(),
		g.methods(), api.UsageMethods(g.host), g.assembleAutomation(chat, serving), tools.Methods(), chat.Methods(), oversight.Methods(), plugins.Methods(), terminals.Methods(), models.Methods(), g.assembleChannels(serving),
		(&api.Google{Account: g.google, Plugins: plugins}).Methods(),
	} {
		maps.Copy(methods, part)
	}
	maps.Copy(methods, (&api.Imports{Plugins: plugins, Skills: skillMethods, Jobs: g.automation.jobs, Redactor: &g.redactor, Sift: g.sift}).Methods())
	g.desk.Announce = g.announcer(oversight)

	table := &api.Table{Methods: methods, Host: g.host, Redactor: &g.redactor, OnCall: oversight.Notice}
	g.socket = &wire.Server{Table: table, Guard: g.guard, Nodes: &g.nodes, BeforeCall: g.config.Settle, Started: g.started}
	g.http = &httpapi.API{Table: table, Guard: g.guard, Host: g.host, Sessions: g.sessions, Tools: tools, WebSocket: g.socket, Inbound: &g.automation.inbound, BeforeCall: g.config.Settle, Started: g.started}
	g.http.MCP, g.http.MCPTokens = &g.mcp, mcpTokens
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

// close stops taking work, lets running work finish, and then stops each part before what it depends on.
func (g *gateway) close(reason string) error {
	working, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	leaving, cancel := context.WithTimeout(context.Background(), shutdownGrace+farewellGrace)
	defer cancel()

	g.config.Close()
	g.mcp.Drain()
	httpDone := make(chan struct{})
	go func() {
		defer close(httpDone)
		if g.server.Shutdown(leaving) != nil {
			_ = g.server.Close() // Cuts off those who are still there.
		}
	}()
	g.chats.Drain()
	g.automation.drain()
	g.chats.Settle(working)
	g.automation.queue.Close(working)
	g.sessions.Close(working)
	g.ui.Close()
	g.chats.Close()
	g.socket.Close(leaving, reason)
	<-httpDone
	g.nodes.Close()
	g.mcp.Close(leaving)
	g.adminHooks.Load().drain(leaving)
	g.host.Close()
	g.skills.Close()
	return errors.Join(g.store.Close(), g.logFile.Close())
}

func (g *gateway) findNode(ctx context.Context) (install.Node, error) {
	path, readable, err := js.FindNode(ctx, g.host.Config().Plugins.NodePath)
	return install.Node{Path: path, Readable: readable}, err
}
