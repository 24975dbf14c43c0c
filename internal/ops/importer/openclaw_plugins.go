package importer

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
)

func (s *Source) readOpenClawPlugins(file config.Tree) {
	section := treeAt(file, "plugins")
	records := treeAt(section, "installs")
	indexes := append(
		s.documents(s.stateDatabase(), "SELECT json_extract(value_json, '$.index.installRecords') AS document FROM config_machine_state WHERE state_key = 'plugins.installedIndex'"),
		s.documents(s.stateDatabase(), "SELECT install_records_json AS document FROM installed_plugin_index")...)
	for _, index := range append([]config.Tree{treeAt(s.document(filepath.Join(s.Dir, "plugins", "installs.json")), "installRecords")}, indexes...) {
		records = config.Merge(records, index)
	}
	for _, id := range sortedKeys(records) {
		record := treeAt(records, id)
		installed := Plugin{Path: s.resolve(cmp.Or(textAt(record, "installPath"), filepath.Join("extensions", id)))}
		if here := filepath.Join(s.Dir, "extensions", id); home.IsFolder(here) {
			installed.Path = here // The folder may be a copy.
		}
		if textAt(record, "source") == "npm" {
			installed.Spec = cmp.Or(textAt(record, "resolvedSpec"), textAt(record, "spec"))
		}
		s.addPlugin(installed)
	}
	s.addPlugins(filepath.Join(s.Dir, "extensions"))
	for _, path := range textsAt(section, "load", "paths") {
		if manifests, _ := filepath.Glob(filepath.Join(s.resolve(path), "*.json")); len(manifests) > 0 || !home.IsFolder(s.resolve(path)) {
			s.addPlugin(Plugin{Path: s.resolve(path)})
		} else {
			s.addPlugins(s.resolve(path))
		}
	}
	hooks := treeAt(file, "hooks", "internal")
	s.Entries = config.Merge(treeAt(hooks, "entries"), treeAt(section, "entries"))
	for _, id := range textsAt(section, "deny") {
		s.Entries = config.With(s.Entries, false, id, "enabled")
	}
	if s.Allowed = textsAt(section, "allow"); section["enabled"] == false {
		s.Allowed = []string{}
	}
	for _, dir := range append([]string{"hooks"}, textsAt(hooks, "load", "extraDirs")...) {
		for _, folder := range slices.DeleteFunc(entriesOf(s.resolve(dir)), home.IsFile) {
			id := filepath.Base(folder)
			s.addPlugin(Plugin{Path: folder})
			if hooks["enabled"] == false || !at[bool](hooks, "entries", id, "enabled") {
				s.Entries = config.With(s.Entries, false, id, "enabled")
			} else if s.Allowed != nil {
				s.Allowed = append(s.Allowed, id)
			}
		}
	}
}

func (s *Source) addOpenClawPlugins(config.Tree) {
	s.addPlugins(filepath.Join(s.Dir, "extensions"))
	s.addPlugins(filepath.Join(s.Dir, "hooks"))
}

func (s *Source) readOpenClawSkills(section config.Tree) {
	for _, dir := range append([]string{"skills"}, textsAt(section, "load", "extraDirs")...) {
		s.addSkills(s.resolve(dir))
	}
	for _, name := range sortedKeys(treeAt(section, "entries")) {
		entry := treeAt(section, "entries", name)
		if i := slices.IndexFunc(s.Skills, func(dir string) bool { return filepath.Base(dir) == name }); i >= 0 && entry["enabled"] == false {
			s.Skills = slices.Delete(s.Skills, i, i+1)
			s.leave(KindSkill, name, "it was turned off")
		} else if len(config.Without(entry, "enabled")) > 0 {
			s.leave(KindSetting, "skills.entries."+name, "a skill has no settings here; `chela skills list` says which variables it lacks")
		}
	}
}
