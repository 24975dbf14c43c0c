package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
)

// Validation is the result of "plugins.validate".
type Validation struct {
	PluginList
	// Faults say why a plugin would not load, and which parts it would load without.
	// Of installed plugins they are only the latter, as each report has its error. Each starts with its file and line.
	Faults []string `json:"faults"`
}

// validate tries the plugin at a path, or with none, reports on all that are installed.
func (p *Plugins) validate(ctx context.Context, _ Call, params PluginParams) (Validation, error) {
	if params.Path == "" {
		p.Host.Await(ctx)
		all := Validation{PluginList{p.Host.Reports(ctx)}, []string{}}
		for _, report := range all.Plugins {
			if report.Status != host.StatusDisabled {
				all.Faults = append(all.Faults, faultsOfInstalled(report)...)
			}
		}
		return all, nil
	}
	if !filepath.IsAbs(params.Path) {
		return Validation{}, invalid("path must be absolute")
	}
	if _, err := os.Stat(params.Path); errors.Is(err, os.ErrNotExist) {
		return Validation{}, invalid("%s does not exist; name a plugin's folder, or nothing to check all that are installed", params.Path)
	}
	trial := host.Trial{Path: params.Path}
	for _, installed := range p.Host.Reports(ctx) {
		if installed.Path != "" && home.RealPath(installed.Path) == home.RealPath(params.Path) {
			trial.Consent = &installed.Entry.Consent
		}
	}
	report := p.Host.Try(ctx, trial)
	if trial.Consent == nil {
		report = notYetGranted(report)
	}
	files := filesOf(report)
	if lacks, needsConfig := errors.AsType[host.ConfigError](report.Cause); needsConfig && trial.Consent == nil {
		if key := files.badDefault(report, lacks); key != "" {
			report.Error = fmt.Sprintf("%s does not fit its own schema: %v", key, lacks.Err)
		} else {
			report.Status, report.Error = host.StatusPending, ""
			report.Warnings = append(report.Warnings, "it builds, but was not run, as it needs config: "+lacks.Err.Error())
		}
	}
	return Validation{PluginList{[]host.Report{report}}, files.faultsOf(report)}, nil
}

// notYetGranted takes out what a trial lends to every plugin, and the advice to grant the rest to one that is not installed.
func notYetGranted(report host.Report) host.Report {
	for _, lacked := range report.Lacking {
		advice := host.Lack(report.ID, lacked)
		report.Warnings = slices.DeleteFunc(report.Warnings, func(warning string) bool { return warning == advice })
	}
	report.Grants, report.Lacking = grant.Set{}, append(grant.Set{}, report.Needs...)
	return report
}

// faultsOfInstalled leaves out the error, which may be the owner's setting and so in none of the plugin's files.
func faultsOfInstalled(report host.Report) []string {
	if report.Path == "" {
		return report.Faults
	}
	report.Error = ""
	return filesOf(report).faultsOf(report)
}

// pluginFiles are where a plugin's faults may be.
type pluginFiles struct {
	dir, manifest string
	code          []string
}

func filesOf(report host.Report) pluginFiles {
	files := pluginFiles{dir: home.RealPath(report.Path), code: report.Manifest.Entries}
	if home.IsFile(files.dir) {
		files.dir, files.manifest = filepath.Dir(files.dir), files.dir
	}
	for _, name := range []string{"openclaw.plugin.json", "clawdbot.plugin.json", "plugin.json", ".claude-plugin/plugin.json", "HOOK.md"} {
		files.manifest = cmp.Or(files.manifest, files.find(name))
	}
	return files
}

// find gives the path of a file that is the plugin's, or "".
func (f pluginFiles) find(name string) string {
	if path, _ := home.Resolve(f.dir, name); home.IsFile(path) && home.Contains(f.dir, home.RealPath(path)) {
		return path
	}
	return ""
}

// badDefault names the default that an empty config was refused for, if it was.
func (f pluginFiles) badDefault(report host.Report, refusal host.ConfigError) string {
	_, complaint, _ := strings.Cut(refusal.Err.Error(), report.Manifest.ConfigKey()+".")
	setting, _, _ := strings.Cut(complaint, " ")
	key := "configSchema.properties." + strings.ReplaceAll(strings.TrimSuffix(setting, ":"), ".", ".properties.") + ".default"
	if !config.LinesOf(f.manifest).Has(key) {
		return ""
	}
	return key
}

func (f pluginFiles) faultsOf(report host.Report) []string {
	messages := []string{report.Error}
	if strings.HasPrefix(report.Error, f.manifest+": ") && strings.Contains(report.Error, "\n"+f.manifest+": ") {
		messages = strings.Split(report.Error, "\n")
	}
	for _, fault := range report.Faults {
		if !strings.Contains(report.Error, fault) {
			messages = append(messages, fault)
		}
	}
	faults := []string{}
	for _, message := range slices.DeleteFunc(messages, func(message string) bool { return message == "" }) {
		faults = append(faults, f.place(message))
	}
	return faults
}
