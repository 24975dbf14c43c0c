package mcpclient

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-gateway/chela/internal/version"
	"github.com/chela-gateway/chela/plugin"
)

const (
	maxMessageBytes = 16 << 20
	maxTools        = 5000

	// lastWithHandshake is the newest version of MCP that starts with "initialize". It is tried
	// first, as some older servers exit when anything else comes before that.
	lastWithHandshake = "2025-11-25"

	// GatewayKey is in the _meta of each tool that a Chela gateway serves, with its [GatewayID].
	GatewayKey = "chela/gateway"
)

// GatewayID tells this process from other gateways.
var GatewayID = sync.OnceValue(rand.Text)

var errOurselves = errors.New("it is this gateway itself, whose tools are here already; take it out of the config")

// A carrier takes messages to a server, by pipes or by HTTP.
type carrier interface {
	mcp.Transport
	// refused reports whether the server is there and turned the handshake down, so that another kind may do.
	refused(err error) bool
	// finish frees all that it holds. It returns what it knows of why the server failed, beyond err.
	finish(err error) error
}

// A connection is one session with a server.
type connection struct {
	link    *link
	carrier carrier
	session *mcp.ClientSession
	// lifetime ends when either side is done with the connection.
	lifetime context.Context
	end      context.CancelCauseFunc
	// close waits until it is all gone. After that, why says what ended it.
	close func()
	why   error

	toolsChanged chan struct{}
	// listeners has the context of each call that wants progress, by its token.
	listeners sync.Map
}

// connect tries each way of speaking that the server may know. The connection lasts no longer than ctx.
func (l *link) connect(ctx context.Context) (*connection, error) {
	type way struct{ transport, version string }
	ways := []way{{Streamable, lastWithHandshake}, {Streamable, ""}, {SSE, lastWithHandshake}}
	if l.Command != "" || l.Transport == Streamable {
		ways = ways[:2]
	} else if l.Transport == SSE {
		ways = ways[2:]
	}
	var first error
	for _, way := range ways {
		conn := l.newConnection(ctx, way.transport)
		err := conn.greet(way.version)
		if err == nil {
			return conn, nil
		}
		refused := conn.carrier.refused(err)
		if first = cmp.Or(first, conn.abandon(err)); !refused {
			break
		}
	}
	return nil, first
}

func (l *link) newConnection(ctx context.Context, transport string) *connection {
	c := &connection{link: l, toolsChanged: make(chan struct{}, 1)}
	c.lifetime, c.end = context.WithCancelCause(ctx)
	if l.Command != "" {
		c.carrier = &program{link: l}
	} else {
		c.carrier = newEndpoint(c.lifetime, l, transport)
	}
	c.close = sync.OnceFunc(func() {
		c.end(errUnloaded)
		if c.session != nil {
			_ = c.session.Close() // A server that is gone cannot be told.
		}
		c.why = c.carrier.finish(context.Cause(c.lifetime))
	})
	return c
}

func (c *connection) greet(protocol string) (err error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "chela", Version: version.Number}, &mcp.ClientOptions{
		// A server gets no model, no say with the owner and no list of folders.
		Capabilities:                &mcp.ClientCapabilities{},
		MultiRoundTrip:              &mcp.MultiRoundTripOptions{Disabled: true},
		ProgressNotificationHandler: c.onProgress,
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {
			select {
			case c.toolsChanged <- struct{}{}:
			default:
			}
		},
	})
	if c.session, err = client.Connect(c.lifetime, c.carrier, &mcp.ClientSessionOptions{ProtocolVersion: protocol}); err != nil {
		return err
	}
	go func() { c.end(cmp.Or(c.session.Wait(), mcp.ErrConnectionClosed)) }()
	return nil
}

// abandon closes a connection that is of no use, and returns the best account of why.
func (c *connection) abandon(err error) error {
	c.end(err)
	c.close()
	return c.why
}

func (c *connection) listTools(ctx context.Context) (tools []plugin.ToolSpec, err error) {
	if offered := c.session.InitializeResult().Capabilities; offered == nil || offered.Tools == nil {
		return nil, nil
	}
	seen := map[string]bool{}
	for params := new(mcp.ListToolsParams); ; {
		page, err := c.session.ListTools(ctx, params)
		if err != nil {
			return nil, err
		}
		for _, tool := range page.Tools {
			if tool.Meta[GatewayKey] == GatewayID() {
				return nil, errOurselves
			}
			if c.link.offers(tool.Name) {
				tools = append(tools, specOf(tool))
			}
		}
		switch {
		case len(tools) > maxTools:
			return nil, fmt.Errorf("it has over %d; choose some with toolFilter", maxTools)
		case page.NextCursor == "":
			return tools, nil
		case seen[page.NextCursor] || len(seen) > maxTools:
			return nil, errors.New("its pages have no end")
		}
		seen[page.NextCursor], params = true, &mcp.ListToolsParams{Cursor: page.NextCursor}
	}
}

func specOf(tool *mcp.Tool) plugin.ToolSpec {
	spec := plugin.ToolSpec{Name: tool.Name, Description: cmp.Or(tool.Description, tool.Title), Relayed: tool.Meta[GatewayKey] != nil}
	if tool.InputSchema != nil {
		spec.Schema, _ = json.Marshal(tool.InputSchema) // It was read from JSON.
	}
	return spec
}

func (c *connection) onProgress(_ context.Context, notice *mcp.ProgressNotificationClientRequest) {
	token, _ := notice.Params.ProgressToken.(string)
	if ctx, ok := c.listeners.Load(token); ok {
		plugin.ReportProgress(ctx.(context.Context), plugin.Progress{Done: notice.Params.Progress, Total: notice.Params.Total, Message: notice.Params.Message})
	}
}
