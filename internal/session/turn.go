package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/agent"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/llm"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/trace"
	"github.com/chela-gateway/chela/plugin"
)

// Abandoned closes a turn that ended with no word, or the next turn would carry out its message.
const Abandoned = "[This turn was stopped or failed. I will take it up again only if asked to.]"

// refused stands in a conversation for a message that a hook kept out.
const refused = "[A hook refused this message.]"

// handle answers a message, as a command or else with the model.
func (m *Manager) handle(ctx context.Context, request Request, place *place) Outcome {
	began := time.Now()
	ctx, span := m.Traces.Begin(ctx, request.Caller, trace.Turn, request.Caller.AgentID)
	m.Host.Settle(ctx)
	m.announce(ctx, plugin.MessageReceived, request.Caller, request.last().Content.Text())

	outcome, err := m.runCommand(ctx, &request, place)
	if errors.Is(err, host.ErrUnknown) {
		outcome, err = m.converse(ctx, &request, place)
	}
	if err == nil && outcome.Text != "" {
		if outcome.Text = m.announce(ctx, plugin.MessageSending, request.Caller, outcome.Text); outcome.Text != "" {
			m.announce(ctx, plugin.MessageSent, request.Caller, outcome.Text)
		}
	}
	err = m.Redactor.Error(err)
	span.Usage = outcome.Usage
	span.End(err)
	m.totals.note(began, outcome.Usage, err)

	outcome.Status, outcome.SessionID, outcome.DurationMS = StatusOK, request.Caller.SessionID, time.Since(began).Milliseconds()
	if err != nil && ctx.Err() != nil {
		outcome.Status, outcome.Error = StatusAborted, context.Cause(ctx).Error()
	} else if err != nil {
		outcome.Status, outcome.Error = StatusError, err.Error()
		m.Log.Warn("a turn failed", "session", request.Caller.SessionKey, "error", err)
	}
	return outcome
}

// announce runs the hooks of an event that no guard hangs on, and returns its text as they left it.
func (m *Manager) announce(ctx context.Context, name plugin.HookEvent, caller plugin.Caller, text string) string {
	event := plugin.Event{Name: name, Caller: caller, Text: text}
	_ = m.Host.Emit(ctx, &event)
	return m.Redactor.Text(event.Text)
}

func (m *Manager) converse(ctx context.Context, request *Request, place *place) (Outcome, error) {
	// Even a run that was stopped takes its turn, to put its message into the conversation.
	if err := m.awaitTurn(place); err != nil {
		return Outcome{}, err
	}
	dispatched, err := m.dispatch(ctx, request)
	if err != nil {
		return Outcome{}, fmt.Errorf("open the conversation: %w", err)
	}
	session, err := m.Store.Begin(request.stored())
	if err != nil {
		return Outcome{}, fmt.Errorf("store the message: %w", err)
	}
	request.Caller.SessionID = session.ID
	if session.Length == 0 {
		m.announce(ctx, plugin.SessionStart, request.Caller, "")
	}
	defer m.ingest(ctx, request.Caller, session)
	if reply := m.Redactor.Text(dispatched.Text); dispatched.Handled {
		return Outcome{Answer: agent.Answer{Text: reply, Stop: plugin.StopEnd}}, m.reply(request.Caller, reply)
	}
	outcome, err := m.think(ctx, *request, session)
	if err != nil && outcome.Text == "" {
		err = errors.Join(err, m.reply(request.Caller, Abandoned))
	}
	return outcome, err
}

// reply stores words that are not the model's in its place.
func (m *Manager) reply(caller plugin.Caller, text string) error {
	return m.Store.Append(caller.RunID, caller.SessionID, plugin.Message{Role: plugin.RoleAssistant, Content: plugin.Text(text), Timestamp: time.Now().UnixMilli()})
}

