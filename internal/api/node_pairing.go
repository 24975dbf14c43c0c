package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"

	"rsc.io/qr"

	"github.com/chela-gateway/chela/internal/node"
)

// Pairings is the result of "node.pair.list".
type Pairings struct {
	Pending []node.Pending `json:"pending"`
	Paired  []node.Info    `json:"paired"`
}

func (n *Nodes) pairings(context.Context, Call, struct{}) (Pairings, error) {
	list := Pairings{[]node.Pending{}, []node.Info{}}
	for _, one := range n.Hub.List() {
		if one.RequestID != "" {
			list.Pending = append(list.Pending, one.Pending())
		}
		if one.Paired {
			list.Paired = append(list.Paired, one)
		}
	}
	return list, nil
}

// PairingParams are those of "node.pair.code".
type PairingParams struct {
	// URL is where the node will reach the gateway, if that is not where the gateway thinks.
	URL string `json:"url,omitempty"`
}

// PairingCode is the result of "node.pair.code".
type PairingCode struct {
	Code string `json:"code"`
	// URL is for a node to connect to, and Page, for a phone to open.
	URL  string `json:"url"`
	Page string `json:"page"`
	// QR is Page as a PNG, in a data: URL.
	QR          string `json:"qrDataUrl"`
	Fingerprint string `json:"tlsFingerprint,omitempty"`
	ExpiresAt   int64  `json:"expiresAtMs"`
	Warning     string `json:"warning,omitempty"`
}

func (n *Nodes) code(_ context.Context, _ Call, params PairingParams) (PairingCode, error) {
	entrance, err := n.Entrance(params.URL)
	if err != nil {
		return PairingCode{}, invalid("%v", err)
	}
	secret, expires, err := n.Hub.NewSecret()
	if err != nil {
		return PairingCode{}, err
	}
	code := node.Code{URL: "ws" + strings.TrimPrefix(entrance.URL, "http"), Secret: secret, Fingerprint: entrance.Fingerprint}
	page := entrance.URL + "/node/#" + secret // A fragment is in no request, and so in no proxy's log.
	picture, err := qr.Encode(page, qr.L)
	if err != nil {
		return PairingCode{}, invalid("the address is too long for a QR code")
	}
	return PairingCode{
		Code: code.String(), URL: code.URL, Page: page, QR: "data:image/png;base64," + base64.StdEncoding.EncodeToString(picture.PNG()),
		Fingerprint: code.Fingerprint, ExpiresAt: expires.UnixMilli(), Warning: entrance.Warning,
	}, nil
}

func (n *Nodes) resolve(approve bool) func(context.Context, Call, NodeParams) (node.Resolution, error) {
	return func(_ context.Context, call Call, params NodeParams) (node.Resolution, error) {
		request, err := n.Hub.Request(cmp.Or(params.RequestID, params.NodeID))
		if err == nil && approve && len(request.Commands) > 0 {
			err = call.Client.permit(ScopeAdmin) // A node with commands gets the owner's notifications and files, and speaks to their agent.
		}
		if err != nil {
			return node.Resolution{}, err
		}
		return n.Hub.Resolve(request, approve)
	}
}

func (n *Nodes) revoke(_ context.Context, _ Call, params NodeParams) (node.Info, error) {
	found, err := n.Hub.Find(params.NodeID)
	if err != nil {
		return found, err
	}
	found.Paired, found.Connected, found.ApprovalState = false, false, "unapproved"
	return found, n.Hub.Revoke(found)
}
