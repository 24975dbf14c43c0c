// Package remote runs a plugin in a child process, which sleeps until it is
// needed and is started again if it dies.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/pause"
	"github.com/chela-gateway/chela/internal/remote/protocol"
	"github.com/chela-gateway/chela/internal/rpc"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// A plugin is parked after maxCrashes in a row. Answering a call, or
	// running for stableAfter, ends the row.
	maxCrashes  = 5
	stableAfter = time.Minute
	// firstBackoff is the wait after the second crash; each further one doubles it.
	firstBackoff = 200 * time.Millisecond

	restartTimeout = 30 * time.Second
)

// A Process is a running program. Reading and writing it are its side of the protocol.
type Process interface {
	io.ReadWriter
	// Kill ends it and all that it started. It is safe to call at any time, and again.
	Kill()
	// Reap kills it if need be, frees it, and describes how it ended, with its last words.
	Reap() error
}

// A Program is the code behind a plugin.
type Program interface {
	Start(ctx context.Context) (Process, error)
	// Services are what one process may ask of the gateway, and how to clean up after it.
	Services() (handlers map[string]rpc.Handler, cleanup func())
	// Explain rewrites a message's stack trace in the author's terms.
	Explain(message string) string
}

// Options describe a plugin.
type Options struct {
	Hello   Hello
	Program Program
	Log     *slog.Logger
	// Known is what the plugin registered when it last ran with the same code and Hello.
	Known *Registration
	// Learned is told of a registration that differs from the known one.
	Learned func(*Registration)
	// Changed is called when that happens after Register.
	Changed func()
	// Mask takes the secrets out of what it prints.
	Mask func(string) string
	// MissedVariable words the warning for an unset variable that the plugin read, or returns "".
	MissedVariable func(name string) string
	// Workspaces are those in which it may have the gateway run a program.
	Workspaces []string
	// Serving starts a resident plugin at once, and keeps it running.
	Serving bool
	// StayUp keeps the process that Register starts, as it is about to be used.
	StayUp bool
}

// Plugin is a [plugin.Plugin] whose work is done by a process.
type Plugin struct {
	options Options
	// starting admits one caller at a time to starting the process.
	starting chan struct{}
	// inboxes has the host's handler for each channel that runs.
	inboxes  sync.Map
	progress listeners
	lifetime context.Context
	end      context.CancelFunc

	mu         sync.Mutex
	api        plugin.API
	known      *Registration
	hostConfig json.RawMessage
	running    *process
	// jobs are the services and channels that should be running.
	jobs      []protocol.Job
	crashes   int
	lastCrash error
	notBefore time.Time
}

// New starts nothing.
func New(options Options) *Plugin {
	p := &Plugin{options: options, starting: make(chan struct{}, 1), known: options.Known, hostConfig: options.Hello.HostConfig}
	p.lifetime, p.end = context.WithCancel(context.Background())
	return p
}

// ID implements [plugin.Plugin].
func (p *Plugin) ID() string { return p.options.Hello.ID }

// Register runs the plugin only if what it registers is not known, or it is resident.
func (p *Plugin) Register(api plugin.API) error {
	p.mu.Lock()
	first, known := p.api == nil, p.known
	p.api = api
	p.mu.Unlock()

	if first && (known == nil || p.staysUp(known) || p.options.StayUp) {
		proc, _, err := p.wake(p.lifetime)
		if err != nil {
			return err
		}
		if known = p.Known(); !p.staysUp(known) && !p.options.StayUp {
			proc.stop()
		}
	}
	p.declare(api, known)
	return nil
}

func (p *Plugin) staysUp(known *Registration) bool {
	return known != nil && known.Resident && p.options.Serving
}

// Known returns the latest registration, or nil.
func (p *Plugin) Known() *Registration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.known
}

// Awake reports whether the plugin has a process.
func (p *Plugin) Awake() bool { return p.current() != nil }

func (p *Plugin) current() *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.running
}

// SetHostConfig brings the plugin's view of the gateway's config up to date.
func (p *Plugin) SetHostConfig(hostConfig json.RawMessage) {
	p.starting <- struct{}{}
	defer func() { <-p.starting }()
	p.mu.Lock()
	p.hostConfig = hostConfig
	proc := p.running
	p.mu.Unlock()
	if proc != nil {
		_ = proc.peer.Notify("config.changed", hostConfig) // A dead process gets it with its next Hello.
	}
}

