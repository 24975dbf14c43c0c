package api

import (
	"context"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/store"
)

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
