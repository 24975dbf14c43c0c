package importer

import (
	"path/filepath"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
)

// readGoClaw takes only what GoClaw documents of its state: the folders, and two keys of config.yaml.
func (s *Source) readGoClaw(file config.Tree) error {
	s.addGoClawPlugins(file)
	s.addSkills(filepath.Join(s.Dir, "skills"))
	s.addFolder(Folder{From: s.resolve("workspace")})
	if markets := file["plugin_marketplaces"]; markets != nil {
		s.set(markets, "plugin_marketplaces")
	}
	for id, entry := range treeAt(file, "plugins") {
		if nested, ok := entry.(config.Tree); ok {
			entry = nested["agents"]
		}
		if agents, ok := entry.([]any); ok {
			s.Entries = config.With(s.Entries, agents, id, "agents")
		}
	}
	if rest := sortedKeys(config.Without(config.Without(file, "plugins"), "plugin_marketplaces")); len(rest) > 0 {
		s.leave(KindSetting, "other keys", "their shape is not documented, so set these up by hand: "+strings.Join(rest, ", "))
	}
	s.leave(KindData, "database", "the layout of GoClaw's jobs, vault and conversations is not documented")
	return nil
}

func (s *Source) addGoClawPlugins(config.Tree) {
	s.addPlugins(filepath.Join(s.Dir, "extensions"))
	s.addPlugins(filepath.Join(s.Dir, "plugins"))
}
