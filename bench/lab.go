package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/llm/llmtest"
)

type object = map[string]any

// A lab is what the experiments on one product share: the program, the model and the state folders.
type lab struct {
	scale
	product product
	ctx     context.Context
	dir     string
	token   string
	// binary is Chela, and downloads has the published plugins.
	binary, downloads string

	model *httptest.Server
	// asked is the model's latest request.
	asked atomic.Pointer[llmtest.Request]

	// warmed has a state folder for each number of plugins, and published is the one with the published plugins.
	warmed    map[int]home.Dir
	published home.Dir
	running   *gateway
}

func newLab(ctx context.Context, size scale, p product, o options) (*lab, error) {
	dir, err := os.MkdirTemp("", "chela-bench-")
	if err != nil {
		return nil, err
	}
	l := &lab{scale: size, product: p, ctx: ctx, dir: dir, token: rand.Text(), binary: o.binary, downloads: o.downloads, warmed: map[int]home.Dir{}}
	l.model = httptest.NewServer(llmtest.Handler(func(request llmtest.Request) llmtest.Reply {
		l.asked.Store(&request)
		return p.script(request)
	}))
	return l, nil
}

func (l *lab) build(binary string, args ...string) error {
	return build(l.ctx, l.scale, binary, args...)
}

func (l *lab) close() {
	l.stopGateway()
	l.model.Close()
	_ = os.RemoveAll(l.dir)
}

// modelConfig reads the same to both products. The window is so wide that no conversation is compacted.
func (l *lab) modelConfig() object {
	scripted := object{
		"baseUrl": l.model.URL + "/v1", "apiKey": "none", "api": "openai-completions",
		"models": []object{{"id": "instant", "name": "Instant", "contextWindow": 4_000_000}},
	}
	return object{
		"models": object{"providers": object{"scripted": scripted}},
		"agents": object{"defaults": object{"model": object{"primary": "scripted/instant"}}},
	}
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	return cmp.Or(err, home.WriteFile(path, data))
}

// writePlugin drops in an OpenClaw plugin of one file.
func writePlugin(state home.Dir, id, source string) error {
	dir := filepath.Join(state.Extensions(), id)
	return errors.Join(home.WriteFile(filepath.Join(dir, "index.ts"), []byte(source)),
		writeJSON(filepath.Join(dir, "openclaw.plugin.json"), object{"id": id, "configSchema": object{"type": "object"}}))
}

// newState makes a state folder with plugins that the product has never seen.
func (l *lab) newState(plugins int) (home.Dir, error) {
	dir, err := os.MkdirTemp(l.dir, "state-")
	if err != nil {
		return "", err
	}
	state, ids := home.Dir(dir), make([]string, plugins)
	for number := range plugins {
		p := testPlugin{number: number}
		ids[number] = p.id()
		if err := p.write(filepath.Join(state.Extensions(), p.id())); err != nil {
			return "", err
		}
	}
	return state, l.product.configure(l, state, ids)
}

// emptyGateway starts one that has no plugins.
func (l *lab) emptyGateway() (*gateway, error) {
	state, err := l.newState(0)
	if err != nil {
		return nil, err
	}
	return l.startLoaded(state, 0)
}

// warmState returns a state folder in which a gateway has run before.
func (l *lab) warmState(plugins int) (home.Dir, error) {
	if state, ok := l.warmed[plugins]; ok {
		return state, nil
	}
	state, err := l.newState(plugins)
	if err != nil {
		return "", err
	}
	if _, err := l.startLoaded(state, plugins); err != nil {
		return "", err
	}
	l.stopGateway()
	l.warmed[plugins] = state
	return state, nil
}

func (l *lab) command(state home.Dir, args ...string) *exec.Cmd {
	return l.product.command(l, state, args...)
}

// cli runs a whole command, and decodes what it prints.
func (l *lab) cli(state home.Dir, result any, args ...string) error {
	var complaints bytes.Buffer
	cmd := l.command(state, append(args, "--json")...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w: %s", strings.Join(args, " "), err, &complaints)
	}
	return json.Unmarshal(output, result)
}
