package api

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/automation/sop"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/store"
)

// SOPParams name an SOP. Only "sop.validate" takes the Path of a file.
type SOPParams struct {
	Name    string      `json:"name,omitempty"`
	Path    string      `json:"path,omitempty"`
	AgentID string      `json:"agentId,omitempty"`
	Input   config.Tree `json:"input,omitempty"`
}

// A CheckedSOP has an Error if it cannot run.
type CheckedSOP struct {
	Name string `json:"name"`
	sop.Procedure
	Error string `json:"error,omitempty"`
}

// SOPList is the result of "sop.list" and "sop.validate".
type SOPList struct {
	Folder string       `json:"folder"`
	SOPs   []CheckedSOP `json:"sops"`
}

func (a *Automation) listSOPs(ctx context.Context, call Call, params SOPParams) (SOPList, error) {
	return a.validateSOP(ctx, call, SOPParams{Name: params.Name, AgentID: params.AgentID})
}

func (a *Automation) validateSOP(ctx context.Context, call Call, params SOPParams) (list SOPList, err error) {
	caller, err := a.owner(call, params.AgentID)
	if err != nil {
		return list, err
	}
	names, load := []string{params.Name}, a.Runs.SOPs.Load
	if params.Path != "" {
		names, load = []string{filepath.Base(params.Path)}, func(string) (sop.Procedure, error) { return sop.ReadFile(params.Path) }
	} else if params.Name == "" {
		names, err = a.Runs.SOPs.Names()
	}
	list = SOPList{string(a.Runs.SOPs), []CheckedSOP{}}
	for _, name := range names {
		procedure, problem := load(name)
		if problem == nil {
			problem = a.Runs.Check(ctx, runner.Work{Procedure: procedure, Caller: caller})
		}
		checked := CheckedSOP{Name: sop.Normal(name), Procedure: procedure}
		if problem != nil {
			checked.Error = problem.Error()
		}
		list.SOPs = append(list.SOPs, checked)
	}
	return list, err
}

func (a *Automation) runSOP(ctx context.Context, call Call, _ struct{}) (*runner.Run, error) {
	var params SOPParams
	if err := decodeExactly(call, &params); err != nil {
		return nil, err
	}
	caller, err := a.owner(call, params.AgentID)
	if err != nil {
		return nil, err
	}
	work, err := a.Runs.LoadSOP(params.Name, params.Input, caller)
	if err == nil {
		err = a.Runs.Check(ctx, work)
	}
	if err != nil {
		return nil, err
	}
	run := &runner.Run{ID: runner.NewID(), Source: "sop:" + work.SOP, Title: "The SOP " + work.SOP, Work: work}
	return run, a.Runs.Start(run)
}

func (a *Automation) runsOfSOP(_ context.Context, _ Call, params HistoryParams) (History, error) {
	params.IncludeOpen = true
	return a.page(store.JobRunPage{SOP: cmp.Or(sop.Normal(params.Name), "-")}, params)
}

// RunParams name a run of an SOP, a job or a webhook.
type RunParams struct {
	RunID string `json:"runId"`
	// Wait holds the answer until the run is over or needs approval.
	Wait bool `json:"wait,omitempty"`
	// Approve and Step are for "sop.answer". Step, if given, must be the one that waits.
	Approve bool   `json:"approve,omitempty"`
	Step    string `json:"step,omitempty"`
}

func (a *Automation) showRun(ctx context.Context, _ Call, params RunParams) (*runner.Run, error) {
	if params.Wait {
		return a.Runs.Await(ctx, params.RunID)
	}
	return a.Runs.Get(params.RunID)
}

func (a *Automation) cancelRun(ctx context.Context, call Call, params RunParams) (*runner.Run, error) {
	if err := a.Runs.Cancel(params.RunID); err != nil {
		return nil, err
	}
	return a.showRun(ctx, call, params)
}

func (a *Automation) answerRun(ctx context.Context, call Call, params RunParams) (*runner.Run, error) {
	if err := a.Runs.Answer(params.RunID, params.Step, params.Approve); err != nil {
		return nil, err
	}
	return a.showRun(ctx, call, params)
}
