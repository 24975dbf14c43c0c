package web

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/automation/cron"
	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/automation/sop"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/guard/approval"
	"github.com/chela-gateway/chela/internal/text"
)

// localMoment is how a browser's date and time picker writes.
const localMoment = "2006-01-02T15:04:05"

func (v *visit) automationFrame(title string, poll time.Duration) frame {
	f := v.frame(title, "automation", poll)
	f.watch = api.CronEvent
	return f
}

func (v *visit) history(method string, params api.HistoryParams) api.History {
	params.IncludeOpen, params.Offset, params.Limit = true, v.number("offset"), pageSize
	return call[api.History](v, method, params)
}

func automationPage(v *visit) templ.Component {
	var body templ.Component
	switch v.text("tab") {
	case "runs":
		history, names := v.history("cron.runs", api.HistoryParams{}), map[string]string{}
		for _, entry := range history.Entries {
			if _, known := names[entry.JobID]; !known {
				lookup := *v // A job that was removed still has its runs.
				names[entry.JobID] = cmp.Or(call[cron.Job](&lookup, "cron.get", api.JobParams{ID: entry.JobID}).Name, "A removed job")
			}
		}
		body = runsView(v, history, names)
	case "sops":
		body = sopsView(call[api.SOPList](v, "sop.list", nil))
	default:
		body = jobsView(v, call[api.JobList](v, "cron.list", api.JobListParams{IncludeDisabled: true, Query: v.text("q"), SortBy: "name", Offset: v.number("offset"), Limit: pageSize}))
	}
	return automationView(v, v.automationFrame("Automation", slowPoll), body)
}

func newJobPage(v *visit) templ.Component {
	job := cron.Job{Spec: cron.Spec{Schedule: cron.Schedule{Kind: cron.KindCron, Expr: "0 9 * * 1-5"}, Payload: cron.Payload{Kind: cron.AgentTurn}}}
	return newJobView(v.frame("New job", "automation", 0), jobForm(job, v.agents()))
}

func jobPage(v *visit) templ.Component {
	job := call[cron.Job](v, "cron.get", api.JobParams{ID: v.PathValue("id")})
	if v.text("tab") == "edit" {
		return jobView(v, v.frame(job.Name, "automation", 0), job, jobForm(job, v.agents()))
	}
	return jobView(v, v.automationFrame(job.Name, slowPoll), job, runsView(v, v.history("cron.runs", api.HistoryParams{JobParams: api.JobParams{ID: job.ID}}), nil))
}

func isOn(job cron.Job) bool { return job.Enabled == nil || *job.Enabled }

func pausing(job cron.Job) order {
	return order{method: "cron.update", params: object{"id": job.ID, "patch": object{"enabled": !isOn(job)}}}
}

// isChore reports whether a job is one of Chela's own, whose work cannot be changed.
func isChore(job cron.Job) bool {
	return !slices.Contains([]string{cron.AgentTurn, cron.SystemEvent, cron.Say, cron.Tool, cron.SOP}, job.Payload.Kind)
}

func describeWork(job cron.Job) string {
	p := job.Payload
	return cmp.Or(job.Description, pick(p.Tool == "", "", "Calls "+p.Tool), pick(p.SOP == "", "", "Runs the procedure "+p.SOP), p.Message, p.Text)
}

func intervalOf(s cron.Schedule) string {
	return pick(s.EveryMS == 0, "", text.ShortDuration(time.Duration(s.EveryMS)*time.Millisecond))
}

func momentOf(s cron.Schedule) string {
	moment, err := time.Parse(time.RFC3339, s.At)
	zone, zoneErr := cron.LoadZone(s.Zone)
	if err != nil || zoneErr != nil {
		return ""
	}
	return moment.In(zone).Format(localMoment)
}

func (v *visit) schedule() cron.Schedule {
	s := cron.Schedule{Kind: v.text("when")}
	switch s.Kind {
	case cron.KindEvery:
		interval, err := text.Duration(v.text("every"))
		if s.EveryMS = interval.Milliseconds(); err != nil {
			v.fail("%w", err)
		}
	case cron.KindAt:
		s.At, s.Zone = v.text("at"), v.text("zone")
	default:
		s.Expr, s.Zone = v.text("expr"), v.text("zone")
	}
	return s
}

type slot struct{ Words string }

