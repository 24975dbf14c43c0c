package runner

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/automation/sop"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/pause"
	"github.com/chela-gateway/chela/internal/queue"
	"github.com/chela-gateway/chela/internal/schema"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

// errNoSuchRun is returned for an id that is unknown, or has been pruned.
var errNoSuchRun = errors.New("there is no such run")

// A Refusal is the fault of what was asked for, and not of the gateway.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

// Refuse makes a [Refusal].
func Refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

// NewID makes an id that is short enough to type.
func NewID() string { return strings.ToLower(rand.Text()[:10]) }

func (r *Run) kind() string {
	kind, _, _ := strings.Cut(r.Source, ":")
	return kind
}

func (r *Run) row() store.JobRunRow {
	return store.JobRunRow{ID: r.ID, Source: r.Source, SOP: r.SOP, Open: r.Open(), Ran: r.Status != Skipped && r.Status != Missed, Body: r}
}

// LoadSOP makes the work of an SOP's run.
func (r *Runner) LoadSOP(name string, input config.Tree, caller plugin.Caller) (Work, error) {
	procedure, err := r.SOPs.Load(name)
	if err == nil {
		input, err = procedure.Complete(input)
	}
	if err != nil {
		return Work{}, Refusal{err}
	}
	encoded, err := json.Marshal(input)
	return Work{SOP: sop.Normal(name), Procedure: procedure, Input: encoded, Caller: caller}, err
}

