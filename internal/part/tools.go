package part

import (
	"slices"
	"strings"
)

// toolAliases has our tools, and what Claude Code and Copilot call them and the sets that they are in.
var toolAliases = []struct{ ours, theirs string }{
	{"exec", "bash shell execute powershell terminal terminalcommand runcommands runinterminal runtasks runtests"},
	{"read", "read view readfile notebookread grep search codebase textsearch usages"},
	{"list", "ls glob grep search codebase filesearch listdirectory"},
	{"write", "write create createfile editfiles new"},
	{"edit", "edit multiedit editfiles"},
	{"web_fetch", "webfetch fetch web"},
	{"web_search", "websearch web"},
	{"subagent", "agent task runsubagent custom-agent"},
	{"skill", "skill"},
}

// ourTools translates an entry of a subagent's list of tools. Narrowed is true for one such as "Bash(git *)".
func ourTools(foreign string) (ours []string, narrowed bool) {
	foreign, _, narrowed = strings.Cut(strings.TrimSpace(foreign), "(")
	name := strings.ToLower(foreign)
	if foreign == "edit" { // Copilot's set, as opposed to Claude Code's one tool.
		name = "editfiles"
	}
	set, member, inSet := strings.Cut(name, "/")
	if inSet && len(aliasesOf(set)) > 0 {
		name, inSet = member, false
		if member == "*" {
			name = set
		}
	}
	if ours = aliasesOf(name); ours != nil {
		// Those that it delegates to have no more than it has.
		return ours, narrowed && ours[0] != "subagent"
	}
	if rest, isMCP := strings.CutPrefix(name, "mcp__"); isMCP {
		if set, member, inSet = strings.Cut(rest, "__"); !inSet {
			member, inSet = "*", true
		}
	}
	if inSet {
		return []string{set + "__" + member, "mcp__" + set + "__" + member, "mcp__plugin_*_" + set + "__" + member}, narrowed
	}
	return []string{name}, narrowed
}

func aliasesOf(name string) (ours []string) {
	for _, alias := range toolAliases {
		if slices.Contains(strings.Fields(alias.theirs), name) {
			ours = append(ours, alias.ours)
		}
	}
	return ours
}