// Health says why the plugin was parked, if it was.
func (p *Plugin) Health() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.crashes < maxCrashes {
		return nil
	}
	return fmt.Errorf("parked after %d crashes in a row; fix it, or run `chela plugins reload %s`. The last: %w", p.crashes, p.ID(), p.lastCrash)
}

// Close ends the process, and returns once it is gone.
func (p *Plugin) Close() error {
	p.end()
	if proc := p.current(); proc != nil {
		proc.stop()
	}
	p.starting <- struct{}{} // A start that was under way has given up by now.
	defer func() { <-p.starting }()
	if proc := p.current(); proc != nil {
		proc.stop()
	}
	return nil
}

func (p *Plugin) warn(message string) { p.host().Warn(message) }

func (p *Plugin) call(ctx context.Context, method string, params, result any) error {
	return p.use(ctx, func(proc *process) error { return proc.call(ctx, method, params, result) })
}

// use wakes the process for one call, and accounts for how that went.
func (p *Plugin) use(ctx context.Context, call func(*process) error) error {
	proc, changed, err := p.wake(ctx)
	if changed {
		p.options.Changed()
	}
	if err != nil {
		return err
	}
	if err = call(proc); err == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.crashes = 0
	} else if errors.Is(err, errEnded) {
		<-proc.accounted
	}
	return err
}

// wake returns the process, starting it if need be, and reports whether its registration was news.
func (p *Plugin) wake(ctx context.Context) (proc *process, changed bool, err error) {
	if proc := p.current(); proc != nil && proc.usable() {
		return proc, false, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.lifetime, cancel)()
	select {
	case p.starting <- struct{}{}:
		defer func() { <-p.starting }()
	case <-ctx.Done():
		return nil, false, context.Cause(ctx)
	}
	if proc := p.current(); proc != nil && proc.usable() {
		return proc, false, nil
	}
	if err := p.backOff(ctx); err != nil {
		return nil, false, err
	}
	return p.start(ctx)
}

func (p *Plugin) backOff(ctx context.Context) error {
	if err := errors.Join(p.Health(), p.lifetime.Err()); err != nil {
		return err
	}
	p.mu.Lock()
	wait := time.Until(p.notBefore)
	p.mu.Unlock()
	if wait <= 0 {
		return nil
	}
	return pause.For(ctx, wait)
}

func (p *Plugin) hello() Hello {
	p.mu.Lock()
	defer p.mu.Unlock()
	hello := p.options.Hello
	hello.HostConfig = p.hostConfig
	return hello
}

func (p *Plugin) start(ctx context.Context) (*process, bool, error) {
	proc, err := p.spawn(ctx, nil)
	if err != nil {
		return nil, false, err
	}
	defer context.AfterFunc(ctx, func() { proc.kill(errStopped) })()
	registration, err := proc.register(ctx, p.hello())
	if err != nil {
		proc.kill(errStopped)
		<-proc.reaped
		if !errors.Is(context.Cause(ctx), context.Canceled) {
			p.crashed(proc, err)
		}
		return nil, false, err
	}
	p.mu.Lock()
	changed := !reflect.DeepEqual(p.known, registration)
	p.running, p.known = proc, registration
	p.mu.Unlock()
	if changed {
		p.options.Learned(registration)
	}
	go p.supervise(proc)
	p.resume(ctx, proc)
	return proc, changed, nil
}

// supervise accounts for a process's end before any caller can learn of it.
// It starts a resident plugin again; any other waits for its next call.
func (p *Plugin) supervise(proc *process) {
	<-proc.reaped
	p.mu.Lock()
	p.running = nil
	p.mu.Unlock()
	if !errors.Is(proc.exit, errStopped) {
		p.crashed(proc, proc.exit)
		p.warn("its process ended unexpectedly: " + proc.exit.Error())
	}
	close(proc.accounted)

	for p.staysUp(p.Known()) && p.lifetime.Err() == nil && p.Health() == nil && !p.Awake() {
		ctx, cancel := context.WithTimeout(p.lifetime, restartTimeout)
		if _, changed, err := p.wake(ctx); changed {
			p.options.Changed()
		} else if err != nil {
			time.Sleep(firstBackoff)
		}
		cancel()
	}
}

func (p *Plugin) crashed(proc *process, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(proc.began) > stableAfter {
		p.crashes = 0
	}
	p.crashes++
	p.lastCrash = cause
	if p.crashes > 1 {
		p.notBefore = time.Now().Add(firstBackoff << (p.crashes - 2))
	}
}
