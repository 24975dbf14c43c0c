package cron

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/automation/sop"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	maxJobBytes  = 64 << 10
	maxNameBytes = 200
)

// The kinds of [Payload].
const (
	AgentTurn   = "agentTurn"
	SystemEvent = "systemEvent"
	Say         = "say"
	Tool        = "tool"
	SOP         = "sop"
	chore       = "system"
)

// A Job is what was asked for, and what the gateway adds to that. Its shape is OpenClaw's.
type Job struct {
	ID string `json:"id"`
	Spec
	// Maker is whose rights it runs with. No edit changes that.
	Maker     plugin.Caller `json:"maker"`
	CreatedAt int64         `json:"createdAtMs"`
	UpdatedAt int64         `json:"updatedAtMs"`
	Revision  string        `json:"configRevision"`
	State     State         `json:"state"`
	// Warnings are given when it is added or edited.
	Warnings []string `json:"warnings,omitempty"`
}

// A Spec is the part of a job that can be set.
type Spec struct {
	Name           string   `json:"name"`
	Description    string   `json:"description,omitempty"`
	Enabled        *bool    `json:"enabled,omitempty"`
	DeleteAfterRun bool     `json:"deleteAfterRun,omitempty"`
	AgentID        string   `json:"agentId,omitempty"`
	Schedule       Schedule `json:"schedule"`
	Payload        Payload  `json:"payload"`
	Delivery       Delivery `json:"delivery,omitzero"`
	Policy         Policy   `json:"policy,omitzero"`
	// SessionKey is the conversation that it was made in. SessionTarget is where it runs: "isolated", "main", "current" or "session:<key>".
	SessionKey    string `json:"sessionKey,omitempty"`
	SessionTarget string `json:"sessionTarget,omitempty"`
	WakeMode      string `json:"wakeMode,omitempty"`
	// Trigger is read only to be refused: a job that ignored its condition would run when it should not.
	Trigger any `json:"trigger,omitempty"`
}

// A Payload is what a job does.
type Payload struct {
	Kind           string      `json:"kind"`
	Message        string      `json:"message,omitempty"`
	Text           string      `json:"text,omitempty"`
	Model          string      `json:"model,omitempty"`
	Tool           string      `json:"tool,omitempty"`
	Args           config.Tree `json:"args,omitempty"`
	SOP            string      `json:"sop,omitempty"`
	Input          config.Tree `json:"input,omitempty"`
	TimeoutSeconds float64     `json:"timeoutSeconds,omitempty"`
	// ToolsAllow is read only to be refused, as ignoring it would widen a job's rights.
	ToolsAllow []string `json:"toolsAllow,omitempty"`
}

// Delivery says where the result goes. Mode is "none", "announce" or "webhook".
type Delivery struct {
	Mode      string `json:"mode,omitempty"`
	Channel   string `json:"channel,omitempty"`
	AccountID string `json:"accountId,omitempty"`
	To        string `json:"to,omitempty"`
}

// Policy says what to do when things go wrong.
type Policy struct {
	// Missed is "run" for one run in place of the slots that passed with no gateway, or "skip" for only a record of them.
	Missed string `json:"missed,omitempty"`
	// Overlap is "skip", "queue" or "allow", for a slot that comes while an earlier run is under way.
	Overlap    string `json:"overlap,omitempty"`
	Retries    int    `json:"retries,omitempty"`
	RetryDelay string `json:"retryDelay,omitempty"`
	Repeatable bool   `json:"repeatable,omitempty"`
}

// State is how a job stands. Only NextRunAt is stored with it; the rest is read from its history.
type State struct {
	NextRunAt          int64         `json:"nextRunAtMs,omitempty"`
	RunningAt          int64         `json:"runningAtMs,omitempty"`
	LastRunAt          int64         `json:"lastRunAtMs,omitempty"`
	LastRunStatus      runner.Status `json:"lastRunStatus,omitempty"`
	LastError          string        `json:"lastError,omitempty"`
	LastDurationMS     int64         `json:"lastDurationMs,omitempty"`
	LastDeliveryStatus string        `json:"lastDeliveryStatus,omitempty"`
	LastDeliveryError  string        `json:"lastDeliveryError,omitempty"`
	ConsecutiveErrors  int           `json:"consecutiveErrors,omitempty"`
}

