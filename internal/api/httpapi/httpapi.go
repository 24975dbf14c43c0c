// Package httpapi serves the gateway's HTTP routes.
package httpapi

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/automation/webhook"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/mcp/mcpserver"
	"github.com/chela-gateway/chela/internal/node/phone"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	maxInvokeBody = 2 << 20
	maxOtherBody  = 25 << 20
	bodyTimeout   = 30 * time.Second

	// channel is how plugins are told that a call came over HTTP.
	channel = "http"
)

// Settings are the parts of the config's "gateway" section that shape the routes.
type Settings struct {
	HTTP struct {
		Endpoints struct {
			ChatCompletions struct {
				Enabled *bool `json:"enabled"`
			} `json:"chatCompletions"`
		} `json:"endpoints"`
	} `json:"http"`
	// Tools opens or closes tools to /tools/invoke.
	Tools struct {
		Allow []string `json:"allow"`
		Deny  []string `json:"deny"`
	} `json:"tools"`
}

// API is the routes, and what they call.
type API struct {
	Guard     *access.Guard
	Host      *host.Host
	Sessions  *session.Manager
	Tools     *api.Tools
	Table     *api.Table
	WebSocket http.Handler
	UI        http.Handler
	Inbound   *webhook.Receiver
	MCP       *mcpserver.Server
	MCPTokens *api.MCPTokens
	// BeforeCall runs ahead of each request.
	BeforeCall func()
	Started    time.Time

	Settings atomic.Pointer[Settings]

	// Each has its own, so that the holder of a scoped token cannot shut out the owner's scripts.
	invocations, mcpCalls capacity
}

// Handler returns the routes. All but the health checks need the token.
func (a *API) Handler() http.Handler {
	private := http.NewServeMux()
	private.HandleFunc("POST /tools/invoke", a.invocations.limit(a.invoke))
	private.HandleFunc("POST /v1/chat/completions", a.whenOpenAI(a.completions))
	private.HandleFunc("GET /v1/models", a.whenOpenAI(a.models))
	private.HandleFunc("GET /v1/models/{model...}", a.whenOpenAI(a.model))
	private.HandleFunc("GET /metrics", a.metrics)
	private.HandleFunc("GET /api/{method...}", a.method)
	private.HandleFunc("POST /api/{method...}", a.method)
	private.HandleFunc("/plugins/{id}/", a.pluginRoute)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if r.ContentLength != 0 {
			// This also bounds a body that is refused, which the server would go on reading.
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
		}
		switch r.URL.Path {
		case "/healthz":
			writeJSON(w, http.StatusOK, object{"ok": true, "status": "live"})
		case "/readyz":
			a.Host.Settle(r.Context())
			writeJSON(w, http.StatusOK, object{"ready": true, "failing": []string{}, "uptimeMs": time.Since(a.Started).Milliseconds()})
		default:
			a.serveGuarded(w, r, private)
		}
	})
}

func (a *API) serveGuarded(w http.ResponseWriter, r *http.Request, private http.Handler) {
	a.BeforeCall()
	isSocket := strings.EqualFold(r.Header.Get("Upgrade"), "websocket") && !strings.HasPrefix(r.URL.Path, "/plugins/")
	switch {
	case a.serveInbound(w, r), !isSocket && a.serveWebhook(w, r), missInbound(w, r), !a.checkSite(w, r):
	case strings.HasPrefix(r.URL.Path, phone.Path):
		phone.Serve(w, r)
	case r.URL.Path == MCPPath:
		a.serveMCP(w, r)
	case r.URL.Path == "/" && !isSocket, strings.HasPrefix(r.URL.Path+"/", "/ui/"):
		a.UI.ServeHTTP(w, r) // It has its own sign-in, which opens no other route.
	case isSocket:
		a.WebSocket.ServeHTTP(w, r) // Its first frame logs in.
	case a.login(w, r):
		private.ServeHTTP(w, r)
	}
}

// checkSite and login answer a request that they refuse, and return false.
func (a *API) checkSite(w http.ResponseWriter, r *http.Request) bool {
	err := a.Guard.CheckSite(r)
	if err != nil {
		writeError(w, http.StatusForbidden, "forbidden", err.Error())
	}
	return err == nil
}

func (a *API) login(w http.ResponseWriter, r *http.Request) bool {
	refused := a.Guard.Login(r, access.Bearer(r))
	switch {
	case refused == nil:
	case refused.RetryAfter > 0:
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(refused.RetryAfter.Seconds()))))
		writeError(w, http.StatusTooManyRequests, "rate_limited", refused.Error())
	default:
		w.Header().Set("WWW-Authenticate", "Bearer")
		writeError(w, http.StatusUnauthorized, "unauthorized", "Unauthorized")
	}
	return refused == nil
}

type object = map[string]any

// readBody reads a body, or else answers why it cannot and returns false.
func readBody(w http.ResponseWriter, r *http.Request, limit int64) (body []byte, whole bool) {
	tooLarge := func() ([]byte, bool) {
		writeError(w, http.StatusRequestEntityTooLarge, invalidRequest, "the body is over "+strings.Replace(humanize.IBytes(uint64(limit)), ".0", "", 1))
		return nil, false
	}
	if r.ContentLength > limit {
		return tooLarge()
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge()
	} else if err != nil {
		writeError(w, http.StatusRequestTimeout, invalidRequest, "the body did not arrive whole and in time")
		return nil, false
	}
	// The call may outlast the deadline, which would count as the client going away.
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	return body, true
}

// readJSON is [readBody] for JSON.
func readJSON(w http.ResponseWriter, r *http.Request, limit int64, into any) bool {
	body, whole := readBody(w, r, limit)
	if !whole {
		return false
	}
	body, err := text.Decode(body)
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		writeError(w, http.StatusBadRequest, invalidRequest, "invalid body: "+api.DescribeJSONError(err))
	}
	return err == nil
}

const invalidRequest = "invalid_request_error"

func errorBody(kind, message string) object {
	return object{"error": object{"message": message, "type": kind}}
}

func writeError(w http.ResponseWriter, status int, kind, message string) {
	writeJSON(w, status, errorBody(kind, message))
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	data, err := json.Marshal(body)
	if err != nil {
		writeError(w, http.StatusInternalServerError, "server_error", "the result cannot be sent: "+err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(data) // The client may have gone.
}
