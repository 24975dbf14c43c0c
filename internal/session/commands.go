package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-gateway/chela/internal/text"

	"github.com/chela-gateway/chela/internal/agent"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

// ReservedCommands are the names that no plugin may take.
var ReservedCommands = []string{"new", "reset", "stop", "status", "help", "plugins", "approve", "deny"}

// unblockers are taken however many messages wait, as they are how the waiting ends.
var unblockers = []string{"stop", "approve", "deny"}

const builtinHelp = `/new [message] - start a fresh conversation
/stop - stop the turn that is running
/status - show the agent, its model and this conversation
/approve ID, /deny ID - answer a tool call that waits for you
/help - list the commands`

// commandPattern drops the "@name" by which a chat service addresses a command to one bot.
var commandPattern = text.Pattern(`(?s)^/([A-Za-z][\w:-]{0,63})(?:@\w+)?(?:\s+(.*))?$`)

// Skills answer to the names that no command has.
type Skills interface {
	// RunCommand returns [host.ErrUnknown] if no skill has the name.
	RunCommand(ctx context.Context, name string, call plugin.CommandCall) (plugin.Reply, error)
	Help(caller plugin.Caller) []string
}

// parseCommand splits "/name args". The name is in lower case, and empty if the message has another form.
func parseCommand(message plugin.Message) (name, args string) {
	if message.Role != plugin.RoleUser || len(message.Content) != 1 {
		return "", ""
	}
	match := commandPattern().FindStringSubmatch(strings.TrimSpace(message.Content[0].Text))
	if match == nil {
		return "", ""
	}
	return strings.ToLower(match[1]), match[2]
}

// runCommand returns [host.ErrUnknown] for a message that the model should get.
// A command does not wait for the turns ahead of it, though /new and /stop end them.
func (m *Manager) runCommand(ctx context.Context, request *Request, place *place) (Outcome, error) {
	var reply plugin.Reply
	var err error
	switch name, args := parseCommand(request.typed); name {
	case "":
		err = host.ErrUnknown
	case "new", "reset":
		if err = m.startAfresh(ctx, request.Caller, place); err == nil {
			reply = plugin.Reply{Text: "Started a new conversation.", Prompt: args}
			m.announceCommand(ctx, request.Caller, name, &reply)
		}
		request.Input = []plugin.Message{request.last()}
	case "stop":
		reply.Text = "Nothing is running."
		var stopped bool
		if stopped, err = m.stopAhead(place); stopped {
			reply.Text = "Stopped."
		}
		m.announceCommand(ctx, request.Caller, name, &reply)
	case "status":
		reply.Text, err = m.status(ctx, request.Caller, place)
	case "approve", "deny":
		reply.Text, err = m.decide(request.MayApprove, args, name == "approve")
	case "plugins":
		reply.Text, err = m.managePlugins(ctx, request.Caller, args)
	case "help":
		reply.Text = m.help(ctx, request.Caller)
	default:
		call := plugin.CommandCall{Body: strings.TrimSpace(request.typed.Content.Text()), Args: args, Caller: request.Caller}
		reply, err = m.Host.RunCommand(ctx, name, call)
		if errors.Is(err, host.ErrUnknown) {
			reply, err = m.Skills.RunCommand(ctx, name, call)
		}
	}
	if err == nil && reply.Prompt != "" {
		last := request.last()
		last.Content = plugin.Text(m.Redactor.Text(reply.Prompt))
		request.Input = append(request.Input[:len(request.Input)-1], last)
		return Outcome{}, host.ErrUnknown
	}
	for i, url := range reply.MediaURLs {
		reply.MediaURLs[i] = m.Redactor.Text(url)
	}
	return Outcome{Answer: agent.Answer{Text: m.Redactor.Text(reply.Text), Stop: plugin.StopEnd}, MediaURLs: reply.MediaURLs}, err
}

// announceCommand comes once the command has had its effect, so that a slow hook delays only the answer.
func (m *Manager) announceCommand(ctx context.Context, caller plugin.Caller, name string, reply *plugin.Reply) {
	event := plugin.Event{Name: plugin.CommandUsed, Caller: caller, Text: name, Prompt: plugin.PromptEvent{Message: m.Redactor.Text(reply.Prompt)}}
	_ = m.Host.Emit(ctx, &event) // Modifiers cannot fail.
	reply.Text = strings.TrimSpace(reply.Text + "\n\n" + event.Prompt.Context)
}

func (m *Manager) startAfresh(ctx context.Context, caller plugin.Caller, place *place) error {
	if _, err := m.stopAhead(place); err != nil {
		return err
	}
	session, err := m.Store.Session(caller.SessionKey)
	if err != nil || session.ID == "" {
		return err
	}
	if err := m.Store.EndSession(session.ID); err != nil {
		return err
	}
	m.announceEnd(ctx, caller, session)
	return nil
}

func (m *Manager) announceEnd(ctx context.Context, caller plugin.Caller, session store.Session) {
	if !m.Host.Hooked(plugin.SessionEnd) {
		return
	}
	caller.SessionID = session.ID
	messages, _ := m.Store.Messages(session.ID, session.Summarized) // The hook still hears of the end.
	_ = m.Host.Emit(ctx, &plugin.Event{Name: plugin.SessionEnd, Caller: caller, Messages: m.Redactor.Messages(messages)})
}

// decide answers a call that waits or, with no id, lists those that do.
func (m *Manager) decide(allowed bool, id string, approve bool) (string, error) {
	if !allowed {
		return "Only the owner may answer approvals.", nil
	}
	if id == "" {
		var lines []string
		for _, request := range m.Approvals.Waiting() {
			lines = append(lines, request.ID+": "+request.String())
		}
		return cmp.Or(strings.Join(lines, "\n"), "Nothing is waiting."), nil
	}
	request, err := m.Approvals.Answer(id, approve)
	if err != nil {
		return "", err
	}
	if approve {
		return "Approved the call to " + request.Tool + ".", nil
	}
	return "Denied the call to " + request.Tool + ".", nil
}

func (m *Manager) status(ctx context.Context, caller plugin.Caller, place *place) (string, error) {
	session, err := m.Store.Session(caller.SessionKey)
	if err != nil {
		return "", err
	}
	cfg := m.config.Load()
	var model string
	if chain, err := cfg.Models.Chain(cfg.Agents[caller.AgentID].Model); err != nil {
		model = err.Error()
	} else {
		model = chain.Name()
	}
	caller.SessionID = session.ID
	return fmt.Sprintf("Agent: %s\nModel: %s\nConversation: %s (%d messages, %d of them summarized)\nTools: %d\nTurns running or waiting: %d",
		caller.AgentID, model, caller.SessionKey, session.Length, session.Summarized, len(m.Host.Tools(ctx, caller)), len(m.ahead(place))), nil
}

func (m *Manager) help(ctx context.Context, caller plugin.Caller) string {
	lines := []string{builtinHelp}
	if caller.Control {
		lines = append(lines, pluginsUsage)
	}
	for _, command := range m.Host.Commands(ctx, caller) {
		if caller.Owner || command.Public {
			lines = append(lines, strings.TrimSuffix("/"+command.Name+" - "+command.Description, " - "))
		}
	}
	return strings.Join(append(lines, m.Skills.Help(caller)...), "\n")
}
