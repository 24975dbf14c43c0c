// Package cron keeps jobs, and turns each slot of their schedules into exactly one run or record.
package cron

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/queue"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// topic is the lock under which jobs change, and the signal that they have.
	topic = "cron"

	// These bound what a person or plugin other than the owner can have the gateway do.
	maxGuestJobs     = 20
	minGuestInterval = time.Minute

	maxPreview = 100
)

// Settings is the config's "cron" section.
type Settings struct {
	Enabled *bool `json:"enabled"`
	// Timezone is for schedules that name none. It is this machine's unless set.
	Timezone string `json:"timezone"`
	// WebhookSecret signs the results that are posted to webhooks.
	WebhookSecret string `json:"webhookSecret"`
}

// Validate refuses settings that cannot work.
func (s Settings) Validate() error {
	if _, err := LoadZone(cmp.Or(strings.TrimSpace(s.Timezone), "UTC")); err != nil {
		return fmt.Errorf("cron.timezone: %w", err)
	}
	return nil
}

// A Scheduler keeps the jobs.
type Scheduler struct {
	runs    *runner.Runner
	changed func(action string, job *Job)

	settings atomic.Pointer[Settings]
	alarm    queue.Alarm
	seeded   atomic.Bool
	started  time.Time
	stop     context.CancelFunc
	looking  sync.WaitGroup
}

// New makes a scheduler, which needs [Scheduler.Configure] before use. Changed hears of each job that is "added", "updated" or "removed".
func New(runs *runner.Runner, changed func(action string, job *Job)) *Scheduler {
	return &Scheduler{runs: runs, changed: changed, alarm: queue.NewAlarm(), stop: func() {}}
}

// Configure applies at once.
func (s *Scheduler) Configure(settings Settings) {
	s.runs.Redactor.AddLikely(settings.WebhookSecret)
	s.runs.Configure(settings.WebhookSecret)
	s.settings.Store(&settings)
	s.Wake()
}

// Enabled is false while cron.enabled holds all jobs back.
func (s *Scheduler) Enabled() bool { return *cmp.Or(s.settings.Load().Enabled, new(true)) }

// Zone is that of schedules that name none.
func (s *Scheduler) Zone() string {
	return cmp.Or(strings.TrimSpace(s.settings.Load().Timezone), localZone())
}

// Preview checks a schedule, and gives it as it would be stored, with its next slots.
func (s *Scheduler) Preview(schedule Schedule, count int) (Schedule, []time.Time, error) {
	schedule, err := schedule.Settle(time.Now(), s.Zone())
	if err != nil {
		return schedule, nil, runner.Refuse("%w", err)
	}
	return schedule, schedule.upcoming(time.Now(), min(count, maxPreview)), nil
}

// Add makes a job that runs with its maker's rights.
func (s *Scheduler) Add(ctx context.Context, spec Spec, maker plugin.Caller) (*Job, error) {
	if spec.Payload.Kind == chore {
		return nil, runner.Refuse("only Chela makes jobs of the kind %s", chore)
	}
	maker.Workspace, maker.SessionKey, maker.SessionID, maker.RunID = "", "", "", ""
	job := &Job{ID: runner.NewID(), Spec: spec, Maker: maker, CreatedAt: time.Now().UnixMilli()}
	warnings, err := s.prepare(ctx, job, true)
	if err != nil {
		return nil, err
	}
	err = s.change(func(tx *store.Tx) error {
		if !maker.Owner {
			if count, _, err := store.CountCronJobs(tx, store.CronFilter{Maker: makerKey(job.Maker)}); err != nil {
				return err
			} else if count >= maxGuestJobs {
				return runner.Refuse("only the owner may have over %d jobs; remove one first", maxGuestJobs)
			}
		}
		if namesakes, err := store.CronJobsCalled[Job](tx, makerKey(job.Maker), job.Name); err != nil {
			return err
		} else if len(namesakes) > 0 && spec.Name != "" {
			warnings = append(warnings, "the job "+namesakes[0].ID+" has the same name, and is kept too; remove it if this one replaces it")
		}
		return s.put(tx, job, "added")
	})
	job.Warnings = warnings
	return job, err
}

// Update changes a job. Its next slot moves only if its schedule changes or it is enabled again.
func (s *Scheduler) Update(ctx context.Context, scope Scope, idOrName string, patch config.Tree) (*Job, error) {
	old, err := s.Get(scope, idOrName)
	if err != nil {
		return nil, err
	}
	job := *old
	job.State = State{}
	if job.Spec, err = old.patched(patch); err != nil {
		return nil, runner.Refuse("%w", err)
	}
	if (old.Payload.Kind == chore) != (job.Payload.Kind == chore) {
		return nil, runner.Refuse("only Chela's own jobs are of the kind %s, and what they do cannot be changed", chore)
	}
	retimed := job.Schedule != old.Schedule || !*old.Enabled && *cmp.Or(job.Enabled, new(true))
	var warnings []string
	// A job whose SOP or tool is gone can still be disabled.
	if onlyDisables := len(patch) == 1 && patch["enabled"] == false; !onlyDisables {
		if warnings, err = s.prepare(ctx, &job, retimed); err != nil {
			return nil, err
		}
	}
	err = s.change(func(tx *store.Tx) error {
		current, err := s.find(tx, scope, job.ID)
		if err != nil {
			return err
		} else if current.Revision != old.Revision {
			return runner.Refuse("the job %s was changed meanwhile; try again", job.ID)
		}
		if !retimed {
			job.State = current.State
		}
		return s.put(tx, &job, "updated")
	})
	if job.Warnings = warnings; err != nil {
		return nil, err
	}
	return &job, s.describe(&job)
}

