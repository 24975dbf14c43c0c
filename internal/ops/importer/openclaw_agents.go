package importer

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
)

// readAgents gives each agent a workspace of Chela's own, with a copy of the old one.
func (s *Source) readAgents() {
	entries := config.Merge(treeAt(s.Config, "agents", "entries"), nil)
	for _, listed := range at[[]any](s.Config, "agents", "list") {
		if entry, _ := listed.(config.Tree); textAt(entry, "id") != "" {
			entries[strings.ToLower(textAt(entry, "id"))] = config.Without(entry, "id")
		}
	}
	usual := cmp.Or(textAt(s.Config, "agents", "defaults", "workspace"), "workspace")
	if usual == "workspace" && !home.IsFolder(s.resolve(usual)) && filepath.Base(s.Dir) == ".clawdbot" {
		usual = "../clawd"
	}
	s.Config = config.Without(config.Without(s.Config, "agents", "list"), "agents", "defaults", "workspace")
	s.limitExec("tools")
	s.limitFiles(treeAt(s.Config, "agents", "defaults", "sandbox"), "tools")
	ids := sortedKeys(entries)
	first := "main"
	if i := slices.IndexFunc(ids, func(id string) bool { return at[bool](entries, id, "default") }); i >= 0 {
		first = ids[i]
	}
	if entries[first] == nil {
		s.addFolder(Folder{From: s.resolve(usual)})
	}
	for _, id := range ids {
		workspace := "workspace-" + id
		if id == first {
			workspace = usual
		}
		s.addFolder(Folder{Agent: id, From: s.resolve(cmp.Or(textAt(entries, id, "workspace"), workspace))})
		s.set(config.Merge(config.Without(config.Without(treeAt(entries, id), "workspace"), "agentDir"), nil), "agents", "entries", id)
		s.limitExec("agents", "entries", id, "tools")
		s.limitFiles(treeAt(entries, id, "sandbox"), "agents", "entries", id, "tools")
	}
}

// limitExec keeps an agent that could not run commands freely from doing so here.
func (s *Source) limitExec(tools ...string) {
	exec, list := treeAt(s.Config, append(tools, "exec")...), ""
	s.Config = config.Without(s.Config, append(tools, "exec")...)
	for _, key := range sortedKeys(exec) {
		if key != "mode" && key != "security" && key != "ask" {
			s.leave(KindSetting, strings.Join(append(tools, "exec", key), "."), "Chela's exec has no such setting")
		}
	}
	switch mode := cmp.Or(wordAt(exec, "mode"), wordAt(exec, "security")); {
	case mode == "deny":
		list = "deny"
	case mode != "" && mode != "full" || wordAt(exec, "ask") == "always":
		list = "ask"
	default:
		return
	}
	s.set(append(at[[]any](s.Config, append(tools, list)...), "exec"), append(tools, list)...)
}

// limitFiles keeps an agent that could not write its workspace, or not read it, from doing so here.
func (s *Source) limitFiles(sandbox config.Tree, tools ...string) {
	sandbox = config.Merge(treeAt(s.Config, "agents", "defaults", "sandbox"), sandbox)
	access, denied := wordAt(sandbox, "workspaceAccess"), []any{"write", "edit", "exec"}
	if mode := wordAt(sandbox, "mode"); mode == "" || mode == "off" || mode == "non-main" || access == "rw" {
		return
	}
	if access != "ro" {
		denied = append(denied, "read", "list")
	}
	s.set(append(at[[]any](s.Config, append(tools, "deny")...), denied...), append(tools, "deny")...)
}
