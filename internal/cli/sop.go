package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/gateway"
	"github.com/chela-gateway/chela/internal/pause"
)

func (a *app) sopCommand() *cobra.Command {
	answer := func(approve bool) func(context.Context, []string) error {
		return func(ctx context.Context, args []string) error {
			run, err := show(ctx, a, "sop.answer", api.RunParams{RunID: args[0], Approve: approve, Wait: true}, a.describeRun)
			if err != nil || !approve {
				return err
			}
			return failureOf(run)
		}
	}
	return group("sop", "Run procedures of several steps, from the folder sops/",
		command("list", "List the SOPs", 0, 0, func(ctx context.Context, _ []string) error {
			return errorOf(show(ctx, a, "sop.list", nil, a.describeSOPs))
		}),
		command("validate [NAME|FILE]", "Check one SOP, or all", 0, 1, a.validateSOPs),
		a.withoutNotices(a.runSOPCommand()),
		command("show RUN|NAME", "Show each step of a run, or the runs of an SOP", 1, 1, a.showRun),
		a.withoutNotices(command("approve RUN", "Let a run that waits go on", 1, 1, answer(true))),
		command("deny RUN", "Refuse a run that waits, and roll it back", 1, 1, answer(false)),
		a.cancelCommand(),
	)
}

// withoutNotices is for a command that shows a run, and would otherwise say twice that it failed or waits.
func (a *app) withoutNotices(cmd *cobra.Command) *cobra.Command {
	cmd.PreRun = func(*cobra.Command, []string) { a.notices = io.Discard }
	return cmd
}

func (a *app) cancelCommand() *cobra.Command {
	return command("cancel RUN", "Stop a run, and roll back its finished steps", 1, 1, func(ctx context.Context, args []string) error {
		return errorOf(show(ctx, a, "sop.cancel", api.RunParams{RunID: args[0], Wait: true}, a.describeRun))
	})
}

func (a *app) describeSOPs(list api.SOPList) {
	if len(list.SOPs) == 0 {
		a.say("There are no SOPs. An SOP is a file NAME.yaml in %s.", list.Folder)
		return
	}
	rows := [][]string{{"NAME", "STEPS", "DESCRIPTION"}}
	for _, sop := range list.SOPs {
		if sop.Error != "" {
			sop.Description = "BROKEN: see `chela sop validate " + sop.Name + "`"
		}
		rows = append(rows, []string{sop.Name, fmt.Sprint(len(sop.Steps)), brief(sop.Description)})
	}
	a.table(rows)
}

func (a *app) validateSOPs(ctx context.Context, args []string) (err error) {
	params := api.SOPParams{Name: strings.Join(args, "")}
	if info, missing := os.Stat(params.Name); missing == nil && !info.IsDir() || filepath.Base(params.Name) != cmp.Or(params.Name, ".") {
		if params.Path, err = filepath.Abs(params.Name); err != nil {
			return err
		}
	}
	list, err := show(ctx, a, "sop.validate", params, func(list api.SOPList) {
		if len(list.SOPs) == 0 {
			a.describeSOPs(list)
		}
		for _, sop := range list.SOPs {
			if sop.Error == "" {
				a.say("%s is valid.", sop.Name)
			}
		}
	})
	for _, sop := range list.SOPs {
		if sop.Error != "" {
			err = errors.Join(err, fmt.Errorf("the SOP %s cannot run:\n%s", sop.Name, sop.Error))
		}
	}
	return err
}

func (a *app) runSOPCommand() *cobra.Command {
	var input, agent string
	var detach bool
	cmd := command("run NAME [KEY=VALUE...]", "Run an SOP", 1, unlimited, func(ctx context.Context, args []string) error {
		encoded, err := jsonFlag("input", input)
		if err != nil {
			return err
		}
		var given map[string]json.RawMessage
		if json.Unmarshal(encoded, &given) != nil || given == nil {
			return errors.New(`--input must be an object, as in --input '{"key": "value"}'`)
		}
		for _, pair := range args[1:] {
			key, value, isPair := strings.Cut(pair, "=")
			if given[key], _ = json.Marshal(value); !isPair {
				return fmt.Errorf("%q must be written as KEY=VALUE", pair)
			}
		}
		run, err := call[runner.Run](ctx, a, "sop.run", map[string]any{"name": args[0], "agentId": agent, "input": given})
		if err != nil {
			return err
		}
		return a.followRun(ctx, run.ID, detach)
	})
	cmd.Flags().StringVar(&input, "input", "{}", "its input, as `JSON`")
	cmd.Flags().StringVar(&agent, "agent", "", "the `id` of the agent")
	detachFlag(cmd, &detach)
	return cmd
}

