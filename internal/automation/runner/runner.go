// Package runner does the work of cron jobs, webhooks and SOPs, and survives the death of the gateway at any point.
//
// The start of each action is stored before it begins, and its result before the next begins.
// So none that has finished is repeated, and one that was cut off is known to have been.
package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-gateway/chela/internal/automation/sop"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/pause"
	"github.com/chela-gateway/chela/internal/queue"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/store"
)

const (
	workers = 256
	// heldDelay is the wait for a run that is in other hands, and storeDelay for a database that refuses a result.
	heldDelay  = time.Second
	storeDelay = time.Second

	cancelTopic = "cancel-run"
)

// Parts are what a runner works with.
type Parts struct {
	Store    *store.Store
	Queue    *queue.Queue
	Host     *host.Host
	Sessions *session.Manager
	Redactor *redact.Set
	Log      *slog.Logger
	SOPs     sop.Folder
	// Chores are the jobs of Chela's own. Each returns what it did.
	Chores map[string]func(context.Context) (string, error)
	// Serving is false in a command with no gateway, which does the runs that it starts and no others.
	Serving bool

	// Notify tells the owner, and Show those who are watching a conversation.
	Notify func(source, title, text string)
	Show   func(sessionKey, id, text string)
	// Started and Closed hear of each run, after the fact is stored.
	Started, Closed func(*Run)
}

// A Runner takes runs from step to step.
type Runner struct {
	Parts
	tasks    queue.Kind[string]
	secret   atomic.Pointer[string]
	draining atomic.Bool
	// active has a [context.CancelCauseFunc] for each run that this gateway is at work on.
	active sync.Map

	// These are for the runs of a command with no gateway.
	local     sync.WaitGroup
	localCtx  context.Context
	stopLocal context.CancelFunc
}

// New makes a runner, which needs [Runner.Configure] before use.
func New(parts Parts) *Runner {
	r := &Runner{Parts: parts}
	r.localCtx, r.stopLocal = context.WithCancel(context.Background())
	r.tasks = queue.Register(parts.Queue, "run", workers, func(ctx context.Context, id string, _ int) error {
		err := r.advance(ctx, id)
		if errors.Is(err, errHeld) {
			return queue.Later(heldDelay)
		}
		return err
	})
	parts.Store.OnSignal(cancelTopic, r.stopIfCancelled)
	return r
}

// Recover gives tasks to the open runs of a restored backup.
func (r *Runner) Recover() error {
	if empty, err := r.tasks.Empty(); !empty || err != nil {
		return err
	}
	runs, err := store.AllOpenJobRuns[Run](r.Store)
	if len(runs) == 0 || err != nil {
		return err
	}
	follows := map[string]bool{}
	for _, run := range runs {
		follows[run.Successor] = true
	}
	return r.Queue.Transact(func(tx queue.Tx) (err error) {
		for _, run := range runs {
			if err == nil && !follows[run.ID] {
				err = r.schedule(tx, run.ID, time.Time{})
			}
		}
		return err
	})
}

// Drain lets the actions under way finish, and leaves the next ones for the next start.
func (r *Runner) Drain() {
	r.draining.Store(true)
	r.stopLocal()
	r.local.Wait()
}

// schedule has the run looked at. A task too many does no harm.
func (r *Runner) schedule(tx queue.Tx, id string, at time.Time) error {
	if !r.Serving {
		tx.AfterCommit(func() { r.local.Go(func() { r.advanceHere(id, at) }) })
	}
	return r.tasks.Add(tx, id, at)
}

// advanceHere leaves the run's task in the queue, for a gateway to find if this command does not finish.
func (r *Runner) advanceHere(id string, at time.Time) {
	for wait := time.Until(at); ; wait = heldDelay {
		if pause.For(r.localCtx, wait) != nil {
			return
		}
		if err := r.advance(r.localCtx, id); err == nil {
			return
		}
	}
}

var (
	errHeld = errors.New("the run is in other hands")
	errOver = errors.New("the run is over")
)

// advance performs a run's moves until it is over or has to wait.
func (r *Runner) advance(ctx context.Context, id string) error {
	cancellable, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if _, busy := r.active.LoadOrStore(id, cancel); busy {
		return errHeld
	}
	defer r.active.Delete(id)

	run, next, err := r.claim(id)
	for next != nil && err == nil {
		within := ctx
		if run.Verdict == "" && !run.Status.Over() {
			within = cancellable // A cancelled run still rolls back.
		}
		result, failure := r.perform(within, run, next)
		if failure != nil && ctx.Err() != nil {
			return ctx.Err() // The next gateway marks it as interrupted.
		}
		run, next, err = r.record(ctx, run, next, result, failure)
	}
	if errors.Is(err, errOver) || errors.Is(err, errNoSuchRun) {
		return nil
	}
	return err
}

