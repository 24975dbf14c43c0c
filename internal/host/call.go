package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/internal/trace"
	"github.com/chela-gateway/chela/plugin"
)

// Stage is where a tool call stopped.
type Stage string

// The stages, named as /tools/invoke reports them.
const (
	StageLookup    Stage = "not_found"
	StageArguments Stage = "invalid_request"
	StageGuard     Stage = "tool_call_blocked"
	StageRun       Stage = "tool_error"
)

// A CallError is a tool call that gave no result.
type CallError struct {
	Stage Stage
	error
}

func (e CallError) Unwrap() error { return e.error }

func failAt(stage Stage, format string, args ...any) error {
	return CallError{stage, fmt.Errorf(format, args...)}
}

// A Gate is a further limit that one way in puts on tools. It returns why a tool is kept out, or "".
type Gate func(policy.Tool) string

// CallTool is the one way to call a tool, whoever calls: policy, argument
// validation, before-hooks, approval, the call under a deadline, after-hooks, trace.
// Its error is a [CallError].
func (h *Host) CallTool(ctx context.Context, call plugin.ToolCall, gates ...Gate) (result plugin.Result, err error) {
	ctx, span := h.options.Traces.Begin(Within(ctx, gates...), call.Caller, trace.Tool, call.Name)
	defer func() {
		err = h.options.Redactor.Error(err)
		span.End(err)
	}()

	found, ok := acquire(ctx, h, func(r *registry) (owned[*tool], bool) { return r.findTool(ctx, call.Caller, call.Name) })
	if !ok {
		return result, failAt(StageLookup, "Tool not available: %s%s", text.Shorten(call.Name, 100), h.suggestTool(ctx, call))
	}
	defer found.owner.release()
	t := found.value

	ask, err := h.admit(ctx, t, call.Caller)
	if err != nil {
		return result, err
	}
	if call.Args = bytes.TrimSpace(call.Args); len(call.Args) == 0 || string(call.Args) == "null" {
		call.Args = []byte("{}")
	}
	if err := t.check(call.Args); err != nil {
		return result, failAt(StageArguments, "invalid arguments for %s: %w", t.Name, err)
	}
	guarded, err := h.guard(ctx, t, call, ask)
	if err != nil {
		return result, err
	}
	if call.Args = guarded.Args; guarded.Ask != "" {
		if err := h.options.Ask(ctx, call, guarded.Ask, h.config.Load().AskTimeout); err != nil {
			return result, failAt(StageGuard, "%s needs the owner's approval (%s), and %w", t.Name, guarded.Ask, err)
		}
	}
	return h.run(ctx, t, call)
}

// admit applies the policy, and returns why the owner must be asked, or "".
func (h *Host) admit(ctx context.Context, t *tool, caller plugin.Caller) (ask string, err error) {
	verdict := h.judge(t, caller)
	if !verdict.Offered {
		return "", failAt(StageLookup, "Tool not available: %s (%s; %s)", t.Name, verdict.Reason, verdict.Fix)
	}
	if reason := keptOut(ctx, t); reason != "" {
		return "", failAt(StageLookup, "Tool not available: %s (%s)", t.Name, reason)
	}
	return verdict.Ask, nil
}

// guard runs the plugins' before-hooks and then the owner's, and returns the call as they left it.
func (h *Host) guard(ctx context.Context, t *tool, call plugin.ToolCall, ask string) (plugin.ToolEvent, error) {
	event := plugin.Event{Name: plugin.BeforeToolCall, Caller: call.Caller, Tool: t.event(call)}
	event.Tool.Ask = ask
	if err := h.Emit(ctx, &event); err != nil {
		return event.Tool, failAt(StageGuard, "%s was blocked by %w", t.Name, err)
	}
	if event.Tool.Args = bytes.TrimSpace(event.Tool.Args); !bytes.Equal(event.Tool.Args, call.Args) {
		if err := t.check(event.Tool.Args); err != nil {
			return event.Tool, failAt(StageGuard, "a hook left invalid arguments for %s: %w", t.Name, err)
		}
	}
	if err := h.config.Load().AdminHooks.Emit(ctx, &event); err != nil {
		return event.Tool, failAt(StageGuard, "%s was blocked by %w", t.Name, err)
	}
	return event.Tool, nil
}

func (t *tool) event(call plugin.ToolCall) plugin.ToolEvent {
	return plugin.ToolEvent{CallID: call.ID, Name: t.Name, Plugin: t.owner.id, Group: t.Group, Args: call.Args, Step: call.Step}
}

func (h *Host) run(ctx context.Context, t *tool, call plugin.ToolCall) (plugin.Result, error) {
	began := time.Now()
	result, err := isolate.Call(ctx, cmp.Or(t.Timeout, h.config.Load().ToolTimeout), func(ctx context.Context) (plugin.Result, error) { return t.Run(ctx, call) })
	if result.Content == nil {
		result.Content = plugin.Content{}
	}
	redactor := h.options.Redactor
	result.Content, result.Details = redactor.Content(result.Content), redactor.JSON(result.Details)
	after := plugin.Event{Name: plugin.AfterToolCall, Caller: call.Caller, Tool: t.event(call)}
	after.Tool.Result, after.Tool.DurationMS = result, time.Since(began).Milliseconds()
	if _, timedOut := errors.AsType[isolate.Timeout](err); timedOut {
		if err = fmt.Errorf("%w (tools.timeoutSeconds sets the limit)", err); !t.owner.compiled {
			_, code := t.owner.files()
			err = fmt.Errorf("%w; its code is in %s", err, code)
		}
	}
	if err != nil {
		after.Tool.Error = redactor.Text(err.Error())
		err = failAt(StageRun, "%s failed: %w", t.describe(), err)
	}
	t.owner.meter.Note(began, redactor.Error(err))
	if h.Hooked(plugin.ToolReturning) && ctx.Err() == nil {
		after.Tool.Result, err = h.review(ctx, after, err)
	}
	_ = h.Emit(ctx, &after) // Observers cannot fail.
	return after.Tool.Result, err
}

// review lets hooks change or withhold a result. A failure that they leave alone stays one.
func (h *Host) review(ctx context.Context, event plugin.Event, failure error) (plugin.Result, error) {
	event.Name = plugin.ToolReturning
	if failure != nil {
		event.Tool.Result = plugin.Result{Content: plugin.Text(event.Tool.Error), IsError: true}
	}
	if err := h.Emit(ctx, &event); err != nil {
		return plugin.Result{}, failAt(StageGuard, "%s ran, but its result was withheld by %w", event.Tool.Name, err)
	}
	result := event.Tool.Result
	if failure != nil && result.IsError && result.Content.Text() == event.Tool.Error {
		return plugin.Result{}, failure
	}
	result.Content, result.Details = h.options.Redactor.Content(result.Content), h.options.Redactor.JSON(result.Details)
	return result, nil
}

func (t *tool) describe() string {
	if t.owner.bundled {
		return t.Name
	}
	return fmt.Sprintf("%s (plugin %s)", t.Name, t.owner.id)
}

func (h *Host) suggestTool(ctx context.Context, call plugin.ToolCall) string {
	var names []string
	for _, spec := range h.Tools(ctx, call.Caller) {
		names = append(names, spec.Name)
	}
	return text.Suggest(call.Name, names)
}
