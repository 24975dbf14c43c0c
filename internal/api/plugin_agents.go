package api

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
)

// EnableParams are those of "plugins.enable" and "plugins.disable".
type EnableParams struct {
	ID string `json:"pluginId"`
	// Agents are the only ones to enable it for, or those to disable it for.
	Agents []string `json:"agents,omitempty"`
	// AllAgents lifts such a limit.
	AllAgents bool `json:"allAgents,omitempty"`
}

// enableFor narrows or widens the list of agents that a plugin is on for, if the params speak of agents.
func (p *Plugins) enableFor(enabled bool) func(context.Context, Call, EnableParams) (host.Report, error) {
	return func(ctx context.Context, call Call, params EnableParams) (host.Report, error) {
		if len(params.Agents) > 0 || params.AllAgents {
			if err := p.storeAgents(params, enabled); err != nil {
				return host.Report{}, err
			}
			if !enabled {
				return p.settled(ctx, params.ID)
			}
		}
		return p.setEnabled(enabled)(ctx, call, PluginParams{ID: params.ID})
	}
}

func (p *Plugins) storeAgents(params EnableParams, enabled bool) error {
	report, err := p.Host.Report(params.ID)
	if err != nil {
		return err
	}
	if params.AllAgents && (!enabled || len(params.Agents) > 0) {
		return invalid("allAgents goes with enable, and with no list of agents")
	}
	_, written, _, err := p.Settings.Layers()
	if err != nil {
		return err
	}
	if _, set := fileEntry(written, params.ID)["agents"]; set {
		return p.fileWins("plugins.entries." + params.ID + ".agents")
	}
	all := slices.Sorted(maps.Keys(p.Host.Config().Policies))
	var agents []string
	for _, typed := range params.Agents {
		id := strings.ToLower(strings.TrimSpace(typed))
		if !slices.Contains(all, id) {
			return invalid("there is no agent %q; the agents are: %s", typed, strings.Join(all, ", "))
		}
		agents = append(agents, id)
	}
	if !enabled {
		agents = slices.DeleteFunc(all, func(id string) bool {
			return slices.Contains(agents, id) || report.Agents != nil && !slices.Contains(report.Agents, id)
		})
	}
	return p.Settings.Change(func(overlay config.Tree) config.Tree {
		if params.AllAgents {
			return config.Without(overlay, entryPath(params.ID, "agents")...)
		}
		return config.With(overlay, agents, entryPath(params.ID, "agents")...)
	})
}