func detachFlag(cmd *cobra.Command, detach *bool) {
	cmd.Flags().BoolVarP(detach, "detach", "d", false, "leave the run to the gateway, and do not wait for it")
}

// followRun fails if the run does. With no gateway the run is in this process, and so is waited for.
func (a *app) followRun(ctx context.Context, id string, detach bool) error {
	contact, err := gateway.Find(ctx, a.options.Home)
	if err != nil {
		return err
	}
	running, end := context.WithCancel(ctx)
	var telling sync.WaitGroup
	telling.Go(func() { a.tellOfRetries(ctx, running, id) })
	run, err := show(ctx, a, "sop.show", api.RunParams{RunID: id, Wait: !detach || contact == nil}, a.describeRun)
	end()
	telling.Wait()
	return cmp.Or(err, failureOf(run))
}

// tellOfRetries says why a run is taking its time.
func (a *app) tellOfRetries(ctx, running context.Context, id string) {
	var told int64
	tell := func(name string, state *runner.State) {
		if state != nil && state.Status == runner.Pending && state.Error != "" && state.Until > told {
			told = state.Until
			fmt.Fprintf(a.errOut, "%s failed, and is tried again at %s: %s\n", name, time.UnixMilli(told).Format(time.TimeOnly), brief(state.Error))
		}
	}
	for pause.For(running, time.Second) == nil {
		run, _ := call[runner.Run](ctx, a, "sop.show", api.RunParams{RunID: id}) // The call that waits reports any failure.
		for _, step := range run.Steps {
			tell("Step "+step.ID, &step.State)
		}
		tell("The delivery", run.Delivery)
	}
}

func failureOf(run runner.Run) error {
	if run.Status == runner.Cancelled || run.Status == runner.Skipped {
		return fmt.Errorf("the run %s was %s: %s", run.ID, run.Status, run.Error)
	} else if problem := run.Problem(); problem != "" && !run.Open() {
		return fmt.Errorf("the run %s failed: %s", run.ID, problem)
	}
	return nil
}

func (a *app) showRun(ctx context.Context, args []string) error {
	history, err := call[api.History](ctx, a, "sop.runs", api.HistoryParams{Name: args[0], Limit: 20})
	if err != nil {
		return err
	}
	if list, err := call[api.SOPList](ctx, a, "sop.list", api.SOPParams{Name: args[0]}); history.Total == 0 && (err != nil || list.SOPs[0].Steps == nil) {
		return errorOf(show(ctx, a, "sop.show", api.RunParams{RunID: args[0]}, a.describeRun))
	}
	if a.json {
		return a.printJSON(history)
	}
	a.describeHistory(history)
	return nil
}

func (a *app) describeRun(run runner.Run) {
	a.say("%s, run %s: %s", run.Title, run.ID, run.Status)
	var rows [][]string
	describe := func(name string, state runner.State) {
		status := string(state.Status)
		if state.Status == runner.Pending && run.Status.Over() && !run.Open() {
			status = "not reached"
		} else if state.Attempts > 1 {
			status += fmt.Sprintf(" (try %d)", state.Attempts)
		}
		rows = append(rows, []string{"  " + name, status, brief(cmp.Or(state.Error, state.Question, state.Output))})
	}
	for _, step := range run.Steps {
		if describe(step.ID, step.State); step.Rollback != nil {
			describe(step.ID+" rollback", *step.Rollback)
		}
	}
	if run.Delivery != nil {
		describe("delivery to "+run.Target.String(), *run.Delivery)
	}
	a.table(rows)
	if asking := run.Approval(); asking != nil {
		a.say("\n%s\nAnswer with `chela sop approve %s` or `chela sop deny %[2]s`.", asking.Question, run.ID)
	} else if output := run.Output(); run.Status == runner.OK && output != brief(output) {
		a.say("\n%s", output)
	} else if len(run.Steps) == 0 {
		a.say("%s", run.Error)
	}
}
