package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/chela-gateway/chela/internal/remote/protocol"
	"github.com/chela-gateway/chela/internal/rpc"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	// pulseTimeout is how long a process has to show that it still listens, after a call was given up.
	pulseTimeout = 2 * time.Second

	// closeTimeout is how long a process that asked for it has to tidy up.
	closeTimeout = 2 * time.Second

	logBytesPerSecond = 32 << 10
	logBurstBytes     = 512 << 10
	logLineOverhead   = 100
	maxLogLine        = 16 << 10
)

var (
	errEnded   = errors.New("the plugin's process ended")
	errMemory  = errors.New("it ran out of memory")
	errStopped = errors.New("it was unloaded")
	errStuck   = errors.New("it stopped responding, as in an endless loop, and was ended")
)

// A process is one run of a plugin's program.
type process struct {
	child   Process
	peer    *rpc.Peer
	explain func(string) string
	began   time.Time

	streams rpc.Streams

	usedServices, closes atomic.Bool

	// killedFor is why we ended it, if we did.
	killedFor atomic.Pointer[error]
	// suspect is locked while its pulse is being taken, which new calls wait out.
	suspect sync.RWMutex

	// reaped closes once it is gone, and then exit says how it ended.
	reaped chan struct{}
	exit   error
	// accounted closes after that, once the plugin no longer counts on it.
	accounted chan struct{}
}

func (p *Plugin) spawn(ctx context.Context, extra map[string]rpc.Handler) (*process, error) {
	started, err := p.options.Program.Start(ctx)
	if err != nil {
		return nil, err
	}
	proc := &process{child: started, explain: p.options.Program.Explain, began: time.Now(), reaped: make(chan struct{}), accounted: make(chan struct{})}
	services, closeServices := p.options.Program.Services()
	handlers := p.noteHandlers()
	maps.Copy(handlers, p.requestHandlers())
	maps.Copy(handlers, proc.streams.Handlers())
	maps.Copy(handlers, extra)
	outward := p.outwardHandlers(proc)
	maps.Copy(outward, services)
	for method, handle := range outward {
		handlers[method] = func(ctx context.Context, params json.RawMessage) (any, error) {
			proc.usedServices.Store(true)
			return handle(ctx, params)
		}
	}
	proc.peer = rpc.NewPeer(started, handlers)

	go func() {
		if err := proc.peer.Serve(started); err != nil {
			proc.kill(fmt.Errorf("it %w", err))
		}
		closeServices()
		proc.streams.CloseAll()
		proc.exit = errors.New(proc.explain(started.Reap().Error()))
		if reason := proc.killedFor.Load(); reason != nil {
			proc.exit = *reason
		}
		close(proc.reaped)
	}()
	return proc, nil
}

func (p *Plugin) noteHandlers() map[string]rpc.Handler {
	allowance := rate.NewLimiter(logBytesPerSecond, logBurstBytes)
	heed := func(use func(protocol.Note)) rpc.Handler {
		return rpc.Typed(func(_ context.Context, n protocol.Note) (any, error) {
			n.Message = text.Shorten(n.Message+"\n"+n.Stack, maxLogLine)
			if !allowance.AllowN(time.Now(), logLineOverhead+len(n.Message)+len(n.Attrs)) {
				p.warn(fmt.Sprintf("it writes over %d KiB of output a second; the excess is dropped", logBytesPerSecond>>10))
				return nil, nil
			}
			n.Message = p.options.Program.Explain(n.Message)
			use(n)
			return nil, nil
		})
	}
	return map[string]rpc.Handler{
		"warn":  heed(func(n protocol.Note) { p.warn(n.Message) }),
		"fault": heed(func(n protocol.Note) { p.host().Fault(n.Message) }),
		"env.missed": heed(func(n protocol.Note) {
			if warning := p.options.MissedVariable(n.Name); warning != "" {
				p.warn(warning)
			}
		}),
		"log": heed(func(n protocol.Note) {
			var level slog.Level
			_ = level.UnmarshalText([]byte(n.Level)) // An unknown level is info.
			p.options.Log.Log(context.Background(), level, n.Message, logAttrs(n.Attrs)...)
		}),
	}
}

