package skill

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/plugin"
)

// metadataKeys are the names that OpenClaw has had, after our own.
var metadataKeys = []string{"chela", "openclaw", "clawdbot", "moltbot"}

// Requirements reads a header's metadata, which may be JSON5 in a text.
func Requirements(metadata any) (plugin.Requirements, error) {
	if written, ok := metadata.(string); ok {
		metadata, _ = config.ParseValue([]byte(written)) // Any other text asks for nothing.
	}
	tree, _ := metadata.(config.Tree)
	for _, key := range metadataKeys {
		given, ok := tree[key].(config.Tree)
		if !ok {
			continue
		}
		var fields struct {
			OS       List `json:"os"`
			Always   Flag `json:"always"`
			Requires struct {
				Bins    List `json:"bins"`
				AnyBins List `json:"anyBins"`
				Env     List `json:"env"`
				Config  List `json:"config"`
			} `json:"requires"`
		}
		if _, err := config.Decode(given, &fields, "metadata", key); err != nil {
			return plugin.Requirements{}, fmt.Errorf("its requirements cannot be read: %w", err)
		}
		if fields.Always.Or(false) {
			return plugin.Requirements{OS: fields.OS}, nil
		}
		r := fields.Requires
		return plugin.Requirements{OS: fields.OS, Bins: r.Bins, AnyBins: r.AnyBins, Env: r.Env, Config: r.Config}, nil
	}
	return plugin.Requirements{}, nil
}

// A Gate is what requirements are held against. It looks for each program once.
type Gate struct {
	// Path lists the folders that have programs.
	Path   string
	Config config.Tree

	programs map[string]bool
}

// Missing says how to meet each requirement that is not met. Variables are the caller's to check, as each has its own.
func (g *Gate) Missing(r plugin.Requirements) (missing []string) {
	if len(r.OS) > 0 && !slices.ContainsFunc(r.OS, isThisSystem) {
		missing = append(missing, "it is for "+strings.Join(r.OS, " or "))
	}
	for _, name := range r.Bins {
		if !g.installed(name) {
			missing = append(missing, fmt.Sprintf("install %s in %s", name, g.Path))
		}
	}
	if len(r.AnyBins) > 0 && !slices.ContainsFunc(r.AnyBins, g.installed) {
		missing = append(missing, fmt.Sprintf("install one of %s in %s", strings.Join(r.AnyBins, ", "), g.Path))
	}
	for _, key := range r.Config {
		if value, _ := config.Get(g.Config, strings.Split(key, ".")...); slices.Contains([]any{nil, false, "", json.Number("0")}, value) {
			missing = append(missing, "set "+key+" in the config")
		}
	}
	return missing
}

// LookedForPrograms reports whether an answer may change when something is installed.
func (g *Gate) LookedForPrograms() bool { return len(g.programs) > 0 }

func isThisSystem(name string) bool {
	otherNames := map[string]string{"win32": "windows", "macos": "darwin"}
	name = strings.ToLower(strings.TrimSpace(name))
	return name == runtime.GOOS || otherNames[name] == runtime.GOOS
}

func (g *Gate) installed(name string) bool {
	if g.programs == nil {
		g.programs = map[string]bool{}
	}
	if _, known := g.programs[name]; !known {
		g.programs[name] = slices.ContainsFunc(filepath.SplitList(g.Path), func(dir string) bool {
			_, err := exec.LookPath(filepath.Join(dir, filepath.Base(name)))
			return err == nil
		})
	}
	return g.programs[name]
}
