package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/text"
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

var (
	// namedFile matches a file's name and its line, if that follows as compilers or Python put it.
	namedFile = text.Pattern(`([^\s"'(]+\.\w+)(?::(\d+)(?::\d+)?|", line (\d+))?(: )?`)
	// subject matches what a message says that it is about.
	subject     = text.Pattern(`^(?:tool|command|context provider|provider|the MCP server|a hook on) /?([\w.-]+)|^(?:the|its) (?:\w+ ){0,3}?(id|command)\b|"([^"\n]+)"`)
	schemaFault = text.Pattern(`^the manifest's configSchema .*?: schema(\S*)`)
)

// place starts a message with a file and a line: those that it names, or else where its subject is first written.
func (f pluginFiles) place(message string) string {
	candidates := f.candidates()
	named := namedFile().FindAllStringSubmatch(message, -1)
	if strings.Contains(message, `", line `) {
		slices.Reverse(named) // Python's innermost frame is its last.
	}
	for _, match := range named {
		if file, line := f.find(match[1]), match[2]+match[3]; file != "" && line != "" {
			return fmt.Sprintf("%s:%s: %s", file, line, withoutPlace(message, match))
		}
	}
	if i := slices.IndexFunc(named, func(match []string) bool { return f.find(match[1]) != "" }); i >= 0 {
		candidates, message = []string{f.find(named[i][1])}, withoutPlace(message, named[i])
	}
	if match := schemaFault().FindStringSubmatch(message); match != nil {
		return config.LinesOf(f.manifest).At("configSchema"+match[1]) + ": " + message
	}
	for _, file := range candidates {
		if placed := config.LinesOf(file).Place(message); placed != file+": "+message {
			return placed
		}
	}
	for _, match := range subject().FindAllStringSubmatch(message, -1) {
		for _, file := range candidates {
			if line := lineWith(file, match[1]+match[3], match[2]); line > 0 {
				return fmt.Sprintf("%s:%d: %s", file, line, message)
			}
		}
	}
	if len(candidates) == 0 {
		return message
	}
	return candidates[0] + ":1: " + message
}

// candidates are the files that declare a plugin's parts, the likeliest first.
func (f pluginFiles) candidates() []string {
	files := append(slices.Clone(f.code), f.manifest, f.find("hooks/hooks.json"), f.find("hooks.json"), f.find(".mcp.json"), f.find("mcp.json"))
	if config.LinesOf(f.manifest).Has("tools") {
		files = slices.Insert(files, 0, f.manifest)
	}
	return slices.DeleteFunc(files, func(file string) bool { return !home.IsFile(file) })
}

func withoutPlace(message string, match []string) string {
	if match[4] == "" {
		return message
	}
	return strings.Replace(message, match[0], "", 1)
}

// lineWith finds a word, or else a key in quotes. It gives 0 if neither is there.
func lineWith(file, word, key string) int {
	if word == "" {
		word = `"` + key + `"`
	}
	data, _ := text.ReadFile(file)
	pattern, err := regexp.Compile(`(?:^|[^\w-])(` + regexp.QuoteMeta(word) + `)(?:[^\w-]|$)`)
	if err != nil {
		return 0
	}
	if at := pattern.FindSubmatchIndex(data); at != nil {
		return strings.Count(string(data[:at[2]]), "\n") + 1
	}
	return 0
}
