package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/trace"
	"github.com/chela-gateway/chela/plugin"
)

const (
	defaultPage = 200
	maxPage     = 1000
)

// Chat is the methods that talk to agents.
type Chat struct {
	Sessions *session.Manager
	Store    *store.Store

	audience audience
}

// Methods lists them.
func (c *Chat) Methods() Methods {
	ordered := func(m Method) Method { m.Ordered = true; return m }
	return Methods{
		"agent":        ordered(Handle(ScopeWrite, c.agent)),
		"chat.send":    ordered(Handle(ScopeWrite, c.send)),
		"chat.abort":   Handle(ScopeWrite, c.abort),
		"chat.history": Handle(ScopeRead, c.history),
		"traces.list":  Handle(ScopeRead, c.traces),
	}
}

// MessageParams are those of "agent" and "chat.send".
type MessageParams struct {
	Target
	Message           string  `json:"message"`
	IdempotencyKey    string  `json:"idempotencyKey"`
	SessionID         string  `json:"sessionId,omitempty"`
	Model             string  `json:"model,omitempty"`
	ExtraSystemPrompt string  `json:"extraSystemPrompt,omitempty"`
	TimeoutSeconds    float64 `json:"timeout,omitempty"`
	Attachments       []struct {
		MimeType string `json:"mimeType"`
		Content  string `json:"content"`
	} `json:"attachments,omitempty"`
}

func (p MessageParams) input() ([]plugin.Message, error) {
	input := session.Say(p.Message)
	for _, attachment := range p.Attachments {
		if _, err := base64.StdEncoding.DecodeString(attachment.Content); err != nil || !strings.HasPrefix(attachment.MimeType, "image/") {
			return nil, invalid("an attachment must be an image, with a mimeType and its content in base64")
		}
		input[0].Content = append(input[0].Content, plugin.Part{Type: plugin.PartImage, MimeType: attachment.MimeType, Data: attachment.Content})
	}
	return input, nil
}

// submit starts a run whose events go to the caller and to whoever watches its conversation.
func (c *Chat) submit(call Call, params MessageParams, accepted func(*session.Run)) (*session.Run, *broadcast, error) {
	if params.IdempotencyKey == "" {
		return nil, nil, invalid("%s needs an idempotencyKey: any text that is new for each message", call.Method)
	}
	params.SessionKey = cmp.Or(params.SessionKey, params.SessionID)
	caller, err := params.Owner(c.Sessions, call.Client.Channel)
	if err != nil {
		return nil, nil, err
	}
	caller.RunID = params.IdempotencyKey
	input, err := params.input()
	if err != nil {
		return nil, nil, err
	}
	events := &broadcast{audience: &c.audience, origin: call.Client, caller: caller}
	run, repeated, err := c.Sessions.Submit(session.Request{
		Caller: caller, Input: input, MayApprove: call.Client.permit(ScopeApprovals) == nil, Model: params.Model, ExtraSystem: params.ExtraSystemPrompt,
		Timeout:  time.Duration(max(params.TimeoutSeconds, 0) * float64(time.Second)),
		Accepted: func(run *session.Run) { accepted(run); events.start() },
		Observe:  events.observe,
	})
	if repeated || err != nil {
		return run, nil, err
	}
	return run, events, nil
}

type acceptance struct {
	RunID      string `json:"runId"`
	SessionKey string `json:"sessionKey,omitempty"`
	AgentID    string `json:"agentId,omitempty"`
	Status     string `json:"status"`
	AcceptedAt int64  `json:"acceptedAt,omitempty"`
}

// agent is answered twice: when the message is stored, and when the turn is over.
func (c *Chat) agent(_ context.Context, call Call, params MessageParams) (AgentResult, error) {
	accepted := func(run *session.Run) {
		call.Accepted(acceptance{run.Caller.RunID, run.Caller.SessionKey, run.Caller.AgentID, "accepted", time.Now().UnixMilli()})
	}
	run, events, err := c.submit(call, params, accepted)
	if err != nil {
		return AgentResult{}, err
	}
	if events == nil {
		accepted(run)
	}
	outcome := run.Outcome()
	events.end(outcome)
	result := newAgentResult(run.Caller.RunID, outcome)
	if outcome.Status == session.StatusError {
		payload, _ := json.Marshal(result)
		return result, &plugin.MethodError{Code: CodeUnavailable, Message: outcome.Error, Payload: payload}
	}
	return result, nil
}

