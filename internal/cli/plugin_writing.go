package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/devkit/expect"
	"github.com/chela-gateway/chela/internal/devkit/scaffold"
	"github.com/chela-gateway/chela/internal/gateway"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/text"
)

func (a *app) newPluginCommand() *cobra.Command {
	var format string
	cmd := command("new NAME", "Start a plugin in a new folder, with tests", 1, 1, func(_ context.Context, args []string) error {
		dir, err := home.Resolve(".", args[0])
		if err != nil {
			return err
		}
		made, err := scaffold.Write(dir, format, a.sdk)
		if err != nil {
			return err
		} else if a.json {
			return a.printJSON(made)
		}
		a.say("Made %s, with %s. Next:\n\n  cd %s", made.Path, strings.Join(made.Files, ", "), text.ShellWord(args[0]))
		a.say("  %s", strings.Join(made.Next, "\n  "))
		return nil
	})
	cmd.Flags().StringVarP(&format, "format", "f", scaffold.Formats[0], "one of "+strings.Join(scaffold.Formats, ", "))
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(scaffold.Formats, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	return cmd
}

func (a *app) validatePlugins(ctx context.Context, args []string) error {
	if len(args) == 0 {
		result, err := show(ctx, a, "plugins.validate", nil, func(result api.Validation) { a.describePlugins(result.PluginList) })
		return errors.Join(err, failures(result.PluginList), faultList("the plugins have", result.Faults))
	}
	path, err := home.Resolve(".", args[0])
	if err != nil {
		return err
	}
	if tested, _ := expect.Find(path); len(tested) == 1 {
		path = tested[0].Plugin // It may be a manifest in that folder.
	}
	result, err := show(ctx, a, "plugins.validate", api.PluginParams{Path: path}, func(result api.Validation) {
		report := result.Plugins[0]
		report.Error = "" // It is among the faults.
		a.describePlugin(report)
	})
	if err != nil {
		return err
	}
	return faultList(result.Plugins[0].ID+": it has", result.Faults)
}

// faultList is nil if there are none. It shortens the paths that are below the working folder.
func faultList(subject string, faults []string) error {
	if len(faults) == 0 {
		return nil
	}
	here, _ := os.Getwd()
	lines := strings.ReplaceAll("\n"+strings.Join(faults, "\n"), "\n"+here+string(filepath.Separator), "\n")
	return fmt.Errorf("%s %s:%s", subject, counted(len(faults), "fault"), lines)
}

// A testRun is what `plugins test` prints.
type testRun struct {
	Passed int                 `json:"passed"`
	Failed int                 `json:"failed"`
	Files  []gateway.Rehearsal `json:"files"`
}

func (a *app) testPluginCommand() *cobra.Command {
	var grants []string
	cmd := command("test [PATH]", "Run a plugin's *.test.yaml files in the sandbox, with no model and none of your state", 0, 1, func(ctx context.Context, args []string) error {
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		run, err := a.testPlugin(ctx, append(args, ".")[0], grants)
		if err != nil {
			return err
		}
		if a.json {
			err = a.printJSON(run)
		} else {
			a.say("\n%d passed, %d failed.", run.Passed, run.Failed)
		}
		if run.Failed > 0 {
			return errors.Join(err, exitCode(1))
		}
		return err
	})
	cmd.Flags().StringArrayVar(&grants, "grant", nil, "a further `right`, such as net or net:HOST:PORT; repeat it for each")
	return cmd
}

func (a *app) testPlugin(ctx context.Context, typed string, grants []string) (run testRun, err error) {
	here, err := os.Getwd()
	if err != nil {
		return run, err
	}
	for i, one := range grants {
		parsed, err := grant.Parse(one, here)
		if grants[i] = string(parsed); err != nil {
			return run, fmt.Errorf("--grant: %w", err)
		}
	}
	path, err := home.Resolve(here, typed)
	if err != nil {
		return run, err
	}
	targets, err := expect.Find(path)
	if err != nil {
		return run, err
	}
	for _, target := range targets {
		rehearsal, err := gateway.Rehearse(ctx, a.options, target, grants)
		if err != nil {
			return run, err
		}
		failed := 0
		for _, verdict := range rehearsal.Tests {
			failed += min(len(verdict.Differences), 1)
		}
		run = testRun{run.Passed + len(rehearsal.Tests) - failed, run.Failed + failed, append(run.Files, rehearsal)}
		if !a.json {
			a.describeRehearsal(rehearsal, here+string(filepath.Separator))
		}
	}
	return run, nil
}

func (a *app) describeRehearsal(rehearsal gateway.Rehearsal, here string) {
	for _, verdict := range rehearsal.Tests {
		if len(verdict.Differences) == 0 {
			a.say("ok    %s", verdict.Name)
			continue
		}
		a.say("FAIL  %s (%s)", verdict.Name, strings.TrimPrefix(verdict.Place, here))
		for line := range strings.SplitSeq(strings.Join(verdict.Differences, "\n"), "\n") {
			a.say("      %s", line)
		}
	}
	for _, warning := range rehearsal.Warnings {
		a.say("warning: %s", warning)
	}
}
