package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/skill/scan"
)

func (a *app) skillsCommand() *cobra.Command {
	var params api.SkillParams
	list := command("list", "List an agent's skills, and those that come with Chela", 0, 0, func(ctx context.Context, _ []string) error {
		return errorOf(show(ctx, a, "skills.list", params, a.describeSkills))
	})
	remove := command("remove NAME", "Move an installed skill to the trash", 1, 1, func(ctx context.Context, args []string) error {
		params.Name = args[0]
		return errorOf(show(ctx, a, "skills.remove", params, func(removal api.SkillRemoval) {
			a.say("Removed %s. Its folder is now %s.", removal.Name, removal.Trash)
		}))
	})
	scanner := command("scan [NAME|PATH]", "Look for signs of an attack in a skill, a folder of skills, or all of an agent's", 0, 1, func(ctx context.Context, args []string) error {
		if params.Name = strings.Join(args, ""); params.Name != "" {
			params.Path = pathIfOne(params.Name)
		}
		report, err := show(ctx, a, "skills.scan", params, a.describeScan)
		if err == nil && scan.Blocks(report.Findings) {
			return errors.New("there are critical findings")
		}
		return err
	})
	for _, cmd := range []*cobra.Command{list, scanner} {
		cmd.Flags().StringVar(&params.AgentID, "agent", "", "the agent's `id` (default: main)")
	}
	return group("skills", "List, install and scan skills", list, a.installSkillCommand(), remove, scanner)
}

// pathIfOne makes absolute what is written as a path, or is a folder with a skill in it. For anything else it returns "".
func pathIfOne(typed string) string {
	path, err := home.Resolve(".", typed)
	if err != nil {
		return ""
	}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() && !strings.ContainsAny(typed, `/\.~`) && api.IsRegistrySkill(typed) {
		return "" // A checkout that happens to be called "gitlab" is not meant.
	}
	if err == nil || strings.ContainsAny(typed, `/\`) && !strings.Contains(typed, ":") {
		return path
	}
	return ""
}

func (a *app) installSkillCommand() *cobra.Command {
	var params api.SkillInstallParams
	cmd := command("install SOURCE", "Scan and install a skill, or update it", 1, 1, func(ctx context.Context, args []string) error {
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		if params.Source = pathIfOne(args[0]); params.Source == "" {
			params.Source = args[0]
		}
		a.onEvent = a.showProgress
		if !params.Agreed && a.options.Interactive {
			if err := a.agreeToSkills(ctx, &params); err != nil {
				return err
			}
		}
		return errorOf(show(ctx, a, "skills.install", params, a.describeInstalledSkills))
	})
	cmd.Example = `  chela skills install gitlab
  chela skills install ./my-skill
  chela skills install https://example.com/notes/SKILL.md --sha256 HEX
  chela skills install github:OWNER/REPO --only pdf`
	cmd.Flags().BoolVarP(&params.Agreed, "yes", "y", false, "do not ask")
	cmd.Flags().StringVar(&params.SHA256, "sha256", "", "install the file or archive only if it has this SHA-256, in `hex`")
	cmd.Flags().StringSliceVar(&params.Only, "only", nil, "take only the skills with these `names`")
	return cmd
}

func (a *app) agreeToSkills(ctx context.Context, params *api.SkillInstallParams) error {
	plan, err := call[api.SkillPlan](ctx, a, "skills.plan", params)
	if err != nil {
		return err
	}
	params.Staging, params.Agreed = plan.Staging, true
	if !plan.Ask && len(plan.Notes) == 0 {
		return nil
	}
	for _, found := range plan.Skills {
		fmt.Fprintf(a.errOut, "%s: %s\n", found.Name, brief(found.Description))
	}
	for _, note := range plan.Notes {
		fmt.Fprintln(a.errOut, note)
	}
	if !a.confirm(ctx, "Install?") {
		return api.ErrDeclined
	}
	return nil
}

func (a *app) describeInstalledSkills(installed api.SkillPlan) {
	for _, report := range installed.Skills {
		a.say("Installed %s in %s.", report.Name, report.Path)
		a.describeHindrances(report)
	}
	for _, note := range installed.Notes {
		a.say("%s", note)
	}
}

func (a *app) describeHindrances(report api.SkillReport) {
	if report.HiddenBy != "" {
		a.say("%s (%s) is hidden by the one from: %s.", report.Name, report.Source, report.HiddenBy)
	} else if len(report.Missing) > 0 {
		a.say("%s is not ready:\n  %s", report.Name, strings.Join(report.Missing, "\n  "))
	}
}

func (a *app) describeSkills(list api.SkillList) {
	rows := [][]string{{"NAME", "STATUS", "FROM", "DESCRIPTION"}}
	for _, report := range list.Skills {
		rows = append(rows, []string{report.Name, report.Status, report.Source, brief(report.Description)})
	}
	a.table(rows)
	for _, report := range list.Skills {
		a.describeHindrances(report)
	}
	for _, problem := range list.Problems {
		a.say("Not loaded: %s", problem)
	}
	rows = nil
	for _, report := range list.Available {
		rows = append(rows, []string{"  " + report.Name, brief(report.Description)})
	}
	if len(rows) > 0 {
		a.say("\nThese come with Chela; add one with `chela skills install NAME`:")
		a.table(rows)
	}
}

func (a *app) describeScan(report api.ScanReport) {
	for _, f := range report.Findings {
		a.say("%s", f)
	}
	a.say("Skills scanned: %d. Findings: %d. A scan catches only careless attacks.", report.Scanned, len(report.Findings))
}
