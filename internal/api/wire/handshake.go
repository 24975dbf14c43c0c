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
	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/version"
	"github.com/chela-gateway/chela/plugin"
)

const handshakeTimeout = 10 * time.Second

var events = []string{
	api.NotificationEvent, api.CronEvent,
	challengeEvent, "agent", "chat", "tick", "shutdown",
	api.ApprovalRequested, api.ApprovalResolved, api.ProgressEvent, api.TerminalRead, api.TerminalWrite,
}

type object = map[string]any

// refusal is a failed handshake.
type refusal struct {
	closeCode     websocket.StatusCode
	code, message string
	details       object
}

func refuse(message string, details object) *refusal {
	return &refusal{websocket.StatusPolicyViolation, api.CodeInvalid, message, details}
}

// handshake challenges the client, checks its "connect" and answers that.
func (c *conn) handshake(r *http.Request) (ok bool) {
	ctx, cancel := context.WithTimeout(c.ctx, handshakeTimeout)
	defer cancel()
	c.ws.SetReadLimit(maxBeforeLogin)
	asked := challenge{Nonce: rand.Text(), Time: time.Now().UnixMilli()}
	if writeFrame(ctx, c.ws, outbound{Type: "event", Event: challengeEvent, Payload: asked}) != nil {
		return false
	}
	_, data, err := c.ws.Read(ctx)
	if err != nil {
		return false
	}
	var request inbound
	refused := refuse("the first frame must be a connect request", nil)
	if json.Unmarshal(data, &request) == nil && request.Type == "req" && request.Method == api.Connect {
		refused = c.login(r, request, asked.Nonce)
	}
	if refused != nil {
		failure := &plugin.MethodError{Code: refused.code, Message: refused.message}
		if refused.details != nil {
			failure.Details = refused.details
		}
		if writeFrame(ctx, c.ws, response(request.ID, nil, failure)) == nil {
			_ = c.ws.Close(refused.closeCode, "connect refused")
		}
		return false
	}
	c.ws.SetReadLimit(maxPayload)
	return true
}

func (c *conn) login(r *http.Request, request inbound, nonce string) *refusal {
	var params connectParams
	if err := json.Unmarshal(request.Params, &params); err != nil {
		return refuse("invalid connect params: "+api.DescribeJSONError(err), nil)
	}
	oldest := Protocol
	if params.Role == roleNode {
		oldest = oldestNodeProtocol
	}
	if params.MinProtocol > Protocol || params.MaxProtocol < oldest {
		return &refusal{websocket.StatusProtocolError, api.CodeInvalid, "protocol mismatch", object{"code": "PROTOCOL_MISMATCH", "expectedProtocol": Protocol}}
	}
	if c.server.BeforeCall(); params.Role == roleNode {
		return c.joinAsNode(r, request.ID, nonce, params)
	}
	if refused := c.server.Guard.Login(r, params.Auth.Token); refused != nil {
		return refuse(refused.Error(), loginDetails(refused))
	}
	if cmp.Or(params.Role, roleOperator) != roleOperator {
		return refuse("role must be operator or node", nil)
	}
	c.welcome(params)
	c.greet(request.ID, object{"method": "token", "role": roleOperator, "scopes": c.client.Scopes})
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

// greet answers the "connect", in one step with joining those who hear events.
func (c *conn) greet(id string, auth object) {
	hello := response(id, c.hello(auth), nil)
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.server.conns[c] = true
	c.send(hello)
}

func (c *conn) hello(auth object) object {
	features := object{"methods": []string{node.ResultMethod, "node.pending.drain", "node.pending.pull", "node.pending.ack"}, "events": []string{"tick", "shutdown", node.RequestEvent, node.CancelEvent}}
	if !c.isNode {
		features = object{"methods": c.server.Table.Names(), "events": slices.Concat(events, api.NodeEvents)}
	}
	return object{
		"type":     "hello-ok",
		"protocol": Protocol,
		"server":   object{"version": version.Number, "connId": rand.Text()},
		"features": features,
		"snapshot": object{
			"presence": []object{}, "health": object{"ok": true}, "stateVersion": object{"presence": 0, "health": 0},
			"uptimeMs": time.Since(c.server.Started).Milliseconds(), "authMode": "token",
		},
		"auth":   auth,
		"policy": policy{maxPayload, maxBuffered, tickInterval.Milliseconds(), time.Duration(c.server.NodePing.Load()).Milliseconds()},
	}
}

func writeFrame(ctx context.Context, ws *websocket.Conn, out outbound) error {
	data, err := json.Marshal(out)
	if err != nil {
		return err
	}
	return writeMessage(ctx, ws, data)
}