func previewSchedule(v *visit) outcome {
	next := call[struct{ Next []slot }](v, "cron.preview", object{"schedule": v.schedule()}).Next
	problem := v.err
	v.err = nil // A schedule that is half typed is no failure.
	return outcome{Output: v.html(slotsView(next, problem))}
}

func (v *visit) payload() object {
	switch kind := v.text("what"); kind {
	case cron.Tool:
		return object{"kind": kind, "tool": v.text("tool"), "args": v.parseObject("args")}
	case cron.SOP:
		return object{"kind": kind, "sop": v.text("sop"), "input": v.parseObject("input")}
	case cron.Say:
		return object{"kind": kind, "text": v.text("text")}
	default:
		return object{"kind": kind, pick(kind == cron.SystemEvent, "text", "message"): v.text("message")}
	}
}

func saveJob(v *visit) outcome {
	id, schedule := v.text("id"), v.schedule()
	retries, _ := strconv.Atoi(v.text("retries"))
	spec := object{
		"name": v.text("name"), "schedule": schedule, "agentId": v.text("agent"),
		"delivery": object{"mode": v.text("mode"), "channel": v.text("channel"), "to": v.text("to")},
		"policy":   object{"missed": v.text("missed"), "overlap": v.text("overlap"), "retries": retries},
	}
	if v.text("what") != "" {
		spec["payload"] = v.payload()
	}
	var job cron.Job
	if id == "" {
		job = call[cron.Job](v, "cron.add", spec)
	} else {
		// A schedule that is sent again would count its interval from now.
		old := call[cron.Job](v, "cron.get", api.JobParams{ID: id}).Schedule
		if old.At, old.AnchorMS = strings.TrimSuffix(momentOf(old), pick(len(schedule.At) < len(localMoment), ":00", "")), 0; old == schedule {
			delete(spec, "schedule")
		}
		job = call[cron.Job](v, "cron.update", object{"id": id, "patch": spec})
	}
	return outcome{Toast: strings.TrimSpace("Saved. " + sentence(strings.Join(job.Warnings, "; "))), Go: link(at("jobs", job.ID))}
}

func sopPage(v *visit) templ.Component {
	var procedure api.CheckedSOP
	if found := call[api.SOPList](v, "sop.list", api.SOPParams{Name: v.PathValue("name")}).SOPs; len(found) > 0 {
		procedure = found[0]
	}
	return sopView(v, v.automationFrame(procedure.Name, slowPoll), procedure, v.history("sop.runs", api.HistoryParams{Name: procedure.Name}))
}

func startSOP(v *visit) outcome {
	params := api.SOPParams{Name: v.PathValue("name"), Input: config.Tree{}}
	for name := range v.Form {
		if key, isInput := strings.CutPrefix(name, "input."); isInput && v.text(name) != "" {
			params.Input[key] = v.text(name)
		}
	}
	return outcome{Go: link(at("runs", call[runner.Run](v, "sop.run", params).ID))}
}

func runPage(v *visit) templ.Component {
	run := call[runner.Run](v, "sop.show", api.RunParams{RunID: v.PathValue("id")})
	f := v.automationFrame(run.Title, pick(run.Status.Over(), 0, livePoll/2))
	f.approvals = slices.DeleteFunc(f.approvals, func(request approval.Request) bool { return request.ID == run.ID }) // Its step asks.
	return runView(f, run)
}

// originOf links to the job or the procedure that a run is of.
func originOf(run runner.Run) string {
	switch kind, name, _ := strings.Cut(run.Source, ":"); kind {
	case "cron":
		return link(at("jobs", name))
	case "sop":
		return link(at("sops", name))
	}
	return link("automation")
}

func stepOf(run runner.Run, id string) sop.Step {
	for _, step := range run.Procedure.Steps {
		if step.ID == id {
			return step
		}
	}
	return sop.Step{}
}

func describeAction(a *sop.Action) string {
	switch {
	case a == nil:
		return ""
	case a.Tool != "":
		return "Call " + a.Tool + pick(len(a.Args) == 0, "", " "+toJSON(a.Args))
	case a.Approval != "":
		return "Ask you: " + a.Approval
	case a.Prompt != "":
		return "Ask the agent: " + a.Prompt
	}
	return pick(a.Say == "", "", "Say: "+a.Say)
}
