package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/ops/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	return command("doctor", "Check the config, plugins, models, file modes and sandbox", 0, 0, func(ctx context.Context, _ []string) error {
		report, err := call[doctor.Report](ctx, a, "doctor", nil)
		if err != nil {
			// What stops a gateway from opening is a finding too, and the machine can be checked without one.
			file := cmp.Or(a.options.ConfigFile, a.options.Home.Config())
			failed := doctor.Finding{Area: "config", Level: doctor.Fail, Message: err.Error(), Fix: "mend that, and run `chela doctor` again for the other checks"}
			report.Findings = slices.Concat([]doctor.Finding{failed}, doctor.Files(a.options.Home, file), doctor.Containment())
		}
		lines, failures := fields{}, 0
		for _, finding := range report.Findings {
			lines.add(fmt.Sprintf("%-4s  %s", finding.Level, finding.Area), finding.Message)
			if finding.Fix != "" {
				lines.add("", "fix: "+finding.Fix)
			}
			if finding.Level == doctor.Fail {
				failures++
			}
		}
		if !a.json {
			a.table(lines)
		} else if err := a.printJSON(report); err != nil {
			return err
		}
		if failures > 0 {
			return fmt.Errorf("%s failed", counted(failures, "check"))
		}
		return nil
	})
}
