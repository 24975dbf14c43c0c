package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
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

// The window is so wide that no conversation is compacted.
const configTemplate = `{
  models: { providers: { scripted: {
    baseUrl: %q, apiKey: "none", api: "openai-completions", models: [{ id: "instant", contextWindow: 4000000 }],
  } } },
  agents: { defaults: { model: "scripted/instant" } },
}
`

// A lab is what the experiments share: the program, the model and the state folders.
type lab struct {
	scale
	ctx    context.Context
	dir    string
	binary string
	token  string

	model *httptest.Server
	// asked is the model's latest request.
	asked atomic.Pointer[llmtest.Request]

	// warmed has a state folder for each number of plugins.
	warmed  map[int]home.Dir
	running *gateway
}

func newLab(ctx context.Context, size scale, binary string) (*lab, error) {
	dir, err := os.MkdirTemp("", "chela-bench-")
	if err != nil {
		return nil, err
	}
	l := &lab{scale: size, ctx: ctx, dir: dir, binary: binary, token: rand.Text(), warmed: map[int]home.Dir{}}
	l.model = httptest.NewServer(llmtest.Handler(func(request llmtest.Request) llmtest.Reply {
		l.asked.Store(&request)
		return llmtest.Obey(request)
	}))
	if binary != "" {
		return l, nil
	}
	l.binary = filepath.Join(dir, "chela")
	if err := l.build(l.binary, module+"/cmd/chela"); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// build compiles a package as Chela is released. The last argument names it.
func (l *lab) build(binary string, args ...string) error {
	build := exec.CommandContext(l.ctx, "go", append([]string{"build", "-trimpath", "-ldflags", "-s -w", "-o", binary}, args...)...)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build: %w\n%s", err, output)
	}
	return nil
}

func (l *lab) close() {
	l.model.Close()
	_ = os.RemoveAll(l.dir)
}

// newState makes a state folder with plugins that Chela has never seen.
func (l *lab) newState(plugins int) (home.Dir, error) {
	dir, err := os.MkdirTemp(l.dir, "state-")
	if err != nil {
		return "", err
	}
	state := home.Dir(dir)
	for number := range plugins {
		p := testPlugin{number: number}
		if err := p.write(filepath.Join(state.Extensions(), p.id())); err != nil {
			return "", err
		}
	}
	return state, os.WriteFile(state.Config(), fmt.Appendf(nil, configTemplate, l.model.URL+"/v1"), 0o600)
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

// command runs Chela with none of the caller's keys or proxies, and with no Node on its PATH.
func (l *lab) command(state home.Dir, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(l.ctx, l.binary, args...)
	cmd.Env = []string{"CHELA_HOME=" + string(state), "CHELA_GATEWAY_TOKEN=" + l.token, "HOME=" + l.dir, "PATH=" + l.dir}
	return cmd
}

// cli runs a whole command, and decodes what it prints.
func (l *lab) cli(state home.Dir, result any, args ...string) error {
	var complaints bytes.Buffer
	cmd := l.command(state, append(args, "--json")...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("chela %s: %w: %s", strings.Join(args, " "), err, &complaints)
	}
	return json.Unmarshal(output, result)
}
