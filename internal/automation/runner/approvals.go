package runner

import (
	"github.com/chela-gateway/chela/internal/guard/approval"
	"github.com/chela-gateway/chela/internal/store"
)

// Questions implements [approval.Stored].
func (r *Runner) Questions() (requests []approval.Request) {
	runs, err := store.AllOpenJobRuns[Run](r.Store)
	if err != nil {
		r.Log.Error("could not list the runs that wait for approval", "error", err)
	}
	for _, run := range runs {
		if asking := run.Approval(); asking != nil && !run.CancelWanted {
			requests = append(requests, approval.Request{
				ID: run.ID, Tool: "the SOP " + run.SOP, Args: []byte("{}"), Question: asking.Question, AgentID: run.Caller.AgentID, RunID: run.ID, ExpiresAt: asking.Until,
			})
		}
	}
	return requests
}

// Decide implements [approval.Stored].
func (r *Runner) Decide(id string, approve bool) error { return r.Answer(id, "", approve) }
