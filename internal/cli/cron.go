package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/automation/cron"
	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/text"
)

func (a *app) cronCommand() *cobra.Command {
	enable := func(enabled bool) func(context.Context, []string) error {
		return func(ctx context.Context, args []string) error {
			return a.updateJob(ctx, args[0], config.Tree{"enabled": enabled})
		}
	}
	return group("cron", "Schedule jobs, and see how they went",
		a.addJobCommand(),
		command("list", "List the jobs, the next to run first", 0, 0, a.listJobs),
		command("show JOB", "Show a job, by its id or name", 1, 1, func(ctx context.Context, args []string) error {
			return errorOf(show(ctx, a, "cron.get", api.JobParams{ID: args[0]}, a.describeJob))
		}),
		a.editJobCommand(),
		command("enable JOB", "Have a job run again", 1, 1, enable(true)),
		command("disable JOB", "Hold a job back", 1, 1, enable(false)),
		a.withoutNotices(a.runJobCommand()),
		a.jobRunsCommand(),
		a.cancelCommand(),
		command("rm JOB", "Remove a job; its history stays", 1, 1, func(ctx context.Context, args []string) error {
			return errorOf(show(ctx, a, "cron.remove", api.JobParams{ID: args[0]}, func(map[string]bool) { a.say("Removed %s.", args[0]) }))
		}),
	)
}

// jobFlags are the flags of add and edit: name, the key of a job that it sets, and help. A flag that says what to run also sets the payload's kind.
var jobFlags = [][3]string{
	{"name", "name", "what to call it"},
	{"description", "description", "what it is for"},
	{"cron", "", "run on an `expression` of 5 or 6 fields, such as \"0 9 * * 1-5\""},
	{"every", "", "run at an `interval`, such as 15m"},
	{"at", "", "run once, at a `time` such as \"2031-05-17 09:30\" or after a wait such as 20m"},
	{"tz", "schedule.tz", "the IANA `zone` of --cron or --at (default cron.timezone, or this machine's)"},
	{"message", "payload.message", "have the agent answer this `prompt`"},
	{"say", "payload.text", "deliver this `text`, with no model"},
	{"tool", "payload.tool", "call the tool of this `name`"},
	{"args", "payload.args", "the tool's arguments, as `JSON`"},
	{"sop", "payload.sop", "run the SOP of this `name`"},
	{"input", "payload.input", "the SOP's input, as `JSON`"},
	{"agent", "agentId", "the `id` of the agent"},
	{"model", "payload.model", "the `provider/model` for --message"},
	{"session", "sessionTarget", "`where` it runs: isolated (the default), main or session:KEY"},
	{"channel", "delivery.channel", "deliver to a chat on this `channel`"},
	{"to", "delivery.to", "the `id` of that chat"},
	{"account", "delivery.accountId", "the channel's `account` to send from"},
	{"webhook", "delivery.to", "post the result to this `URL`"},
	{"missed", "policy.missed", "the `policy` after downtime: run once (run, the default), or only record it (skip)"},
	{"overlap", "policy.overlap", "the `policy` while an earlier run goes on: skip (the default), queue or allow"},
	{"retries", "policy.retries", "the `number` of tries after a failure"},
	{"retry-delay", "policy.retryDelay", "the `wait` before the first retry, which then doubles (default 5s)"},
	{"timeout", "payload.timeoutSeconds", "the `limit` for one try (default 10m)"},
}

func addJobFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	for _, flag := range jobFlags {
		flags.String(flag[0], "", flag[2])
	}
	flags.Bool("repeatable", false, "it is safe to start again after a crash or a timeout")
	flags.Bool("no-deliver", false, "keep the result only in the history")
	flags.Bool("delete-after-run", false, "remove a one-shot once it has succeeded")
	flags.Bool("disabled", false, "do not run it until it is enabled")
}

