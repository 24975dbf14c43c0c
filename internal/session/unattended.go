package session

import (
	"context"

	"github.com/chela-gateway/chela/plugin"
)

// Renew puts a caller who was stored with a job into a conversation, with no right that they have lost since.
func (c *Config) Renew(stored plugin.Caller, sessionKey string) (plugin.Caller, error) {
	located, err := c.Locate(stored.AgentID, sessionKey)
	if err != nil {
		return located, err
	}
	caller := stored
	caller.AgentID, caller.Workspace, caller.SessionKey = located.AgentID, located.Workspace, located.SessionKey
	if fromChat := caller.Plugin == "" && caller.SenderID != "" && (!caller.Owner || caller.AccountID != ""); fromChat {
		return c.readmit(caller)
	}
	return caller, nil
}

// Post adds a note and the agent's reply to a conversation, after the turns that are under way there, and with no model.
// They are stored when it returns. An id that was used before adds nothing.
func (m *Manager) Post(sessionKey, id, note, reply string) error {
	caller, err := m.Config().Locate("", sessionKey)
	if err != nil {
		return err
	}
	caller.RunID = id
	_, _, err = m.submit(Request{Caller: caller, Input: append(Say(note), plugin.Message{Role: plugin.RoleAssistant, Content: plugin.Text(reply)})}, m.onlyStore)
	return err
}

func (m *Manager) onlyStore(_ context.Context, request Request, place *place) Outcome {
	err := m.awaitTurn(place)
	if err == nil {
		_, err = m.Store.Begin(request.stored())
	}
	if err != nil {
		m.Log.Error("could not add a job's result to its conversation", "session", request.Caller.SessionKey, "error", err)
		return Outcome{Status: StatusError, Error: err.Error()}
	}
	return Outcome{Status: StatusOK}
}
