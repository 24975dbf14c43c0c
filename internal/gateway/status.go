package gateway

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/version"
)

// Status is the result of the "status" method.
type Status struct {
	Running  bool   `json:"running"`
	PID      int    `json:"pid,omitempty"`
	URL      string `json:"url,omitempty"`
	Version  string `json:"version,omitempty"`
	UptimeMS int64  `json:"uptimeMs,omitempty"`
	Home     string `json:"home"`
	// SignInLink is given only to whoever starts the gateway.
	SignInLink string `json:"signInLink,omitempty"`
	// TokenSource says where the token is kept.
	TokenSource string `json:"tokenSource,omitempty"`

	ConfigFile     string   `json:"configFile,omitempty"`
	ConfigWarnings []string `json:"configWarnings,omitempty"`
	// ConfigError is why the file's latest edit is not in force.
	ConfigError string `json:"configError,omitempty"`

	Store StoreStatus `json:"store,omitzero"`

	// Model is the default agent's, and empty if there is none.
	Model   string       `json:"model,omitempty"`
	Plugins PluginHealth `json:"plugins,omitzero"`
}

// PluginHealth sorts the plugins by how they are doing.
type PluginHealth struct {
	Loaded      []string      `json:"loaded"`
	Errors      []PluginError `json:"errors"`
	Unavailable []string      `json:"unavailable"`
}

// PluginError is a plugin that failed, or whose newest version did.
type PluginError struct {
	ID    string `json:"id"`
	Error string `json:"error"`
}

func (g *gateway) methods() api.Methods {
	return api.Methods{
		"health":          api.Handle(api.ScopeRead, g.health),
		"status":          api.Handle(api.ScopeRead, func(ctx context.Context, _ api.Call, _ struct{}) (Status, error) { return g.status(ctx), nil }),
		"doctor":          api.Handle(api.ScopeAdmin, g.doctor),
		"gateway.stop":    api.Handle(api.ScopeAdmin, g.end(nil)),
		"gateway.restart": api.Handle(api.ScopeAdmin, g.end(errRestart)),
	}
}

func (g *gateway) status(ctx context.Context) Status {
	status := Status{Version: version.Number, Home: string(g.options.Home), ConfigFile: g.config.Path, Plugins: g.pluginHealth(ctx)}
	if g.port != nil {
		status.Running, status.PID, status.URL, status.UptimeMS = true, os.Getpid(), "http://"+g.port.address().String(), time.Since(g.started).Milliseconds()
		status.TokenSource = g.guard.TokenSource()
	}
	status.Store = g.storeStatus()
	warnings, rejected := g.config.Problems()
	if status.ConfigWarnings = slices.Concat(warnings, g.host.IdleRules()); rejected != nil {
		status.ConfigError = rejected.Error()
	}
	cfg := g.sessions.Config()
	if chain, err := cfg.Models.Chain(cfg.Agents[cfg.Default].Model); err == nil {
		status.Model = chain.Name()
	}
	return status
}

func (g *gateway) pluginHealth(ctx context.Context) PluginHealth {
	health := PluginHealth{Loaded: []string{}, Errors: []PluginError{}, Unavailable: []string{}}
	for _, report := range g.host.Summaries(ctx) {
		if report.Error != "" {
			health.Errors = append(health.Errors, PluginError{report.ID, report.Error})
		}
		switch report.Status {
		case host.StatusLoaded:
			health.Loaded = append(health.Loaded, report.ID)
		case host.StatusPending:
			health.Unavailable = append(health.Unavailable, report.ID)
		}
	}
	return health
}

func (g *gateway) health(ctx context.Context, _ api.Call, _ struct{}) (map[string]any, error) {
	began, cfg := time.Now(), g.sessions.Config()
	var agents []map[string]any
	for _, id := range cfg.IDs() {
		agents = append(agents, map[string]any{"agentId": id, "name": cfg.Agents[id].Name, "isDefault": id == cfg.Default})
	}
	plugins := g.pluginHealth(ctx)
	return map[string]any{
		"ok": true, "ts": began.UnixMilli(), "durationMs": time.Since(began).Milliseconds(),
		"plugins": plugins, "defaultAgentId": cfg.Default, "agents": agents,
	}, nil
}

func (g *gateway) end(how error) func(context.Context, api.Call, struct{}) (map[string]bool, error) {
	return func(context.Context, api.Call, struct{}) (map[string]bool, error) {
		if g.port == nil {
			return nil, errors.New("no gateway is running; start one with `chela gateway`")
		}
		if how != nil {
			// A restart into a broken config would leave nothing serving.
			if err := g.config.Check(); err != nil {
				return nil, fmt.Errorf("not restarting, as the config would be refused: %w", err)
			}
		}
		select {
		case g.stop <- how:
		default:
		}
		return map[string]bool{"ok": true}, nil
	}
}
