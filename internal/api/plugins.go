package api

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/secret/vault"
)

// Settings is the config in force, of which only the overlay can be changed.
type Settings interface {
	Change(func(config.Tree) config.Tree) error
	Layers() (overlay, written, expanded config.Tree, err error)
}

// Plugins is the methods that manage plugins, their grants and the secrets.
type Plugins struct {
	Host       *host.Host
	Settings   Settings
	Home       home.Dir
	ConfigFile string
	Vault      *vault.Vault
	Audit      func(kind, pluginID, detail string)
	// FindNode finds the Node that add-ons are built for.
	FindNode func(context.Context) (install.Node, error)

	// moving admits one install or uninstall at a time.
	moving sync.Mutex
}

// Methods lists them.
func (p *Plugins) Methods() Methods {
	return Methods{
		"extensions.list":   Handle(ScopeRead, p.listExtensions),
		"plugins.list":      Handle(ScopeRead, p.list),
		"plugins.inspect":   Handle(ScopeRead, p.inspect),
		"plugins.validate":  Handle(ScopeAdmin, p.validate),
		"plugins.reload":    Handle(ScopeAdmin, p.reload),
		"plugins.enable":    Handle(ScopeAdmin, p.enableFor(true)),
		"plugins.disable":   Handle(ScopeAdmin, p.enableFor(false)),
		"plugins.config":    Handle(ScopeAdmin, p.configure),
		"plugins.grant":     Handle(ScopeAdmin, p.changeGrants("grant", "grants", "revoked")),
		"plugins.revoke":    Handle(ScopeAdmin, p.changeGrants("revoke", "revoked", "grants")),
		"plugins.approve":   Handle(ScopeAdmin, p.approve),
		"plugins.withdraw":  Handle(ScopeAdmin, p.withdraw),
		"plugins.plan":      Handle(ScopeAdmin, p.plan),
		"plugins.search":    Handle(ScopeAdmin, p.search),
		"plugins.outdated":  Handle(ScopeAdmin, p.outdated),
		"plugins.install":   Handle(ScopeAdmin, p.install),
		"plugins.uninstall": Handle(ScopeAdmin, p.uninstall),
		"secrets.list":      Handle(ScopeAdmin, p.listSecrets),
		"secrets.set":       Handle(ScopeAdmin, p.setSecret),
		"secrets.delete":    Handle(ScopeAdmin, p.deleteSecret),
	}
}

// PluginParams name a plugin, by its id or by an absolute path.
type PluginParams struct {
	ID   string `json:"pluginId,omitempty"`
	Path string `json:"path,omitempty"`
	// Link installs a folder where it is.
	Link bool `json:"link,omitempty"`
}

// PluginList is the result of the methods that describe several plugins.
type PluginList struct {
	Plugins []host.Report `json:"plugins"`
}

func (p *Plugins) list(ctx context.Context, _ Call, _ struct{}) (PluginList, error) {
	return PluginList{p.Host.Reports(ctx)}, nil
}

// inspect probes the plugin if its code has never run.
func (p *Plugins) inspect(ctx context.Context, _ Call, params PluginParams) (host.Report, error) {
	return p.settled(ctx, params.ID)
}

func (p *Plugins) settled(ctx context.Context, id string) (host.Report, error) {
	p.Host.Await(ctx, id)
	return p.Host.Report(id)
}

// ReloadParams are those of "plugins.reload". No plugins means all.
type ReloadParams struct {
	Plugins []PluginParams `json:"plugins"`
}

func (p *Plugins) reload(ctx context.Context, _ Call, params ReloadParams) (PluginList, error) {
	var ids []string
	for _, named := range params.Plugins {
		ids = append(ids, named.ID)
	}
	if err := p.Host.Reload(ctx, ids...); err != nil {
		return PluginList{}, err
	}
	return PluginList{slices.DeleteFunc(p.Host.Reports(ctx), func(report host.Report) bool {
		return len(ids) > 0 && !slices.Contains(ids, report.ID)
	})}, nil
}

func entryPath(id string, keys ...string) []string {
	return append([]string{"plugins", "entries", id}, keys...)
}

// fileEntry is a plugin's entry in a layer of the config.
func fileEntry(layer config.Tree, id string) config.Tree {
	value, _ := config.Get(layer, entryPath(id)...)
	entry, _ := value.(config.Tree)
	return config.Respell[host.Entry](entry)
}

func (p *Plugins) fileWins(key string) error {
	return invalid("%s is set in %s, which wins and which Chela never rewrites; change it there", key, p.ConfigFile)
}

func (p *Plugins) setEnabled(enabled bool) func(context.Context, Call, PluginParams) (host.Report, error) {
	return func(ctx context.Context, _ Call, params PluginParams) (host.Report, error) {
		if _, err := p.Host.Report(params.ID); err != nil {
			return host.Report{}, err
		}
		_, written, _, err := p.Settings.Layers()
		if err != nil {
			return host.Report{}, err
		}
		if inFile, set := fileEntry(written, params.ID)["enabled"]; set && inFile != enabled {
			return host.Report{}, p.fileWins("plugins.entries." + params.ID + ".enabled")
		}
		if err := p.storeEnabled(params.ID, enabled); err != nil {
			return host.Report{}, err
		}
		report, err := p.settled(ctx, params.ID)
		if enabled && report.Status == host.StatusDisabled {
			err = fmt.Errorf("%s is still disabled, as %s; change that in %s", params.ID, report.Off, p.ConfigFile)
		}
		return report, err
	}
}

// storeEnabled stores true only for a plugin that is not on by default.
func (p *Plugins) storeEnabled(id string, enabled bool) error {
	report, _ := p.Host.Report(id)
	return p.Settings.Change(func(overlay config.Tree) config.Tree {
		if enabled && report.Manifest.Off == "" {
			return config.Without(overlay, entryPath(id, "enabled")...)
		}
		return config.With(overlay, enabled, entryPath(id, "enabled")...)
	})
}
