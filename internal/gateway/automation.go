package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/chela-gateway/chela/builtin/memory"
	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/automation/cron"
	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/automation/sop"
	"github.com/chela-gateway/chela/internal/automation/webhook"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/queue"
	"github.com/chela-gateway/chela/plugin"
)

const tracesKept = 5000

// automation is the parts that work with nobody there.
type automation struct {
	queue   *queue.Queue
	runs    *runner.Runner
	jobs    *cron.Scheduler
	tool    cron.Plugin
	inbound webhook.Receiver
	// changed is set once this process has stored a job or begun a run.
	changed atomic.Bool
}

func (g *gateway) assembleAutomation(chat *api.Chat, serving bool) api.Methods {
	a, face := &g.automation, &api.Automation{Clients: g.clients}
	a.queue = queue.New(g.store, g.log)
	a.runs = runner.New(runner.Parts{
		Store: g.store, Queue: a.queue, Host: g.host, Sessions: g.sessions, Redactor: &g.redactor, Log: g.log, Serving: serving,
		SOPs:   sop.Folder(g.options.Home.SOPs()),
		Chores: map[string]func(context.Context) (string, error){cron.ConsolidateMemory: g.consolidateMemory, cron.PruneTraces: g.pruneTraces},
		Notify: g.notify,
		Show:   chat.Show,
		Started: func(run *runner.Run) {
			a.changed.Store(true)
			face.RunChanged("started", run)
		},
		Closed: func(run *runner.Run) {
			face.RunChanged("finished", run)
			a.jobs.Closed(run)
		},
	})
	a.jobs = cron.New(a.runs, func(action string, job *cron.Job) {
		a.changed.Store(true)
		face.JobChanged(action, job)
	})
	a.tool.Scheduler, a.inbound.Runs, face.Jobs, face.Runs = a.jobs, a.runs, a.jobs, a.runs
	g.desk.Stored = a.runs
	return face.Methods()
}

func checkAutomation(loaded config.Loaded[Settings], agents []string, token string, serving bool) error {
	if err := loaded.Settings.Cron.Validate(); err != nil || !serving {
		return err // A command with no gateway takes no webhooks, and may lack their secrets.
	}
	if err := errors.Join(loaded.Unset.Under("hooks"), loaded.Unset.Under("cron")); err != nil {
		return err
	}
	return loaded.Settings.Hooks.Validate(agents, token)
}

func (a *automation) configure(settings Settings) {
	a.jobs.Configure(settings.Cron)
	a.inbound.Configure(settings.Hooks)
}

func (a *automation) start() error {
	if err := a.runs.Recover(); err != nil {
		return err
	}
	a.queue.Start()
	a.jobs.Start()
	return nil
}

func (a *automation) drain() {
	a.jobs.Close()
	a.runs.Drain()
}

// handOver has a gateway that started during this command look for the work that the command added.
func (a *automation) handOver(ctx context.Context, options Options) {
	if !a.changed.Load() {
		return
	}
	if contact, _ := Find(ctx, options.Home); contact != nil {
		if client, err := contact.Dialer().Dial(ctx); err == nil {
			_, _ = client.Call(ctx, "cron.status", nil) // If it has gone again, its next start finds the work.
			client.Close()
		}
	}
}

func (g *gateway) consolidateMemory(ctx context.Context) (string, error) {
	tidied, err := memory.Consolidate(ctx, g.store)
	return fmt.Sprintf("Near-duplicates removed: %d. Notes merged: %d.", tidied.Removed, tidied.Merged), err
}

func (g *gateway) pruneTraces(context.Context) (string, error) {
	removed, err := g.store.PruneHistory(tracesKept, time.Now())
	return fmt.Sprintf("Traces removed: %d.", removed), err
}

func (a *automation) servePlugin(ctx context.Context, pluginID string, order plugin.JobOrder) (any, error) {
	return a.jobs.ServePlugin(ctx, pluginID, order)
}