// Source is what the job's runs are filed under.
func Source(jobID string) string { return "cron:" + jobID }

// makerKey is the same for all that one person or plugin makes with one agent.
func makerKey(maker plugin.Caller) string {
	if maker.Owner {
		return "owner " + maker.AgentID
	}
	return fmt.Sprintf("%q", []string{maker.AgentID, maker.Plugin, maker.Channel, maker.AccountID, maker.SenderID})
}

func (j *Job) row() store.CronRow {
	row := store.CronRow{ID: j.ID, Name: j.Name, Maker: makerKey(j.Maker), Enabled: *j.Enabled, NextRunAt: j.State.NextRunAt, UpdatedAt: j.UpdatedAt, Body: j}
	if j.Payload.Kind == chore {
		row.Maker = chore
	}
	return row
}

// choose puts a word in its proper letter case, or the first choice in place of none.
func choose(key string, word *string, choices ...string) error {
	written := cmp.Or(strings.TrimSpace(*word), choices[0])
	at := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, written) })
	if at < 0 {
		return fmt.Errorf("%s is %.40q, but must be one of %s", key, written, strings.Join(choices, ", "))
	}
	*word = choices[at]
	return nil
}

// tidy fills in the defaults, and refuses what cannot be meant.
func (s *Spec) tidy() error {
	p, d := &s.Payload, &s.Delivery
	if p.Kind != chore {
		if err := choose("payload.kind", &p.Kind, AgentTurn, SystemEvent, Say, Tool, SOP); err != nil {
			return err
		}
	}
	if d.Mode == "" && d.Channel+d.To != "" {
		d.Mode = "announce"
	}
	if s.SessionTarget == "" && p.Kind == SystemEvent {
		s.SessionTarget = "main"
	}
	s.Enabled, s.WakeMode = cmp.Or(s.Enabled, new(true)), "now"
	s.Name = text.OneLine(cmp.Or(strings.TrimSpace(s.Name), text.Shorten(cmp.Or(p.Message, p.Text, p.Tool, p.SOP), 40)))
	d.Channel, d.To = strings.TrimSpace(d.Channel), strings.TrimSpace(d.To)
	err := cmp.Or(
		choose("delivery.mode", &d.Mode, "none", "announce", "webhook"),
		choose("policy.missed", &s.Policy.Missed, "run", "skip"),
		choose("policy.overlap", &s.Policy.Overlap, "skip", "queue", "allow"),
	)
	if !strings.HasPrefix(s.SessionTarget, "session:") {
		err = cmp.Or(err, choose("sessionTarget", &s.SessionTarget, "isolated", "main", "current"))
	}
	return cmp.Or(err, s.check())
}

func (s *Spec) check() error {
	p, d := s.Payload, s.Delivery
	encoded, _ := json.Marshal(s)
	needed := map[string][2]string{AgentTurn: {"message", p.Message}, SystemEvent: {"text", p.Text}, Say: {"text", p.Text}, Tool: {"tool", p.Tool}, SOP: {"sop", p.SOP}}[p.Kind]
	switch {
	case len(encoded) > maxJobBytes || len(s.Name) > maxNameBytes:
		return fmt.Errorf("a job is at most %d KiB, and its name %d bytes", maxJobBytes>>10, maxNameBytes)
	case p.Kind != chore && strings.TrimSpace(needed[1]) == "":
		return fmt.Errorf("a payload of the kind %s needs its %s", p.Kind, needed[0])
	case p.Args != nil && p.Kind != Tool, p.Input != nil && p.Kind != SOP, p.Model != "" && p.Kind != AgentTurn:
		return errors.New("args goes only with a tool, input with an SOP, and model with a message")
	case s.Trigger != nil:
		return errors.New("a job cannot have a trigger; run an SOP, whose steps have conditions")
	case p.ToolsAllow != nil && !slices.Contains(p.ToolsAllow, "*"):
		return errors.New("a job cannot have toolsAllow; give it an agent whose tools are limited")
	case p.TimeoutSeconds < 0 || p.TimeoutSeconds > maxInterval.Seconds():
		return errors.New("payload.timeoutSeconds must be from 0 to 10 years")
	case d.Mode == "webhook" && d.To == "":
		return errors.New("delivery to a webhook needs its URL, in delivery.to")
	case d.Mode == "announce" && (d.To == "") != (d.Channel == "" || d.Channel == "last"):
		return errors.New("delivery to a chat needs both its channel and whom to send to")
	}
	return s.withPolicy(sop.Action{Say: "-"}).Validate()
}

