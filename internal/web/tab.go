package web

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/plugin"
)

const (
	maxNotices = 100
	maxAsides  = 100
	// anyView is the event that makes every view stale.
	anyView = "*"
)

// A tab is one open page, as a client of the method table.
type tab struct {
	client *api.Client
	proof  string
	end    context.CancelCauseFunc
	wake   chan struct{}

	mu      sync.Mutex
	notices []notice
	// drafts has, for each conversation, the text that is being written and is not stored yet.
	drafts map[string]string
	asides []aside
}

// A notice goes to the script.
type notice struct {
	Tab      string `json:"tab,omitempty"`
	Stale    string `json:"stale,omitempty"`
	Toast    string `json:"toast,omitempty"`
	Progress string `json:"progress,omitempty"`
	// Draft is that of the Conversation, as HTML.
	Conversation string `json:"conversation,omitempty"`
	Draft        string `json:"draft,omitempty"`
}

// An aside is a line of a chat that the conversation does not keep: a command, its answer, or why a turn ended.
type aside struct {
	conversation string
	plugin.Message
}

func newTab(ctx context.Context, proof string) *tab {
	t := &tab{proof: proof, wake: make(chan struct{}, 1), drafts: map[string]string{}}
	ctx, t.end = context.WithCancelCause(ctx)
	t.client = &api.Client{Scopes: []string{api.ScopeAdmin}, Channel: "webchat", ToolEvents: true, Send: t.hear, Context: ctx}
	return t
}

func (t *tab) hear(event string, payload any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := notice{Stale: event}
	switch payload := payload.(type) {
	case api.RunEvent:
		n = t.hearRun(payload)
	case api.Progress:
		n = notice{Progress: payload.Text}
	case api.Notification:
		n = notice{Toast: payload.String(), Stale: anyView} // It may tell of a run that waits for approval.
	}
	if event == api.ApprovalRequested || event == api.ApprovalResolved {
		n.Stale = anyView
	}
	if n == (notice{}) || len(t.notices) >= maxNotices || slices.Contains(t.notices, n) {
		return
	}
	t.notices = append(t.notices, n)
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

func (t *tab) hearRun(event api.RunEvent) notice {
	key := event.SessionKey
	switch {
	case event.State == "delta":
		t.drafts[key] += event.DeltaText
		return notice{Conversation: key}
	case event.Stream == "assistant", strings.HasPrefix(event.RunID, "approval-"):
		return notice{}
	case event.Stream == "tool":
		delete(t.drafts, key) // What came before a call is stored with it.
	case event.State != "":
		delete(t.drafts, key)
		if event.State != "final" {
			t.addAside(key, plugin.Message{Content: plugin.Text(sentence(cmp.Or(event.Error, event.State))), IsError: event.State == "error"})
		} else if reply, _ := event.Message.Content[0].(plugin.Part); reply.Text != "" {
			t.addAside(key, plugin.Message{Role: plugin.RoleAssistant, Content: plugin.Content{reply}})
		}
	}
	return notice{Stale: "chat"}
}

func (t *tab) addAside(conversation string, message plugin.Message) {
	message.Timestamp = time.Now().UnixMilli()
	t.asides = append(t.asides[max(len(t.asides)-maxAsides, 0):], aside{conversation, message})
}

func (t *tab) noteCommand(conversation, typed string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.addAside(conversation, plugin.Message{Role: plugin.RoleUser, Content: plugin.Text(typed)})
}

func (t *tab) asidesOf(conversation string) (messages []plugin.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range t.asides {
		if a.conversation == conversation {
			messages = append(messages, a.Message)
		}
	}
	return messages
}

func (t *tab) draftOf(conversation string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.drafts[conversation]
}

func (t *tab) takeNotices() (notices []notice) {
	t.mu.Lock()
	defer t.mu.Unlock()
	notices, t.notices = t.notices, nil
	return notices
}
