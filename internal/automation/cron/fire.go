package cron

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/queue"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

const (
	batchSize = 250
	// A slot is missed if it came before this gateway began, give or take restartGrace, or is over lateGrace old, as after a machine's sleep.
	restartGrace = time.Second
	lateGrace    = time.Minute
	maxCounted   = 10_000
)

// The jobs of Chela's own.
const (
	ConsolidateMemory = "sys-memory-consolidate"
	PruneTraces       = "sys-trace-prune"
)

// Start has the jobs run from now on.
func (s *Scheduler) Start() {
	ctx, stop := context.WithCancel(context.Background())
	s.started, s.stop = time.Now(), stop
	s.runs.Store.OnSignal(topic, func(string) { s.Wake() })
	s.looking.Go(func() { s.alarm.Run(ctx, s.runs.Log, s.look) })
}

// Wake makes the scheduler look for jobs that another process added.
func (s *Scheduler) Wake() { s.alarm.Wake() }

// Close starts no more runs.
func (s *Scheduler) Close() {
	s.stop()
	s.looking.Wait()
}

// seed adds Chela's own jobs, if they are not there yet.
func (s *Scheduler) seed() error {
	if s.seeded.Load() {
		return nil
	}
	for _, own := range [][3]string{
		{ConsolidateMemory, "0 0 3 * * *", "Removes near-duplicate memories and consolidates notes"},
		{PruneTraces, "0 30 2 * * *", "Keeps the newest 5000 traces, and removes old runs"},
	} {
		if found, err := store.CronJobsCalled[Job](s.runs.Store, chore, own[0]); err != nil {
			return err
		} else if len(found) > 0 {
			continue
		}
		job := &Job{ID: own[0], Maker: plugin.Caller{Owner: true}, CreatedAt: time.Now().UnixMilli(), Spec: Spec{
			Name: own[0], Description: own[2], Schedule: Schedule{Kind: KindCron, Expr: own[1]}, Payload: Payload{Kind: chore}, Policy: Policy{Repeatable: true},
		}}
		if err := errors.Join(job.tidy(), s.retime(job)); err != nil {
			return err
		}
		job.UpdatedAt, job.Revision = job.CreatedAt, runner.NewID()
		if err := s.change(func(tx *store.Tx) error { return tx.PutCronJob(job.row()) }); err != nil {
			return err
		}
	}
	s.seeded.Store(true)
	return nil
}

func (s *Scheduler) look() (time.Time, error) {
	if err := s.seed(); err != nil || !s.Enabled() {
		return time.Time{}, err
	}
	next, err := s.runs.Store.NextCronSlot()
	if err != nil || next.IsZero() || next.After(time.Now()) {
		return next, err
	}
	// A job moves on to its next slot in the transaction that stores this one's run, so a slot can be neither lost nor taken twice.
	return next, s.runs.Queue.Transact(func(tx queue.Tx) error {
		if err := tx.Lock(topic); err != nil {
			return err
		}
		now := time.Now()
		jobs, err := store.DueCronJobs[Job](tx, now, batchSize)
		for i := 0; i < len(jobs) && err == nil; i++ {
			err = s.fire(tx, &jobs[i], now)
		}
		return err
	})
}

// fire makes one run or record of all the job's slots that have passed.
func (s *Scheduler) fire(tx queue.Tx, job *Job, now time.Time) error {
	due, through := time.UnixMilli(job.State.NextRunAt), now
	run := job.newRun(fmt.Sprint(job.ID, "-", due.UnixMilli()))
	next, err := job.Schedule.Timetable()
	if err != nil { // As for a zone that this machine lacks. It must not hold up the other jobs.
		next = func(time.Time) time.Time { return time.Time{} }
		run.Status, run.Error = runner.Failed, "the job is disabled, as "+err.Error()
	}
	cutoff := slices.MaxFunc([]time.Time{s.started.Add(-restartGrace), now.Add(-lateGrace)}, time.Time.Compare)
	if job.Policy.Missed == "skip" && due.Before(cutoff) && err == nil {
		through, run.Status, run.Error = cutoff, runner.Missed, "no gateway was running when it was due"
	}
	run.Slots = next.slots(due, through)
	if following := next(through); following.IsZero() {
		job.Enabled, job.State.NextRunAt, job.Revision = new(false), 0, runner.NewID()
	} else {
		job.State.NextRunAt = following.UnixMilli()
	}
	if err := s.launch(tx, job, run); err != nil {
		return err
	}
	return tx.PutCronJob(job.row())
}

func (next Timetable) slots(first, through time.Time) runner.Slots {
	slots := runner.Slots{First: first.UnixMilli()}
	for slot := first; !slot.IsZero() && !slot.After(through); slot = next(slot) {
		if slots.Last, slots.Count = slot.UnixMilli(), slots.Count+1; slots.Count > maxCounted {
			return runner.Slots{First: slots.First, Last: through.UnixMilli()}
		}
	}
	return slots
}

func (j *Job) newRun(id string) *runner.Run {
	return &runner.Run{ID: id, Source: Source(j.ID), Title: fmt.Sprintf("The job %q", j.Name), Target: j.Target(), RetryDelay: j.Policy.RetryDelay}
}

// launch adds a run, as the job's policy on overlap says.
func (s *Scheduler) launch(tx queue.Tx, job *Job, run *runner.Run) (err error) {
	var ahead []runner.Run
	if run.Status == "" && job.Policy.Overlap != "allow" {
		if ahead, err = store.OpenJobRuns[runner.Run](tx, run.Source); err != nil {
			return err
		}
		ahead = slices.DeleteFunc(ahead, func(run runner.Run) bool { return run.Status.Over() })
	}
	after := ""
	if len(ahead) == 1 && job.Policy.Overlap == "queue" {
		after = ahead[0].ID
	} else if len(ahead) > 0 {
		run.Status, run.Error = runner.Skipped, "the run "+ahead[0].ID+" was still under way"
	}
	if run.Status == "" {
		if run.Work, err = job.work(s.runs); err != nil {
			run.Status, run.Error = runner.Failed, err.Error()
		}
	}
	_, err = s.runs.Add(tx, run, after)
	return err
}

// RunNow starts a job, enabled or not, and leaves its schedule as it is.
func (s *Scheduler) RunNow(job *Job) (*runner.Run, error) {
	run := job.newRun(runner.NewID())
	return run, s.runs.Queue.Transact(func(tx queue.Tx) error {
		if err := tx.Lock(topic); err != nil {
			return err
		}
		return s.launch(tx, job, run)
	})
}
