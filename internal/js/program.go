package js

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/chela-gateway/chela/internal/text"

	"github.com/go-sourcemap/sourcemap"

	"github.com/chela-gateway/chela/internal/child"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/js/engine"
	"github.com/chela-gateway/chela/internal/js/fetch"
	"github.com/chela-gateway/chela/internal/js/files"
	"github.com/chela-gateway/chela/internal/js/spawn"
	"github.com/chela-gateway/chela/internal/remote"
	"github.com/chela-gateway/chela/internal/rpc"
)

// Program is a bundle that can be started on its engine.
type Program struct {
	runtime   *Runtime
	bundle    *Bundle
	reach     Reach
	sourceMap func() (*sourcemap.Consumer, error)
}

// Reach is what a program's I/O may get at.
type Reach struct {
	Access    *grant.Access
	Transport http.RoundTripper
	// Furnish lays out the private folder. It runs before a process first uses files or programs.
	Furnish func() error
	// Node is the program that the owner chose for the Node engine. Empty means the one on PATH.
	Node string
	// Services are what a script has in place of files and programs.
	Services map[string]rpc.Handler
}

// Program prepares a bundle to run.
func (r *Runtime) Program(bundle *Bundle, reach Reach) *Program {
	return &Program{r, bundle, reach, sync.OnceValues(func() (*sourcemap.Consumer, error) {
		data, err := os.ReadFile(bundle.file(".map"))
		if err != nil {
			return nil, err
		}
		return sourcemap.Parse("", data)
	})}
}

// Start starts an engine process with the bundle loaded.
func (p *Program) Start(ctx context.Context) (remote.Process, error) {
	guest, err := p.runtime.compiledGuest(ctx, p.bundle.Engine)
	if err != nil {
		return nil, err
	}
	code, err := p.bundle.code(ctx)
	if err != nil {
		return nil, err
	}
	if p.bundle.Engine == Node {
		return p.startNode(ctx, guest, code)
	}
	return p.startEmbedded(guest, code)
}

func (p *Program) startEmbedded(guest, code []byte) (remote.Process, error) {
	// One thread runs JavaScript, and handing messages between threads only adds delay.
	env := []string{"GOMAXPROCS=1"}
	if p.reach.Access.Host {
		env = append(env, child.Unconfined)
	}
	process, err := child.Start(child.Engine, p.bundle.Label, env...)
	if err != nil {
		return nil, err
	}
	if engine.Boot(process.Stdin, guest, code) != nil {
		return nil, fmt.Errorf("the JavaScript engine did not start: %w", process.Reap())
	}
	return helper{process}, nil
}

// helper is one of our own helper processes, spoken to over its pipes.
type helper struct{ *child.Process }

func (h helper) Read(data []byte) (int, error)  { return h.Stdout.Read(data) }
func (h helper) Write(data []byte) (int, error) { return h.Stdin.Write(data) }

// Services are the embedded engine's only I/O.
func (p *Program) Services() (map[string]rpc.Handler, func()) {
	if p.bundle.Engine == Node {
		return p.nodeServices()
	}
	web := fetch.New(p.reach.Transport)
	if p.bundle.Script {
		handlers := web.Handlers()
		maps.Copy(handlers, p.reach.Services)
		return handlers, web.Close
	}
	disk, programs := files.New(p.reach.Access), spawn.New(p.reach.Access)
	handlers, furnish := web.Handlers(), sync.OnceValue(p.reach.Furnish)
	for _, service := range []map[string]rpc.Handler{disk.Handlers(), programs.Handlers()} {
		for method, handle := range service {
			handlers[method] = func(ctx context.Context, params json.RawMessage) (any, error) {
				if err := furnish(); err != nil {
					return nil, err
				}
				return handle(ctx, params)
			}
		}
	}
	return handlers, func() {
		programs.Close()
		disk.Close()
		web.Close()
	}
}

var (
	stackFrame     = text.Pattern(`^\s+at .*(:\d+|\(native\)|<anonymous>|\(index \d+\))\)?$`)
	bundlePosition = text.Pattern(regexp.QuoteMeta(engine.BundleName) + `:(\d+)(?::(\d+))?`)
)

const maxFrames = 8

// Explain turns the stack frames in a message into the author's files and lines, and drops the frames that are ours.
func (p *Program) Explain(message string) string {
	var lines []string
	frames := 0
	for line := range strings.SplitSeq(strings.TrimRight(message, "\n"), "\n") {
		if stackFrame().MatchString(line) {
			if line = p.locate(line); line == "" || frames == maxFrames {
				continue
			}
			frames++
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func (p *Program) locate(frame string) string {
	position := bundlePosition().FindStringSubmatch(frame)
	if position == nil {
		// Node loads some of the plugin's files as they are.
		if before, file, ok := strings.Cut(frame, p.bundle.Root+string(os.PathSeparator)); ok && !strings.Contains(before, "eval at ") {
			return strings.TrimSuffix(before, "file://") + file
		}
		return ""
	}
	sources, err := p.sourceMap()
	if err != nil {
		return frame
	}
	line, _ := strconv.Atoi(position[1])
	column, _ := strconv.Atoi(position[2])
	file, _, line, column, ok := sources.Source(line, max(column-1, 0))
	if !ok || file == "<stdin>" || strings.HasPrefix(file, "chela:") {
		return ""
	}
	return strings.Replace(frame, position[0], fmt.Sprintf("%s:%d:%d", file, line, column+1), 1)
}
