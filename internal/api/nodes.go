package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"rsc.io/qr"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// ScopePairing allows turning nodes away and revoking them.
	ScopePairing = "operator.pairing"
	// ScopeNode is all that a node has, whatever it asks for.
	ScopeNode = "node"

	listedWork = 100
)

// NodeEvents are those that operators may hear.
var NodeEvents = []string{node.PairRequested, node.PairResolved, node.Changed, node.WorkFinished}

// An Entrance is where nodes reach the gateway.
type Entrance struct {
	// URL starts with http:// or https://.
	URL, Fingerprint string
	// Warning says why a phone or another machine cannot use it.
	Warning string
}

// Nodes is the methods for the owner's other devices, and those that the devices call.
type Nodes struct {
	Hub      *node.Hub
	Host     *host.Host
	Sessions *session.Manager
	// Entrance takes the address that the owner gave, if they did.
	Entrance func(url string) (Entrance, error)
	Clients  func() []*Client
}

// Methods lists them.
func (n *Nodes) Methods() Methods {
	result := nodeMethod(ScopeNode, n.result)
	result.Ordered = true // So that a result counts even if its node hangs up straight after.
	return Methods{
		"node.list":            nodeMethod(ScopeRead, n.list),
		"node.describe":        nodeMethod(ScopeRead, func(_ context.Context, _ Call, p NodeParams) (node.Info, error) { return n.Hub.Find(p.NodeID) }),
		"node.pair.code":       nodeMethod(ScopeAdmin, n.code),
		"node.pair.list":       nodeMethod(ScopePairing, n.pairings),
		"node.pair.approve":    nodeMethod(ScopePairing, n.resolve(true)),
		"node.pair.reject":     nodeMethod(ScopePairing, n.resolve(false)),
		"node.pair.remove":     nodeMethod(ScopePairing, n.revoke),
		"node.invoke":          nodeMethod(ScopeWrite, n.invoke),
		"node.pending.enqueue": nodeMethod(ScopeWrite, n.enqueue),
		"node.pending.list":    nodeMethod(ScopeWrite, n.listWork),
		"node.pending.get":     nodeMethod(ScopeWrite, n.getWork),
		"node.pending.drain":   nodeMethod(ScopeNode, n.drain),
		"node.pending.pull":    nodeMethod(ScopeNode, n.pull),
		"node.pending.ack":     nodeMethod(ScopeNode, n.acknowledge),
		"node.event":           nodeMethod(ScopeNode, n.event),
		node.ResultMethod:      result,
	}
}

// nodeMethod is [Handle] with a node's failures in the protocol's shape.
func nodeMethod[Params, Result any](scope string, run func(context.Context, Call, Params) (Result, error)) Method {
	return Handle(scope, func(ctx context.Context, call Call, params Params) (result Result, err error) {
		if scope == ScopeNode && call.Client.Node == nil {
			return result, &plugin.MethodError{Code: CodeForbidden, Message: "only a node may call " + call.Method}
		}
		result, err = run(ctx, call, params)
		if failure, ok := errors.AsType[*node.Failure](err); ok {
			shaped := &plugin.MethodError{Code: CodeUnavailable, Message: failure.Message, Details: map[string]any{"code": failure.Code, "nodeError": failure}}
			if failure.Code == node.Invalid {
				shaped.Code = CodeInvalid
			}
			return result, shaped
		}
		return result, err
	})
}

// Announce tells the clients that may know.
func (n *Nodes) Announce(event string, payload any) {
	scope := ScopePairing
	switch event {
	case node.Changed:
		scope = ScopeRead
	case node.WorkFinished:
		scope = ScopeWrite
	}
	for _, client := range n.Clients() {
		if client.permit(scope) == nil {
			client.Send(event, payload)
		}
	}
}

// NodeParams name a node, by its id, the start of that or its name, or else a request.
type NodeParams struct {
	NodeID    string `json:"nodeId,omitempty"`
	RequestID string `json:"requestId,omitempty"`
}

// NodeList is the result of "node.list". It has those that wait for approval too.
type NodeList struct {
	Time  int64       `json:"ts"`
	Nodes []node.Info `json:"nodes"`
}

func (n *Nodes) list(context.Context, Call, struct{}) (NodeList, error) {
	return NodeList{time.Now().UnixMilli(), n.Hub.List()}, nil
}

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

// InvokeParams are those of "node.invoke".
type InvokeParams struct {
	Target
	NodeID         string         `json:"nodeId"`
	Command        string         `json:"command"`
	Params         map[string]any `json:"params,omitempty"`
	TimeoutMS      int64          `json:"timeoutMs,omitempty"`
	IdempotencyKey string         `json:"idempotencyKey,omitempty"`
	// Queue stores the call and answers at once.
	Queue       bool  `json:"queue,omitempty"`
	ExpiresInMS int64 `json:"expiresInMs,omitempty"`
}

