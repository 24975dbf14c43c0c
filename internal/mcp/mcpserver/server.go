// Package mcpserver offers the plugins' tools, and skills as prompts, to MCP clients.
package mcpserver

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/version"
	"github.com/chela-gateway/chela/plugin"
)

const (
	maxRequestBytes = 8 << 20
	// maxSessions is for each [Client]. Few clients end theirs, so past it the one longest unused is ended.
	maxSessions = 256
	// firstStateless is the version of MCP from which there are no sessions.
	firstStateless = "2026-07-28"
)

// A Prompt is a skill, as far as MCP needs it.
type Prompt struct {
	Name, Description string
	// Arguments name the words that it takes, if it names them.
	Arguments []string
	// Text takes what would follow the skill's command in a chat.
	Text func(typed string) (string, error)
}

// Identity tells clients apart.
type Identity struct {
	// Token is the name of a scoped token, or "" for the owner's. Since tells it from an earlier one of that name.
	Token   string
	Since   int64
	AgentID string
}

// A Client is all who come with one token for one agent.
type Client struct {
	Identity
	// Caller is asked at each request, as the config may change.
	Caller func() (plugin.Caller, error)
	// Gate keeps out the tools that are not for it.
	Gate host.Gate
	// NoPrompts keeps out the skills.
	NoPrompts bool
}

// Server serves MCP. It costs nothing until a client comes.
type Server struct {
	Host     *host.Host
	Prompts  func(plugin.Caller) []Prompt
	Redactor *redact.Set

	// streams is held for reading by each [Server.ServeLines].
	streams sync.RWMutex

	mu    sync.Mutex
	doors map[Identity]*door
	// closing is set once the gateway is stopping.
	closing bool
}

// A door is the SDK's server for one [Client], so that no session is open to another's token.
type door struct {
	*Server
	Client
	sdk                 *mcp.Server
	stateful, stateless http.Handler
	sessions            *lru.Cache[*mcp.ServerSession, struct{}]

	// open ends when the token is revoked. listening ends then too, or when the gateway is stopping.
	open, listening     context.Context
	shut, stopListening context.CancelFunc
}

func (s *Server) doorFor(client Client) *door {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := client.Identity
	if s.doors[key] == nil {
		if s.doors == nil {
			s.doors = map[Identity]*door{}
		}
		s.doors[key] = s.newDoor(client)
	}
	if s.closing {
		s.doors[key].stopListening()
	}
	return s.doors[key]
}

func (s *Server) newDoor(client Client) *door {
	d := &door{Server: s, Client: client}
	d.open, d.shut = context.WithCancel(context.Background())
	d.listening, d.stopListening = context.WithCancel(d.open)
	d.sdk = mcp.NewServer(&mcp.Implementation{Name: "chela", Title: "Chela", Version: version.Number}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}, Prompts: &mcp.PromptCapabilities{ListChanged: true}},
	})
	d.sdk.AddReceivingMiddleware(d.answer)
	d.sessions, _ = lru.NewWithEvict(maxSessions, func(session *mcp.ServerSession, _ struct{}) { go session.Close() })
	handler := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return d.sdk }, &mcp.StreamableHTTPOptions{
			Stateless: stateless, PropagateRequestCancellation: true, MaxRequestBodyBytes: maxRequestBytes,
			DisableLocalhostProtection: true, // The gateway has checked Host and Origin, by the owner's rules.
		})
	}
	d.stateful, d.stateless = handler(false), handler(true)
	return d
}

// ServeHTTP answers one request of streamable HTTP, from a client that has logged in.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request, client Client) {
	d := s.doorFor(client)
	if r.Method == http.MethodGet || r.Header.Get("Mcp-Method") == "subscriptions/listen" {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(d.listening, cancel)()
		r = r.WithContext(ctx)
	}
	r.Body = untimedAfterEnd{r.Body, w}
	if r.Header.Get("Mcp-Protocol-Version") >= firstStateless {
		d.stateless.ServeHTTP(w, r)
	} else {
		d.stateful.ServeHTTP(w, r)
	}
}

// untimedAfterEnd lifts the deadline for a body once that has arrived, since a call may outlast it.
type untimedAfterEnd struct {
	io.ReadCloser
	w http.ResponseWriter
}

func (b untimedAfterEnd) Read(data []byte) (int, error) {
	n, err := b.ReadCloser.Read(data)
	if err == io.EOF {
		_ = http.NewResponseController(b.w).SetReadDeadline(time.Time{})
	}
	return n, err
}

// Admit makes room for a tool call whose arguments have a size, or says that there is none.
type Admit func(size int64) (leave func(), err error)

// admitKey is in the context of a stream's calls. Those over HTTP were admitted as requests.
type admitKey struct{}

// ServeLines speaks MCP as on stdio, until either side ends the stream.
func (s *Server) ServeLines(stream io.ReadWriteCloser, client Client, admit Admit) error {
	d := s.doorFor(client)
	s.streams.RLock()
	defer s.streams.RUnlock()
	return d.sdk.Run(context.WithValue(d.listening, admitKey{}, admit), &mcp.IOTransport{Reader: stream, Writer: stream, MaxLineLength: maxRequestBytes})
}

// Changed tells every client to list the tools and prompts again. It does not block.
func (s *Server) Changed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.doors {
		// The SDK sends these notices only when its own lists change, which [door.answer] never consults.
		d.sdk.AddTool(&mcp.Tool{Name: "unused", InputSchema: map[string]any{"type": "object"}}, nil)
		d.sdk.AddPrompt(&mcp.Prompt{Name: "unused"}, nil)
	}
}

// Revoke ends the sessions and the calls of a scoped token.
func (s *Server) Revoke(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, d := range s.doors {
		if d.Token == token {
			delete(s.doors, key)
			d.shut()
			d.sessions.Purge()
		}
	}
}

// Drain ends the streams that only wait for notices, and lets running calls finish.
func (s *Server) Drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closing = true
	for _, d := range s.doors {
		d.stopListening()
	}
}

// Close ends every session and call, once the streams have drained or ctx has ended.
func (s *Server) Close(ctx context.Context) {
	s.Drain()
	_ = isolate.Do(ctx, isolate.Forever, func(context.Context) error {
		s.streams.Lock()
		defer s.streams.Unlock()
		return nil
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.doors {
		d.shut()
		d.sessions.Purge()
	}
}
