package api

import (
	"context"

	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

// ConversationMethods read past and present conversations.
func (c *Chat) ConversationMethods() Methods {
	return Methods{
		"conversations.list": Handle(ScopeRead, c.conversations),
		"conversations.get":  Handle(ScopeRead, c.transcript),
		"chat.commands":      Handle(ScopeRead, c.commands),
	}
}

// ConversationList is the result of "conversations.list": one agent's, the newest first.
type ConversationList struct {
	Conversations []store.Conversation `json:"conversations"`
}

func (c *Chat) conversations(_ context.Context, call Call, params pageParams) (ConversationList, error) {
	caller, err := params.Owner(c.Sessions, call.Client.Channel)
	if err != nil {
		return ConversationList{}, err
	}
	found, err := c.Store.Conversations("agent:"+caller.AgentID+":", params.size())
	return ConversationList{found}, err
}

type transcriptParams struct {
	pageParams
	// SessionID names one that may have ended.
	SessionID string `json:"sessionId"`
}

// A Transcript is the result of "conversations.get". It has the last of the messages.
type Transcript struct {
	store.Conversation
	AgentID  string           `json:"agentId"`
	Messages []plugin.Message `json:"messages"`
	Running  bool             `json:"running"`
}

// transcript also makes the client a watcher of the conversation.
func (c *Chat) transcript(_ context.Context, call Call, params transcriptParams) (t Transcript, err error) {
	caller, err := params.Owner(c.Sessions, call.Client.Channel)
	if err != nil {
		return t, err
	}
	c.audience.add(caller.SessionKey, call.Client)
	t.AgentID, t.Running = caller.AgentID, len(c.Sessions.Runs(caller.SessionKey)) > 0
	if t.Conversation, err = c.Store.Conversation(caller.SessionKey, params.SessionID); err != nil {
		return t, err
	} else if t.SessionKey != caller.SessionKey || t.ID == "" && params.SessionID != "" {
		return t, invalid("%s has no session %.100q", caller.SessionKey, params.SessionID)
	}
	t.Running = t.Running && !t.Ended
	t.Messages, err = c.Store.Messages(t.ID, t.Length-params.size())
	for i := range t.Messages {
		t.Messages[i].Opaque = nil
	}
	return t, err
}

// CommandList is the result of "chat.commands".
type CommandList struct {
	Commands []session.CommandHelp `json:"commands"`
}

func (c *Chat) commands(ctx context.Context, call Call, params Target) (CommandList, error) {
	caller, err := params.Owner(c.Sessions, call.Client.Channel)
	if err != nil {
		return CommandList{}, err
	}
	return CommandList{c.Sessions.Commands(ctx, caller)}, nil
}
