package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/chela-gateway/chela/internal/automation/cron"
	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

// Automation is the methods of cron jobs and SOPs.
type Automation struct {
	Jobs *cron.Scheduler
	Runs *runner.Runner
	// Clients lists those who are connected.
	Clients func() []*Client
}

// Methods lists them.
func (a *Automation) Methods() Methods {
	methods := Methods{
		"cron.add":     Handle(ScopeAdmin, a.add),
		"cron.update":  Handle(ScopeAdmin, a.update),
		"cron.remove":  Handle(ScopeAdmin, a.remove),
		"cron.run":     Handle(ScopeAdmin, a.runNow),
		"cron.get":     Handle(ScopeRead, a.get),
		"cron.list":    Handle(ScopeRead, a.list),
		"cron.runs":    Handle(ScopeRead, a.history),
		"cron.status":  Handle(ScopeRead, a.status),
		"cron.preview": Handle(ScopeRead, a.preview),

		"sop.list":     Handle(ScopeRead, a.listSOPs),
		"sop.validate": Handle(ScopeAdmin, a.validateSOP),
		"sop.run":      Handle(ScopeAdmin, a.runSOP),
		"sop.runs":     Handle(ScopeRead, a.runsOfSOP),
		"sop.show":     Handle(ScopeRead, a.showRun),
		"sop.cancel":   Handle(ScopeAdmin, a.cancelRun),
		"sop.answer":   Handle(ScopeApprovals, a.answerRun),
	}
	for name, method := range methods {
		run := method.Run
		method.Run = func(ctx context.Context, call Call) (any, error) {
			result, err := run(ctx, call)
			if _, refused := errors.AsType[runner.Refusal](err); refused {
				err = invalid("%v", err)
			}
			return result, err
		}
		methods[name] = method
	}
	return methods
}

// decodeExactly is for params that hold a tool's arguments, whose long numbers must keep their digits.
func decodeExactly(call Call, into any) error {
	tree, err := config.Parse("params", call.Params)
	if err == nil {
		_, err = config.Decode(tree, into)
	}
	if err != nil {
		return invalid("invalid %s params: %v", call.Method, err)
	}
	return nil
}

func (a *Automation) owner(call Call, agentID string) (plugin.Caller, error) {
	caller, err := Target{AgentID: agentID}.Owner(a.Runs.Sessions, call.Client.Channel)
	caller.SessionKey = ""
	return caller, err
}

// Paging is where a page lies in its list.
type Paging struct {
	Offset     int  `json:"offset"`
	Limit      int  `json:"limit"`
	HasMore    bool `json:"hasMore"`
	NextOffset *int `json:"nextOffset"`
}

func pageAt(offset, limit int) Paging {
	return Paging{Offset: max(offset, 0), Limit: min(cmp.Or(max(limit, 0), defaultPage), defaultPage)}
}

func (p Paging) of(total int) Paging {
	if p.HasMore = p.Offset < total-p.Limit; p.HasMore {
		p.NextOffset = new(p.Offset + p.Limit)
	}
	return p
}

// HistoryParams are those of "cron.runs" and "sop.runs". With no id, all jobs are meant.
type HistoryParams struct {
	JobParams
	// Name is an SOP's, and Hook an inbound webhook's.
	Name  string `json:"name,omitempty"`
	Hook  string `json:"hook,omitempty"`
	RunID string `json:"runId,omitempty"`
	// IncludeOpen adds the runs that are not over, which OpenClaw's clients do not expect.
	IncludeOpen bool `json:"includeOpen,omitempty"`
	Offset      int  `json:"offset,omitempty"`
	Limit       int  `json:"limit,omitempty"`
}

// History is a page of runs, the newest first.
type History struct {
	Entries []runner.Entry `json:"entries"`
	Total   int            `json:"total"`
	Paging
}

func (a *Automation) page(page store.JobRunPage, params HistoryParams) (History, error) {
	paging := pageAt(params.Offset, params.Limit)
	page.Offset, page.Limit, page.OnlyOver = paging.Offset, paging.Limit, !params.IncludeOpen
	runs, total, err := a.Runs.List(page)
	history := History{make([]runner.Entry, len(runs)), total, paging.of(total)}
	for i := range runs {
		history.Entries[i] = runs[i].Entry()
	}
	return history, err
}

// tell makes the payload only if someone is listening.
func (a *Automation) tell(payload func() any) {
	masked := sync.OnceValue(func() json.RawMessage {
		encoded, _ := json.Marshal(payload())
		return a.Runs.Redactor.JSON(encoded)
	})
	for _, client := range a.Clients() {
		if client.permit(ScopeRead) == nil {
			client.Send(CronEvent, masked())
		}
	}
}
