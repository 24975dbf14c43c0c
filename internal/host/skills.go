package host

import (
	"maps"
	"slices"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/plugin"
)

// Environment is that of a plugin's programs. It is nil if the plugin is not loaded, and must not be changed.
func (h *Host) Environment(id string) map[string]string {
	if owner := h.current().byID[id]; owner != nil {
		return owner.confinement.Env
	}
	return nil
}

// Offered reports whether a caller gets a tool that no factory makes.
func (h *Host) Offered(name string, caller plugin.Caller) bool {
	found, ok := h.current().tools.find(name)
	return ok && h.judge(found.value, caller).Offered
}

// skillFolders are what an agent's commands may read beyond its workspace, so that they can run a skill's scripts.
// Of a plugin they get more than its skills only where those refer to more.
func (h *Host) skillFolders(agentID string) []string {
	folders := []string{home.RealPath(h.options.Home.Skills())}
	for _, skill := range h.Skills(agentID) {
		owner := h.current().byID[skill.Plugin]
		if owner == nil || owner.confinement.Code == "" {
			continue
		}
		for _, folder := range append(slices.Collect(maps.Values(skill.Vars)), skill.Dir) {
			if !home.Contains(folders[len(folders)-1], folder) && home.Contains(owner.confinement.Code, folder) {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}