func (m *Manager) think(ctx context.Context, request Request, session store.Session) (Outcome, error) {
	defer m.turns.enter(ctx)()
	if ctx.Err() != nil {
		return Outcome{}, context.Cause(ctx)
	}

	cfg := m.config.Load()
	limit := cmp.Or(request.Timeout, cfg.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the turn timed out after %s (agents.defaults.timeoutSeconds sets the limit)", limit))
	defer cancel()
	turn, err := m.prepare(ctx, cfg, request, session)
	if err != nil {
		return Outcome{}, err
	}
	m.addMemoryPrompt(ctx, &turn)
	m.assemble(ctx, &turn, request.last().Content.Text())
	answer, err := agent.Run(handDown(ctx, turn.Model.Name()), turn)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return Outcome{Answer: answer}, err
}

// dispatch gives hooks the chance to answer in place of the model, before the message joins its conversation.
func (m *Manager) dispatch(ctx context.Context, request *Request) (event plugin.Event, err error) {
	if !m.Host.Hooked(plugin.MessageDispatching) {
		return event, nil
	}
	event = plugin.Event{Name: plugin.MessageDispatching, Caller: request.Caller, Text: request.last().Content.Text()}
	if event.Caller.SessionID, err = m.Store.OpenSession(request.Caller.SessionKey); err != nil {
		return event, err
	}
	_ = m.Host.Emit(ctx, &event) // Only guards fail.
	if event.Handled && event.Refused {
		request.Input[len(request.Input)-1].Content = plugin.Text(refused)
	}
	return event, nil
}

func (m *Manager) prepare(ctx context.Context, cfg *Config, request Request, session store.Session) (agent.Turn, error) {
	caller, profile := request.Caller, cfg.Agents[request.Caller.AgentID]
	if request.Model != "" {
		profile.Model = llm.Choice{Primary: request.Model}
	}
	model, err := cfg.Models.Chain(profile.Model)
	if err != nil {
		return agent.Turn{}, err
	}
	messages := request.Input
	if session.Length > 0 {
		if messages, err = m.Store.Messages(session.ID, session.Summarized); err != nil {
			return agent.Turn{}, fmt.Errorf("read the conversation: %w", err)
		}
	}
	messages = m.Redactor.Messages(messages) // A value may have become a secret since it was said.
	prompt := m.buildPrompt(ctx, profile, request, model.Name(), slices.Clip(messages[:len(messages)-1]))
	if prompt.Model != model.Name() {
		if model, err = cfg.Models.Chain(llm.Choice{Primary: prompt.Model, Fallbacks: profile.Model.Fallbacks}); err != nil {
			return agent.Turn{}, fmt.Errorf("a hook chose the model: %w", err)
		}
	}
	if last := &messages[len(messages)-1]; prompt.Context != "" {
		last.Content = slices.Concat(plugin.Text(prompt.Context), last.Content)
	}
	tools := &turnTools{host: m.Host, caller: caller, allowLists: prompt.AllowLists, clients: request.ClientTools}
	observe := request.Observe
	if observe == nil || m.Host.Hooked(plugin.MessageSending) {
		observe = withoutText(observe) // Text that a hook may still change or hold back is not streamed.
	}
	return agent.Turn{
		Caller: caller, Model: model, System: prompt.System,
		Summary: m.Redactor.Text(session.Summary), Messages: messages, Transcript: &transcript{m.Store, caller.RunID, session, func(message plugin.Message) plugin.Message { return m.beforeStoring(ctx, caller, message) }},
		Tools: tools.list(ctx, messages), Relist: tools.list, CallTool: tools.call, ClientTools: request.ClientTools,
		Emit: m.emit, Observe: observe,
	}, nil
}

// emit runs the hooks of a turn, and keeps secrets out of the words that they give the model or the person.
func (m *Manager) emit(ctx context.Context, event *plugin.Event) error {
	if !m.Host.Hooked(event.Name) {
		return nil
	}
	err := m.Host.Emit(ctx, event)
	event.Text, event.Prompt.System, event.Prompt.Context = m.Redactor.Text(event.Text), m.Redactor.Text(event.Prompt.System), m.Redactor.Text(event.Prompt.Context)
	return err
}

func withoutText(observe func(agent.Event)) func(agent.Event) {
	return func(event agent.Event) {
		if observe != nil && event.Text == "" {
			observe(event)
		}
	}
}

type transcript struct {
	store   *store.Store
	runID   string
	session store.Session
	// rewrite changes only the stored copy, which later turns read.
	rewrite func(plugin.Message) plugin.Message
}

func (m *Manager) beforeStoring(ctx context.Context, caller plugin.Caller, message plugin.Message) plugin.Message {
	event := plugin.Event{Name: plugin.MessageStoring, Caller: caller, Message: message}
	// A stopped turn still stores its last messages, and a hook that keeps things out of the store must see those too.
	_ = m.Host.Emit(context.WithoutCancel(ctx), &event)
	event.Message.Content = m.Redactor.Content(event.Message.Content)
	return event.Message
}

func (t *transcript) Append(messages ...plugin.Message) error {
	messages = slices.Clone(messages)
	for i, message := range messages {
		messages[i] = t.rewrite(message)
	}
	return t.store.Append(t.runID, t.session.ID, messages...)
}

func (t *transcript) Summarize(summary string, count int) error {
	t.session.Summarized += count
	return t.store.Summarize(t.session.ID, summary, t.session.Summarized)
}

func isBlank(content plugin.Content) bool {
	return !slices.ContainsFunc(content, func(part plugin.Part) bool { return part.Data != "" || strings.TrimSpace(part.Text) != "" })
}
