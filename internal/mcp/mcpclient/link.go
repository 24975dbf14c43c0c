package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/plugin"
)

const (
	firstRetry, slowestRetry = 500 * time.Millisecond, 5 * time.Minute
	// relistPause keeps a server that announces changes without end from taking the gateway's time.
	relistPause = 100 * time.Millisecond
)

var (
	errIdle     = errors.New("it was not in use")
	errUnloaded = errors.New("its plugin was unloaded")
)

// A link follows one server over all its connections.
type link struct {
	Server
	pool *Pool
	// settled ends once the first probe is over, or is no longer worth waiting for.
	settled context.Context

	// The rest is guarded by the pool's lock.
	memo memo
	// current is nil while the server sleeps.
	current *run
	// failure is why the last attempt to connect failed, if it did.
	failure error
	backoff time.Duration
	retry   *time.Timer
}

// A memo is a server's last list of tools, cached so that they can be offered while it sleeps.
type memo struct {
	// Key is a digest of all that the server was started with.
	Key           string
	Tried, Listed bool
	// Tools have the server's own names.
	Tools []plugin.ToolSpec
}

// A run is one attempt to connect, and then the connection that it made.
type run struct {
	// ready closes when conn or err is set.
	ready chan struct{}
	conn  *connection
	err   error
	stop  context.CancelCauseFunc

	// calls is how many are under way. While there are none, idle counts down to the run's end.
	calls int
	idle  *time.Timer
}

func newLink(pool *Pool, server Server) *link {
	settled, settle := context.WithCancel(context.Background())
	settle()
	return &link{Server: server, pool: pool, settled: settled}
}

func (l *link) memoName() string { return "mcp-" + host.Digest(l.Name)[:16] + ".json" }

func (l *link) remember() { l.pool.spec.Remember(l.memoName(), l.memo) }

func (l *link) recall() {
	spec := l.pool.spec
	key := host.Digest([]any{l.Server, spec.Confinement.Key})
	if spec.Force || !spec.Recall(l.memoName(), &l.memo) || l.memo.Key != key {
		l.memo = memo{Key: key}
	}
}

func (l *link) trouble() error {
	switch {
	case l.failure != nil:
		return fmt.Errorf("MCP server %s is not available: %w", l.Name, l.failure)
	case !l.memo.Listed:
		return fmt.Errorf("MCP server %s %w, and has not listed its tools; `chela plugins reload %s` waits for it", l.Name, host.ErrStarting, l.pool.spec.ID)
	}
	return nil
}

// probe asks for the tools. One that has kept others waiting before is given less time to do so again.
func (l *link) probe() {
	patience := commandWait
	switch spec := l.pool.spec; {
	case l.memo.Tried:
		patience = briefWait
	case spec.Force, l.fetches() && !spec.Serving: // A command's end would cut the download short.
		patience = isolate.Forever // The attempt has a limit of its own.
	}
	settled, settle := context.WithTimeout(l.pool.lifetime, patience)
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.settled, l.memo.Tried = settled, true
	l.remember()
	r := l.wake()
	go func() {
		<-r.ready
		settle()
	}()
}

// wake returns the current run, starting one if need be. The caller holds the lock.
func (l *link) wake() *run {
	if l.current != nil {
		return l.current
	}
	ctx, stop := context.WithCancelCause(l.pool.lifetime)
	r := &run{ready: make(chan struct{}), stop: stop}
	if ctx.Err() != nil {
		r.err = errUnloaded
		close(r.ready)
		return r
	}
	l.current = r
	l.pool.work.Go(func() {
		defer stop(nil)
		l.serve(ctx, r)
	})
	return r
}

