package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	maxNotes         = 20
	maxNoteBytes     = 4000
	maxNotedSessions = 1000
)

// Complete asks the default agent's model once, for a plugin.
func (in *Inbox) Complete(ctx context.Context, request plugin.ModelRequest) (plugin.ModelReply, error) {
	m := in.Manager
	cfg := m.Config()
	model, err := cfg.Models.Chain(cfg.Agents[cfg.Default].Model)
	if err != nil {
		return plugin.ModelReply{}, err
	}
	reply, err := model.Stream(ctx, plugin.ModelRequest{System: m.Redactor.Text(request.System), Messages: m.Redactor.Messages(request.Messages)}, nil)
	return reply, m.Redactor.Error(err)
}

// Converse takes a turn for a plugin, in a conversation that only it can name.
func (in *Inbox) Converse(ctx context.Context, pluginID, conversation, message string) (string, error) {
	caller, err := in.pluginCaller(pluginID, conversation)
	if err != nil {
		return "", err
	}
	return in.Manager.answer(ctx, caller, message)
}

// Delegate is [Inbox.Converse] as a subagent's run.
func (in *Inbox) Delegate(ctx context.Context, pluginID, conversation, label, message string) (string, error) {
	caller, err := in.pluginCaller(pluginID, conversation)
	if err != nil {
		return "", err
	}
	reply, err := in.Manager.answer(ctx, caller, message)
	end := plugin.Event{Name: plugin.SubagentEnd, Caller: caller, Text: label}
	if err != nil {
		end.Error = err.Error()
	}
	_ = in.Manager.Host.Emit(ctx, &end) // Observers cannot fail.
	return reply, err
}

func (in *Inbox) pluginCaller(pluginID, conversation string) (plugin.Caller, error) {
	caller, err := in.Manager.Config().Locate("", "plugin:"+pluginID+":"+conversation)
	caller.Channel, caller.SenderID, caller.Plugin = "plugin", pluginID, pluginID
	return caller, err
}

// answer takes a turn and waits for its reply.
func (m *Manager) answer(ctx context.Context, caller plugin.Caller, message string) (string, error) {
	run, _, err := m.Submit(Request{Caller: caller, Input: Say(message)})
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, run.Abort)()
	outcome := run.Outcome()
	if outcome.Status != StatusOK {
		return "", errors.New(outcome.Error)
	}
	return outcome.Text, nil
}

// Remind keeps a plugin's note, in memory, for a conversation's next turn. Only the newest are kept.
func (in *Inbox) Remind(pluginID, sessionKey, note string) error {
	m := in.Manager
	caller, err := m.Config().Locate("", sessionKey)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	notes, known := m.notes[caller.SessionKey]
	if !known && len(m.notes) >= maxNotedSessions {
		return fmt.Errorf("%d conversations already have notes waiting", maxNotedSessions)
	}
	notes = append(notes, fmt.Sprintf("[A note from the plugin %s] %s", pluginID, text.Shorten(note, maxNoteBytes)))
	m.notes[caller.SessionKey] = notes[max(0, len(notes)-maxNotes):]
	return nil
}

func (m *Manager) takeNotes(caller plugin.Caller) string {
	if caller.Subagent != "" {
		return "" // They are for the conversation.
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	defer delete(m.notes, caller.SessionKey)
	return strings.Join(m.notes[caller.SessionKey], "\n")
}
