// Package agent runs one turn: it asks the model, runs the tools that it
// calls, and repeats until there is an answer. It knows no store, loader or server.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/trace"
	"github.com/chela-gateway/chela/plugin"
)

// maxSteps bounds the model calls of one turn.
const maxSteps = 100

// A Model writes replies.
type Model interface {
	Name() string
	ContextWindow() int
	Stream(ctx context.Context, request plugin.ModelRequest, onText func(string)) (plugin.ModelReply, error)
}

// A Transcript keeps what a turn adds to its conversation.
type Transcript interface {
	Append(messages ...plugin.Message) error
	// Summarize records that summary now stands for count more messages.
	Summarize(summary string, count int) error
}

// A Turn is all that [Run] needs.
type Turn struct {
	Caller plugin.Caller
	Model  Model
	System string
	// Summary stands for the messages before Messages, which end with the new input.
	Summary    string
	Messages   []plugin.Message
	Transcript Transcript
	// MaxSteps, if positive, lowers the limit on model calls.
	MaxSteps int

	Tools []plugin.ToolSpec
	// Relist, if set, gives the tools anew after each round of calls.
	Relist   func(ctx context.Context, history []plugin.Message) []plugin.ToolSpec
	CallTool func(context.Context, plugin.ToolCall) (plugin.Result, error)
	// ClientTools are run by whoever started the turn. A call to one ends it.
	ClientTools []plugin.ToolSpec

	// Emit runs hooks, and Observe hears of progress. Neither is called concurrently with itself.
	Emit    func(context.Context, *plugin.Event) error
	Observe func(Event)
}

// An Event is a piece of the reply, or a tool call starting or, with Result set, ending.
type Event struct {
	Text   string
	Call   *plugin.ModelCall
	Result *plugin.Result
}

// Answer is how far a turn got. It is meaningful beside an error too.
type Answer struct {
	// Text is all that the model said in the turn, as it was streamed.
	Text  string            `json:"text"`
	Stop  plugin.StopReason `json:"stopReason"`
	Model string            `json:"model"`
	Usage plugin.Usage      `json:"usage"`
	// Tools names each call that was made.
	Tools       []string           `json:"tools,omitempty"`
	ClientCalls []plugin.ModelCall `json:"clientCalls,omitempty"`
}

type run struct {
	Turn
	answer   Answer
	said     strings.Builder
	failures failures
	// steps counts the model calls, and rounds the times that a hook had the model go on.
	steps, rounds int
}

// Run takes a turn. Each message is in the transcript before the next step begins.
func Run(ctx context.Context, turn Turn) (Answer, error) {
	r := &run{Turn: turn, answer: Answer{Model: turn.Model.Name(), Stop: plugin.StopEnd}}
	began := time.Now()
	err := r.loop(ctx)
	end := plugin.Event{Name: plugin.AgentEnd, Caller: r.Caller, Messages: r.Messages, DurationMS: time.Since(began).Milliseconds()}
	if err != nil {
		end.Error = err.Error()
	}
	_ = r.Emit(ctx, &end) // Observers cannot fail.
	r.answer.Text = r.said.String()
	return r.answer, err
}

func (r *run) loop(ctx context.Context) error {
	limit := min(cmp.Or(max(r.MaxSteps, 0), maxSteps), maxSteps)
	for r.steps = 1; r.steps <= limit; r.steps++ {
		reply, err := r.ask(ctx)
		if ended, ok := errors.AsType[endedByHook](err); ok {
			r.answer.Stop = plugin.StopEnd
			return r.remark(string(ended))
		} else if err != nil {
			return err
		}
		calls := reply.Message.Calls
		if len(calls) == 0 {
			if again, err := r.finish(ctx, reply); err != nil || !again {
				return err
			}
			continue
		}
		ours := slices.DeleteFunc(slices.Clone(calls), r.isClients)
		results, err := r.runTools(ctx, ours)
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, context.Cause(ctx))
		}
		if len(ours) < len(calls) {
			r.answer.ClientCalls = slices.DeleteFunc(slices.Clone(calls), func(call plugin.ModelCall) bool { return !r.isClients(call) })
			return nil
		}
		if stuck := r.failures.note(ours, results); stuck != "" {
			r.answer.Stop = plugin.StopEnd
			return r.remark(stuck)
		}
		if r.Relist != nil {
			r.Tools = r.Relist(ctx, r.Messages)
		}
	}
	r.answer.Stop = plugin.StopLength
	return r.remark(fmt.Sprintf("Stopped after %d steps without an answer. Say \"continue\" to go on.", limit))
}

// finish takes a reply with no calls, and reports whether a hook has the model go on.
func (r *run) finish(ctx context.Context, reply plugin.ModelReply) (again bool, err error) {
	if unusable := explainUnusable(reply, r.Tools); unusable != "" || r.rounds == plugin.MaxRounds {
		return false, r.remark(unusable)
	}
	event := plugin.Event{Name: plugin.TurnEnding, Caller: r.Caller, Text: reply.Message.Content.Text(), Messages: r.Messages, Count: r.rounds}
	_ = r.Emit(ctx, &event) // Only guards fail.
	if event.Prompt.Context == "" {
		return false, nil
	}
	r.rounds++
	return true, r.add(plugin.Message{Role: plugin.RoleUser, Content: plugin.Text(event.Prompt.Context)})
}

