package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/llm/llmtest"
)

var listening = regexp.MustCompile(`msg=listening address=(\S+)`)

// chela is the product that the lab's binary is.
type chela struct{}

// command gives it a PATH with no Node, unless [withNode] has put one there.
func (chela) command(l *lab, state home.Dir, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(l.ctx, l.binary, args...)
	cmd.Env = []string{"CHELA_HOME=" + string(state), "CHELA_GATEWAY_TOKEN=" + l.token, "HOME=" + l.dir, "PATH=" + state.Path("programs")}
	return cmd
}

// withNode puts the caller's Node on the PATH of one state folder's gateway.
func withNode(state home.Dir) error {
	node, err := exec.LookPath("node")
	return cmp.Or(err, os.Mkdir(state.Path("programs"), 0o700), os.Symlink(node, state.Path("programs", "node")))
}

func (chela) configure(l *lab, state home.Dir, _ []string) error {
	return writeJSON(state.Config(), l.modelConfig())
}

func (chela) script(request llmtest.Request) llmtest.Reply { return llmtest.Obey(request) }

func (chela) launch(g *gateway) error {
	g.cmd = g.lab.command(g.state, "gateway", "--port", "0", "--json")
	stdout, outErr := g.cmd.StdoutPipe()
	stderr, errErr := g.cmd.StderrPipe()
	if err := errors.Join(outErr, errErr, g.cmd.Start()); err != nil {
		return err
	}
	g.greeting = stdout

	var log strings.Builder
	lines := bufio.NewScanner(io.TeeReader(stderr, &log))
	for g.address == "" && lines.Scan() {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			g.address = match[1]
		}
	}
	go func() {
		_, _ = io.Copy(&log, stderr) // It ends with the process.
		g.log <- log.String()
	}()
	if g.address == "" {
		return errors.New("the gateway ended before it listened")
	}
	return nil
}

func (chela) firstCall(g *gateway, p testPlugin) error { return g.call(p, 1) }

func (chela) awaitLoaded(g *gateway, plugins int) error {
	var status struct {
		Plugins struct {
			Loaded []string
			Errors []any
		}
	}
	if err := json.NewDecoder(g.greeting).Decode(&status); err != nil {
		return fmt.Errorf("read the gateway's status: %w", err)
	}
	if len(status.Plugins.Errors) > 0 || len(status.Plugins.Loaded) < plugins {
		return fmt.Errorf("%d of %d plugins loaded: %v", len(status.Plugins.Loaded), plugins, status.Plugins.Errors)
	}
	return nil
}

// edit links a plugin that stays in its own folder, as its author would have it.
func (chela) edit(g *gateway) (*editing, error) {
	l, p := g.lab, testPlugin{number: 999}
	dir := filepath.Join(l.dir, p.id())
	return &editing{
		gateway: g, plugin: p, dir: dir,
		announce: func() error { return nil },
		finish:   func() error { return l.cli(g.state, new(any), "plugins", "uninstall", p.id()) },
	}, cmp.Or(p.write(dir), l.cli(g.state, new(any), "plugins", "install", "--link", dir), g.call(p, 1))
}

func (chela) startPublished(l *lab, plugins []publishedPlugin) (*gateway, error) {
	if l.published == "" {
		state, err := l.newState(0)
		if err != nil {
			return nil, err
		}
		err = withNode(state)
		for _, p := range plugins {
			err = cmp.Or(err, l.cli(state, new(any), "plugins", "install", "--link", p.folder, "--yes"))
		}
		config := l.modelConfig()
		config["plugins"], l.published = l.publishedConfig(), state
		if err := cmp.Or(err, writeJSON(state.Config(), config)); err != nil {
			return nil, err
		}
	}
	g, err := l.startLoaded(l.published, 0)
	for i := 0; i < len(plugins) && err == nil; i++ {
		err = g.retry(func() error {
			memory, err := g.metric(fmt.Sprintf("chela_plugin_memory_bytes{plugin=%q}", plugins[i].id))
			if memory == 0 {
				return errors.Join(fmt.Errorf("%s has no process", plugins[i].id), err)
			}
			return nil
		})
	}
	return g, err
}

func (chela) files(l *lab) []string { return []string{l.binary} }
