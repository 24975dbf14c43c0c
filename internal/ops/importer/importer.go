// Package importer reads another gateway's state, and restates it in Chela's terms. It changes none of that state.
package importer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/text"
)

// The kinds of thing that an import deals with.
const (
	KindSetting   = "setting"
	KindSecret    = "secret"
	KindModel     = "model"
	KindAgent     = "agent"
	KindWorkspace = "workspace"
	KindPlugin    = "plugin"
	KindSkill     = "skill"
	KindServer    = "mcp"
	KindChannel   = "channel"
	KindJob       = "job"
	KindData      = "data"
)

// A Source is all that was found.
type Source struct {
	// System is the other gateway's name, Path what was read, and Dir the folder of its state.
	System, Path, Dir string
	// Config is in the shape of ours, with a [Secret] or an [Unresolved] in place of some texts.
	Config config.Tree
	// Variables are the owner's, and all are secrets.
	Variables map[string]string
	Folders   []Folder
	Plugins   []Plugin
	// Entries has each plugin's enabled, config, env and agents, by its id.
	Entries config.Tree
	// Allowed, unless it is nil, lists the only plugins that were on.
	Allowed []string
	Skills  []string
	Jobs    []config.Tree
	Left    []Left
}

// A Folder is files for the workspace of an agent, or with none named, of the default one. With To, From is one file.
type Folder struct{ Agent, From, To string }

// A Plugin is a folder or a manifest, and the npm package that it came from, if it did.
type Plugin struct{ Path, Spec string }

// Left is something that cannot be brought.
type Left struct{ Kind, Name, Why string }

func (s *Source) leave(kind, name, why string) { s.Left = append(s.Left, Left{kind, name, why}) }

func (s *Source) set(value any, path ...string) { s.Config = config.With(s.Config, value, path...) }

// A system is known by the names of its config file.
type system struct {
	name    string
	configs []string
	read    func(s *Source, file config.Tree) error
	// addDropped takes the plugins of the folders that it looks in unasked.
	addDropped func(s *Source, file config.Tree)
}

var systems = []system{
	{"OpenClaw", []string{"openclaw.json", "clawdbot.json", "moltbot.json"}, (*Source).readOpenClaw, (*Source).addOpenClawPlugins},
	{"MicroClaw", []string{"microclaw.config.yaml", "microclaw.config.yml"}, (*Source).readMicroClaw, (*Source).addMicroClawPlugins},
	{"GoClaw", []string{"config.yaml", "config.yml"}, (*Source).readGoClaw, (*Source).addGoClawPlugins},
}

// identify takes a config file, or a folder that has one.
func identify(path string) (found system, file string, ok bool) {
	for _, candidate := range systems {
		for _, name := range candidate.configs {
			if file := filepath.Join(path, name); home.IsFile(file) {
				return candidate, file, true
			} else if strings.EqualFold(filepath.Base(path), name) && home.IsFile(path) {
				return candidate, path, true
			}
		}
	}
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case !home.IsFile(path):
		// Neither needs a config file.
		i := map[string]int{".openclaw": 1, ".clawdbot": 1, ".goclaw": 3}[filepath.Base(path)] - 1
		if i >= 0 && home.IsFolder(path) {
			return systems[i], filepath.Join(path, systems[i].configs[0]), true
		}
	case extension == ".json" || extension == ".json5":
		return systems[0], path, true
	case extension == ".yaml" || extension == ".yml":
		return systems[1], path, true
	}
	return found, "", false
}

// Find lists the other gateways' states that are in their usual places.
func Find() (paths []string) {
	usual := []string{
		os.Getenv("OPENCLAW_STATE_DIR"), "~/.openclaw", "~/.clawdbot",
		os.Getenv("MICROCLAW_CONFIG"), "microclaw.config.yaml", "microclaw.config.yml", "~/microclaw.config.yaml", "~/.microclaw", "~/.goclaw",
	}
	for _, typed := range usual {
		path, err := home.Resolve(".", typed)
		_, _, known := identify(path)
		// OpenClaw leaves a link from its old folder to its new one.
		if typed != "" && err == nil && known && !slices.Contains(paths, home.RealPath(path)) {
			paths = append(paths, home.RealPath(path))
		}
	}
	return paths
}

