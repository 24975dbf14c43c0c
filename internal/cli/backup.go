package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/gateway"
	"github.com/chela-gateway/chela/internal/ops/backup"
)

func (a *app) backupCommand() *cobra.Command {
	return command("backup [FILE|FOLDER]", "Write the whole state, secrets included, to a new archive", 0, 1, func(ctx context.Context, args []string) error {
		file, err := filepath.Abs(append(args, ".")[0])
		if err != nil {
			return err
		}
		if info, err := os.Stat(file); err == nil && info.IsDir() {
			file = filepath.Join(file, backup.DefaultName())
		} else if len(args) > 0 && args[0] != "" && os.IsPathSeparator(args[0][len(args[0])-1]) {
			return fmt.Errorf("there is no folder %s; make or mount it first", file)
		}
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		report, err := gateway.Backup(ctx, a.options, file)
		if err != nil {
			return err
		}
		return a.showBackup("Wrote %s, with %s and the files (%d).", report)
	})
}

func (a *app) restoreCommand() *cobra.Command {
	var yes bool
	cmd := command("restore FILE", "Replace the state with a backup's, in the store that the config names", 1, 1, func(ctx context.Context, args []string) error {
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		report, err := gateway.Restore(ctx, a.options, args[0], func(what string) error {
			switch {
			case yes:
				return nil
			case !a.options.Interactive:
				return fmt.Errorf("this would replace %s; to go ahead, add --yes", what)
			case !a.confirm(ctx, "Replace "+what+"?"):
				return errors.New("nothing was changed")
			}
			return nil
		})
		if err != nil {
			return err
		}
		return a.showBackup("Restored %s into %s, with the files (%d).", report)
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "replace the present state without asking")
	return cmd
}

func (a *app) showBackup(headline string, report backup.Report) error {
	if a.json {
		return a.printJSON(report)
	}
	a.say(headline, report.File, report.Store, report.Files)
	if report.Replaced != "" {
		a.say("What it replaced is kept in %s.", report.Replaced)
	}
	for _, note := range report.Notes {
		a.say("%s", note)
	}
	return nil
}