// Answered is the result of a method that has already sent its only response.
type Answered struct{}

// send is answered once, and the reply comes as events.
func (c *Chat) send(_ context.Context, call Call, params MessageParams) (any, error) {
	params.IdempotencyKey = cmp.Or(params.IdempotencyKey, rand.Text()) // npm's openclaw-node sends none here.
	run, events, err := c.submit(call, params, func(run *session.Run) {
		c.audience.add(run.Caller.SessionKey, call.Client)
		call.Accepted(acceptance{RunID: run.Caller.RunID, Status: "started"})
	})
	if err != nil {
		return nil, err
	}
	if events != nil {
		events.end(run.Outcome())
		return Answered{}, nil
	}
	c.audience.add(run.Caller.SessionKey, call.Client)
	select {
	case <-run.Done():
		return acceptance{RunID: run.Caller.RunID, Status: run.Outcome().Status}, nil
	default:
		return acceptance{RunID: run.Caller.RunID, Status: "in_flight"}, nil
	}
}

// AbortParams are those of "chat.abort". With no RunID, all of the conversation's runs are meant.
type AbortParams struct {
	Target
	RunID string `json:"runId,omitempty"`
}

func (c *Chat) abort(_ context.Context, call Call, params AbortParams) (map[string]any, error) {
	caller, err := params.Owner(c.Sessions, call.Client.Channel)
	if err != nil {
		return nil, err
	}
	ids := []string{}
	for _, run := range c.Sessions.Runs(caller.SessionKey) {
		if params.RunID == "" || params.RunID == run.Caller.RunID {
			run.Abort()
			ids = append(ids, run.Caller.RunID)
		}
	}
	return map[string]any{"ok": true, "aborted": len(ids) > 0, "runIds": ids}, nil
}

type pageParams struct {
	Target
	Limit int `json:"limit"`
}

func (p pageParams) size() int { return min(cmp.Or(max(p.Limit, 0), defaultPage), maxPage) }

// history also makes the client a watcher of the conversation.
func (c *Chat) history(_ context.Context, call Call, params pageParams) (map[string]any, error) {
	caller, err := params.Owner(c.Sessions, call.Client.Channel)
	if err != nil {
		return nil, err
	}
	c.audience.add(caller.SessionKey, call.Client)
	current, err := c.Store.Session(caller.SessionKey)
	if err != nil {
		return nil, err
	}
	messages, err := c.Store.Messages(current.ID, current.Length-params.size())
	shown := make([]shownMessage, len(messages))
	for i, message := range messages {
		shown[i] = show(message)
	}
	return map[string]any{"sessionKey": caller.SessionKey, "sessionId": current.ID, "messages": shown}, err
}

func (c *Chat) traces(_ context.Context, call Call, params pageParams) (map[string][]trace.Trace, error) {
	caller, err := params.Owner(c.Sessions, call.Client.Channel)
	if err != nil {
		return nil, err
	}
	if params.Target == (Target{}) {
		caller.SessionKey = ""
	}
	traces, err := c.Store.Traces(caller.SessionKey, params.size())
	return map[string][]trace.Trace{"traces": traces}, err
}

// Show gives those who watch a conversation a reply that no client asked for.
func (c *Chat) Show(sessionKey, runID, text string) {
	agentID, _, _ := strings.Cut(strings.TrimPrefix(sessionKey, "agent:"), ":")
	speaker := &broadcast{audience: &c.audience, caller: plugin.Caller{RunID: runID, SessionKey: sessionKey, AgentID: agentID}}
	speaker.send("chat", RunEvent{State: "final", Message: assistant(text)})
}
