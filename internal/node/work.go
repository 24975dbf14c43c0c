package node

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

// Work is a call that is kept until its node answers it.
type Work = store.NodeWork

// The states of [Work]. The first two are open.
const (
	Queued  = "queued"
	Sent    = "sent"
	Done    = "done"
	Failed  = "failed"
	Expired = "expired"
)

const (
	defaultLifetime = 24 * time.Hour
	// MaxLifetime is how long work may wait, and how long its result is then kept.
	MaxLifetime     = 7 * 24 * time.Hour
	maxOpenWork     = 100
	maxQueuedParams = 1 << 20
	// Notifications leave the rest of a queue for what someone asked for.
	maxOpenForNotice = 20
	expiryRetry      = 5 * time.Second

	notifyCommand = "system.notify"
	// inBackground is the failure of a call that a phone can run only with its app on screen.
	inBackground = "NODE_BACKGROUND_UNAVAILABLE"
)

// Enqueue stores a call, and sends it as soon as its node is connected. A lifetime of zero means a day.
func (h *Hub) Enqueue(call Call, lifetime time.Duration, asker *plugin.Caller) (Work, error) {
	return h.enqueueCall(call, lifetime, asker, maxOpenWork)
}

func (h *Hub) enqueueCall(call Call, lifetime time.Duration, asker *plugin.Caller, limit int) (Work, error) {
	if err := call.check(); err != nil {
		return Work{}, err
	}
	if len(call.Params) > maxQueuedParams {
		return Work{}, Fail(Invalid, "a queued call's params may be %d MiB at most; make the call when the node is connected", maxQueuedParams>>20)
	}
	work := Work{Command: call.Command, Params: call.Params, TimeoutMS: call.Timeout.Milliseconds(), Asker: asker}
	if call.IdempotencyKey != "" {
		work.ID = access.HashToken(call.Node.ID + call.IdempotencyKey)[:26]
	}
	return h.enqueue(call.Node, work, lifetime, limit)
}

// EnqueueRequest stores one of the two requests that OpenClaw's apps fetch with [Link.Drain].
func (h *Hub) EnqueueRequest(node Info, kind string, lifetime time.Duration) (Work, error) {
	if kind != "status.request" && kind != "location.request" {
		return Work{}, Fail(Invalid, "type must be status.request or location.request; for a command, call node.invoke with queue: true")
	}
	return h.enqueue(node, Work{Type: kind}, lifetime, maxOpenWork)
}

func (h *Hub) enqueue(node Info, work Work, lifetime time.Duration, limit int) (Work, error) {
	if lifetime < 0 || lifetime > MaxLifetime {
		return Work{}, Fail(Invalid, "work can wait for 7 days at most")
	}
	now := time.Now()
	work.ID, work.NodeID, work.State = cmp.Or(work.ID, strings.ToLower(rand.Text())), node.ID, Queued
	work.CreatedAt, work.ExpiresAt = now.UnixMilli(), now.Add(cmp.Or(lifetime, defaultLifetime)).UnixMilli()
	h.changing.Lock()
	defer h.changing.Unlock()
	_, err := h.change(node.ID, func(tx *store.Tx, stored *store.Node) error {
		open, err := tx.OpenNodeWork(node.ID)
		switch {
		case err != nil:
			return err
		case stored.PairedAt == 0:
			return Fail(Invalid, "%s was revoked", node.Name)
		case len(open) >= limit:
			return Fail(Unavailable, "%d calls wait for %s already; start the node, or let them expire", len(open), node.Name)
		}
		return tx.AddNodeWork(work, MaxLifetime)
	})
	if err != nil {
		return Work{}, err
	}
	h.deliver(node.ID)
	h.watchExpiry()
	return work, nil
}

// sweep lets step change the state of each piece of a node's open work. The caller holds changing, and the node's lock.
func (h *Hub) sweep(tx *store.Tx, node Info, step func(*Work)) error {
	open, err := tx.OpenNodeWork(node.ID)
	if err != nil {
		return err
	}
	for _, work := range open {
		before := work.State
		if step(&work); work.State == before {
			continue
		}
		stillOpen := work.State == Sent || work.State == Queued
		if err := tx.UpdateNodeWork(work, stillOpen); err != nil {
			return err
		}
		if !stillOpen {
			tx.AfterCommit(func() { h.report(work, node.Name) })
		}
	}
	return nil
}

// advance is sweep in a transaction of its own.
func (h *Hub) advance(id string, step func(*Work)) error {
	node, _ := h.info(id)
	node.ID = id
	return h.Store.Transact(func(tx *store.Tx) error {
		if _, err := tx.LockNode(id); err != nil {
			return err
		}
		return h.sweep(tx, node, step)
	})
}

func (h *Hub) report(work Work, nodeName string) {
	work.Payload = nil
	h.Announce(WorkFinished, work)
	if work.Asker != nil {
		h.background.Go(func() { h.tellAsker(work.ID, nodeName) })
	}
}

func (h *Hub) tellAsker(id, nodeName string) {
	work, err := h.Store.FindNodeWork(id)
	if work != nil && err == nil {
		err = h.Report(h.life, *work, nodeName)
	}
	if err == nil {
		err = h.Store.NodeWorkReported(id)
	}
	if err != nil {
		h.Log.Warn("a node's result has not reached its conversation; see `chela nodes work "+id+"`", "error", err)
	}
}

