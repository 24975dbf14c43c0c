package httpapi

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/access"
)

// maxUnclaimedBody is lower than the others, since anyone can send one and it is held for each handler in turn.
const maxUnclaimedBody = 2 << 20

// ownPaths are the gateway's, with all below them.
var ownPaths = []string{"/healthz", "/readyz", "/tools", "/v1", "/api", "/mcp", "/metrics", "/node", "/ui", "/hooks/agent", "/hooks/wake", "/goclaw/hook"}

// OwnsPath reports whether no plugin may claim a path.
func OwnsPath(path string) bool {
	return path == "/" || slices.ContainsFunc(ownPaths, func(own string) bool { return strings.HasPrefix(path+"/", own+"/") })
}

// forPlugin takes the owner's credentials out of a request. Another token stays, as it may be the webhook's own.
func (a *API) forPlugin(w http.ResponseWriter, r *http.Request) *http.Request {
	r = r.Clone(r.Context())
	r.Header.Del("Cookie")
	if a.Guard.StillValid(access.Bearer(r)) {
		r.Header.Del("Authorization")
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxOtherBody)
	// A page that a plugin serves must not count as the gateway's own.
	w.Header().Set("Content-Security-Policy", "sandbox allow-scripts allow-forms allow-popups")
	return r
}

func (a *API) pluginRoute(w http.ResponseWriter, r *http.Request) {
	if !a.Host.ServeRoute(r.PathValue("id"), w, a.forPlugin(w, r)) {
		http.NotFound(w, r)
	}
}

// serveWebhook reports whether a plugin took the request. A public path skips
// the check of the site too, as webhooks arrive through tunnels under any name.
func (a *API) serveWebhook(w http.ResponseWriter, r *http.Request) bool {
	if OwnsPath(r.URL.Path) {
		return false
	}
	passed := a.forPlugin(w, r)
	if a.Host.ServeWebhook(w, passed, func() bool { return a.checkSite(w, r) && a.login(w, r) }) {
		return true
	}
	handlers := a.Host.CatchAlls()
	if len(handlers) == 0 || strings.HasPrefix(r.URL.Path, "/plugins/") {
		return false
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxUnclaimedBody))
	if err != nil {
		writeError(w, http.StatusRequestEntityTooLarge, invalidRequest, "the body is over 2 MiB, or did not arrive whole")
		return true
	}
	return slices.ContainsFunc(handlers, func(serve func(http.ResponseWriter, *http.Request) bool) bool {
		passed.Body = io.NopCloser(bytes.NewReader(body))
		return serve(w, passed)
	})
}
