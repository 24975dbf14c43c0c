package egress

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"time"
)

// Proxy returns an HTTP proxy that connects through the guard. It serves
// CONNECT and plain proxy requests, and answers a denial with 403 and the
// error's text. A tunnel ends with its request's context.
func (g *Guard) Proxy() http.Handler {
	plain := &httputil.ReverseProxy{
		// ReverseProxy would drop the parts of a query that Go cannot parse.
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:     g.Transport(),
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { refuse(w, err) },
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodConnect:
			g.tunnel(w, r)
		case r.URL.IsAbs():
			// Otherwise an early answer closes the request's body while it is being sent on, and is cut off.
			_ = http.NewResponseController(w).EnableFullDuplex()
			defer r.Body.Close()
			plain.ServeHTTP(w, r)
		default:
			http.Error(w, "this is a proxy: send CONNECT or an absolute URL", http.StatusBadRequest)
		}
	})
}

func (g *Guard) tunnel(w http.ResponseWriter, r *http.Request) {
	server, err := g.DialContext(r.Context(), "tcp", r.Host)
	if err != nil {
		refuse(w, err)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		refuse(w, err)
		return
	}
	defer client.Close()
	_ = client.SetDeadline(time.Time{})
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	// A client need not wait for the answer before it sends.
	if _, err := io.CopyN(server, buffered, int64(buffered.Reader.Buffered())); err != nil {
		return
	}
	Relay(r.Context(), client, server)
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if errors.Is(err, ErrDenied) {
		status = http.StatusForbidden
	}
	http.Error(w, err.Error(), status)
}

// Relay copies between two connections until both directions or ctx end, and
// closes them. One side may finish sending and still receive.
func Relay(ctx context.Context, a, b net.Conn) {
	closeBoth := func() {
		a.Close()
		b.Close()
	}
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()

	done := make(chan struct{})
	pour := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			closeBoth()
		}
		done <- struct{}{}
	}
	go pour(a, b)
	go pour(b, a)
	<-done
	<-done
}