// jobPatch has the keys of the flags that were given.
func jobPatch(flags *pflag.FlagSet) (patch config.Tree, err error) {
	value := func(name string) string { return flags.Lookup(name).Value.String() }
	set := func(key string, to any) { patch = config.With(patch, to, strings.Split(key, ".")...) }
	if when := (cron.When{Cron: value("cron"), Every: value("every"), At: value("at")}); when != (cron.When{}) {
		if patch, err = when.Patch(); err != nil {
			return nil, err
		}
	}
	for _, flag := range jobFlags {
		name, key := flag[0], flag[1]
		if !flags.Changed(name) || key == "" {
			continue
		}
		var given any = value(name)
		switch name {
		case "args", "input":
			given, err = jsonFlag(name, value(name))
		case "timeout":
			var limit time.Duration
			if limit, err = text.Duration(value(name)); err != nil {
				err = fmt.Errorf("--timeout: %w", err)
			}
			given = limit.Seconds()
		case "message", "say", "tool", "sop":
			set("payload.kind", strings.Replace(name, "message", cron.AgentTurn, 1))
		case "channel":
			set("delivery.mode", "announce")
		case "webhook":
			set("delivery", config.Tree{"mode": "webhook", "channel": nil})
		}
		if set(key, given); err != nil {
			return nil, err
		}
	}
	for name, key := range map[string]string{"repeatable": "policy.repeatable", "delete-after-run": "deleteAfterRun", "disabled": "enabled"} {
		if flags.Changed(name) {
			set(key, (value(name) == "true") != (name == "disabled"))
		}
	}
	if value("no-deliver") == "true" {
		set("delivery", config.Tree{"mode": "none", "channel": nil, "to": nil})
	}
	return patch, nil
}

func jobCommand(use, short string, least int, run func(ctx context.Context, args []string, patch config.Tree) error) *cobra.Command {
	var cmd *cobra.Command
	cmd = command(use, short, least, 1, func(ctx context.Context, args []string) error {
		patch, err := jobPatch(cmd.Flags())
		if err != nil {
			return err
		}
		return run(ctx, args, patch)
	})
	addJobFlags(cmd.Flags())
	onlyOneOf(cmd, []string{"cron", "every", "at"}, []string{"message", "say", "tool", "sop"}, []string{"channel", "webhook", "no-deliver"})
	return cmd
}

func (a *app) addJobCommand() *cobra.Command {
	return jobCommand("add [NAME]", "Add a job", 0, func(ctx context.Context, args []string, spec config.Tree) error {
		var lacking []string
		if _, given := config.Get(spec, "schedule", "kind"); !given {
			lacking = append(lacking, "when the job runs, with --cron, --every or --at")
		}
		if _, given := config.Get(spec, "payload", "kind"); !given {
			lacking = append(lacking, "what it does, with --message, --say, --tool or --sop")
		}
		if lacking != nil {
			return errors.New("say " + strings.Join(lacking, ", and "))
		}
		if len(args) > 0 {
			spec["name"] = args[0]
		}
		return errorOf(show(ctx, a, "cron.add", spec, a.describeJob))
	})
}

func (a *app) editJobCommand() *cobra.Command {
	return jobCommand("edit JOB", "Change what the flags name, and leave the rest", 1, func(ctx context.Context, args []string, patch config.Tree) error {
		if len(patch) == 0 {
			return errors.New("say what to change; see `chela cron edit --help`")
		}
		return a.updateJob(ctx, args[0], patch)
	})
}

func (a *app) updateJob(ctx context.Context, job string, patch config.Tree) error {
	return errorOf(show(ctx, a, "cron.update", api.UpdateParams{JobParams: api.JobParams{ID: job}, Patch: patch}, a.describeJob))
}

func (a *app) describeJob(job cron.Job) {
	p, next := job.Payload, job.NextInWords(3, time.Now())
	var lines fields
	lines.add("Job:", job.Name+" ("+job.ID+")", job.Description)
	lines.add("Schedule:", job.Schedule.String())
	lines.add("Next:", cmp.Or(strings.Join(next, "\n"), "never: it is disabled"))
	lines.add("Runs:", brief(p.Kind+" "+cmp.Or(p.Message, p.Text, p.Tool, p.SOP)))
	lines.add("As:", brief(makerOf(job)))
	lines.add("Model:", p.Model)
	if given := config.Merge(p.Args, p.Input); len(given) > 0 {
		encoded, _ := json.Marshal(given)
		lines.add("With:", brief(string(encoded)))
	}
	lines.add("Delivers:", job.Target().String())
	lines.add("Last:", lastRunOf(job), job.State.LastError, job.State.LastDeliveryError)
	a.table(lines)
	for _, warning := range job.Warnings {
		fmt.Fprintln(a.errOut, "Warning:", warning)
	}
}

