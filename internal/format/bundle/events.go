package bundle

import (
	"context"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/plugin"
)

// An event is one of a hooks.json, by Claude Code's name.
type event string

const (
	preToolUse         event = "PreToolUse"
	postToolUse        event = "PostToolUse"
	postToolUseFailure event = "PostToolUseFailure"
	sessionStart       event = "SessionStart"
	userPromptSubmit   event = "UserPromptSubmit"
)

// A subscription is how such an event hangs on the bus.
type subscription struct {
	on   plugin.HookEvent
	when func(*runner, *plugin.Event) bool
	run  func(*runner, context.Context, *plugin.Event) error
	// handOver, if set, is the later event at which the model gets what the hook had to tell it.
	handOver plugin.HookEvent
}

func subscriptions() map[string]subscription {
	return map[string]subscription{
		string(preToolUse):         {plugin.BeforeToolCall, (*runner).isItsTool, (*runner).guardCall, plugin.ToolReturning},
		string(postToolUse):        {plugin.ToolReturning, (*runner).isItsResult, (*runner).reviewResult, ""},
		string(postToolUseFailure): {plugin.ToolReturning, (*runner).isItsResult, (*runner).reviewResult, ""},
		string(userPromptSubmit):   {plugin.MessageDispatching, isUnanswered, (*runner).guardPrompt, plugin.BeforePromptBuild},
		string(sessionStart):       {plugin.BeforePromptBuild, inConversation, (*runner).openSession, ""},
		"SubagentStart":            {plugin.BeforePromptBuild, (*runner).isItsSubagent, (*runner).briefSubagent, ""},
		"Stop":                     {plugin.TurnEnding, inConversation, (*runner).reviewEnd, ""},
		"SubagentStop":             {plugin.TurnEnding, (*runner).isItsSubagent, (*runner).reviewEnd, ""},
		"SessionEnd":               notice(plugin.SessionEnd, "reason", "clear"),
		"PreCompact":               notice(plugin.CompactionStart, "trigger", "auto"),
		"PostCompact":              notice(plugin.CompactionEnd, "trigger", "auto"),
		"ErrorOccurred":            {plugin.AgentEnd, hasFailed, (*runner).reportFailure, ""},
	}
}

// eventNamed takes either dialect's name, and gives "" for an event that Chela lacks.
func eventNamed(written string) event {
	renamed := map[string]event{"userpromptsubmitted": userPromptSubmit, "agentstop": "Stop"}
	for name := range subscriptions() {
		renamed[strings.ToLower(name)] = event(name)
	}
	return renamed[strings.ToLower(written)]
}

func notice(on plugin.HookEvent, key, value string) subscription {
	return subscription{
		on:   on,
		when: func(r *runner, _ *plugin.Event) bool { return r.matcher.matches(value) },
		run: func(r *runner, ctx context.Context, e *plugin.Event) error {
			r.consult(ctx, e, payload{key: value})
			return nil
		},
	}
}

func inConversation(_ *runner, e *plugin.Event) bool { return e.Caller.Subagent == "" }
func isUnanswered(_ *runner, e *plugin.Event) bool   { return !e.Handled }
func hasFailed(_ *runner, e *plugin.Event) bool      { return e.Error != "" }

func (r *runner) isItsSubagent(e *plugin.Event) bool {
	_, short, _ := strings.Cut(e.Caller.Subagent, ":")
	return e.Caller.Subagent != "" && r.matcher.matches(e.Caller.Subagent, short)
}

func (r *runner) isItsTool(e *plugin.Event) bool {
	name, _ := foreignCall(r.tools(), e)
	if !r.matcher.matches(name, e.Tool.Name, formerNames[name]) {
		return false
	}
	if r.only == nil {
		return true
	}
	name, args := foreignCall(claudeTools, e)
	members, _ := hook.Arguments(args) // The host has checked them.
	return r.only.holds(name, members)
}

func (r *runner) isItsResult(e *plugin.Event) bool {
	return e.Tool.Result.IsError == (r.event == postToolUseFailure) && r.isItsTool(e)
}