// prepare checks all of a job, and warns if its results would reach nobody.
func (s *Scheduler) prepare(ctx context.Context, job *Job, retimed bool) (warnings []string, err error) {
	if err := job.tidy(); err != nil {
		return nil, runner.Refuse("%w", err)
	}
	home, err := s.runs.Sessions.Config().Locate(job.AgentID, job.SessionKey)
	if err != nil {
		return nil, err
	}
	if job.AgentID = home.AgentID; job.SessionKey != "" {
		job.SessionKey = home.SessionKey
	}
	if job.Maker.AgentID = cmp.Or(job.Maker.AgentID, job.AgentID); retimed {
		if err := s.retime(job); err != nil {
			return nil, err
		}
	}
	work, err := job.work(s.runs)
	if err == nil {
		err = s.runs.Check(ctx, work)
	}
	if err != nil {
		return nil, err
	}
	warning, err := s.runs.CheckTarget(ctx, job.Target())
	if job.Target() == (runner.Target{}) && job.conversation() == "" && job.Payload.Kind != chore {
		warning = "it delivers nowhere, so its results are only in `chela cron runs " + job.ID + "`"
	} else if job.Delivery.Channel == "last" && job.Target().SessionKey != "" {
		warning = "it names no chat, so its results go only to " + job.Target().String()
	}
	if warnings = []string{warning, s.runs.CheckModels(ctx, work)}; !s.Enabled() {
		warnings = append(warnings, "no job runs while cron.enabled is false")
	} else if !s.runs.Serving {
		warnings = append(warnings, "jobs run only while a gateway does; start one with `chela gateway`")
	}
	return slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" }), err
}

func (s *Scheduler) retime(job *Job) error {
	now := time.Now()
	schedule, err := job.Schedule.Settle(now, s.Zone())
	if err != nil {
		return runner.Refuse("%w", err)
	}
	slots := schedule.upcoming(now, 1)
	if !job.Maker.Owner {
		slots = schedule.upcoming(now, maxPreview)
	}
	for i := 1; i < len(slots); i++ {
		if slots[i].Sub(slots[i-1]) < minGuestInterval {
			return runner.Refuse("only the owner's jobs may run more than once a minute")
		}
	}
	job.Schedule, job.State.NextRunAt = schedule, slots[0].UnixMilli()
	return nil
}

func (s *Scheduler) change(work func(*store.Tx) error) error {
	return s.runs.Store.Transact(func(tx *store.Tx) error {
		if err := tx.Lock(topic); err != nil {
			return err
		}
		if err := work(tx); err != nil {
			return err
		}
		tx.AfterCommit(s.Wake)
		return tx.Signal(topic, "")
	})
}

func (s *Scheduler) put(tx *store.Tx, job *Job, action string) error {
	if job.UpdatedAt, job.Revision = time.Now().UnixMilli(), runner.NewID(); !*job.Enabled {
		job.State.NextRunAt = 0
	}
	tx.AfterCommit(func() { s.changed(action, job) })
	return tx.PutCronJob(job.row())
}

// Remove deletes a job. Its history stays, and a run that has begun goes on.
func (s *Scheduler) Remove(scope Scope, idOrName string) (job *Job, err error) {
	if err := s.seed(); err != nil {
		return nil, err
	}
	err = s.change(func(tx *store.Tx) error {
		if job, err = s.find(tx, scope, idOrName); err != nil {
			return err
		} else if job.Payload.Kind == chore {
			return runner.Refuse("%s is one of Chela's own jobs, which can be disabled but not removed", job.ID)
		}
		tx.AfterCommit(func() { s.changed("removed", job) })
		return tx.DeleteCronJob(job.ID)
	})
	return job, err
}

// Closed removes a one-shot that has done its work and asked not to be kept.
func (s *Scheduler) Closed(run *runner.Run) {
	id, isJob := strings.CutPrefix(run.Source, Source(""))
	if !isJob || run.Status != runner.OK || run.Problem() != "" || run.Slots.Last == 0 {
		return
	}
	if job, err := s.find(s.runs.Store, Everyone, id); err == nil && job.DeleteAfterRun && job.Schedule.Kind == KindAt && !*job.Enabled {
		_, _ = s.Remove(Everyone, id) // If it stays, it is disabled.
	}
}
