package process

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/format/openclaw"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/text"
)

var (
	manifestNames = []string{"plugin.json", "openclaw.plugin.json"}

	// Other formats use those names too. Without a command, these keys and files mark a manifest as theirs.
	foreignKeys  = []string{"configschema", "$schema", "tools", "agents", "commands", "hooks", "mcpservers"}
	foreignFiles = []string{"plugin.js", ".claude-plugin", ".plugin", "agents", "commands", "hooks.json", "mcp.json", ".mcp.json"}
)

const howToAddCode = `add "command": ["./program"]`

// manifest has every key, so that a mistyped one is noticed. OpenClaw's reader describes those that are any.
type manifest struct {
	Command []string `json:"command"`
	Grants  []string `json:"grants"`

	ID           any `json:"id"`
	Name         any `json:"name"`
	Version      any `json:"version"`
	Description  any `json:"description"`
	Kind         any `json:"kind"`
	Channels     any `json:"channels"`
	Skills       any `json:"skills"`
	ConfigSchema any `json:"configSchema"`
	UIHints      any `json:"uiHints"`
}

// Read implements [host.Format].
func (Format) Read(dir string) (host.Manifest, error) {
	file := findManifest(dir)
	if file == "" {
		return host.Manifest{}, host.ErrNotThisFormat
	}
	described, err := openclaw.Describe(file)
	described.Entries = []string{file}
	run, runErr := readLaunch(file)
	described.Warnings, described.Faults = append(described.Warnings, run.warnings...), append(described.Faults, run.faults...)
	if err = cmp.Or(err, runErr); err != nil {
		return described, err
	}
	if described.ID == "" {
		return described, fmt.Errorf(`%s has no id; add "id": %q`, file, filepath.Base(dir))
	}
	if len(run.argv) == 0 {
		withoutCode(&described, file)
	}
	return described, nil
}

// withoutCode keeps a manifest from holding a channel's settings or a slot that nothing would serve.
func withoutCode(m *host.Manifest, file string) {
	lacks := "it has no tools, hooks or routes"
	if len(m.Channels) > 0 {
		lacks += ", and does not connect " + strings.Join(m.Channels, ", ")
	}
	m.Warnings = append(m.Warnings, fmt.Sprintf("%s names no code, so %s; to run a program, %s", file, lacks, howToAddCode))
	if m.Channels = nil; m.Kind == "memory" || m.Kind == "context-engine" {
		m.Kind = ""
	}
}

// findManifest takes one that names a command, or else one that has an id and stands beside no other format's code.
func findManifest(dir string) (found string) {
	entries, _ := os.ReadDir(dir)
	has := func(name string) int {
		return slices.IndexFunc(entries, func(entry os.DirEntry) bool { return strings.EqualFold(entry.Name(), name) })
	}
	foreign := slices.ContainsFunc(foreignFiles, func(name string) bool { return has(name) >= 0 })
	for _, name := range manifestNames {
		i := has(name)
		// An agent can install a plugin.json with a plugin.js, and that must not become a way to run programs.
		if i < 0 || name == "plugin.json" && has("plugin.js") >= 0 {
			continue
		}
		file := filepath.Join(dir, entries[i].Name())
		hasKey := keysOf(file)
		if hasKey("command") && (hasKey("id") || !foreign) {
			return file
		}
		if foreign = foreign || slices.ContainsFunc(foreignKeys, hasKey); hasKey("id") {
			found = cmp.Or(found, file)
		}
	}
	if found == "" || foreign || openclaw.HasCode(dir) {
		return ""
	}
	return found
}

// keysOf tests for a key in lower case. A file that does not parse is judged by its text, so that its error is reported.
func keysOf(file string) func(key string) bool {
	tree, err := config.ReadFile(file)
	if err != nil {
		data, _ := text.ReadFile(file)
		return func(key string) bool { return bytes.Contains(bytes.ToLower(data), []byte(`"`+key+`"`)) }
	}
	keys := slices.Collect(maps.Keys(tree))
	return func(key string) bool {
		return slices.ContainsFunc(keys, func(written string) bool { return strings.EqualFold(strings.TrimSpace(written), key) })
	}
}

// A launch is the program that a manifest names, and what that needs.
type launch struct {
	argv  []string
	needs grant.Set

	warnings, faults []string
}

func readLaunch(file string) (run launch, err error) {
	tree, err := config.ReadFile(file)
	if err != nil {
		return run, err
	}
	var m manifest
	unknown, err := config.Decode(tree, &m)
	for _, warning := range unknown {
		run.warnings = append(run.warnings, file+": "+warning)
	}
	dir := filepath.Dir(file)
	for _, typed := range m.Grants {
		need, parseErr := grant.Parse(typed, dir)
		run.needs, err = grant.NewSet(run.needs, grant.Set{need}), cmp.Or(err, parseErr)
	}
	if m.Command != nil && (len(m.Command) == 0 || strings.TrimSpace(m.Command[0]) == "") {
		err = errors.New(`command is empty; write it as ["./program", "argument"]`)
	}
	if err != nil {
		return launch{warnings: run.warnings}, fmt.Errorf("%s: %w", file, err)
	}
	for _, word := range m.Command {
		// The program starts in its working folder, and not in its own.
		if strings.HasPrefix(word, "./") {
			word = filepath.Join(dir, word)
		} else if info, err := os.Stat(filepath.Join(dir, word)); err == nil && !info.IsDir() && filepath.IsLocal(word) && filepath.Ext(word) != "" {
			run.faults = append(run.faults, fmt.Sprintf("%s: command has %q, which is not looked for in the plugin's folder; write \"./%s\"", file, word, word))
		}
		run.argv = append(run.argv, word)
	}
	return run, nil
}