func (r *Runner) claim(id string) (*Run, *move, error) {
	seen, err := r.stored(r.Store, id)
	if err != nil {
		return nil, nil, err
	}
	if !seen.Open() {
		return nil, nil, errOver
	}
	if seen.Holder != "" && seen.Holder != r.Store.ID() {
		if alive, err := r.Store.Alive(seen.Holder); alive || err != nil {
			return nil, nil, errors.Join(errHeld, err)
		}
	}
	return r.turn(id, func(run *Run) error {
		if run.Holder != seen.Holder {
			return errHeld
		}
		run.interrupt(time.Now())
		return nil
	})
}

// record keeps trying, as a result that is dropped would make a finished step an interrupted one.
func (r *Runner) record(ctx context.Context, before *Run, done *move, result Result, failure error) (*Run, *move, error) {
	for ended, complained := time.Now(), false; ; complained = true {
		run, next, err := r.turn(before.ID, func(run *Run) error {
			m := run.running()
			if run.Holder != r.Store.ID() || m == nil || m.name != done.name {
				return errHeld
			}
			m.settle(result, failure, ended)
			return nil
		})
		if err == nil || errors.Is(err, errHeld) || errors.Is(err, errOver) {
			return run, next, err
		}
		if !complained {
			r.Log.Error("could not store a step's result; it is kept until the database works again", "run", before.ID, "error", err)
		}
		if pause.For(ctx, storeDelay) != nil {
			return nil, nil, err
		}
	}
}

// turn stores, as one change, what has happened to a run and the start of its next move.
func (r *Runner) turn(id string, happened func(*Run) error) (run *Run, next *move, err error) {
	err = r.change(id, func(tx queue.Tx, locked *Run) error {
		if run = locked; !run.Open() {
			return errOver
		}
		if err := happened(run); err != nil {
			return err
		}
		wasNew, wasAsking := run.StartedAt == 0, run.Approval() != nil
		var until time.Time
		next, until = run.proceed(time.Now())
		if wasNew {
			tx.AfterCommit(func() { r.Started(run) })
		}
		run.Holder = ""
		if next != nil && (r.draining.Load() || next.name == deliveryMove && r.cannotDeliver(run)) {
			next.state.Status, next.state.Attempts, next = Pending, next.state.Attempts-1, nil // It is left for a gateway that can.
			return errors.Join(r.tasks.Add(tx, id, time.Time{}), r.follow(tx, run, until))
		} else if next != nil {
			run.Holder = r.Store.ID()
		}
		if !wasAsking && run.Approval() != nil {
			tx.AfterCommit(func() { r.askOwner(run) })
		}
		return r.follow(tx, run, until)
	})
	return run, next, err
}

// follow arranges for what comes of a run's new state.
func (r *Runner) follow(tx queue.Tx, run *Run, until time.Time) (err error) {
	if !until.IsZero() {
		err = r.schedule(tx, run.ID, until)
	}
	if run.Status.Over() && run.Successor != "" {
		err, run.Successor = errors.Join(err, r.schedule(tx, run.Successor, time.Time{})), ""
	}
	if run.Open() || err != nil {
		return err
	}
	if run.Problem() != "" {
		last, err := store.LastJobRun[Run](tx, run.Source)
		if err != nil {
			return err
		}
		if run.Failures = 1; last != nil {
			run.Failures += last.Failures
		}
	}
	tx.AfterCommit(func() {
		r.reportFailure(run)
		r.Closed(run)
	})
	return nil
}

// reportFailure tells of the first failure in a row, the second, the fourth and so on.
func (r *Runner) reportFailure(run *Run) {
	if run.Failures == 0 || run.Failures&(run.Failures-1) != 0 {
		return
	}
	title := run.Title + " failed"
	if run.Failures > 1 {
		title += fmt.Sprintf(" %d times in a row", run.Failures)
	}
	r.Notify(run.kind(), title, run.Problem()+"\nSee `chela sop show "+run.ID+"`.")
}

func (r *Runner) askOwner(run *Run) {
	r.Notify(run.kind(), run.Title+" waits for you", fmt.Sprintf("Answer with /approve %s or /deny %[1]s, or with `chela sop approve %[1]s`.\n%s", run.ID, run.Approval().Question))
}

func (r *Runner) change(id string, edit func(queue.Tx, *Run) error) error {
	return r.Queue.Transact(func(tx queue.Tx) error { return r.changeIn(tx, id, edit) })
}

func (r *Runner) changeIn(tx queue.Tx, id string, edit func(queue.Tx, *Run) error) error {
	if err := tx.Lock("run " + id); err != nil {
		return err
	}
	run, err := r.stored(tx, id)
	if err != nil {
		return err
	}
	if err := edit(tx, run); err != nil {
		return err
	}
	return tx.UpdateJobRun(run.row())
}
