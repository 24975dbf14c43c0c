// Package authoring lets an agent write OneClaw plugins: the tools install_plugin,
// remove_plugin and list_user_plugins, and the skill that teaches it how.
package authoring

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-gateway/chela/internal/format/oneclaw"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/js/bundler"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/plugin"
)

const maxPluginBytes = 1 << 20

//go:embed skills
var skillFiles embed.FS

// An Installer keeps the plugins that agents wrote, each apart from any other's.
type Installer interface {
	InstallWritten(ctx context.Context, caller plugin.Caller, id string, files map[string]string) (installed host.Report, lost grant.Set, err error)
	RemoveWritten(ctx context.Context, agentID, id string) error
	WrittenBy(ctx context.Context, agentID string) []host.Report
}

// Plugin is the tools and the skill.
type Plugin struct{ Installer Installer }

// ID implements [plugin.Plugin].
func (*Plugin) ID() string { return "chela-authoring" }

// Close implements [plugin.Plugin].
func (*Plugin) Close() error { return nil }

type installArgs struct {
	Metadata string `json:"metadata" jsonschema:"the text of plugin.json"`
	Source   string `json:"source" jsonschema:"the text of plugin.js"`
}

type removeArgs struct {
	ID string `json:"plugin_id"`
}

// Register implements [plugin.Plugin].
func (p *Plugin) Register(api plugin.API) error {
	install := func(ctx context.Context, caller plugin.Caller, args installArgs) (plugin.Result, error) {
		return p.install(ctx, api.Gateway(), caller, args)
	}
	for _, tool := range []plugin.Tool{
		plugin.NewTool("install_plugin", "Give yourself new tools, by installing or updating a JavaScript plugin that you wrote. Read the skill plugin-writing first.", install),
		plugin.NewTool("remove_plugin", "Remove a plugin that you wrote.", p.remove),
		plugin.NewTool("list_user_plugins", "List the plugins that you wrote, or show the files of one.", p.list),
	} {
		tool.Group, tool.OwnerOnly = "authoring", true
		api.RegisterTool(tool)
	}
	skills, problems := skill.FindFS(skillFiles, "skills")
	for _, found := range skills {
		api.RegisterSkill(found)
	}
	return errors.Join(problems...)
}

func (p *Plugin) install(ctx context.Context, gateway plugin.Gateway, caller plugin.Caller, args installArgs) (plugin.Result, error) {
	unchanged := func(cause error) (plugin.Result, error) {
		return plugin.Result{}, fmt.Errorf("%w\nNothing was changed.", cause) //nolint:staticcheck,revive // A model reads it.
	}
	if len(args.Metadata)+len(args.Source) > maxPluginBytes {
		return unchanged(fmt.Errorf("a plugin may have at most %d MiB", maxPluginBytes>>20))
	}
	id, err := oneclaw.Check([]byte(args.Metadata))
	if err != nil {
		return unchanged(err)
	}
	report, lost, err := p.Installer.InstallWritten(ctx, caller, id, map[string]string{oneclaw.ManifestFile: args.Metadata, oneclaw.ScriptFile: args.Source})
	if err != nil {
		return unchanged(err)
	}
	summary := describe(report)
	if len(lost) > 0 {
		summary += fmt.Sprintf("\nNew code loses what the owner granted by name: %s. They can read it in %s, and grant that again.", lost, report.Path)
	}
	_ = gateway.Notify(fmt.Sprintf("The agent %s installed a plugin", caller.AgentID), summary) // The audit log has it in any case.
	return plugin.Result{Content: plugin.Text("Installed " + summary + "\nCall each tool now, to test it.")}, nil
}

func (p *Plugin) remove(ctx context.Context, caller plugin.Caller, args removeArgs) (plugin.Result, error) {
	if err := p.Installer.RemoveWritten(ctx, caller.AgentID, args.ID); err != nil {
		return plugin.Result{}, err
	}
	return plugin.Result{Content: plugin.Text("Removed " + args.ID + ".")}, nil
}

type listArgs struct {
	ID string `json:"plugin_id,omitempty" jsonschema:"show this one's plugin.json and plugin.js"`
}

func (p *Plugin) list(ctx context.Context, caller plugin.Caller, args listArgs) (plugin.Result, error) {
	var entries []string
	for _, report := range p.Installer.WrittenBy(ctx, caller.AgentID) {
		if report.ID == args.ID {
			return showFiles(report)
		}
		entries = append(entries, describe(report))
	}
	if args.ID != "" {
		return plugin.Result{}, fmt.Errorf("you wrote no plugin %q; leave plugin_id out to list yours", args.ID)
	}
	return plugin.Result{Content: plugin.Text(cmp.Or(strings.Join(entries, "\n\n"), "You have written no plugins."))}, nil
}

// showFiles is how an agent gets at its code in a later conversation, as that is not in its workspace.
func showFiles(report host.Report) (result plugin.Result, err error) {
	result.Content = plugin.Text(describe(report))
	for _, name := range []string{oneclaw.ManifestFile, oneclaw.ScriptFile} {
		data, err := bundler.ReadSource(report.Path, name)
		if err != nil {
			return plugin.Result{}, err
		}
		result.Content = append(result.Content, plugin.Text(fmt.Sprintf("--- %s\n%s", name, data))...)
	}
	return result, nil
}

func describe(report host.Report) string {
	lines := []string{
		strings.TrimSpace(fmt.Sprintf("%s %s (%s) %s", report.ID, report.Version, report.Status, report.Description)),
		"Tools: " + cmp.Or(strings.Join(report.Tools, ", "), "none"),
		"Grants: " + cmp.Or(report.Grants.String(), "none"),
	}
	if report.Error != "" {
		lines = append(lines, "Error: "+report.Error)
	}
	for _, warning := range report.Warnings {
		lines = append(lines, "For the owner: "+warning)
	}
	return strings.Join(lines, "\n")
}
