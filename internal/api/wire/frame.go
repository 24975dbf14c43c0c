// Package wire speaks version 4 of OpenClaw's WebSocket protocol, as the gateway and as a client.
package wire

import (
	"cmp"
	"encoding/json"

	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/plugin"
)

// Protocol is the version that we speak.
const Protocol = 4

const (
	// A node's part of the protocol was the same one version ago.
	oldestNodeProtocol = 3

	// maxBeforeLogin and maxPayload bound a frame from a client.
	maxBeforeLogin = 64 << 10
	maxPayload     = 25 << 20
	// maxBuffered is how far a client may fall behind before it is dropped.
	maxBuffered = 50 << 20
)

type frame[Body any] struct {
	Type    string              `json:"type"`
	ID      string              `json:"id,omitempty"`
	Method  string              `json:"method,omitempty"`
	Params  Body                `json:"params,omitempty"`
	OK      *bool               `json:"ok,omitempty"`
	Event   string              `json:"event,omitempty"`
	Payload Body                `json:"payload,omitempty"`
	Error   *plugin.MethodError `json:"error,omitempty"`
	Seq     int64               `json:"seq,omitempty"`
}

type (
	inbound  = frame[json.RawMessage]
	outbound = frame[any]
)

func response(id string, payload any, failure *plugin.MethodError) outbound {
	out := outbound{Type: "res", ID: id, OK: new(failure == nil), Payload: payload}
	if failure == nil {
		return out
	}
	if len(failure.Payload) > 0 {
		out.Payload = failure.Payload
	}
	if failure.Code != "" || failure.Message != "" {
		out.Error = failure
	}
	return out
}

const (
	challengeEvent = "connect.challenge"
	roleOperator   = "operator"
	roleNode       = "node"
)

type challenge struct {
	Nonce string `json:"nonce"`
	Time  int64  `json:"ts"`
}

type connectParams struct {
	MinProtocol int `json:"minProtocol"`
	MaxProtocol int `json:"maxProtocol"`
	Client      struct {
		ID           string `json:"id"`
		Version      string `json:"version"`
		Platform     string `json:"platform"`
		Mode         string `json:"mode"`
		DisplayName  string `json:"displayName,omitempty"`
		DeviceFamily string `json:"deviceFamily,omitempty"`
	} `json:"client"`
	Role        string          `json:"role"`
	Scopes      []string        `json:"scopes"`
	Caps        []string        `json:"caps,omitempty"`
	Commands    []string        `json:"commands,omitempty"`
	Permissions map[string]bool `json:"permissions,omitempty"`
	Auth        struct {
		Token          string `json:"token,omitempty"`
		DeviceToken    string `json:"deviceToken,omitempty"`
		BootstrapToken string `json:"bootstrapToken,omitempty"`
	} `json:"auth"`
	Device *access.Device `json:"device,omitempty"`
}

func (p connectParams) claims() access.Claims {
	return access.Claims{
		ClientID: p.Client.ID, Mode: p.Client.Mode, Role: p.Role, Scopes: p.Scopes,
		Token: cmp.Or(p.Auth.Token, p.Auth.DeviceToken, p.Auth.BootstrapToken), Platform: p.Client.Platform, Family: p.Client.DeviceFamily,
	}
}

// policy tells a client the limits and the pace of its connection.
type policy struct {
	MaxPayload  int   `json:"maxPayload"`
	MaxBuffered int   `json:"maxBufferedBytes"`
	TickMS      int64 `json:"tickIntervalMs"`
	PingMS      int64 `json:"pingIntervalMs"`
}

const capToolEvents = "tool-events"