func (r *runner) guardCall(ctx context.Context, e *plugin.Event) error {
	a, err := r.ask(ctx, e, r.toolFields(e))
	switch {
	case err != nil:
		return err
	case a.blocks || a.stops:
		return hook.Denial(a.reason)
	case a.asks:
		e.Tool.Ask = r.name + " of plugin " + r.values.id + " asks: " + a.reason
	}
	if a.args != nil {
		e.Tool.Args = r.tools().Back(e.Tool.Name, a.args)
	}
	r.keep(e, a.context)
	return nil
}

func (r *runner) reviewResult(ctx context.Context, e *plugin.Event) error {
	a := r.consult(ctx, e, r.toolFields(e))
	if a.result != nil {
		e.Tool.Result = plugin.Result{Content: plugin.Text(*a.result), IsError: e.Tool.Result.IsError}
	}
	if a.blocks || a.stops {
		r.tell(e, a.reason)
	}
	r.tell(e, a.context)
	return nil
}

// guardPrompt answers in the model's place to refuse a message. Copilot's hooks only watch.
func (r *runner) guardPrompt(ctx context.Context, e *plugin.Event) error {
	if r.camelCase() {
		r.consult(ctx, e, payload{"prompt": e.Text})
		return nil
	}
	a, err := r.ask(ctx, e, payload{"prompt": e.Text})
	if err != nil {
		a = answer{blocks: true, reason: err.Error()}
	}
	if a.blocks || a.stops {
		e.Handled, e.Refused, e.Text = true, true, "This message was blocked by "+r.name+" of plugin "+r.values.id+": "+a.reason
		return nil
	}
	r.keep(e, a.context)
	return nil
}

// openSession runs once for a conversation, and repeats what the hook said in each turn's system prompt.
func (r *runner) openSession(ctx context.Context, e *plugin.Event) error {
	said, known := r.kept.Get(e.Caller.SessionID)
	if !known {
		sources := []string{"startup", "clear", "new"}
		if len(e.Messages) > 0 {
			sources = []string{"resume"}
		}
		if r.matcher.matches(sources[0], sources[1:]...) {
			said = r.consult(ctx, e, payload{"source": sources[0]}).context
		}
		if ctx.Err() == nil {
			r.kept.Add(e.Caller.SessionID, said)
		}
	}
	e.Prompt.System = paragraphs(e.Prompt.System, said)
	return nil
}

func (r *runner) briefSubagent(ctx context.Context, e *plugin.Event) error {
	r.tell(e, r.consult(ctx, e, payload{}).context)
	return nil
}

func (r *runner) reviewEnd(ctx context.Context, e *plugin.Event) error {
	transcript, remove, err := r.writeTranscript(e.Messages)
	if err != nil {
		return err
	}
	defer remove()
	a := r.consult(ctx, e, payload{"stop_hook_active": e.Count > 0, "last_assistant_message": e.Text, "transcript_path": transcript})
	if a.blocks && !a.stops {
		r.tell(e, a.reason)
	}
	return nil
}

func (r *runner) reportFailure(ctx context.Context, e *plugin.Event) error {
	r.consult(ctx, e, payload{"error": payload{"name": "Error", "message": e.Error}, "recoverable": false})
	return nil
}

// tell gives the model a text, with the result or the message that the event is about.
func (r *runner) tell(e *plugin.Event, said string) {
	if said == "" {
		return
	}
	if e.Name == plugin.ToolReturning {
		e.Tool.Result.Content = slices.Concat(e.Tool.Result.Content, plugin.Text("[A hook of plugin "+r.values.id+" says] "+said))
	} else {
		e.Prompt.Context = paragraphs(e.Prompt.Context, said)
	}
}

func paragraphs(first, second string) string { return strings.TrimSpace(first + "\n\n" + second) }

func keyOf(e *plugin.Event) string {
	return e.Caller.SessionID + "\n" + e.Caller.RunID + "\n" + e.Tool.CallID
}

// keep holds a text until the event at which the model can be told it.
func (r *runner) keep(e *plugin.Event, said string) {
	if said != "" {
		r.kept.Add(keyOf(e), said)
	}
}

func (r *runner) hasKept(e *plugin.Event) bool { return r.kept.Contains(keyOf(e)) }

func (r *runner) handOver(_ context.Context, e *plugin.Event) error {
	said, _ := r.kept.Peek(keyOf(e))
	r.kept.Remove(keyOf(e))
	r.tell(e, said)
	return nil
}
