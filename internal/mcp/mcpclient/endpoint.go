package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An endpoint is a server that is reached over HTTP, through the plugin's dialer.
type endpoint struct {
	link      *link
	transport string
	address   *url.URL
	// lifetime ends the streams that the SDK would otherwise wait on.
	lifetime context.Context
	// refusal is the HTTP status with which the server last turned down a request.
	refusal atomic.Int32
}

func newEndpoint(lifetime context.Context, l *link, transport string) *endpoint {
	address, _ := url.Parse(l.URL) // The server is valid.
	return &endpoint{link: l, transport: transport, address: address, lifetime: lifetime}
}

func (e *endpoint) Connect(ctx context.Context) (mcp.Connection, error) {
	e.link.pool.spec.Confinement.Transport.CloseIdleConnections() // They may lead to the server that was lost.
	client := &http.Client{Transport: e}
	if e.transport == SSE {
		return (&mcp.SSEClientTransport{Endpoint: e.link.URL, HTTPClient: client, MaxEventSize: maxMessageBytes}).Connect(ctx)
	}
	return (&mcp.StreamableClientTransport{Endpoint: e.link.URL, HTTPClient: client, MaxEventSize: maxMessageBytes}).Connect(ctx)
}

// RoundTrip sees every hop, so neither a redirect nor an address that the server names can take the headers or a call elsewhere.
func (e *endpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	if theirs := originOf(request.URL); theirs != originOf(e.address) {
		return nil, fmt.Errorf("it leads on to %s, and nothing is sent to another origin; if you trust that one, put it in the url", theirs)
	}
	ctx, isPost := request.Context(), request.Method == http.MethodPost
	if isPost {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { noteDelivery(request.Context(), true) }})
	} else if request.Method == http.MethodGet {
		var stop context.CancelFunc
		ctx, stop = context.WithCancel(ctx)
		context.AfterFunc(e.lifetime, stop)
	}
	sending := request.Clone(ctx)
	for name, value := range e.link.Headers {
		if sending.Header.Get(name) == "" {
			sending.Header.Set(name, value)
		}
	}
	response, err := e.link.pool.spec.Confinement.Transport.RoundTrip(sending)
	if err != nil {
		return nil, err
	}
	if status := response.StatusCode; status >= http.StatusBadRequest && (isPost || e.transport == SSE) {
		e.refusal.Store(int32(status))
		// MCP has 404 for a session that is not known, and many servers say 400.
		inSession := e.transport == SSE || request.Header.Get("Mcp-Session-Id") != ""
		if inSession && (status == http.StatusNotFound || status == http.StatusBadRequest) {
			noteDelivery(ctx, false)
		}
	}
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessageBytes)
	}
	return response, nil
}

func originOf(address *url.URL) string {
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	return address.Scheme + "://" + strings.ToLower(strings.TrimSuffix(address.Host, ":"+port)) + ":" + port
}

func (e *endpoint) refused(error) bool {
	status := e.refusal.Load()
	return status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
}

func (e *endpoint) finish(err error) error {
	if status := e.refusal.Load(); status == http.StatusUnauthorized || status == http.StatusForbidden {
		return fmt.Errorf("it answered %d %s; give it a valid token in its headers, as Chela does not sign in to MCP servers by OAuth", status, http.StatusText(int(status)))
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return fmt.Errorf("%w; check its url, and that it is running", failure)
	}
	return withoutURL(err)
}

// withoutURL leaves out the address that Go puts in an error, which may hold a key.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
