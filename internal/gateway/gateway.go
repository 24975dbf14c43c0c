// Package gateway wires Chela's parts together, to serve on a port or for the length of one command.
package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/chela-gateway/chela/builtin/authoring"
	"github.com/chela-gateway/chela/builtin/skills"
	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/api/httpapi"
	"github.com/chela-gateway/chela/internal/api/wire"
	"github.com/chela-gateway/chela/internal/channel"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/guard/approval"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/js"
	"github.com/chela-gateway/chela/internal/mcp/mcpserver"
	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/secret/google"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/secret/vault"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/store"
	ui "github.com/chela-gateway/chela/internal/web"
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
		return nil, fmt.Errorf("--config: %s: %w", options.ConfigFile, errors.Unwrap(err))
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
