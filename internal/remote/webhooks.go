package remote

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/remote/protocol"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const webhookTimeout = 2 * time.Minute

// notPassedOn are response headers that are the gateway's to set.
var notPassedOn = []string{"Set-Cookie", "Content-Security-Policy", "Content-Length", "Transfer-Encoding", "Connection"}

var wildcard = text.Pattern(`\{(\w+)(?:\.\.\.)?\}`)

func wildcards(pattern string, r *http.Request) map[string]string {
	values := map[string]string{}
	for _, match := range wildcard().FindAllStringSubmatch(pattern, -1) {
		values[match[1]] = r.PathValue(match[1])
	}
	return values
}

func (p *Plugin) declareRoute(api plugin.API, index int, spec protocol.Route) {
	webhook := p.webhook(index, spec)
	if spec.Pattern == "" {
		api.RegisterWebhook(webhook)
		return
	}
	api.RegisterHTTPRoute(spec.Method, spec.Pattern, func(w http.ResponseWriter, r *http.Request) {
		if !webhook.Serve(w, r) {
			http.NotFound(w, r)
		}
	})
}

// webhook carries a request and its answer whole, each in one message.
func (p *Plugin) webhook(index int, spec protocol.Route) plugin.Webhook {
	return plugin.Webhook{Path: spec.Path, Prefix: spec.Prefix, Public: spec.Public, Serve: func(w http.ResponseWriter, r *http.Request) bool {
		request := protocol.HTTPRequest{Index: index, Method: r.Method, URL: r.URL.RequestURI(), Headers: map[string]string{"host": r.Host}, Remote: r.RemoteAddr}
		request.Wildcards = wildcards(spec.Pattern, r)
		for name, values := range r.Header {
			request.Headers[strings.ToLower(name)] = strings.Join(values, ", ")
		}
		var err error
		if request.Body, err = io.ReadAll(r.Body); err != nil {
			http.Error(w, "the body is too large, or did not arrive whole", http.StatusRequestEntityTooLarge)
			return true
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // The answer may take longer than the body had.
		ctx, cancel := context.WithTimeout(r.Context(), webhookTimeout)
		defer cancel()
		response := protocol.HTTPResponse{Handled: spec.Pattern != ""}
		if err := p.call(ctx, "http.serve", request, &response); err != nil {
			// The sender may be anyone, so the cause goes to the log alone.
			p.options.Log.Error("a route failed", "path", r.URL.Path, "error", err)
			response = protocol.HTTPResponse{Handled: spec.Path+spec.Pattern != "", Status: http.StatusInternalServerError, Body: []byte("the plugin failed\n")}
		}
		if response.Handled {
			writeResponse(w, response)
		}
		return response.Handled
	}}
}

func writeResponse(w http.ResponseWriter, r protocol.HTTPResponse) {
	for name, values := range r.Headers {
		if name = http.CanonicalHeaderKey(name); !slices.Contains(notPassedOn, name) {
			w.Header()[name] = values
		}
	}
	if r.Status < http.StatusOK || r.Status > 599 {
		r.Status = http.StatusInternalServerError
	}
	w.WriteHeader(r.Status)
	_, _ = w.Write(r.Body) // The sender may have gone.
}