// Glance reads, of a path from [Find], only its system, its config file's name and the plugins that were dropped into it.
func Glance(path string) *Source {
	found, file, ok := identify(path)
	s := &Source{System: found.name, Path: file, Dir: home.RealPath(filepath.Dir(file))}
	if ok {
		tree, _ := config.ReadFile(file) // Without it, the usual folders are looked in.
		found.addDropped(s, tree)
	}
	return s
}

// Read takes a config file, or a folder that has one.
func Read(path string) (*Source, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	found, file, ok := identify(path)
	if !ok {
		return nil, fmt.Errorf("%s has no openclaw.json, clawdbot.json, microclaw.config.yaml or config.yaml; name the folder that has one, or the file", path)
	}
	tree, err := config.ReadFile(file)
	if err != nil && !errors.Is(err, os.ErrNotExist) && !errors.Is(err, config.ErrEmpty) {
		return nil, err
	}
	if other := config.Misnamed(file); other != "" {
		return nil, fmt.Errorf("%s is not the name that %s reads; rename it to %s", filepath.Join(path, other), found.name, filepath.Base(file))
	}
	s := &Source{System: found.name, Path: file, Dir: home.RealPath(filepath.Dir(file)), Variables: map[string]string{}}
	if err := found.read(s, tree); err != nil {
		return nil, err
	}
	s.settleKeys()
	s.pause()
	s.Config, s.Entries = markSecrets("", s.Config).(config.Tree), markSecrets("", s.Entries).(config.Tree)
	return s, nil
}

// pause keeps anything from answering, or running, in both gateways.
func (s *Source) pause() {
	for id := range treeAt(s.Config, "channels") {
		s.set(false, "channels", id, "enabled")
	}
	named := map[string]int{}
	for _, job := range s.Jobs {
		name := text.OneLine(textAt(job, "name"))
		if named[name]++; named[name] > 1 { // A second run knows a job by its name.
			name = fmt.Sprintf("%s (%d)", name, named[name])
		}
		job["name"], job["enabled"] = name, false
	}
}

// resolve reads a path as the other gateway would.
func (s *Source) resolve(path string) string {
	for _, usual := range []string{"~/.openclaw", "~/.clawdbot"} {
		if rest, ok := strings.CutPrefix(path, usual+"/"); ok && filepath.Base(s.Dir) == usual[2:] {
			path = rest // The folder may be a copy.
		}
	}
	resolved, _ := home.Resolve(s.Dir, strings.TrimSpace(path))
	return home.RealPath(resolved)
}

// addPlugins takes each folder and manifest in dir.
func (s *Source) addPlugins(dir string) {
	for _, path := range entriesOf(dir) {
		if extension := strings.ToLower(filepath.Ext(path)); home.IsFolder(path) || slices.Contains([]string{".yaml", ".yml", ".json", ".ts", ".js"}, extension) {
			s.addPlugin(Plugin{Path: path})
		}
	}
}

func (s *Source) addPlugin(p Plugin) {
	p.Path = home.RealPath(p.Path)
	if !slices.ContainsFunc(s.Plugins, func(other Plugin) bool { return other.Path == p.Path }) {
		s.Plugins = append(s.Plugins, p)
	}
}

func (s *Source) addSkills(dir string) {
	s.Skills = append(s.Skills, slices.DeleteFunc(entriesOf(dir), home.IsFile)...)
}

func (s *Source) addFolder(folder Folder) {
	if home.IsFolder(folder.From) || home.IsFile(folder.From) {
		s.Folders = append(s.Folders, folder)
	}
}

// leaveTheRest lists the keys of a config that a reader did not take.
func (s *Source) leaveTheRest(file config.Tree, taken ...string) {
	rest := slices.DeleteFunc(sortedKeys(file), func(key string) bool { return slices.Contains(taken, key) })
	if len(rest) > 0 {
		s.leave(KindSetting, "other keys", "Chela has nothing like "+strings.Join(rest, ", "))
	}
}

func entriesOf(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // Most of these folders are optional.
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && name != "node_modules" {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
