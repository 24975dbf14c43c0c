package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-gateway/chela/internal/automation/sop"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	maxOutputBytes = 128 << 10
	maxErrorBytes  = 2000

	// Silence is the reply with which an agent says that there is nothing to deliver.
	Silence = "NO_REPLY"

	unattended = "This turn was started by %s, and nobody is there to answer questions. " +
		"Your reply is passed on as it is; if there is nothing worth passing on, reply " + Silence + "."
)

// perform makes one try of a move.
func (r *Runner) perform(ctx context.Context, run *Run, m *move) (result Result, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, m.Limit(), isolate.Timeout{After: m.Limit()})
	defer cancel()
	id := fmt.Sprintf("%s:%s:%d", run.ID, m.name, m.state.Attempts)
	caller, err := r.locate(run.Caller, id)
	if caller.Plugin != "" && !r.Host.MayAct(ctx, caller.Plugin) {
		err = fmt.Errorf("the plugin %s, which made it, is gone or has lost the grant agent", caller.Plugin)
	}
	switch {
	case m.name == deliveryMove && (err == nil || run.Caller.Owner):
		err = r.deliver(ctx, run, caller)
	case err != nil:
		err = final{err}
	case run.Chore != "":
		result.Output, err = isolate.Call(ctx, isolate.Forever, r.Chores[run.Chore])
	case m.Tool != "":
		result, err = r.callTool(ctx, caller, m)
	case m.Prompt != "":
		result.Output, err = r.prompt(ctx, run, caller, m)
	default:
		result.Output = m.Say
	}
	return r.keepable(result), r.classify(ctx, err)
}

// locate gives the rights that a run's maker has now. Each try has a new conversation unless the run names one.
func (r *Runner) locate(maker plugin.Caller, tryID string) (plugin.Caller, error) {
	caller, err := r.Sessions.Config().Renew(maker, cmp.Or(maker.SessionKey, store.RunSessionPrefix+tryID))
	if err != nil {
		return caller, Refusal{err}
	}
	caller.RunID = tryID
	return caller, nil
}

func (r *Runner) callTool(ctx context.Context, caller plugin.Caller, m *move) (Result, error) {
	args, err := json.Marshal(m.Args)
	if err != nil {
		return Result{}, err
	}
	answer, err := r.Host.CallTool(ctx, plugin.ToolCall{ID: caller.RunID, Name: m.Tool, Args: args, Caller: caller})
	if refused, ok := errors.AsType[host.CallError](err); ok && (refused.Stage == host.StageArguments || refused.Stage == host.StageGuard) {
		err = final{err}
	} else if err == nil && answer.IsError {
		err = fmt.Errorf("%s reported an error: %s", m.Tool, answer.Content.Text())
	}
	return Result{Output: answer.Content.Text(), Details: answer.Details}, err
}

// prompt returns only when the turn is over, so that no retry overlaps it.
func (r *Runner) prompt(ctx context.Context, run *Run, caller plugin.Caller, m *move) (string, error) {
	system := fmt.Sprintf(unattended, run.Title)
	if !run.Verbatim {
		system += "\n" + sop.DataNotice
	}
	// The turn's own limit is set beyond ours, which gives the plainer error.
	turn, _, err := r.Sessions.Submit(session.Request{Caller: caller, Input: session.Say(m.Prompt), Model: m.Model, ExtraSystem: system, Timeout: 2 * m.Limit()})
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, turn.Abort)()
	outcome := turn.Outcome()
	switch {
	case outcome.Status == session.StatusAborted && ctx.Err() == nil:
		return "", errCancelled
	case outcome.Status != session.StatusOK:
		return "", errors.New(outcome.Error)
	case run.Caller.SessionKey != "" && strings.TrimSpace(outcome.Text) != Silence:
		r.Show(caller.SessionKey, caller.RunID, outcome.Text)
	}
	return outcome.Text, nil
}

func (r *Runner) keepable(result Result) Result {
	if len(result.Details) > maxOutputBytes {
		result.Details, result.Cut = nil, true
	}
	result.Cut = result.Cut || len(result.Output) > maxOutputBytes
	result.Output = text.Shorten(r.Redactor.Text(result.Output), maxOutputBytes)
	return result
}

// classify gives an error that is fit to store, and says whether another try is safe and of use.
func (r *Runner) classify(ctx context.Context, err error) error {
	if err == nil || errors.Is(err, errCancelled) {
		return err
	}
	if ctx.Err() != nil {
		if err = context.Cause(ctx); errors.Is(err, errCancelled) {
			return err
		}
	}
	plain := errors.New(text.Shorten(r.Redactor.Text(err.Error()), maxErrorBytes))
	if _, timedOut := errors.AsType[isolate.Timeout](err); timedOut {
		return unfinished{plain}
	}
	if _, isFinal := errors.AsType[final](err); isFinal {
		return final{plain}
	}
	return plain
}
