package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// briefWait is all that a gateway's chats ever wait for a server, and only for one that is new.
	briefWait = 2 * time.Second
	// commandWait is how long a command waits for a new server.
	commandWait = 10 * time.Second
)

// A Pool is the servers of one plugin.
type Pool struct {
	spec     host.Spec
	links    []*link
	lifetime context.Context
	end      context.CancelFunc
	// work counts the goroutines that hold or make a connection.
	work sync.WaitGroup

	// mu guards what follows, and the state of every link.
	mu sync.Mutex
	// api is nil until the tools have been declared once.
	api plugin.API
}

// New starts nothing. The servers must be valid.
func New(spec host.Spec, servers ...Server) *Pool {
	p := &Pool{spec: spec}
	p.lifetime, p.end = context.WithCancel(context.Background())
	for _, server := range servers {
		p.links = append(p.links, newLink(p, server))
	}
	return p
}

// Register declares the tools that are known. A server that was never heard from is asked for
// its list, and if that takes long, the pool has itself registered again when it comes.
func (p *Pool) Register(api plugin.API) error {
	p.mu.Lock()
	first := p.api == nil
	p.mu.Unlock()
	if first {
		if err := p.probe(); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.api = api
	for _, l := range p.links {
		for _, tool := range l.memo.Tools {
			api.RegisterTool(l.offer(tool))
		}
		if trouble := l.trouble(); trouble != nil {
			api.Warn(trouble.Error())
		}
	}
	return nil
}

func (p *Pool) probe() error {
	var longest time.Duration
	for _, l := range p.links {
		if l.recall(); l.memo.Listed {
			continue
		}
		if !p.spec.Probe {
			return host.ErrNotProbed
		}
		if !p.spec.Serving {
			longest = commandWait
		} else if !l.memo.Tried {
			longest = briefWait
		}
		l.probe()
	}
	ctx, cancel := context.WithTimeout(p.lifetime, longest)
	defer cancel()
	p.Await(ctx)
	return nil
}

// Await implements [host.SlowStarter].
func (p *Pool) Await(ctx context.Context) {
	for _, l := range p.links {
		select {
		case <-l.settled.Done():
		case <-ctx.Done():
		}
	}
}

// Trouble says which servers cannot be used now, and why. It wraps [host.ErrStarting] for one that has yet to answer.
func (p *Pool) Trouble() (trouble error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.links {
		trouble = errors.Join(trouble, l.trouble())
	}
	return trouble
}

// Close returns once every server's processes are gone.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.end()
	p.mu.Unlock()
	p.work.Wait()
	return nil
}

// update changes a link's state, and has the plugin registered again if change reports news.
func (p *Pool) update(change func() (news bool)) {
	p.mu.Lock()
	news := change() && p.api != nil && p.lifetime.Err() == nil
	p.mu.Unlock()
	if news {
		p.spec.Reregister()
	}
}

func (p *Pool) warn(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.api != nil {
		p.api.Warn(fmt.Sprintf(format, args...))
	}
}