// endedByHook is the reply of a hook that stood in for the model.
type endedByHook string

func (e endedByHook) Error() string { return string(e) }

func (r *run) isClients(call plugin.ModelCall) bool {
	return slices.ContainsFunc(r.ClientTools, func(tool plugin.ToolSpec) bool { return tool.Name == call.Name })
}

// ask gets the next reply and stores it, compacting the conversation first if it is too long.
func (r *run) ask(ctx context.Context) (plugin.ModelReply, error) {
	const maxShrinks = 3
	if err := r.compactIfFull(ctx); err != nil {
		return plugin.ModelReply{}, err
	}
	for shrinks := 0; ; shrinks++ {
		reply, err := r.stream(ctx)
		if !isTooLong(err) || shrinks == maxShrinks {
			return reply, err
		}
		if shrunk, compactErr := r.shrink(ctx); compactErr != nil || !shrunk {
			return reply, errors.Join(err, compactErr)
		}
	}
}

func (r *run) stream(ctx context.Context) (plugin.ModelReply, error) {
	request := plugin.ModelRequest{
		System:   r.System,
		Messages: WithSummary(r.Summary, paired(r.Messages)),
		Tools:    append(slices.Clip(r.Tools), r.ClientTools...),
		CacheKey: r.Caller.SessionID,
	}
	guarded := plugin.Event{Name: plugin.BeforeModelCall, Caller: r.Caller, Request: request, Count: r.steps, Prompt: plugin.PromptEvent{System: r.System, Model: r.Model.Name()}}
	if err := r.Emit(ctx, &guarded); err != nil {
		return plugin.ModelReply{}, fmt.Errorf("the call to the model was blocked by %w", err)
	} else if guarded.Handled {
		return plugin.ModelReply{}, endedByHook(guarded.Text)
	}
	request.System = guarded.Prompt.System
	var partial strings.Builder
	reply, err := r.callModel(ctx, request, func(delta string) {
		r.say(delta, partial.Len() == 0)
		partial.WriteString(delta)
	})
	if err != nil {
		if partial.Len() > 0 { // The person has read it, so the model should know of it.
			err = errors.Join(err, r.add(plugin.Message{Role: plugin.RoleAssistant, Content: plugin.Text(partial.String())}))
		}
		return reply, err
	}
	if partial.Len() == 0 {
		r.say(reply.Message.Content.Text(), true)
	}
	r.answer.Stop, r.answer.Model = reply.Stop, reply.Message.Model

	named := slices.DeleteFunc(slices.Clone(reply.Message.Calls), func(call plugin.ModelCall) bool { return call.Name == "" })
	if len(named) < len(reply.Message.Calls) {
		reply.Stop, reply.Message.Calls = plugin.StopTools, named
	}
	if len(named) == 0 && strings.TrimSpace(reply.Message.Content.Text()) == "" {
		return reply, nil
	}
	return reply, r.add(reply.Message)
}

func (r *run) callModel(ctx context.Context, request plugin.ModelRequest, onText func(string)) (plugin.ModelReply, error) {
	request.Model = r.Model.Name()
	_ = r.Emit(ctx, &plugin.Event{Name: plugin.LLMInput, Caller: r.Caller, Request: request}) // Observers cannot fail.
	span := trace.Step(ctx, trace.Model, request.Model)
	reply, err := r.Model.Stream(ctx, request, onText)
	span.Usage = reply.Usage
	span.End(err)
	r.answer.Usage = r.answer.Usage.Plus(reply.Usage)
	if err == nil {
		_ = r.Emit(ctx, &plugin.Event{Name: plugin.LLMOutput, Caller: r.Caller, Reply: reply})
	}
	return reply, err
}

// say passes text on to the person, with a blank line between one message and the next.
func (r *run) say(text string, startsMessage bool) {
	if text == "" {
		return
	}
	if startsMessage && r.said.Len() > 0 {
		text = "\n\n" + text
	}
	r.said.WriteString(text)
	r.Observe(Event{Text: text})
}

// remark ends a turn with words of our own, if there are any.
func (r *run) remark(text string) error {
	if text == "" {
		return nil
	}
	r.say(text, true)
	return r.add(plugin.Message{Role: plugin.RoleAssistant, Content: plugin.Text(text)})
}

func (r *run) add(message plugin.Message) error {
	message.Timestamp = time.Now().UnixMilli()
	r.Messages = append(r.Messages, message)
	return r.Transcript.Append(message)
}

func isTooLong(err error) bool {
	failure, ok := errors.AsType[*plugin.ModelError](err)
	return ok && failure.Failure == plugin.FailureTooLong
}
