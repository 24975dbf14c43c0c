package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/install/npm"
)

const (
	maxNamesShown = 12

	// An update ends in one of these, or as the plugin stood.
	updated = "updated"
	waiting = "waiting"
)

func (a *app) searchCommand() *cobra.Command {
	return command("search [WORD...]", "Find plugins in the marketplaces of plugin_marketplaces", 0, unlimited, func(ctx context.Context, args []string) error {
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		return errorOf(show(ctx, a, "plugins.search", api.SearchParams{Query: strings.Join(args, " ")}, a.listOffers))
	})
}

func (a *app) listOffers(offers api.Offers) {
	for _, warning := range offers.Warnings {
		fmt.Fprintln(a.errOut, "Warning:", warning)
	}
	if len(offers.Plugins) == 0 {
		a.say("No plugin was found.")
		return
	}
	rows := [][]string{{"NAME", "VERSION", "DESCRIPTION"}}
	for _, offer := range offers.Plugins {
		if offer.Problem != "" {
			offer.Description = "cannot be installed: " + offer.Problem
		}
		rows = append(rows, []string{offer.Name + "@" + offer.Marketplace, brief(offer.Version), brief(offer.Description)})
	}
	a.table(rows)
	a.say("\n`chela plugins install NAME` installs one.")
}

func (a *app) outdatedCommand() *cobra.Command {
	return command("outdated [ID...]", "Compare installed plugins with their sources, and install nothing", 0, unlimited, func(ctx context.Context, args []string) error {
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		registries, err := npm.UserSettings()
		if err != nil {
			return err
		}
		standings, err := show(ctx, a, "plugins.outdated", api.OutdatedParams{IDs: args, Npm: registries}, a.listStandings)
		return cmp.Or(err, faultsOf(standings.Plugins))
	})
}

func (a *app) listStandings(standings api.Standings) {
	if len(standings.Plugins) == 0 {
		a.say("No plugin was installed from a source.")
		return
	}
	rows := [][]string{{"ID", "STATUS", "INSTALLED", "AVAILABLE", "SOURCE"}}
	for _, s := range standings.Plugins {
		rows = append(rows, []string{s.ID, s.Status, brief(s.Installed), brief(s.Available), brief(s.Source)})
	}
	a.table(rows)
}

func faultsOf(standings []api.Standing) (err error) {
	for _, s := range standings {
		if s.Error != "" {
			err = errors.Join(err, fmt.Errorf("%s: %s", s.ID, s.Error))
		}
	}
	return err
}

// An update is what became of one plugin.
type update struct {
	api.Standing
	Changes *api.Changes `json:"changes,omitempty"`
}

func (a *app) updateCommand() *cobra.Command {
	var params api.InstallParams
	var yes bool
	cmd := command("update [ID...]", "Update plugins from their sources, showing what changed", 0, unlimited, func(ctx context.Context, args []string) error {
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		return a.updateAll(ctx, args, params, yes)
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "agree to what they newly need, but for what is granted only by name")
	cmd.Flags().BoolVar(&params.Downgrade, "downgrade", false, "follow a source that has gone back to an older version")
	return cmd
}

func (a *app) updateAll(ctx context.Context, ids []string, params api.InstallParams, yes bool) (err error) {
	if params.Npm, err = npm.UserSettings(); err != nil {
		return err
	}
	a.onEvent = a.showProgress
	standings, err := call[api.Standings](ctx, a, "plugins.outdated", api.OutdatedParams{IDs: ids, Npm: params.Npm})
	if err != nil {
		return err
	}
	updates := make([]update, len(standings.Plugins))
	for i, standing := range standings.Plugins {
		if updates[i].Standing = standing; standing.Status == api.Outdated {
			if err := a.update(ctx, &updates[i], params, yes); err != nil {
				updates[i].Error = err.Error()
			}
		}
		standings.Plugins[i] = updates[i].Standing
	}
	if a.json {
		err = a.printJSON(map[string]any{"plugins": updates})
	} else {
		a.listStandings(standings)
	}
	return cmp.Or(err, faultsOf(standings.Plugins))
}

func (a *app) update(ctx context.Context, u *update, params api.InstallParams, yes bool) error {
	params.Update, u.Status = u.ID, api.Failed
	plan, err := call[api.Plan](ctx, a, "plugins.plan", params)
	if err != nil {
		return err
	}
	params.Staging, params.Agreed, u.Changes = plan.Staging, &api.Agreement{}, plan.Changes
	switch {
	case plan.Changes.NeedsOwner && (yes || a.options.Interactive):
		params.Agreed, err = a.agree(ctx, plan, yes, "Update it?")
	case plan.Changes.NeedsOwner:
		err = fmt.Errorf("it needs your agreement, and was not updated; run `chela plugins update %s` in a terminal, or add --yes", u.ID)
		fallthrough
	default:
		fmt.Fprintln(a.errOut, u.ID, "from", plan.Plugin.Path)
		a.showChanges(plan.Changes)
	}
	if err != nil {
		u.Status = waiting
		a.decline(ctx, params)
		return err
	}
	installed, err := call[api.Installed](ctx, a, "plugins.install", params)
	if err != nil {
		return err
	}
	u.Status, u.Installed, u.Available = updated, plan.Changes.To, plan.Changes.To
	for _, note := range slices.Concat(installed.Warnings, installed.Notes) {
		fmt.Fprintf(a.errOut, "%s: %s\n", u.ID, note)
	}
	return nil
}

func (a *app) showChanges(changes *api.Changes) {
	line := func(label, value string) {
		if value != "" {
			fmt.Fprintf(a.errOut, "  %-28s %s\n", label, value)
		}
	}
	if changes.From != changes.To {
		line("version:", cmp.Or(brief(changes.From), "none")+" → "+cmp.Or(brief(changes.To), "none"))
	}
	for _, how := range []string{host.Added, host.Changed, host.Removed} {
		line("files "+how+":", namesThatWere(how, changes.Files))
	}
	line("newly needs:", changes.Grants.String())
	line("no longer needs:", changes.Dropped.String())
	for _, how := range []string{host.Added, host.Changed, host.Removed} {
		names := namesThatWere(how, changes.Items)
		if names != "" && how != host.Removed {
			names += " (off until you approve)"
		}
		line("hooks and servers "+how+":", names)
	}
}

func namesThatWere(how string, changes map[string]string) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if changes[name] == how {
			names = append(names, brief(name))
		}
	}
	if more := len(names) - maxNamesShown; more > 0 {
		names = append(names[:maxNamesShown], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}
