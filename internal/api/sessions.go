package api

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/chela-gateway/chela/internal/session"
)

// SessionMethods are those with which OpenClaw's clients find agents and conversations.
func (c *Chat) SessionMethods() Methods {
	return Methods{
		"agents.list":    Handle(ScopeRead, c.listAgents),
		"sessions.list":  Handle(ScopeRead, c.listSessions),
		"sessions.reset": Handle(ScopeWrite, c.resetSession),
	}
}

func (c *Chat) listAgents(context.Context, Call, struct{}) (map[string]any, error) {
	cfg := c.Sessions.Config()
	var agents []map[string]string
	for _, id := range cfg.IDs() {
		agents = append(agents, map[string]string{"id": id, "name": cfg.Agents[id].Name})
	}
	return map[string]any{"defaultId": cfg.Default, "mainKey": "main", "scope": "per-sender", "agents": agents}, nil
}

// listSessions is "conversations.list" without those that have ended, in OpenClaw's shape.
func (c *Chat) listSessions(ctx context.Context, call Call, params pageParams) (map[string]any, error) {
	found, err := c.conversations(ctx, call, params)
	list := []map[string]string{}
	for _, one := range found.Conversations {
		if !one.Ended {
			list = append(list, map[string]string{"key": one.SessionKey, "sessionId": one.ID, "derivedTitle": one.Title})
		}
	}
	return map[string]any{"ts": time.Now().UnixMilli(), "count": len(list), "sessions": list}, err
}

// resetSession is /new.
func (c *Chat) resetSession(_ context.Context, call Call, params struct {
	Key string `json:"key"`
},
) (map[string]any, error) {
	if params.Key == "" {
		return nil, invalid("sessions.reset needs the conversation's key")
	}
	run, events, err := c.submit(call, MessageParams{Target: Target{SessionKey: params.Key}, Message: "/new", IdempotencyKey: rand.Text()}, func(*session.Run) {})
	if err != nil {
		return nil, err
	}
	outcome := run.Outcome()
	if events.end(outcome); outcome.Status != session.StatusOK {
		return nil, errors.New(outcome.Error)
	}
	return map[string]any{"ok": true, "key": run.Caller.SessionKey}, nil
}
