package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/install/npm"
	"github.com/chela-gateway/chela/internal/ops/importer"
)

func (a *app) importCommand() *cobra.Command {
	var yes, dryRun bool
	cmd := command("import [PATH]", "Bring your setup over from OpenClaw, Clawdbot, MicroClaw or GoClaw", 0, 1, func(ctx context.Context, args []string) error {
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		plan, err := a.planImport(ctx, args)
		if err != nil {
			return err
		}
		// It discards what was staged. Hanging up would too, but this process may not live to see that through.
		defer call[api.Import](context.WithoutCancel(ctx), a, "import.run", api.ImportParams{Plan: plan.Plan, Declined: true}) //nolint:errcheck // It always fails.
		if dryRun || plan.Count(api.ImportNew) == 0 {
			return a.showImport(plan)
		}
		if !yes {
			if err := a.askToImport(ctx, plan); err != nil {
				return err
			}
		}
		done, err := call[api.Import](ctx, a, "import.run", api.ImportParams{Plan: plan.Plan})
		if err == nil {
			err = a.showImport(done)
		}
		if failed := done.Count(api.ImportFailed); failed > 0 {
			return fmt.Errorf("%s failed; mend what it says, and import again", counted(failed, "item"))
		}
		return err
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "bring it all, and agree to what the plugins need, but for what is granted only by name")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show what it would bring")
	return cmd
}

func (a *app) planImport(ctx context.Context, paths []string) (plan api.Import, err error) {
	if len(paths) == 0 {
		paths = importer.Find()
	}
	if len(paths) == 0 {
		return plan, errors.New("there is no ~/.openclaw, ~/.clawdbot, microclaw.config.yaml or ~/.goclaw; name the folder or config file, as in `chela import PATH`")
	} else if len(paths) > 1 {
		return plan, errors.New("there are several to import; run one of:\n  chela import " + strings.Join(paths, "\n  chela import "))
	}
	var params api.ImportParams
	if params.Path, err = home.Resolve(".", paths[0]); err != nil {
		return plan, err
	}
	// Connecting would write there.
	if home.RealPath(params.Path) == home.RealPath(string(a.options.Home)) {
		return plan, fmt.Errorf("%s is CHELA_HOME; set that to a folder of Chela's own", params.Path)
	}
	if params.Npm, err = npm.UserSettings(); err != nil {
		return plan, err
	}
	a.onEvent = a.showProgress
	return call[api.Import](ctx, a, "import.plan", params)
}

func (a *app) askToImport(ctx context.Context, plan api.Import) error {
	screen := app{out: a.errOut}
	screen.describeImport(plan)
	if !a.options.Interactive {
		return errors.New("nothing was imported, as there is nobody to ask; run this in a terminal, or add --yes")
	}
	if !a.confirm(ctx, "\nBring them?") {
		return api.ErrDeclined
	}
	return nil
}

func (a *app) showImport(result api.Import) error {
	if result.Plan = ""; a.json {
		return a.printJSON(result)
	}
	a.describeImport(result)
	return nil
}

func (a *app) describeImport(result api.Import) {
	a.say("%s, from %s", result.System, result.Path)
	for _, section := range []struct{ status, heading string }{
		{api.ImportNew, "To bring"}, {api.ImportBrought, "Brought"}, {api.ImportPresent, "Already here"}, {api.ImportLeft, "Not brought"}, {api.ImportFailed, "Failed"},
	} {
		var rows [][]string
		for _, item := range result.Items {
			if item.Status != section.status {
				continue
			}
			kind, name := item.Kind, brief(item.Name)
			for line := range strings.SplitSeq(strings.Join(item.Notes, "\n"), "\n") {
				rows, kind, name = append(rows, []string{"  " + kind, name, line}), "", ""
			}
		}
		if len(rows) > 0 {
			a.say("\n%s:", section.heading)
			a.table(rows)
		}
	}
	if result.Count(api.ImportNew)+result.Count(api.ImportBrought)+result.Count(api.ImportFailed) == 0 {
		a.say("\nThere is nothing new to bring.")
	}
}
