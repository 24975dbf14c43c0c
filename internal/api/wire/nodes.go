package wire

import (
	"errors"
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/store"
)

// joinAsNode lets in a device that proves its key and is paired.
func (c *conn) joinAsNode(r *http.Request, id, nonce string, params connectParams) *refusal {
	if fault := params.claims().Verify(params.Device, nonce); fault != "" {
		return refuse("a node must sign the challenge with its device key", object{"code": fault})
	}
	hello := node.Hello{
		ID: params.Device.ID, Code: params.Auth.BootstrapToken, Token: params.Auth.DeviceToken,
		Offer: store.NodeOffer{
			Name: params.Client.DisplayName, Platform: params.Client.Platform, Version: params.Client.Version,
			Address: c.server.Guard.Sender(r).String(), Caps: params.Caps, Commands: params.Commands, Permissions: params.Permissions,
		},
	}
	// Clients that have one field for a credential put any kind in it.
	switch _, notCode := node.ParseCode(params.Auth.Token); {
	case params.Auth.Token == "":
	case notCode == nil:
		hello.Code = params.Auth.Token
	case strings.HasPrefix(params.Auth.Token, node.TokenPrefix):
		hello.Token = params.Auth.Token
	default:
		if refused := c.server.Guard.Login(r, params.Auth.Token); refused != nil {
			return refuse(refused.Error(), loginDetails(refused))
		}
		hello.Owner = true
	}

	c.client, c.isNode = &api.Client{Scopes: []string{api.ScopeNode}, Send: c.sendEvent, Context: c.ctx}, true
	link, err := c.server.Nodes.Join(hello, node.Peer{
		Greet: func(token string) {
			auth := object{"role": roleNode, "scopes": []string{}}
			if token != "" {
				auth["deviceToken"] = token
			}
			c.greet(id, auth)
		},
		Send:   c.sendEvent,
		HangUp: c.hangUp,
	})
	if err != nil {
		return nodeRefusal(err)
	}
	c.client.Node = link
	return nil
}

func nodeRefusal(err error) *refusal {
	failure, ok := errors.AsType[*node.Failure](err)
	switch {
	case !ok:
		return &refusal{websocket.StatusTryAgainLater, api.CodeUnavailable, "the gateway's store failed; try again", nil}
	case failure.Code == node.PairingRequired:
		return &refusal{websocket.StatusPolicyViolation, "NOT_PAIRED", failure.Message, object{
			"code": failure.Code, "reason": "not-paired", "requestId": failure.RequestID, "recommendedNextStep": "wait_then_retry", "pauseReconnect": false,
		}}
	}
	return refuse(failure.Message, object{"code": failure.Code})
}

// hangUp serves nothing more from this moment, whether or not the other side takes the hint.
func (c *conn) hangUp(reason string) {
	c.mu.Lock()
	c.closing = true
	c.mu.Unlock()
	go func() {
		defer c.cancel()
		_ = c.ws.Close(websocket.StatusPolicyViolation, reason)
	}()
}