// Invoked is the result of "node.invoke".
type Invoked struct {
	OK          bool            `json:"ok"`
	NodeID      string          `json:"nodeId"`
	Command     string          `json:"command"`
	Payload     json.RawMessage `json:"payload,omitempty"`
	PayloadJSON string          `json:"payloadJSON,omitempty"`
	Queued      *node.Work      `json:"queued,omitempty"`
}

func (n *Nodes) invoke(ctx context.Context, call Call, params InvokeParams) (invoked Invoked, err error) {
	found, err := n.Hub.Find(params.NodeID)
	if err != nil {
		return invoked, err
	}
	caller, err := params.Owner(n.Sessions, call.Client.Channel)
	if err != nil {
		return invoked, err
	}
	caller.RunID = params.IdempotencyKey
	args, _ := json.Marshal(node.Args{Node: params.NodeID, Command: params.Command, Params: params.Params, TimeoutMS: params.TimeoutMS, Queue: params.Queue, ExpiresInMS: params.ExpiresInMS})
	result, err := n.Host.CallTool(node.Direct(ctx, params.IdempotencyKey), plugin.ToolCall{Name: node.ToolName, Args: args, Caller: caller})
	if err != nil {
		return invoked, err
	}
	invoked = Invoked{OK: true, NodeID: found.ID, Command: params.Command}
	if params.Queue {
		return invoked, json.Unmarshal(result.Details, &invoked.Queued)
	}
	invoked.Payload, invoked.PayloadJSON = result.Details, string(result.Details)
	return invoked, nil
}

func (n *Nodes) enqueue(_ context.Context, _ Call, params struct {
	NodeID      string `json:"nodeId"`
	Type        string `json:"type"`
	ExpiresInMS int64  `json:"expiresInMs"`
},
) (map[string]any, error) {
	found, err := n.Hub.Find(params.NodeID)
	if err != nil {
		return nil, err
	}
	work, err := n.Hub.EnqueueRequest(found, params.Type, node.Milliseconds(params.ExpiresInMS))
	return map[string]any{"nodeId": found.ID, "revision": work.CreatedAt, "queued": work, "wakeTriggered": false}, err
}

func (*Nodes) drain(_ context.Context, call Call, _ struct{}) (map[string]any, error) {
	items, err := call.Client.Node.Drain()
	return map[string]any{"items": items, "revision": time.Now().UnixMilli(), "hasMore": false}, err
}

func (*Nodes) pull(_ context.Context, call Call, _ struct{}) (map[string]any, error) {
	calls, err := call.Client.Node.Pull()
	actions := []map[string]any{}
	for _, work := range calls {
		actions = append(actions, map[string]any{"id": work.ID, "command": work.Command, "paramsJSON": string(work.Params), "enqueuedAtMs": work.CreatedAt})
	}
	return map[string]any{"nodeId": call.Client.Node.NodeID(), "actions": actions}, err
}

func (*Nodes) acknowledge(_ context.Context, call Call, params struct {
	IDs []string `json:"ids"`
},
) (map[string]any, error) {
	closed, remaining, err := call.Client.Node.Acknowledge(params.IDs)
	return map[string]any{"nodeId": call.Client.Node.NodeID(), "ackedIds": closed, "remainingCount": remaining}, err
}

// WorkList is the result of "node.pending.list": the newest first, without their payloads.
type WorkList struct {
	Work []store.NodeWork `json:"work"`
}

func (n *Nodes) listWork(context.Context, Call, struct{}) (WorkList, error) {
	work, err := n.Hub.Store.RecentNodeWork(listedWork)
	return WorkList{work}, err
}

// WorkParams are those of "node.pending.get".
type WorkParams struct {
	ID string `json:"id"`
}

func (n *Nodes) getWork(_ context.Context, _ Call, params WorkParams) (*node.Work, error) {
	work, err := n.Hub.Store.FindNodeWork(strings.TrimSpace(params.ID))
	if work == nil && err == nil {
		return nil, invalid("there is no queued call %.100q; `chela nodes work` lists them", params.ID)
	}
	return work, err
}

// Acknowledgement is the answer to what a node reports.
type Acknowledgement struct {
	OK bool `json:"ok"`
	// Ignored is set if nothing came of it, as for a call that is over or was another node's.
	Ignored bool `json:"ignored,omitempty"`
}

// event drops what OpenClaw's nodes volunteer, such as their load: no node starts a turn.
func (*Nodes) event(context.Context, Call, struct{}) (Acknowledgement, error) {
	return Acknowledgement{OK: true, Ignored: true}, nil
}

func (*Nodes) result(_ context.Context, call Call, result node.Result) (Acknowledgement, error) {
	taken, err := call.Client.Node.Answer(result)
	return Acknowledgement{true, !taken}, err
}
