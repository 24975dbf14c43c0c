package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/text"
)

func (a *app) approveCommand() *cobra.Command {
	var yes bool
	const short = "Agree to what a plugin needs, to its hooks and MCP servers, and to its code if the agent can write it"
	cmd := command("approve ID [ITEM...]", short, 1, unlimited, func(ctx context.Context, args []string) error {
		params := api.ApproveParams{ID: args[0], Items: args[1:]}
		report, err := call[host.Report](ctx, a, "plugins.inspect", api.PluginParams{ID: params.ID})
		if err != nil {
			return err
		}
		items, err := api.ItemsNamed(report, params.Items)
		if err != nil {
			return err
		}
		plan, shown := api.Plan{Plugin: report}, map[string]string{}
		for _, item := range items {
			if !item.Approved {
				plan.Notes, shown[item.Name] = append(plan.Notes, "This turns on "+describeItem(item)), item.Digest
			}
		}
		if params.Agreed, err = a.agree(ctx, plan, yes || !a.options.Interactive, "Approve?"); err != nil {
			return err
		}
		if !yes && !a.options.Interactive {
			return errors.New("nothing was approved, as there is no terminal to ask at; add --yes to agree to the above")
		}
		params.Agreed.Items = shown
		return errorOf(show(ctx, a, "plugins.approve", params, a.describePlugin))
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *app) withdrawCommand() *cobra.Command {
	return command("withdraw ID [ITEM...]", "Turn approved hooks and MCP servers off again", 1, unlimited, func(ctx context.Context, args []string) error {
		return errorOf(show(ctx, a, "plugins.withdraw", api.ApproveParams{ID: args[0], Items: args[1:]}, a.describePlugin))
	})
}

// describeItem never shortens what will run.
func describeItem(item host.ItemReport) string {
	lines := []string{item.Name, item.Runs}
	if len(item.Files) > 0 {
		lines = append(lines, "covers: "+text.Shorten(strings.Join(slices.Sorted(maps.Keys(item.Files)), ", "), 300))
	}
	if item.Changed != "" {
		lines = append(lines, "since you approved it: "+item.Changed)
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n  ")
}

// addReach lists the agents that a plugin is on for, and its items.
func (f *fields) addReach(report host.Report) {
	if report.Agents != nil {
		f.add("  only for:", cmp.Or(strings.Join(report.Agents, ", "), "no agent"))
	}
	for _, item := range report.Items {
		label := "  off:"
		if item.Approved {
			label = "  approved:"
		}
		f.add(label, describeItem(item))
	}
}

func (a *app) switchCommand(verb, short, agentUsage string) *cobra.Command {
	var params api.EnableParams
	cmd := command(verb+" ID", short, 1, 1, func(ctx context.Context, args []string) error {
		params.ID = args[0]
		report, err := show(ctx, a, "plugins."+verb, params, a.describePlugin)
		return cmp.Or(err, failure(report))
	})
	cmd.Flags().StringSliceVar(&params.Agents, "agent", nil, agentUsage)
	if verb == "enable" {
		cmd.Flags().BoolVar(&params.AllAgents, "all-agents", false, "for every agent again")
	}
	return cmd
}
