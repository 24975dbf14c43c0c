package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/host"
)

func (a *app) pluginsCommand() *cobra.Command {
	inspect := command("inspect ID", "Show all that is known of a plugin", 1, 1, func(ctx context.Context, args []string) error {
		return errorOf(show(ctx, a, "plugins.inspect", api.PluginParams{ID: args[0]}, a.describePlugin))
	})
	inspect.Aliases = []string{"info"}
	return group("plugins", "Install and manage plugins",
		command("list", "List the plugins, running none of their code", 0, 0, func(ctx context.Context, _ []string) error {
			if _, err := show(ctx, a, "plugins.list", nil, a.listPlugins); err != nil || a.json {
				return err
			}
			elsewhere, err := call[api.Elsewhere](ctx, a, "import.find", nil)
			for _, advice := range elsewhere.Advice {
				fmt.Fprintln(a.errOut, "\n"+advice)
			}
			return err
		}),
		inspect,
		command("validate [PATH]", "Check that a plugin's folder would load, or that all installed plugins do", 0, 1, a.validatePlugins),
		a.newPluginCommand(),
		a.testPluginCommand(),
		a.searchCommand(),
		a.installCommand(),
		a.outdatedCommand(),
		a.updateCommand(),
		a.uninstallCommand(),
		a.switchCommand("enable", "Turn a plugin on", "for only the agent with this `id`; repeat it for each"),
		a.switchCommand("disable", "Turn a plugin off", "for only the agent with this `id`"),
		command("reload [ID...]", "Start plugins afresh (saving a file does it too)", 0, unlimited, a.reloadPlugins),
		a.configCommand(),
		command("grant ID GRANT...", "Give a plugin a right, such as net, net:HOST:PORT, read:PATH or env:NAME", 2, unlimited, a.changeGrants("plugins.grant")),
		command("revoke ID GRANT...", "Take a right from a plugin", 2, unlimited, a.changeGrants("plugins.revoke")),
		a.approveCommand(),
		a.withdrawCommand(),
		a.copyCommand(),
		a.exportCommand(),
	)
}

func (a *app) listPlugins(list api.PluginList) {
	if len(list.Plugins) == 0 {
		a.say("No plugins are installed. Add one with `chela plugins install SOURCE`.")
		return
	}
	rows := [][]string{{"ID", "STATUS", "FORMAT", "VERSION", "NOTES"}}
	troubled := false
	for _, report := range list.Plugins {
		note := offers(report)
		if report.Status == host.StatusPending {
			note = "has not run yet"
		}
		if count := len(report.Warnings); count > 0 {
			note = strings.TrimPrefix(note+"; "+counted(count, "warning"), "; ")
		}
		troubled = troubled || report.Error != "" || len(report.Warnings) > 0 || report.Status == host.StatusPending
		rows = append(rows, []string{report.ID, string(report.Status), report.Format, brief(report.Version), brief(cmp.Or(report.Error, note))})
	}
	a.table(rows)
	if troubled {
		a.say("\n`chela plugins inspect ID` tells more.")
	}
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

type part struct {
	noun  string
	names []string
}

func partsOf(r host.Report) []part {
	return []part{
		{"tool", r.Tools}, {"command", r.Commands}, {"hook", r.Hooks}, {"method", r.GatewayMethods}, {"CLI command", r.CLI},
		{"service", r.Services}, {"channel", r.Channels}, {"provider", r.Providers}, {"route", r.Routes}, {"skill", r.Skills},
		{"subagent", r.Subagents}, {"instruction", r.Instructions},
	}
}

func offers(report host.Report) string {
	var counts []string
	for _, part := range partsOf(report) {
		if len(part.names) > 0 {
			counts = append(counts, counted(len(part.names), part.noun))
		}
	}
	return strings.Join(counts, ", ")
}

func (a *app) describePlugin(report host.Report) {
	a.say("%s: %s", strings.TrimSpace(report.ID+" "+report.Version), report.Status)
	about := fields{}
	about.add("  about:", report.Description)
	about.add("  format:", report.Format)
	about.add("  engine:", strings.TrimSuffix(report.Engine+": "+report.EngineReason, ": "))
	about.add("  path:", report.Path)
	about.add("  grants:", report.Grants.String())
	about.add("  asks for:", report.Lacking.String())
	for _, part := range partsOf(report) {
		about.add("  "+part.noun+"s:", strings.Join(part.names, ", "))
	}
	if report.ToolTokens > 0 {
		about.add("  cost:", fmt.Sprintf("about %d tokens for its tools, in each request that lists them", report.ToolTokens))
	}
	about.addReach(report)
	about.add("  error:", report.Error)
	about.add("  warnings:", report.Warnings...)
	a.table(about)
}

func (a *app) describePlugins(list api.PluginList) {
	if len(list.Plugins) == 0 {
		a.listPlugins(list)
	}
	for _, report := range list.Plugins {
		a.describePlugin(report)
	}
}

func failures(list api.PluginList) (err error) {
	for _, report := range list.Plugins {
		err = errors.Join(err, failure(report))
	}
	return err
}

func failure(report host.Report) error {
	if report.Error == "" {
		return nil
	}
	return fmt.Errorf("%s: %s", report.ID, report.Error)
}

func (a *app) reloadPlugins(ctx context.Context, ids []string) error {
	var params api.ReloadParams
	for _, id := range ids {
		params.Plugins = append(params.Plugins, api.PluginParams{ID: id})
	}
	list, err := show(ctx, a, "plugins.reload", params, a.describePlugins)
	return errors.Join(err, failures(list))
}

func (a *app) configCommand() *cobra.Command {
	var params api.ConfigParams
	cmd := command("config ID [KEY=VALUE...]", "Show a plugin's config, or set keys of it", 1, unlimited, func(ctx context.Context, args []string) error {
		params.ID, params.Set = args[0], map[string]string{}
		for _, assignment := range args[1:] {
			key, value, found := strings.Cut(assignment, "=")
			if key = strings.TrimSpace(key); !found || key == "" {
				return fmt.Errorf("write each setting as KEY=VALUE, as in `chela plugins config %s limit=5`", params.ID)
			}
			params.Set[key] = value
		}
		return errorOf(show(ctx, a, "plugins.config", params, func(result api.PluginConfig) {
			_ = a.printJSON(result.Config)
			if len(result.InFile) > 0 {
				fmt.Fprintf(a.errOut, "Set in the config file, which wins: %s\n", strings.Join(result.InFile, ", "))
			}
			if err := failure(result.Plugin); err != nil {
				fmt.Fprintln(a.errOut, "Still to fix in", err)
			}
		}))
	})
	cmd.Flags().StringArrayVar(&params.Unset, "unset", nil, "a `key` to put back to its default")
	return cmd
}
