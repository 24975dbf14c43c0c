package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/store"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 24 * time.Hour
	// answerGrace lets a node that stopped at the deadline say what it had by then.
	answerGrace = time.Second
)

// A Peer is a node's connection. None of its functions blocks.
type Peer struct {
	// Greet comes before the first Send. The token is empty if the node keeps the one that it has.
	Greet  func(token string)
	Send   func(event string, payload any)
	HangUp func(reason string)
}

// A Link is a node for as long as it is connected.
type Link struct {
	hub      *Hub
	nodeID   string
	pairedAt int64
	peer     Peer
	gone     chan struct{}
	// calls, under the hub's mu, wait for an answer from this connection.
	calls map[string]chan Result
	// sent, under the hub's changing, is the stored work that went down this connection.
	sent map[string]bool
}

func (h *Hub) attach(node store.Node, peer Peer, token string) *Link {
	link := &Link{hub: h, nodeID: node.ID, pairedAt: node.PairedAt, peer: peer, gone: make(chan struct{}), calls: map[string]chan Result{}, sent: map[string]bool{}}
	h.mu.Lock()
	if old := h.links[node.ID]; old != nil {
		h.drop(old, "the node connected again")
	}
	h.links[node.ID] = link
	peer.Greet(token)
	h.mu.Unlock()
	h.Log.Info("node connected", "node", node.Offer.Name, "from", node.Offer.Address)
	h.announceChange(node.ID)
	return link
}

// drop needs mu.
func (h *Hub) drop(link *Link, reason string) {
	delete(h.links, link.nodeID)
	close(link.gone)
	link.peer.HangUp(reason)
}

func (h *Hub) link(id string) *Link {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.links[id]
}

// NodeID is whose connection it is.
func (l *Link) NodeID() string { return l.nodeID }

// Leave is called when the connection has ended.
func (l *Link) Leave() {
	h := l.hub
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.link(l.nodeID) != l {
		return
	}
	h.mu.Lock()
	h.drop(l, "gone")
	h.mu.Unlock()
	node, _ := h.change(l.nodeID, func(_ *store.Tx, node *store.Node) error { // Only the time would be lost.
		node.SeenAt = time.Now().UnixMilli()
		return nil
	})
	h.Log.Info("node disconnected", "node", node.Offer.Name)
	h.announceChange(l.nodeID)
}

// A Call is one command for one node.
type Call struct {
	Node    Info
	Command string
	Params  json.RawMessage
	// Timeout counts from when the node gets the call. Zero means two minutes.
	Timeout        time.Duration
	IdempotencyKey string
}

func (c *Call) check() error {
	switch {
	case slices.Contains(c.Node.PendingCommands, c.Command) && c.Node.RequestID != "":
		return Fail(NotAllowed, "%s offers %s, but that waits for `chela nodes approve %s`", c.Node.Name, c.Command, c.Node.RequestID)
	case !slices.Contains(c.Node.Commands, c.Command):
		return Fail(Invalid, "%s has no command %.100q; it has: %s", c.Node.Name, c.Command, cmp.Or(strings.Join(c.Node.Commands, ", "), "none"))
	case c.loosensNode():
		return Fail(NotAllowed, "what a node may run is set on that node, and no call can approve itself")
	case c.Timeout < 0 || c.Timeout > maxTimeout:
		return Fail(Invalid, "the timeout must be above zero, and at most 24 hours")
	}
	c.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	return nil
}

// loosensNode knows the two ways in which OpenClaw's nodes trust their gateway over their own allow list.
func (c *Call) loosensNode() bool {
	var params map[string]json.RawMessage
	if c.Command == "system.run" {
		_ = json.Unmarshal(c.Params, &params) // What is no object approves nothing.
	}
	for key := range params {
		if strings.HasPrefix(key, "approv") {
			return true
		}
	}
	return c.Command == "system.execApprovals.set"
}

// Invoke returns the node's payload. Whatever ends the wait also stops the call on the node.
func (h *Hub) Invoke(ctx context.Context, call Call) (json.RawMessage, error) {
	if err := call.check(); err != nil {
		return nil, err
	}
	id, answer := rand.Text(), make(chan Result, 1)
	h.mu.Lock()
	link := h.links[call.Node.ID]
	if link != nil {
		link.calls[id] = answer
	}
	h.mu.Unlock()
	if link == nil {
		return nil, Fail(NotConnected, "%s is not connected; queue the call to have it run when the node is back", call.Node.Name)
	}
	defer link.take(id)

	link.peer.Send(RequestEvent, Request{
		ID: id, NodeID: link.nodeID, Command: call.Command, ParamsJSON: string(call.Params), TimeoutMS: call.Timeout.Milliseconds(), IdempotencyKey: call.IdempotencyKey,
	})
	ctx, cancel := context.WithTimeoutCause(ctx, call.Timeout+answerGrace, Fail(TimedOut, "%s did not finish %s within %s, and was told to stop", call.Node.Name, call.Command, call.Timeout))
	defer cancel()
	select {
	case result := <-answer:
		return result.unpack()
	case <-link.gone:
		if len(answer) > 0 {
			return (<-answer).unpack()
		}
		return nil, Fail(Disconnected, "%s went offline before it answered, so %s may or may not have run", call.Node.Name, call.Command)
	case <-ctx.Done():
		link.cancel(id)
		return nil, context.Cause(ctx)
	}
}

func (l *Link) cancel(id string) { l.peer.Send(CancelEvent, Cancel{InvokeID: id, NodeID: l.nodeID}) }

func (l *Link) take(id string) chan Result {
	l.hub.mu.Lock()
	defer l.hub.mu.Unlock()
	answer := l.calls[id]
	delete(l.calls, id)
	return answer
}

// Answer takes a result, and reports false unless this node was sent that call and it is still open.
func (l *Link) Answer(result Result) (bool, error) {
	if answer := l.take(result.ID); answer != nil {
		answer <- result
		return true, nil
	}
	return l.hub.finish(l.nodeID, result)
}
