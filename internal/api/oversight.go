package api

import (
	"cmp"
	"context"
	"fmt"

	"github.com/chela-gateway/chela/internal/guard/approval"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

// ScopeApprovals allows answering approvals.
const ScopeApprovals = "operator.approvals"

// The events of an approval. Their payload is an [approval.Request].
const (
	ApprovalRequested = "approval.requested"
	ApprovalResolved  = "approval.resolved"
)

// Oversight is the methods with which the owner approves calls and reads the audit log.
type Oversight struct {
	Desk  *approval.Desk
	Store *store.Store
	Chat  *Chat

	approvers audience
}

// Methods lists them.
func (o *Oversight) Methods() Methods {
	return Methods{
		"approvals.list": Handle(ScopeApprovals, func(context.Context, Call, struct{}) (ApprovalList, error) {
			return ApprovalList{o.Desk.Waiting()}, nil
		}),
		"approvals.resolve": Handle(ScopeApprovals, o.resolve),
		"audit.list":        Handle(ScopeAdmin, o.audit),
	}
}

// ApprovalList is the result of "approvals.list".
type ApprovalList struct {
	Approvals []approval.Request `json:"approvals"`
}

// ResolveParams are those of "approvals.resolve".
type ResolveParams struct {
	ID      string `json:"id"`
	Approve bool   `json:"approve"`
}

func (o *Oversight) resolve(_ context.Context, _ Call, params ResolveParams) (approval.Request, error) {
	request, err := o.Desk.Answer(params.ID, params.Approve)
	if err != nil {
		return request, invalid("%v", err)
	}
	return request, nil
}

// Notice makes a client hear of approvals, if it may answer them.
func (o *Oversight) Notice(client *Client) {
	if client.permit(ScopeApprovals) == nil {
		o.approvers.add("", client)
	}
}

// Announce tells the approvers, and puts the question into the chat that it came from.
func (o *Oversight) Announce(request approval.Request) {
	event := ApprovalResolved
	if request.Decision == "" {
		event = ApprovalRequested
		question := fmt.Sprintf("%s\nAnswer with /approve %s or /deny %[2]s.", request, request.ID)
		asker := &broadcast{audience: &o.Chat.audience, caller: plugin.Caller{RunID: "approval-" + request.ID, SessionKey: request.SessionKey, AgentID: request.AgentID}}
		asker.send("chat", RunEvent{State: "final", Message: assistant(question)})
	}
	for _, client := range o.approvers.of("", nil) {
		client.Send(event, request)
	}
}

// AuditParams are those of "audit.list".
type AuditParams struct {
	ID    string `json:"pluginId,omitempty"`
	Limit int    `json:"limit,omitempty"`
}

// AuditLog is the result of "audit.list", the newest entry first.
type AuditLog struct {
	Entries []store.AuditEntry `json:"entries"`
}

func (o *Oversight) audit(_ context.Context, _ Call, params AuditParams) (AuditLog, error) {
	entries, err := o.Store.Audit(params.ID, cmp.Or(max(params.Limit, 0), defaultPage))
	return AuditLog{entries}, err
}
