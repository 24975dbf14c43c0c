package wire

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/node"
)

const (
	// maxLoggingIn bounds the connections that have not shown a token yet.
	maxLoggingIn = 1024
	maxClients   = 10_000
)

// Server serves the method table over WebSockets.
type Server struct {
	Table *api.Table
	Guard *access.Guard
	Nodes *node.Hub
	// NodePing is the time between pings, for the nodes that connect from now on.
	NodePing atomic.Int64
	// BeforeCall runs ahead of each request.
	BeforeCall func()
	Started    time.Time

	mu        sync.Mutex
	conns     map[*conn]bool
	loggingIn int
	closed    bool
	serving   sync.WaitGroup
}

// ServeHTTP takes over a request that has passed [access.Guard.CheckSite].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &conn{server: s}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	defer c.cancel()
	if !s.admit(c) {
		http.Error(w, "the gateway cannot take another connection now", http.StatusServiceUnavailable)
		return
	}
	defer s.remove(c)

	loggedIn := sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.loggingIn--
	})
	defer loggedIn()
	var err error
	if c.ws, err = websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}); err != nil {
		return // Accept has answered.
	}
	defer c.ws.CloseNow() //nolint:errcheck // It may be closed already.
	ok := c.handshake(r)
	if loggedIn(); ok {
		c.serve()
	}
}

func (s *Server) admit(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.loggingIn >= maxLoggingIn || len(s.conns) >= maxClients {
		return false
	}
	if s.conns == nil {
		s.conns = map[*conn]bool{}
	}
	s.conns[c] = false
	s.loggingIn++
	s.serving.Add(1)
	return true
}

func (s *Server) remove(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
	s.serving.Done()
}

// DropStale closes the connections whose token has been replaced.
func (s *Server) DropStale() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c, loggedIn := range s.conns {
		if loggedIn && !c.isNode && !s.Guard.StillValid(c.token) {
			c.cancel()
		}
	}
}

// Close lets running requests finish until ctx ends, tells each client why, and hangs up.
func (s *Server) Close(ctx context.Context, reason string) {
	s.mu.Lock()
	s.closed = true
	conns := maps.Clone(s.conns)
	s.mu.Unlock()
	for c, loggedIn := range conns {
		if loggedIn {
			go c.shutDown(reason)
		} else {
			c.cancel()
		}
	}
	defer context.AfterFunc(ctx, func() {
		for c := range conns {
			c.cancel()
		}
	})()
	s.serving.Wait()
}
