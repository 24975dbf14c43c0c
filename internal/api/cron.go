package api

import (
	"cmp"
	"context"
	"time"

	"github.com/chela-gateway/chela/internal/automation/cron"
	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/store"
)

// CronEvent goes to every client that may read, when a job is added, updated or removed, and when its run has started or finished.
const CronEvent = "cron"

const defaultPreview = 5

func (a *Automation) add(ctx context.Context, call Call, _ struct{}) (*cron.Job, error) {
	var spec cron.Spec
	if err := decodeExactly(call, &spec); err != nil {
		return nil, err
	}
	maker, err := a.owner(call, spec.AgentID)
	if err != nil {
		return nil, err
	}
	return a.Jobs.Add(ctx, spec, maker)
}

// JobParams name a job, by its id or its name.
type JobParams struct {
	ID    string `json:"id,omitempty"`
	JobID string `json:"jobId,omitempty"`
}

func (p JobParams) job() string { return cmp.Or(p.ID, p.JobID) }

// UpdateParams are those of "cron.update".
type UpdateParams struct {
	JobParams
	Patch            config.Tree `json:"patch"`
	ExpectedRevision string      `json:"expectedConfigRevision,omitempty"`
}

func (a *Automation) update(ctx context.Context, call Call, _ struct{}) (*cron.Job, error) {
	var params UpdateParams
	if err := decodeExactly(call, &params); err != nil {
		return nil, err
	}
	if job, err := a.Jobs.Get(cron.Everyone, params.job()); err == nil && params.ExpectedRevision != "" && params.ExpectedRevision != job.Revision {
		return nil, invalid("the job %s has changed since it was read; read it again", job.ID)
	}
	return a.Jobs.Update(ctx, cron.Everyone, params.job(), params.Patch)
}

func (a *Automation) get(_ context.Context, _ Call, params JobParams) (*cron.Job, error) {
	return a.Jobs.Get(cron.Everyone, params.job())
}

func (a *Automation) remove(_ context.Context, _ Call, params JobParams) (map[string]bool, error) {
	_, err := a.Jobs.Remove(cron.Everyone, params.job())
	return map[string]bool{"ok": true, "removed": true}, err
}

type runNowParams struct {
	JobParams
	Mode string `json:"mode"`
}

// Enqueued is the result of "cron.run".
type Enqueued struct {
	OK       bool   `json:"ok"`
	Enqueued bool   `json:"enqueued"`
	RunID    string `json:"runId,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

func (a *Automation) runNow(_ context.Context, _ Call, params runNowParams) (Enqueued, error) {
	job, err := a.Jobs.Get(cron.Everyone, params.job())
	if err != nil {
		return Enqueued{}, err
	}
	if params.Mode == "due" || params.Mode == "if-enabled" && !*job.Enabled {
		return Enqueued{OK: true, Reason: "not-due"}, nil // A job that is due has been started already.
	}
	run, err := a.Jobs.RunNow(job)
	return Enqueued{OK: true, Enqueued: !run.Status.Over(), RunID: run.ID, Reason: run.Error}, err
}

// JobListParams are those of "cron.list".
type JobListParams struct {
	IncludeDisabled bool   `json:"includeDisabled,omitempty"`
	Enabled         string `json:"enabled,omitempty"`
	Query           string `json:"query,omitempty"`
	SortBy          string `json:"sortBy,omitempty"`
	SortDir         string `json:"sortDir,omitempty"`
	Offset          int    `json:"offset,omitempty"`
	Limit           int    `json:"limit,omitempty"`
}

// JobList is the result of "cron.list".
type JobList struct {
	cron.Page
	Paging
}

func (a *Automation) list(_ context.Context, _ Call, params JobListParams) (JobList, error) {
	filter := store.CronFilter{NameHas: params.Query, OnlyEnabled: params.Enabled == "enabled" || params.Enabled == "" && !params.IncludeDisabled, OnlyDisabled: params.Enabled == "disabled"}
	paging := pageAt(params.Offset, params.Limit)
	page, err := a.Jobs.List(filter, store.CronPage{SortBy: params.SortBy, Descending: params.SortDir == "desc", Offset: paging.Offset, Limit: paging.Limit})
	return JobList{page, paging.of(page.Total)}, err
}

func (a *Automation) history(_ context.Context, _ Call, params HistoryParams) (History, error) {
	page := store.JobRunPage{SourcePrefix: cron.Source(""), ID: params.RunID}
	if params.Hook != "" {
		page.Source = "hook:" + params.Hook
	}
	if params.job() == "" {
		return a.page(page, params)
	}
	job, notFound := a.Jobs.Get(cron.Everyone, params.job())
	if page.Source = cron.Source(params.job()); notFound == nil {
		page.Source = cron.Source(job.ID)
	}
	history, err := a.page(page, params)
	if history.Total == 0 { // A job that was removed still has its history.
		err = cmp.Or(err, notFound)
	}
	return history, err
}

// status also has the gateway look for work, which is how a command that ran just before it started says that it added some.
func (a *Automation) status(context.Context, Call, struct{}) (map[string]any, error) {
	a.Jobs.Wake()
	a.Runs.Queue.Wake()
	page, err := a.Jobs.List(store.CronFilter{}, store.CronPage{SortBy: "nextRunAtMs", Limit: 1})
	status := map[string]any{"enabled": a.Jobs.Enabled(), "jobs": page.Total, "nextWakeAtMs": nil, "storePath": a.Runs.Store.Name(), "timezone": a.Jobs.Zone()}
	if len(page.Jobs) > 0 && page.Jobs[0].State.NextRunAt != 0 && a.Jobs.Enabled() {
		status["nextWakeAtMs"] = page.Jobs[0].State.NextRunAt
	}
	return status, err
}

type previewParams struct {
	Schedule cron.Schedule `json:"schedule"`
	Count    int           `json:"count"`
}

type previewedSlot struct {
	At    int64  `json:"atMs"`
	Words string `json:"words"`
}

func (a *Automation) preview(_ context.Context, _ Call, params previewParams) (map[string]any, error) {
	schedule, slots, err := a.Jobs.Preview(params.Schedule, cmp.Or(max(params.Count, 0), defaultPreview))
	next := make([]previewedSlot, len(slots))
	for i, slot := range slots {
		next[i] = previewedSlot{slot.UnixMilli(), schedule.Words(slot, time.Now())}
	}
	return map[string]any{"schedule": schedule, "next": next}, err
}

// JobChanged tells the clients.
func (a *Automation) JobChanged(action string, job *cron.Job) {
	a.tell(func() any {
		return map[string]any{"jobId": job.ID, "action": action, "job": job, "nextRunAtMs": job.State.NextRunAt}
	})
}

// RunChanged tells the clients, if the run is a job's.
func (a *Automation) RunChanged(action string, run *runner.Run) {
	if entry := run.Entry(); entry.JobID != "" {
		a.tell(func() any {
			job, _ := a.Jobs.Get(cron.Everyone, entry.JobID) // It may have been removed.
			entry.Action = action
			return struct {
				runner.Entry
				Job *cron.Job `json:"job,omitempty"`
			}{entry, job}
		})
	}
}
