package plugin

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/chela-gateway/chela/internal/remote/protocol"
)

// A routeHandler returns false to pass a request over.
type routeHandler = func(http.ResponseWriter, *http.Request) bool

func (g *guest) serveHTTP(ctx context.Context, call protocol.HTTPRequest) (protocol.HTTPResponse, error) {
	request, err := http.NewRequestWithContext(ctx, call.Method, "http://gateway"+call.URL, bytes.NewReader(call.Body))
	if err != nil {
		return protocol.HTTPResponse{}, err
	}
	for name, value := range call.Headers {
		request.Header.Set(name, value)
	}
	for name, value := range call.Wildcards {
		request.SetPathValue(name, value)
	}
	request.URL.Scheme, request.URL.Host = "", ""
	request.Host, request.RemoteAddr, request.RequestURI = request.Header.Get("Host"), call.Remote, call.URL
	request.Header.Del("Host")

	w := &responseRecorder{protocol.HTTPResponse{Headers: http.Header{}}}
	w.Handled = g.routes[call.Index](w, request)
	w.WriteHeader(http.StatusOK)
	return w.HTTPResponse, nil
}

type responseRecorder struct{ protocol.HTTPResponse }

func (w *responseRecorder) Header() http.Header { return w.Headers }

func (w *responseRecorder) WriteHeader(status int) {
	if w.Status < http.StatusOK {
		w.Status = status
	}
}

func (w *responseRecorder) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	w.Body = append(w.Body, data...)
	return len(data), nil
}

func (g *guest) HTTPClient() *http.Client { return &http.Client{Transport: gatewayTransport{g}} }

// gatewayTransport has the gateway make each hop of a request.
type gatewayTransport struct{ *guest }

func (g gatewayTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	call := protocol.Fetch{Method: request.Method, URL: request.URL.String(), Host: request.Host, Headers: request.Header, Length: request.ContentLength}
	if request.Body != nil && request.Body != http.NoBody {
		call.Body = g.streams.LendReader(request.Body, func() { request.Body.Close() }) // The gateway closes it once it is sent.
	}
	head, err := ask[protocol.Fetched](request.Context(), g.guest, "gateway.fetch", call)
	if err != nil {
		g.streams.Close(call.Body)
		return nil, err
	}
	return &http.Response{
		Status: fmt.Sprint(head.Status, " ", http.StatusText(head.Status)), StatusCode: head.Status, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: head.Headers, ContentLength: head.Length, Body: g.peer.Borrow(request.Context(), head.Body), Request: request,
	}, nil
}
