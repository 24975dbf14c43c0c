package wire

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket"

	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/version"
	"github.com/chela-gateway/chela/plugin"
)

const handshakeTimeout = 10 * time.Second

var events = []string{
	api.NotificationEvent, api.CronEvent,
	"connect.challenge", "agent", "chat", "tick", "shutdown",
	api.ApprovalRequested, api.ApprovalResolved, api.ProgressEvent, api.TerminalRead, api.TerminalWrite,
}

type object = map[string]any

// refusal is a failed handshake.
type refusal struct {
	code    websocket.StatusCode
	message string
	details object
}

// handshake challenges the client and checks its "connect". It returns the answer to send.
func (c *conn) handshake(r *http.Request) (hello outbound, ok bool) {
	ctx, cancel := context.WithTimeout(c.ctx, handshakeTimeout)
	defer cancel()
	c.ws.SetReadLimit(maxBeforeLogin)
	challenge := outbound{Type: "event", Event: "connect.challenge", Payload: object{"nonce": rand.Text(), "ts": time.Now().UnixMilli()}}
	if writeFrame(ctx, c.ws, challenge) != nil {
		return hello, false
	}
	_, data, err := c.ws.Read(ctx)
	if err != nil {
		return hello, false
	}
	var request inbound
	var params connectParams
	refused := &refusal{code: websocket.StatusPolicyViolation, message: "the first frame must be a connect request"}
	if json.Unmarshal(data, &request) == nil && request.Type == "req" && request.Method == api.Connect {
		refused = c.login(r, request.Params, &params)
	}
	if refused != nil {
		failure := &plugin.MethodError{Code: api.CodeInvalid, Message: refused.message}
		if refused.details != nil {
			failure.Details = refused.details
		}
		if writeFrame(ctx, c.ws, response(request.ID, nil, failure)) == nil {
			_ = c.ws.Close(refused.code, "connect refused")
		}
		return hello, false
	}
	c.ws.SetReadLimit(maxPayload)
	c.welcome(params)
	return response(request.ID, c.hello(), nil), true
}

func (c *conn) login(r *http.Request, raw json.RawMessage, params *connectParams) *refusal {
	if err := json.Unmarshal(raw, params); err != nil {
		return &refusal{code: websocket.StatusPolicyViolation, message: "invalid connect params: " + api.DescribeJSONError(err)}
	}
	if params.MinProtocol > Protocol || params.MaxProtocol < Protocol {
		return &refusal{websocket.StatusProtocolError, "protocol mismatch", object{"code": "PROTOCOL_MISMATCH", "expectedProtocol": Protocol}}
	}
	c.server.BeforeCall()
	if refused := c.server.Guard.Login(r, params.Auth.Token); refused != nil {
		return &refusal{websocket.StatusPolicyViolation, refused.Error(), loginDetails(refused)}
	}
	if cmp.Or(params.Role, "operator") != "operator" {
		return &refusal{code: websocket.StatusPolicyViolation, message: "only the role operator is supported"}
	}
	return nil
}

func loginDetails(refused *access.Refusal) object {
	switch {
	case refused.RetryAfter > 0:
		return object{"code": "AUTH_RATE_LIMITED", "retryAfterMs": refused.RetryAfter.Milliseconds()}
	case refused.Missing:
		return object{"code": "AUTH_TOKEN_MISSING"}
	}
	return object{"code": "AUTH_TOKEN_MISMATCH", "canRetryWithDeviceToken": false, "recommendedNextStep": "update_auth_credentials"}
}

// welcome gives the client the scopes that it asked for: the token is the owner's, so asking can only narrow.
func (c *conn) welcome(params connectParams) {
	if len(params.Scopes) == 0 {
		params.Scopes = []string{api.ScopeAdmin}
	}
	channel := "webchat"
	if params.Client.Mode == "cli" {
		channel = "cli"
	}
	c.token = params.Auth.Token
	c.client = &api.Client{Scopes: params.Scopes, Channel: channel, ToolEvents: slices.Contains(params.Caps, capToolEvents), Send: c.sendEvent, Context: c.ctx}
}

func (c *conn) hello() object {
	return object{
		"type":     "hello-ok",
		"protocol": Protocol,
		"server":   object{"version": version.Number, "connId": rand.Text()},
		"features": object{"methods": c.server.Table.Names(), "events": events},
		"snapshot": object{
			"presence": []object{}, "health": object{"ok": true}, "stateVersion": object{"presence": 0, "health": 0},
			"uptimeMs": time.Since(c.server.Started).Milliseconds(), "authMode": "token",
		},
		"auth":   object{"method": "token", "role": "operator", "scopes": c.client.Scopes},
		"policy": object{"maxPayload": maxPayload, "maxBufferedBytes": maxBuffered, "tickIntervalMs": tickInterval.Milliseconds()},
	}
}

func writeFrame(ctx context.Context, ws *websocket.Conn, out outbound) error {
	data, err := json.Marshal(out)
	if err != nil {
		return err
	}
	return ws.Write(ctx, websocket.MessageText, data)
}