func logAttrs(object json.RawMessage) (attrs []any) {
	var values map[string]json.RawMessage
	_ = json.Unmarshal(object, &values) // Anything but an object has none.
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := string(values[key])
		_ = json.Unmarshal(values[key], &value) // A text loses its quotes, and the rest stays JSON.
		attrs = append(attrs, key, value)
	}
	return attrs
}

// register looks at the version first, as another version's answer may have any shape.
func (proc *process) register(ctx context.Context, hello Hello) (*Registration, error) {
	var answer json.RawMessage
	if err := proc.call(ctx, "register", hello, &answer); err != nil {
		return nil, err
	}
	var spoken struct{ Protocol int }
	_ = json.Unmarshal(answer, &spoken) // What is no number counts as none.
	switch spoken.Protocol {
	case hello.Protocol:
	case 0:
		return nil, fmt.Errorf(`its answer to "register" names no version of the plugin protocol; add "protocol": %d`, hello.Protocol)
	default:
		return nil, fmt.Errorf("it speaks version %d of the plugin protocol, and this Chela speaks version %d; update whichever is older", spoken.Protocol, hello.Protocol)
	}
	var registration Registration
	unknown, err := decode(answer, &registration)
	if err != nil {
		return nil, fmt.Errorf(`its answer to "register" is malformed: %w`, err)
	}
	for _, warning := range unknown {
		registration.Warnings = append(registration.Warnings, `in its answer to "register", `+warning)
	}
	registration.UsedServices = proc.usedServices.Load()
	proc.closes.Store(registration.Closes)
	return &registration, nil
}

func (proc *process) kill(reason error) {
	proc.killedFor.CompareAndSwap(nil, &reason)
	proc.child.Kill()
}

// dismiss ends the process, after letting it tidy up if it asked to.
func (proc *process) dismiss() {
	if proc.killedFor.CompareAndSwap(nil, &errStopped) && proc.closes.Load() {
		defer time.AfterFunc(closeTimeout, proc.child.Kill).Stop()
		_ = proc.peer.Call(context.Background(), "close", nil, nil) // It logs its own failure.
	}
	proc.child.Kill()
	<-proc.reaped
}

func (proc *process) stop() {
	proc.dismiss()
	<-proc.accounted
}

// usable waits out any doubt about the process, and reports whether it lives.
func (proc *process) usable() bool {
	proc.suspect.RLock()
	defer proc.suspect.RUnlock()
	select {
	case <-proc.reaped:
		<-proc.accounted
		return false
	default:
		return true
	}
}

// takePulse ends a process that can no longer answer anything.
func (proc *process) takePulse() {
	proc.suspect.Lock()
	defer proc.suspect.Unlock()
	defer time.AfterFunc(pulseTimeout, func() { proc.kill(errStuck) }).Stop()
	if errors.Is(proc.peer.Call(context.Background(), "ping", nil, nil), rpc.ErrClosed) {
		<-proc.reaped
	}
}

func (proc *process) call(ctx context.Context, method string, params, result any) error {
	stopWatching := context.AfterFunc(ctx, proc.takePulse)
	err := proc.peer.Call(ctx, method, params, result)
	if ctx.Err() == nil {
		stopWatching()
	}
	if thrown, ok := errors.AsType[*rpc.Error](err); ok && strings.TrimPrefix(thrown.Message, "InternalError: ") == "out of memory" {
		proc.kill(errMemory) // What it has hoarded would fail the next call too.
		err = rpc.ErrClosed
	} else if ok {
		return errors.New(proc.explain(text.Shorten(cmp.Or(thrown.Message, "an error with no message")+"\n"+thrown.Data.Stack, maxLogLine)))
	}
	if errors.Is(err, rpc.ErrClosed) {
		proc.child.Kill() // It may have closed only its stdin.
		<-proc.reaped
		return fmt.Errorf("%w: %w", errEnded, proc.exit)
	}
	return err
}