// Check refuses work whose agent or tools are not there for its caller, or whose input or arguments cannot be meant.
func (r *Runner) Check(ctx context.Context, work Work) error {
	var input config.Tree
	_ = json.Unmarshal(work.Input, &input) // There may be none.
	if err := work.Procedure.CheckNames(input); err != nil {
		return Refusal{err}
	}
	calls := work.Procedure.Calls()
	caller, err := r.locate(work.Caller, "check")
	if err != nil || len(calls) == 0 {
		return err
	}
	offers := slices.Collect(r.Host.Offers(ctx, caller))
	var names []string
	for _, offer := range offers {
		names = append(names, offer.Name)
	}
	for _, call := range calls {
		switch at := slices.Index(names, call.Tool); {
		case at < 0:
			return Refuse("there is no tool %.100q%s; `chela tools list` shows those that there are", call.Tool, text.Suggest(call.Tool, names))
		case !offers[at].Offered:
			return Refuse("the tool %s cannot be used: %s; %s", call.Tool, offers[at].Reason, offers[at].Fix)
		case work.Verbatim || call.FixedArgs():
			if err := checkArguments(offers[at].ToolSpec, call.Args); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckModels only warns, as a provider or its key may be still to come.
func (r *Runner) CheckModels(ctx context.Context, work Work) (warning string) {
	for _, step := range work.Procedure.Steps {
		if step.Model == "" {
			continue
		}
		r.Host.Settle(ctx) // A plugin may have the provider.
		if err := r.Sessions.Config().Models.Check(step.Model); err != nil {
			return "its runs will fail until its model can be used: " + err.Error()
		}
	}
	return ""
}

func checkArguments(tool plugin.ToolSpec, args config.Tree) error {
	compiled, err := schema.Compile(tool.Schema)
	if err == nil {
		encoded, _ := json.Marshal(config.Merge(nil, args))
		err = compiled.Check(encoded, "args")
	}
	if err != nil {
		return Refuse("invalid arguments for %s: %w", tool.Name, err)
	}
	return nil
}

// Add stores a run and has it started, after the run with the id after if that is not "".
// A run that is given a final Status is only recorded. Added is false if its id is taken.
func (r *Runner) Add(tx queue.Tx, run *Run, after string) (added bool, err error) {
	run.CreatedAt, run.Input = time.Now().UnixMilli(), r.Redactor.JSON(run.Input)
	if run.Status == "" {
		run.Status = Pending
		for _, step := range run.Procedure.Steps {
			run.Steps = append(run.Steps, StepState{ID: step.ID, State: State{Status: Pending}})
		}
	} else {
		run.Work, run.EndedAt = Work{SOP: run.SOP}, run.CreatedAt
	}
	if added, err = tx.AddJobRun(run.row()); !added || err != nil {
		return false, err
	}
	if !run.Open() {
		return true, errors.Join(r.follow(tx, run, time.Time{}), tx.UpdateJobRun(run.row()))
	}
	waits := false
	if after != "" {
		err = r.changeIn(tx, after, func(_ queue.Tx, earlier *Run) error {
			if waits = !earlier.Status.Over(); waits {
				earlier.Successor = run.ID
			}
			return nil
		})
	}
	if waits || err != nil {
		return true, err
	}
	return true, r.schedule(tx, run.ID, time.Time{})
}

// Start is [Runner.Add] in a transaction of its own.
func (r *Runner) Start(run *Run) error {
	return r.Queue.Transact(func(tx queue.Tx) error {
		_, err := r.Add(tx, run, "")
		return err
	})
}

func (*Runner) stored(db store.Reader, id string) (*Run, error) {
	run, err := store.JobRun[Run](db, id)
	if run == nil && err == nil {
		err = Refuse("%w: %.80q; `chela cron runs` and `chela sop show NAME` list runs with their ids", errNoSuchRun, id)
	}
	return run, err
}

// Get finds a run.
func (r *Runner) Get(id string) (*Run, error) {
	run, err := r.stored(r.Store, strings.TrimSpace(id))
	if err != nil {
		return nil, err
	}
	return run, r.unmask(run)
}

// List gives a page of runs, newest first, and how many there are in all.
func (r *Runner) List(page store.JobRunPage) (runs []Run, total int, err error) {
	runs, total, err = store.JobRuns[Run](r.Store, page)
	for i := 0; i < len(runs) && err == nil; i++ {
		err = r.unmask(&runs[i])
	}
	return runs, total, err
}

// unmask keeps a run whose gateway is dead from being shown as running.
func (r *Runner) unmask(run *Run) error {
	if run.Holder == "" {
		return nil
	}
	alive, err := r.Store.Alive(run.Holder)
	if !alive && err == nil {
		if run.interrupt(time.Now()); !run.Status.Over() {
			run.Status = Pending
		}
	}
	return err
}

// Await returns a run once it is over or waits for the owner, or for a gateway to deliver it.
func (r *Runner) Await(ctx context.Context, id string) (*Run, error) {
	const longestPause = 500 * time.Millisecond
	for wait := 2 * time.Millisecond; ; wait = min(wait*3/2, longestPause) {
		run, err := r.Get(id)
		if err != nil || !run.Open() || run.Approval() != nil && !run.CancelWanted || run.Status.Over() && r.cannotDeliver(run) {
			return run, err
		}
		if r.draining.Load() && run.Holder != r.Store.ID() {
			return nil, fmt.Errorf("the gateway is stopping, and the run %s will go on at its next start", id)
		}
		// The run may be on another gateway.
		if err := pause.For(ctx, wait); err != nil {
			return run, err
		}
	}
}

func (r *Runner) cannotDeliver(run *Run) bool { return !r.Serving && run.Target.Channel != "" }

// Cancel stops a run's step, and rolls back those that have finished.
func (r *Runner) Cancel(id string) error {
	return r.change(id, func(tx queue.Tx, run *Run) error {
		if run.Status.Over() {
			return Refuse("the run %s is over already: %s", id, run.Status)
		}
		run.CancelWanted = true
		tx.AfterCommit(func() { r.stopIfCancelled(id) })
		return errors.Join(tx.Signal(cancelTopic, id), r.schedule(tx, id, time.Time{}))
	})
}

// stopIfCancelled takes "" for every run, as signals may have been lost.
func (r *Runner) stopIfCancelled(id string) {
	r.active.Range(func(active, cancel any) bool {
		if id == "" || id == active {
			if run, err := r.stored(r.Store, active.(string)); err == nil && run.CancelWanted {
				cancel.(context.CancelCauseFunc)(errCancelled)
			}
		}
		return true
	})
}

// Answer decides the approval that a run waits for. If step is not "", it must be the one that waits.
func (r *Runner) Answer(id, step string, approve bool) error {
	return r.change(id, func(tx queue.Tx, run *Run) error {
		asking, now := run.Approval(), time.Now()
		if asking == nil || run.CancelWanted || now.UnixMilli() >= asking.Until {
			return Refuse("the run %s is not waiting for approval; `chela sop show %[1]s` shows how it stands", id)
		}
		if step != "" && step != asking.ID {
			return Refuse("the run %s waits at the step %s, not %.80s", id, asking.ID, step)
		}
		if run.Status = Running; approve {
			asking.end(OK, "", now)
		} else {
			asking.end(Cancelled, "the owner denied it", now)
		}
		return r.schedule(tx, id, time.Time{})
	})
}