// withPolicy gives an action the job's retries and timeout, where it has none of its own.
func (s *Spec) withPolicy(action sop.Action) sop.Action {
	if action.Approval != "" {
		return action
	}
	if s.Payload.TimeoutSeconds > 0 {
		action.Timeout = cmp.Or(action.Timeout, text.ShortDuration(time.Duration(s.Payload.TimeoutSeconds*float64(time.Second))))
	}
	action.Retries, action.RetryDelay = cmp.Or(action.Retries, s.Policy.Retries), cmp.Or(action.RetryDelay, s.Policy.RetryDelay)
	// Only an SOP's file can say which of its steps are safe to repeat.
	action.Repeatable = action.Repeatable || s.Payload.Kind != SOP && (s.Policy.Repeatable || s.Payload.Kind == Say)
	return action
}

// conversation is the one that the job runs in, or "" for a new one each time.
func (j *Job) conversation() string {
	switch j.SessionTarget {
	case "isolated":
		return ""
	case "current":
		return cmp.Or(j.SessionKey, "main")
	}
	return cmp.Or(strings.TrimPrefix(j.SessionTarget, "session:"), "main")
}

// Target is where its results go. With no chat named, that is the conversation that it was made in.
func (j *Job) Target() runner.Target {
	switch d := j.Delivery; {
	case d.Mode == "webhook":
		return runner.Target{URL: d.To}
	case d.Mode == "announce" && d.To != "":
		return runner.Target{Channel: d.Channel, AccountID: d.AccountID, To: d.To, SessionKey: j.SessionKey}
	case d.Mode == "announce" && (j.conversation() == "" || j.Payload.Kind != AgentTurn && j.Payload.Kind != SystemEvent):
		return runner.Target{SessionKey: cmp.Or(j.SessionKey, "agent:"+j.AgentID+":main")}
	}
	return runner.Target{}
}

// work reads the job's SOP, if it has one, as that is now.
func (j *Job) work(runs *runner.Runner) (runner.Work, error) {
	p, caller := j.Payload, j.Maker
	caller.AgentID, caller.SessionKey = j.AgentID, j.conversation()
	var action sop.Action
	work := runner.Work{Verbatim: true, Caller: caller}
	switch p.Kind {
	case SOP:
		work, err := runs.LoadSOP(p.SOP, p.Input, caller)
		for i, step := range work.Procedure.Steps {
			work.Procedure.Steps[i].Action = j.withPolicy(step.Action)
		}
		return work, err
	case AgentTurn:
		action = sop.Action{Prompt: p.Message, Model: p.Model}
	case SystemEvent:
		action.Prompt = p.Text
	case Say:
		action.Say = p.Text
	case Tool:
		action = sop.Action{Tool: p.Tool, Args: p.Args}
	case chore:
		work.Chore, work.Caller.AgentID = j.ID, ""
	}
	work.Procedure = runner.Single(j.withPolicy(action))
	return work, nil
}

// patched lays a patch over a spec. A null removes, and arguments, or a schedule or payload of another kind, replace the old ones whole.
func (s Spec) patched(patch config.Tree) (patched Spec, err error) {
	encoded, _ := json.Marshal(s)
	tree, err := config.Parse("job.json", encoded)
	if err != nil {
		return s, err
	}
	for key, was := range map[string]string{"schedule": s.Schedule.Kind, "payload": s.Payload.Kind} {
		if kind, given := config.Get(patch, key, "kind"); given && kind != was {
			delete(tree, key)
		}
	}
	if _, given := config.Get(patch, "schedule", "everyMs"); given {
		tree = config.Without(tree, "schedule", "anchorMs")
	}
	for _, key := range []string{"args", "input"} {
		if _, given := config.Get(patch, "payload", key); given {
			tree = config.Without(tree, "payload", key)
		}
	}
	_, err = config.Decode(config.Merge(tree, patch), &patched)
	return patched, err
}