func (l *link) serve(ctx context.Context, r *run) {
	conn, tools, err := l.open(ctx)
	l.pool.update(func() bool {
		if r.conn, r.err = conn, err; err != nil {
			l.current = nil
			return ctx.Err() == nil && l.failed(err)
		}
		if r.calls == 0 {
			l.retire(r, errIdle)
		}
		recovered := l.failure != nil
		l.failure, l.backoff = nil, 0
		return l.learn(tools) || recovered
	})
	close(r.ready)
	if err != nil {
		return
	}
	l.follow(ctx, conn)
	l.drop(r, nil)
	switch conn.close(); {
	case errors.Is(conn.why, errIdle) || l.pool.lifetime.Err() != nil:
	case l.URL != "": // Such a server may end a session at any time.
		l.pool.spec.Log.Info("the session ended", "server", l.Name, "why", conn.why)
	default:
		l.pool.warn("MCP server %s was lost, and is started again at its next call: %v", l.Name, conn.why)
	}
}

func (l *link) open(ctx context.Context) (*connection, []plugin.ToolSpec, error) {
	limit := l.connectTimeout()
	ctx, stop := context.WithCancelCause(ctx)
	defer time.AfterFunc(limit, func() { stop(fmt.Errorf("starting it %w", isolate.Timeout{After: limit})) }).Stop()
	conn, err := l.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	tools, err := conn.listTools(ctx)
	if err != nil {
		return nil, nil, conn.abandon(fmt.Errorf("listing its tools: %w", err))
	}
	return conn, tools, nil
}

// follow keeps the list of tools up to date until the connection ends.
func (l *link) follow(ctx context.Context, conn *connection) {
	for {
		select {
		case <-conn.lifetime.Done():
			return
		case <-conn.toolsChanged:
		}
		listing, cancel := context.WithTimeout(ctx, l.connectTimeout())
		if tools, err := conn.listTools(listing); err == nil {
			l.pool.update(func() bool { return l.learn(tools) })
		} else if conn.lifetime.Err() == nil {
			l.pool.warn("MCP server %s changed its tools, but did not list them: %v", l.Name, err)
		}
		cancel()
		time.Sleep(relistPause)
	}
}

// learn reports whether the list is news. The caller holds the lock.
func (l *link) learn(tools []plugin.ToolSpec) bool {
	if l.memo.Listed && reflect.DeepEqual(l.memo.Tools, tools) {
		return false
	}
	l.memo.Tools, l.memo.Listed = tools, true
	l.remember()
	return true
}

// failed plans the next try, and reports whether the failure is news. The caller holds the lock.
func (l *link) failed(err error) bool {
	news := l.failure == nil || l.failure.Error() != err.Error()
	l.failure, l.backoff = err, min(max(2*l.backoff, firstRetry), slowestRetry)
	if l.retry != nil {
		l.retry.Stop()
	}
	l.retry = time.AfterFunc(l.backoff, func() {
		l.pool.mu.Lock()
		defer l.pool.mu.Unlock()
		if l.failure != nil {
			l.wake()
		}
	})
	return news
}

// acquire returns a run that is connected, and keeps it from going idle until it is released.
func (l *link) acquire(ctx context.Context) (*run, error) {
	l.pool.mu.Lock()
	r := l.wake()
	r.calls++
	l.pool.mu.Unlock()
	var err error
	select {
	case <-r.ready:
		err = r.err
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		l.release(r)
		return nil, fmt.Errorf("MCP server %s is not available: %w", l.Name, err)
	}
	return r, nil
}

func (l *link) release(r *run) {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	if r.calls--; r.calls > 0 || r.conn == nil || l.current != r {
		return
	}
	limit := cmp.Or(l.IdleTimeout, defaultIdleTimeout)
	if r.idle != nil {
		r.idle.Reset(limit)
		return
	}
	r.idle = time.AfterFunc(limit, func() {
		l.pool.mu.Lock()
		defer l.pool.mu.Unlock()
		if r.calls == 0 {
			l.retire(r, errIdle)
		}
	})
}

// drop ends a run, so that the next call makes a new one.
func (l *link) drop(r *run, why error) {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.retire(r, why)
}

func (l *link) retire(r *run, why error) {
	if l.current == r {
		l.current = nil
	}
	if r.idle != nil {
		r.idle.Stop()
	}
	r.stop(why)
}
