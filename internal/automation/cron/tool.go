package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const maxListed = 100

// Plugin is the cron tool.
type Plugin struct {
	// Scheduler is set before the first call.
	Scheduler *Scheduler
}

// ID implements [plugin.Plugin].
func (*Plugin) ID() string { return "chela-cron" }

// Close implements [plugin.Plugin].
func (*Plugin) Close() error { return nil }

// When is a schedule as a person or a model gives it: one of Cron, Every and At.
type When struct {
	Cron  string `json:"cron,omitempty" jsonschema:"an expression, such as 0 9 * * 1-5"`
	Every string `json:"every,omitempty" jsonschema:"an interval, such as 30m"`
	At    string `json:"at,omitempty" jsonschema:"once: 2031-05-17 09:30, or a wait such as 20m"`
	Zone  string `json:"tz,omitempty" jsonschema:"the person's IANA time zone, if known"`
}

// Schedule is not settled yet.
func (w When) Schedule() (Schedule, error) {
	switch {
	case w.Cron != "" && w.Every+w.At == "":
		return Schedule{Kind: KindCron, Expr: w.Cron, Zone: w.Zone}, nil
	case w.At != "" && w.Every+w.Cron == "":
		return Schedule{Kind: KindAt, At: w.At, Zone: w.Zone}, nil
	case w.Every != "" && w.At+w.Cron == "":
		interval, err := text.Duration(w.Every)
		return Schedule{Kind: KindEvery, EveryMS: interval.Milliseconds(), Zone: w.Zone}, err
	}
	return Schedule{}, errors.New("say when, with exactly one of cron, every and at")
}

// Patch sets a job's schedule, and leaves its zone.
func (w When) Patch() (config.Tree, error) {
	s, err := w.Schedule()
	return config.Tree{"schedule": config.Tree{"kind": s.Kind, "expr": s.Expr, "everyMs": s.EveryMS, "at": s.At}}, err
}

type arguments struct {
	Action string `json:"action" jsonschema:"add, list, remove, disable or enable"`
	Name   string `json:"name,omitempty" jsonschema:"the job's name or id"`
	When
	Prompt string `json:"prompt,omitempty" jsonschema:"a task for you each time; you will not see this conversation"`
	Say    string `json:"say,omitempty" jsonschema:"instead of prompt, a reminder that is sent as it is"`
}

// Register implements [plugin.Plugin].
func (p *Plugin) Register(api plugin.API) error {
	tool := plugin.NewTool("cron", "Schedule a reminder or a task, once or recurring. Its result is sent to this chat.",
		func(ctx context.Context, caller plugin.Caller, args arguments) (plugin.Result, error) {
			reply, err := p.Scheduler.act(ctx, caller, args)
			return plugin.Result{Content: plugin.Text(reply)}, err
		})
	tool.Group = "automation"
	api.RegisterTool(tool)
	return nil
}

func (s *Scheduler) act(ctx context.Context, caller plugin.Caller, args arguments) (string, error) {
	scope, action := Scope(makerKey(caller)), strings.ToLower(strings.TrimSpace(args.Action))
	if caller.Channel == host.WebhookChannel {
		return "", errors.New("a webhook's run cannot manage jobs")
	}
	// A job would run without the limits of this call.
	if startsWork := action == "enable" || action == "add" && args.Say == ""; startsWork && (host.Narrowed(ctx) || caller.Subagent != "") {
		return "", errors.New("where tools are limited, as in a subagent, a job can only say something; ask for it in the chat itself")
	}
	var job *Job
	var err error
	switch action {
	case "list":
		page, err := s.List(store.CronFilter{Maker: string(scope)}, store.CronPage{Limit: maxListed})
		var lines []string
		for _, job := range page.Jobs {
			lines = append(lines, job.summary(1))
		}
		if page.Total > len(lines) {
			lines = append(lines, fmt.Sprintf("And %d more.", page.Total-len(lines)))
		}
		return cmp.Or(strings.Join(lines, "\n"), "There are no jobs."), err
	case "remove":
		if job, err = s.Remove(scope, args.Name); err == nil {
			return "Removed " + job.Name + ".", nil
		}
	case "enable", "disable":
		job, err = s.Update(ctx, scope, args.Name, config.Tree{"enabled": action == "enable"})
	case "add":
		job, err = s.addFromChat(ctx, caller, args)
	default:
		err = errors.New("action must be add, list, remove, disable or enable")
	}
	if err != nil {
		return "", err
	}
	return strings.Join(append([]string{job.summary(3)}, job.Warnings...), "\nNote: "), nil
}

func (s *Scheduler) addFromChat(ctx context.Context, caller plugin.Caller, args arguments) (*Job, error) {
	if strings.HasPrefix(caller.SessionKey, "agent:"+caller.AgentID+":"+store.RunSessionPrefix) {
		return nil, errors.New("a job's or an SOP's run cannot add jobs, as there is no chat here to answer in")
	}
	schedule, err := args.Schedule()
	if err != nil {
		return nil, err
	}
	if (args.Prompt == "") == (args.Say == "") {
		return nil, errors.New("give either prompt or say")
	}
	spec := Spec{
		Name: args.Name, AgentID: caller.AgentID, SessionKey: caller.SessionKey, Schedule: schedule, DeleteAfterRun: schedule.Kind == KindAt,
		Payload: Payload{Kind: AgentTurn, Message: args.Prompt}, Delivery: Delivery{Mode: "announce"},
	}
	if args.Say != "" {
		spec.Payload = Payload{Kind: Say, Text: args.Say}
	}
	if s.runs.Host.HasChannel(ctx, caller.Channel) {
		spec.Delivery.Channel, spec.Delivery.AccountID, spec.Delivery.To = caller.Channel, caller.AccountID, caller.ChatID
	}
	return s.Add(ctx, spec, caller)
}

func (j *Job) summary(slots int) string {
	return fmt.Sprintf("%s (id %s): %s; %s", j.Name, j.ID, j.Schedule, cmp.Or(strings.Join(j.NextInWords(slots, time.Now()), ", then "), "disabled"))
}

// NextInWords says when the job will next run.
func (j *Job) NextInWords(count int, now time.Time) (words []string) {
	if j.State.NextRunAt == 0 {
		return nil
	}
	next := time.UnixMilli(j.State.NextRunAt)
	for _, slot := range append([]time.Time{next}, j.Schedule.upcoming(next, count-1)...) {
		words = append(words, j.Schedule.Words(slot, now))
	}
	return words
}
