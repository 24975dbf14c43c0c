package api

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/session"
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