// deliver sends a connected node its open work, each piece marked as sent before it goes. The caller holds changing.
func (h *Hub) deliver(id string) {
	link := h.link(id)
	if link == nil {
		return
	}
	node, _ := h.info(id)
	var due []Work
	err := h.advance(id, func(work *Work) {
		switch {
		case work.Command == "", link.sent[work.ID], expireIfDue(work):
		case work.State == Sent && !slices.Contains(node.Caps, CapRedelivery):
			work.State, work.Error = Failed, "the node went offline before it answered, so the call may or may not have run"
		case !slices.Contains(node.Commands, work.Command):
			work.State, work.Error = Failed, "the node no longer offers "+work.Command
		default:
			if work.State == Queued {
				begin(work)
			}
			due = append(due, *work)
		}
	})
	if err != nil {
		h.Log.Error("could not read a node's queued work; it is sent when the node next connects", "node", node.Name, "error", err)
		return
	}
	for _, work := range due {
		link.sent[work.ID] = true
		link.peer.Send(RequestEvent, Request{
			ID: work.ID, NodeID: id, Command: work.Command, ParamsJSON: string(work.Params), TimeoutMS: work.TimeoutMS, IdempotencyKey: work.ID, Durable: true,
		})
	}
}

// begin gives work its whole time, however late that is.
func begin(work *Work) {
	work.State, work.ExpiresAt = Sent, max(work.ExpiresAt, time.Now().Add(answerGrace).UnixMilli()+work.TimeoutMS)
}

func (h *Hub) finish(nodeID string, result Result) (open bool, err error) {
	payload, failure := result.unpack()
	putOff := !result.OK && result.Error != nil && result.Error.Code == inBackground
	h.changing.Lock()
	defer h.changing.Unlock()
	err = h.advance(nodeID, func(work *Work) {
		if work.ID != result.ID || work.State != Sent {
			return
		}
		if open, work.State, work.Payload = true, Done, h.Redactor.JSON(payload); putOff {
			work.State = Queued
		} else if failure != nil {
			work.State, work.Error = Failed, h.Redactor.Text(failure.Error())
		}
	})
	if link := h.link(nodeID); link != nil && err == nil && !putOff {
		delete(link.sent, result.ID)
	}
	return open, err
}

// Drain hands over the requests of [Hub.EnqueueRequest], which have no result.
func (l *Link) Drain() (items []Work, err error) {
	l.hub.changing.Lock()
	defer l.hub.changing.Unlock()
	items = []Work{}
	err = l.hub.advance(l.nodeID, func(work *Work) {
		if work.Type != "" && !expireIfDue(work) {
			work.State = Done
			items = append(items, *work)
		}
	})
	return items, err
}

// Pull hands over, once, the calls that a phone put off while its app was in the background.
func (l *Link) Pull() (calls []Work, err error) {
	l.hub.changing.Lock()
	defer l.hub.changing.Unlock()
	err = l.hub.advance(l.nodeID, func(work *Work) {
		if work.State == Queued && l.sent[work.ID] && !expireIfDue(work) {
			begin(work)
			calls = append(calls, *work)
		}
	})
	return calls, err
}

// Acknowledge closes calls that the node has run, which then have no result, and counts those that stay open.
func (l *Link) Acknowledge(ids []string) (closed []string, remaining int, err error) {
	l.hub.changing.Lock()
	defer l.hub.changing.Unlock()
	closed = []string{}
	err = l.hub.advance(l.nodeID, func(work *Work) {
		if work.State == Sent && slices.Contains(ids, work.ID) {
			work.State, work.Payload, closed = Done, json.RawMessage("null"), append(closed, work.ID)
			delete(l.sent, work.ID)
		} else if work.Command != "" {
			remaining++
		}
	})
	return closed, remaining, err
}

func expireIfDue(work *Work) bool {
	if work.ExpiresAt > time.Now().UnixMilli() {
		return false
	}
	if work.Error = "the node did not connect in time, so the call never ran"; work.State == Sent {
		work.Error = "the node got the call but never answered, so it may or may not have run"
	}
	work.State = Expired
	return true
}

// watchExpiry has the one timer look again at what expires next. The caller holds changing.
func (h *Hub) watchExpiry() {
	if h.expiry != nil && h.life.Err() == nil {
		h.expiry.Reset(0)
	}
}

func (h *Hub) expire() {
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.life.Err() != nil {
		return
	}
	next, err := h.Store.NextNodeExpiry()
	if next != nil && err == nil {
		err = h.advance(next.NodeID, func(work *Work) {
			if link := h.link(work.NodeID); expireIfDue(work) && link != nil && link.sent[work.ID] {
				delete(link.sent, work.ID)
				link.cancel(work.ID)
			}
		})
		h.expiry.Reset(time.Until(time.UnixMilli(next.ExpiresAt)))
	}
	if err != nil {
		h.Log.Error("could not expire the nodes' queued work", "error", err)
		h.expiry.Reset(expiryRetry)
	}
}

// Notify shows a notification on each node that can, now or when it is back. It does not wait.
func (h *Hub) Notify(title, body string) {
	params, _ := json.Marshal(map[string]string{"title": title, "body": body})
	for _, node := range h.List() {
		if !slices.Contains(node.Commands, notifyCommand) {
			continue
		}
		h.background.Go(func() {
			var err error
			if call := (Call{Node: node, Command: notifyCommand, Params: params}); node.Connected {
				_, err = h.Invoke(h.life, call)
			} else {
				_, err = h.enqueueCall(call, 0, nil, maxOpenForNotice)
			}
			if err != nil {
				h.Log.Info("a notification did not reach a node", "node", node.Name, "error", err)
			}
		})
	}
}
