package host

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

// audience reads the agents that a plugin is on for. Nil means all.
func (c *Config) audience(w want) (agents, warnings []string) {
	if w.entry.Agents == nil {
		return w.agents, nil
	}
	if agents = []string{}; len(w.entry.Agents) == 0 {
		warnings = append(warnings, fmt.Sprintf("it is on for no agent; run `chela plugins enable %s` with --agent ID or --all-agents", w.ID))
	}
	for _, written := range w.entry.Agents {
		id := strings.ToLower(strings.TrimSpace(written))
		if _, known := c.Policies[id]; !known {
			warnings = append(warnings, fmt.Sprintf("plugins.entries.%s.agents lists %q, which is no agent%s", w.ID, written, text.Suggest(id, slices.Collect(maps.Keys(c.Policies)))))
		}
		agents = append(agents, id)
	}
	return agents, warnings
}

// noteAudiences puts each plugin's list of agents in force at once, with no reload. The caller holds the lock.
func (h *Host) noteAudiences() {
	audiences := map[string][]string{}
	for _, s := range h.order {
		// An entry that cannot be read, or is going, must not open the version in use to every agent.
		if before := h.audiences.Load(); before != nil && s.want.audience == nil && (s.want.err != nil || s.gone) {
			s.want.audience = (*before)[s.id]
		}
		if s.want.audience != nil {
			audiences[s.id] = s.want.audience
		}
	}
	if before := h.audiences.Swap(&audiences); before != nil && !maps.EqualFunc(*before, audiences, slices.Equal) {
		h.registry.Store(nil) // What was worked out from it is out of date.
	}
}

// serves reports whether the plugin is on for a caller's agent. It always is for its own turns, and for events that are no agent's.
func (r *record) serves(caller plugin.Caller) bool {
	agents, limited := (*r.host.audiences.Load())[r.id]
	return !limited || caller.AgentID == "" || caller.Plugin == r.id || slices.Contains(agents, caller.AgentID)
}

// whereOn narrows a hook's own filter, which may be nil.
func (r *record) whereOn(when func(*plugin.Event) bool) func(*plugin.Event) bool {
	return func(event *plugin.Event) bool { return r.serves(event.Caller) && (when == nil || when(event)) }
}

// OwnFolder is where a workspace keeps its agent's own hooks and MCP servers.
const OwnFolder = "own"

// addOwn takes that folder as a plugin that is on for the workspace's agents alone.
func (d *discovery) addOwn(workspace string, agents []string) {
	path := filepath.Join(workspace, OwnFolder)
	d.roots = append(d.roots, path)
	if info, err := os.Lstat(path); err != nil || !info.IsDir() || len(agents) == 0 {
		return
	}
	if found := d.read(path, OriginWorkspace); found.format != nil {
		found.ID, found.agents = OwnFolder+"-"+agents[0], agents
		d.add(found)
	}
}
