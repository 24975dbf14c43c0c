package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/chela-gateway/chela/internal/remote/protocol"
	"github.com/chela-gateway/chela/internal/rpc"
)

// PluginAPI is another name for [API], for plugins that were written for GoClaw.
type PluginAPI = API //nolint:revive // The name is GoClaw's.

// Serve runs p as a program of its own, which the gateway starts in the sandbox
// when it is needed, and then exits. Call it from main, and name the program as
// the "command" of a plugin.json beside it.
//
// Each process registers once. What it prints goes to the gateway's log.
func Serve(p Plugin) {
	if os.Getenv(protocol.Variable) == "" {
		fmt.Fprintf(os.Stderr, "%s is the Chela plugin %q, and only Chela runs it. Put a plugin.json beside it with\n"+
			"  {\"id\": %[2]q, \"command\": [\"./%[1]s\"]}\nand run `chela plugins install` on that folder.\n", filepath.Base(os.Args[0]), p.ID())
		os.Exit(1)
	}
	in, out := os.Stdin, os.Stdout
	os.Stdin, _ = os.Open(os.DevNull)
	os.Stdout = os.Stderr

	g := &guest{plugin: p, jobs: map[protocol.Job]*job{}}
	g.close = sync.OnceFunc(g.closePlugin)
	g.peer = rpc.NewGuest(out, g.handlers())
	err := g.peer.Serve(in)
	if g.close(); err != nil {
		fmt.Fprintln(os.Stderr, "the gateway", err)
		os.Exit(1)
	}
	os.Exit(0)
}

type registration = protocol.Registration[Tool, packedSkill]

// A guest is the plugin's end of the protocol, and its [API].
type guest struct {
	plugin  Plugin
	peer    *rpc.Peer
	streams rpc.Streams
	hello   protocol.Hello
	close   func()
	made    madeTools

	// mu guards what follows, until it is sealed. No call arrives before that.
	mu        sync.Mutex
	sealed    bool
	declared  registration
	factories []ToolFactory
	commands  []Command
	hooks     []HookHandler
	routes    []routeHandler
	methods   []Method
	jobs      map[protocol.Job]*job
	channels  []ChannelAdapter
	providers []Provider
	contexts  []ContextProvider
	cli       []CLICommand
	logins    []Login
}

func (g *guest) handlers() map[string]rpc.Handler {
	handlers := map[string]rpc.Handler{
		"register":        rpc.Typed(g.register),
		"ping":            func(context.Context, json.RawMessage) (any, error) { return nil, nil },
		"close":           func(context.Context, json.RawMessage) (any, error) { g.close(); return nil, nil },
		"tool.call":       rpc.Typed(g.callTool),
		"tools.make":      rpc.Typed(g.makeTools),
		"command.run":     rpc.Typed(g.runCommand),
		"hook.run":        rpc.Typed(g.runHook),
		"http.serve":      rpc.Typed(g.serveHTTP),
		"method.call":     rpc.Typed(g.callMethod),
		"job.start":       rpc.Typed(g.startJob),
		"job.stop":        rpc.Typed(g.stopJob),
		"channel.send":    rpc.Typed(g.sendMessage),
		"provider.stream": rpc.Typed(g.streamReply),
		"context.provide": rpc.Typed(g.provideContext),
		"cli.run":         rpc.Typed(g.runCLI),
		"login.run":       rpc.Typed(g.runLogin),
	}
	maps.Copy(handlers, g.streams.Handlers())
	return handlers
}

func (g *guest) register(_ context.Context, hello protocol.Hello) (any, error) {
	if hello.Protocol != protocol.Version {
		return registration{Protocol: protocol.Version}, nil // The gateway explains.
	}
	if id := g.plugin.ID(); id != hello.ID {
		return nil, fmt.Errorf("its manifest has the id %q, but its code has %q; make them the same", hello.ID, id)
	}
	g.hello = hello
	err := g.runRegister()

	g.mu.Lock()
	defer g.mu.Unlock()
	g.sealed = true
	g.declared.Protocol, g.declared.Resident, g.declared.Closes = protocol.Version, len(g.jobs) > 0, true
	return g.declared, err
}

// runRegister gives a panic the line of the plugin's own code that led to it.
func (g *guest) runRegister() (err error) {
	defer func() {
		thrown := recover()
		if thrown == nil {
			return
		}
		err = fmt.Errorf("panic in Register: %v", thrown)
		for depth := 1; ; depth++ {
			counter, file, line, ok := runtime.Caller(depth)
			if !ok {
				return
			} else if strings.HasPrefix(runtime.FuncForPC(counter).Name(), "main.") {
				err = fmt.Errorf("%s:%d: %w", filepath.Base(file), line, err)
				return
			}
		}
	}()
	return g.plugin.Register(g)
}

func (g *guest) closePlugin() {
	if err := g.plugin.Close(); err != nil {
		g.Logger().Warn("did not close cleanly", "error", err)
	}
}