func makerOf(job cron.Job) string {
	if maker := job.Maker; maker.Plugin != "" {
		return "plugin " + maker.Plugin
	} else if !maker.Owner {
		return maker.SenderID + " on " + maker.Channel
	}
	return "you"
}

func lastRunOf(job cron.Job) string {
	state := job.State
	if state.RunningAt != 0 {
		return "running"
	} else if state.LastRunAt == 0 {
		return ""
	}
	return strings.TrimSuffix(string(state.LastRunStatus)+", "+state.LastDeliveryStatus, ", not-requested")
}

func (a *app) listJobs(ctx context.Context, _ []string) error {
	var jobs []cron.Job
	for offset := new(0); offset != nil; {
		page, err := call[api.JobList](ctx, a, "cron.list", api.JobListParams{IncludeDisabled: true, Offset: *offset})
		if err != nil {
			return err
		}
		jobs, offset = append(jobs, page.Jobs...), page.NextOffset
	}
	// As unsigned numbers, the jobs with no next slot come last.
	slices.SortStableFunc(jobs, func(x, y cron.Job) int { return cmp.Compare(uint64(x.State.NextRunAt-1), uint64(y.State.NextRunAt-1)) })
	if a.json {
		return a.printJSON(map[string]any{"jobs": jobs})
	}
	rows := [][]string{{"ID", "NAME", "RUNS AS", "SCHEDULE", "NEXT", "LAST"}}
	for _, job := range jobs {
		rows = append(rows, []string{job.ID, brief(job.Name), brief(makerOf(job)), job.Schedule.String(), cmp.Or(strings.Join(job.NextInWords(1, time.Now()), ""), "disabled"), lastRunOf(job)})
	}
	a.table(rows)
	return nil
}

func (a *app) runJobCommand() *cobra.Command {
	var detach bool
	cmd := command("run JOB", "Run a job now, and leave its schedule as it is", 1, 1, func(ctx context.Context, args []string) error {
		started, err := call[api.Enqueued](ctx, a, "cron.run", api.JobParams{ID: args[0]})
		if err != nil {
			return err
		}
		return a.followRun(ctx, started.RunID, detach)
	})
	detachFlag(cmd, &detach)
	return cmd
}

func (a *app) jobRunsCommand() *cobra.Command {
	params := api.HistoryParams{IncludeOpen: true}
	cmd := command("runs [JOB]", "Show the history of one job or of all, the newest first", 0, 1, func(ctx context.Context, args []string) error {
		if len(args) > 0 {
			params.ID = args[0]
		}
		return errorOf(show(ctx, a, "cron.runs", params, a.describeHistory))
	})
	cmd.Flags().StringVar(&params.ID, "id", "", "the `job`, as OpenClaw's command takes it")
	cmd.Flags().StringVar(&params.Hook, "hook", "", "show the runs of the inbound webhook of this `name` instead")
	cmd.Flags().IntVarP(&params.Limit, "limit", "n", 20, "how many runs to show, up to 200")
	return cmd
}

func (a *app) describeHistory(history api.History) {
	if len(history.Entries) == 0 {
		a.say("There are no runs.")
		return
	}
	rows := [][]string{{"TIME", "RUN", "RAN", "DELIVERY", "RESULT"}}
	for _, entry := range history.Entries {
		rows = append(rows, []string{time.UnixMilli(entry.RunAt).Format(time.DateTime), entry.RunID, string(entry.Outcome) + slotsOf(entry.Slots),
			entry.DeliveryStatus, brief(cmp.Or(entry.Error, entry.DeliveryError, entry.Summary))})
	}
	a.table(rows)
}

func slotsOf(slots runner.Slots) string {
	if slots.First == slots.Last {
		return ""
	} else if slots.Count == 0 {
		return " (very many slots)"
	}
	return fmt.Sprintf(" (%d slots)", slots.Count)
}
