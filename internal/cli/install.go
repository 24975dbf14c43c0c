package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/install/npm"
)

func (a *app) installCommand() *cobra.Command {
	var params api.InstallParams
	var yes bool
	cmd := command("install SOURCE", "Install a plugin from npm, a marketplace, a repository, an archive or a folder", 1, 1, func(ctx context.Context, args []string) error {
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		return a.install(ctx, args[0], params, yes)
	})
	cmd.Example = `  chela plugins install @scope/name
  chela plugins install name@1.2.3 --yes
  chela plugins install name@marketplace
  chela plugins install github:owner/repo/folder#v1.2.0
  chela plugins install https://example.com/plugin.zip --sha256 HEX
  chela plugins install name --build better-sqlite3
  chela plugins install --link ./my-plugin`
	cmd.Flags().BoolVarP(&params.Link, "link", "l", false, "run it from its folder, reloading it on each save, rather than from a copy")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "agree to what it needs, but for what is granted only by name")
	cmd.Flags().StringVar(&params.SHA256, "sha256", "", "install the archive or package only if it has this SHA-256, in `hex`")
	cmd.Flags().BoolVar(&params.Downgrade, "downgrade", false, "let it replace a newer version")
	cmd.Flags().StringArrayVar(&params.Build, "build", nil, "run the build of this native add-on `package` in the sandbox; repeat it for each")
	return cmd
}

func (a *app) install(ctx context.Context, typed string, params api.InstallParams, yes bool) error {
	source, err := install.ParseSource(typed)
	if err != nil {
		return err
	}
	if params.Path = source.Path; source.Path == "" {
		params.Source = typed
	}
	// They are read here, as a running gateway may have another environment.
	if params.Npm, err = npm.UserSettings(); err != nil {
		return err
	}
	a.onEvent = a.showProgress
	// With nobody to ask, a folder gets only what needs no asking.
	if yes || a.options.Interactive {
		err = a.planAndAsk(ctx, &params, yes)
	} else {
		err = api.CheckAsked(source.Kind, typed)
	}
	if err != nil {
		return err
	}
	return errorOf(show(ctx, a, "plugins.install", params, func(installed api.Installed) {
		a.say("Installed %s.", installed.ID)
		a.describePlugin(installed.Report)
		for _, note := range installed.Notes {
			a.say("%s", note)
		}
	}))
}

func (a *app) planAndAsk(ctx context.Context, params *api.InstallParams, yes bool) error {
	plan, err := call[api.Plan](ctx, a, "plugins.plan", params)
	if err != nil {
		return err
	}
	params.Staging = plan.Staging
	if params.Agreed, err = a.agree(ctx, plan, yes, "Install it?"); err != nil {
		a.decline(ctx, *params)
	}
	return err
}

// decline discards a staging. Hanging up would too, but this process may not live to see that through.
func (a *app) decline(ctx context.Context, params api.InstallParams) {
	params.Declined = true
	_, _ = call[api.Installed](context.WithoutCancel(ctx), a, "plugins.install", params)
}

func (a *app) showProgress(event string, payload json.RawMessage) {
	var progress api.Progress
	if event == api.ProgressEvent && json.Unmarshal(payload, &progress) == nil {
		fmt.Fprintln(a.errOut, progress.Text)
	}
}

// agree shows what a plugin needs on one screen, and asks once.
func (a *app) agree(ctx context.Context, plan api.Plan, yes bool, question string) (*api.Agreement, error) {
	report, agreed := plan.Plugin, api.Askable(plan.Plugin)
	screen := a.errOut
	fmt.Fprintln(screen, strings.TrimSpace(report.ID+" "+brief(report.Version)), "from", report.Path)
	if old := plan.Replaces; old != nil {
		fmt.Fprintf(screen, "It replaces %s, and takes over its config, secrets and grants.\n", strings.TrimSpace(old.Path+" "+brief(old.Version)))
	}
	if plan.Changes != nil {
		a.showChanges(plan.Changes)
	}
	if report.Digest != "" {
		fmt.Fprintf(screen, "The agent can write its folder, so only the code as it is now (%.12s) will run.\n", report.Digest)
	}
	list := func(heading string, grants grant.Set, note func(grant.Grant) string) {
		if len(grants) > 0 {
			fmt.Fprintln(screen, heading)
		}
		for _, g := range grants {
			fmt.Fprintf(screen, "  %-28s %s\n", g, note(g))
		}
	}
	list("It already may:", report.Grants, grant.Grant.Meaning)
	list("It asks to:", agreed.Grants, grant.Grant.Meaning)
	list("It also asks for these, which it gets only if you name them:", report.Lacking.Without(agreed.Grants), func(g grant.Grant) string {
		return host.GrantCommand(report.ID, g)
	})
	if len(report.Grants)+len(report.Lacking) == 0 {
		fmt.Fprintln(screen, "It needs nothing beyond its own folder.")
	}
	for _, note := range plan.Notes {
		fmt.Fprintln(screen, note)
	}
	if !yes && !a.confirm(ctx, question) {
		return nil, api.ErrDeclined
	}
	return &agreed, nil
}

func (a *app) changeGrants(method string) func(context.Context, []string) error {
	return func(ctx context.Context, args []string) error {
		base, err := os.Getwd()
		if err != nil {
			return err
		}
		return errorOf(show(ctx, a, method, api.GrantParams{ID: args[0], Grants: args[1:], Base: base}, a.describePlugin))
	}
}

func (a *app) uninstallCommand() *cobra.Command {
	cmd := command("uninstall ID", "Remove a plugin, with its secrets and what the CLI has set for it", 1, 1, func(ctx context.Context, args []string) error {
		return errorOf(show(ctx, a, "plugins.uninstall", api.PluginParams{ID: args[0]}, func(removal api.Removal) {
			a.say("Uninstalled %s.", removal.ID)
			for _, note := range removal.Notes {
				a.say("%s", note)
			}
		}))
	})
	cmd.Flags().BoolP("yes", "y", false, "accepted for scripts; nothing is asked, as its folders go to the trash")
	return cmd
}
