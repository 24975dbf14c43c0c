package cron

import (
	"errors"
	"strings"

	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/store"
)

// A Scope is the jobs that someone may see and change: a [makerKey], or [Everyone].
type Scope string

// Everyone is the scope of the owner's own clients.
const Everyone Scope = ""

// errNoSuchJob is in the words that OpenClaw's CLI looks for.
var errNoSuchJob = errors.New("cron job not found")

func (*Scheduler) find(db store.Reader, scope Scope, idOrName string) (*Job, error) {
	jobs, err := store.CronJobsCalled[Job](db, string(scope), strings.TrimSpace(idOrName))
	switch {
	case err != nil:
		return nil, err
	case len(jobs) == 0 && scope == Everyone:
		return nil, runner.Refuse("%w: %.80s; `chela cron list` shows the jobs", errNoSuchJob, idOrName)
	case len(jobs) == 0:
		return nil, runner.Refuse("%w: %.80s", errNoSuchJob, idOrName)
	case len(jobs) > 1:
		return nil, runner.Refuse("several jobs are called %q, such as %s and %s; use an id", idOrName, jobs[0].ID, jobs[1].ID)
	}
	return &jobs[0], nil
}

// Get finds a job by its id or its name.
func (s *Scheduler) Get(scope Scope, idOrName string) (*Job, error) {
	if err := s.seed(); err != nil {
		return nil, err
	}
	job, err := s.find(s.runs.Store, scope, idOrName)
	if err != nil {
		return nil, err
	}
	return job, s.describe(job)
}

// A Page is part of the list of jobs.
type Page struct {
	Jobs     []Job  `json:"jobs"`
	Total    int    `json:"total"`
	Revision string `json:"snapshotRevision"`
}

// List moves no schedule.
func (s *Scheduler) List(filter store.CronFilter, part store.CronPage) (page Page, err error) {
	if err := s.seed(); err != nil {
		return page, err
	}
	if page.Total, page.Revision, err = store.CountCronJobs(s.runs.Store, filter); err == nil {
		page.Jobs, err = store.CronJobs[Job](s.runs.Store, filter, part)
	}
	for i := 0; i < len(page.Jobs) && err == nil; i++ {
		err = s.describe(&page.Jobs[i])
	}
	return page, err
}

// describe fills in a job's state from its history.
func (s *Scheduler) describe(job *Job) error {
	open, err := store.OpenJobRuns[runner.Run](s.runs.Store, Source(job.ID))
	if err != nil {
		return err
	}
	if len(open) > 0 && (s.runs.Serving || s.runs.Store.Shared()) {
		job.State.RunningAt = open[0].StartedAt
	}
	last, err := store.LastJobRun[runner.Run](s.runs.Store, Source(job.ID))
	if last != nil {
		entry, state := last.Entry(), &job.State
		state.LastRunAt, state.LastRunStatus, state.LastError, state.LastDurationMS = entry.RunAt, entry.Status, entry.Error, entry.DurationMS
		state.LastDeliveryStatus, state.LastDeliveryError, state.ConsecutiveErrors = entry.DeliveryStatus, entry.DeliveryError, last.Failures
	}
	return err
}
