package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/llm/llmtest"
)

// Each setting has a port of its own, and all are free in the namespace.
const stockPort, leanPort = "18801", "18802"

// openClaw is the real one, from npm.
type openClaw struct {
	// dir is the package's folder, and node the program that runs it.
	dir, node string
	// lean loads only the plugins under test, and offers their tools to the model directly.
	lean bool
}

func findOpenClaw(dir string) (o openClaw, version string, err error) {
	var manifest struct{ Name, Version string }
	data, _ := os.ReadFile(filepath.Join(dir, "package.json"))
	if json.Unmarshal(data, &manifest) != nil || manifest.Name != "openclaw" {
		return o, "", fmt.Errorf("%s is not OpenClaw's package; name the folder node_modules/openclaw", dir)
	}
	if o.node, err = exec.LookPath("node"); err != nil {
		return o, "", err
	}
	o.dir, err = filepath.Abs(dir)
	return o, manifest.Version, err
}

func (o openClaw) command(l *lab, state home.Dir, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(l.ctx, o.node, append([]string{filepath.Join(o.dir, "openclaw.mjs")}, args...)...)
	// The temporary folder holds its cache of compiled code, which a first start must not find.
	cmd.Env = []string{
		"OPENCLAW_STATE_DIR=" + string(state), "HOME=" + string(state), "TMPDIR=" + state.Path("tmp"),
		"PATH=" + filepath.Dir(o.node) + ":/usr/bin:/bin",
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

func (o openClaw) configure(l *lab, state home.Dir, plugins []string) error {
	entries := object{}
	for _, id := range plugins {
		entries[id] = object{"enabled": true}
	}
	return o.writeConfig(l, state, object{"entries": entries}, plugins)
}

func (o openClaw) writeConfig(l *lab, state home.Dir, plugins object, ids []string) error {
	config := l.modelConfig()
	config["gateway"] = object{
		"mode": "local", "bind": "loopback", "auth": object{"mode": "token", "token": l.token},
		"http": object{"endpoints": object{"chatCompletions": object{"enabled": true}}},
	}
	// With no network, these would only add failures.
	config["update"], config["discovery"] = object{"checkOnStart": false}, object{"mdns": object{"mode": "off"}}
	config["models"].(object)["catalogRefresh"] = object{"enabled": false}
	if config["plugins"] = plugins; o.lean {
		plugins["allow"], config["tools"] = ids, object{"toolSearch": false}
		if plugins["slots"] == nil {
			plugins["slots"] = object{"memory": "none"}
		}
		if len(ids) == 0 { // An empty list would allow all.
			config["plugins"] = object{"enabled": false}
		}
	}
	return errors.Join(os.MkdirAll(state.Path("tmp"), 0o700), writeJSON(state.Path("openclaw.json"), config))
}

var (
	ordered  = regexp.MustCompile(`call (scale_\d+) (\{.*?\})|Hello`)
	answered = regexp.MustCompile(`revision \d+: \d+`)
)

// script is [llmtest.Obey] for a client that wraps messages and results in text of its own, and may hide tools behind tool_call.
func (openClaw) script(request llmtest.Request) llmtest.Reply {
	var order []string
	for _, message := range request.Messages {
		if message.Role == "tool" {
			return llmtest.Reply{Text: "Result: " + cmp.Or(answered.FindString(message.Text), message.Text)}
		}
		if order == nil && message.Role == "user" {
			order = ordered.FindStringSubmatch(message.Text)
		}
	}
	switch {
	case order == nil:
		return llmtest.Reply{Text: "Nothing was asked."}
	case order[1] == "":
		return llmtest.Reply{Text: "Echo: " + order[0]}
	case slices.ContainsFunc(request.Tools, func(tool llmtest.Tool) bool { return tool.Name == order[1] }):
		return llmtest.Reply{Calls: []llmtest.Call{{Name: order[1], Args: order[2]}}}
	}
	return llmtest.Reply{Calls: []llmtest.Call{{Name: "tool_call", Args: fmt.Sprintf(`{"id":%q,"args":%s}`, order[1], order[2])}}}
}

func (o openClaw) launch(g *gateway) error {
	port := stockPort
	if o.lean {
		port = leanPort
	}
	g.cmd, g.address = g.lab.command(g.state, "gateway", "run", "--port", port), "127.0.0.1:"+port
	output, err := g.cmd.StdoutPipe()
	g.cmd.Stderr = g.cmd.Stdout
	if err := cmp.Or(err, g.cmd.Start()); err != nil {
		return err
	}
	go func() {
		var log bytes.Buffer
		_, _ = log.ReadFrom(output) // It ends with the process.
		g.log <- log.String()
	}()
	return g.retry(func() error {
		conn, err := new(net.Dialer).DialContext(g.lab.ctx, "tcp", g.address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (openClaw) firstCall(g *gateway, p testPlugin) error {
	return g.retry(func() error { return g.call(p, 1) })
}

func (openClaw) awaitLoaded(g *gateway, _ int) error {
	return g.retry(func() error {
		_, _, err := g.send(http.MethodGet, "/readyz", "", nil)
		return err
	})
}

// edit takes the last plugin where it lies. OpenClaw reloads only when asked, which over an open socket is quickest.
func (openClaw) edit(g *gateway) (*editing, error) {
	socket, err := g.dial()
	if err != nil {
		return nil, err
	}
	p := testPlugin{number: g.lab.plugins - 1}
	e := &editing{gateway: g, plugin: p, dir: filepath.Join(g.state.Extensions(), p.id())}
	e.announce = func() error {
		_, err := socket.Call(g.lab.ctx, "plugins.reload", object{"plugins": []object{{"pluginId": p.id()}}})
		return err
	}
	e.finish = func() error {
		defer socket.Close()
		return e.save(0)
	}
	return e, nil
}

func (o openClaw) startPublished(l *lab, plugins []publishedPlugin) (*gateway, error) {
	state, err := l.newState(0)
	if err != nil {
		return nil, err
	}
	var ids, paths []string
	for _, p := range plugins {
		ids, paths = append(ids, p.id), append(paths, p.folder)
	}
	config := l.publishedConfig()
	config["load"] = object{"paths": paths}
	if err := o.writeConfig(l, state, config, ids); err != nil {
		return nil, err
	}
	g, err := l.startLoaded(state, len(plugins))
	if err != nil {
		return nil, err
	}
	socket, err := g.dial()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	var health struct{ Plugins struct{ Loaded []string } }
	answer, err := socket.Call(l.ctx, "health", object{})
	err = cmp.Or(err, json.Unmarshal(answer, &health))
	for _, id := range ids {
		if !slices.Contains(health.Plugins.Loaded, id) {
			err = errors.Join(err, fmt.Errorf("%s is not among the loaded plugins %v", id, health.Plugins.Loaded))
		}
	}
	return g, err
}

// files takes in the packages beside it, so it should be installed by itself.
func (o openClaw) files(*lab) []string { return []string{filepath.Dir(o.dir), o.node} }
