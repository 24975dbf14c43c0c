package api

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/plugin"
)

// maxWritten is how many plugins one agent may have written.
const maxWritten = 64

// WrittenBy lists the plugins that an agent wrote.
func (p *Plugins) WrittenBy(ctx context.Context, agentID string) []host.Report {
	return slices.DeleteFunc(p.Host.Reports(ctx), func(report host.Report) bool { return !isWrittenBy(report, agentID) })
}

func isWrittenBy(report host.Report, agentID string) bool {
	return report.Origin == host.OriginHome && report.Entry.Consent.Author == agentID && agentID != ""
}

// InstallWritten installs a plugin that the caller's agent wrote, with no more than that agent's rights.
// Nothing changes unless it loads. What the owner granted to the code before it is taken back, and returned.
func (p *Plugins) InstallWritten(ctx context.Context, caller plugin.Caller, id string, files map[string]string) (_ host.Report, lost grant.Set, err error) {
	p.moving.Lock()
	defer p.moving.Unlock()
	old, err := p.placeForWritten(ctx, caller.AgentID, id)
	if err != nil {
		return host.Report{}, nil, err
	}
	staged, err := install.StageFiles(p.Home, id, files)
	if err != nil {
		return host.Report{}, nil, err
	}
	defer staged.Discard()

	rights := p.rightsOf(ctx, caller)
	needs := p.Host.Try(ctx, host.Trial{Path: staged.Dir, Plan: true}).Lacking
	consent := host.Consent{Fixed: true, Author: caller.AgentID, Grants: needs.Where(rights.Has)}
	lost, revoked, err := p.takenBack(old, rights)
	if err != nil {
		return host.Report{}, nil, err
	}
	trial := p.Host.Try(ctx, host.Trial{Path: staged.Dir, Consent: &consent, Revoked: revoked})
	if fault := cmp.Or(trial.Error, strings.Join(trial.Clashes, "\n")); fault != "" {
		return host.Report{}, nil, invalid("%s", strings.ReplaceAll(fault, home.RealPath(staged.Dir)+string(filepath.Separator), ""))
	}
	record := func() error {
		return p.Settings.Change(func(overlay config.Tree) config.Tree {
			if len(revoked) > 0 {
				overlay = config.With(overlay, revoked, entryPath(id, "revoked")...)
			}
			return withConsent(overlay, id, consent)
		})
	}
	if err := p.Host.Batch(old.Path, func() error { return staged.Commit(old.Path, record) }); err != nil {
		return host.Report{}, nil, err
	}
	p.Audit("install", id, fmt.Sprintf("written by the agent %s, with grants [%s]", caller.AgentID, consent.Grants))
	for _, g := range lost {
		p.Audit("revoke", id, string(g)+", as the agent changed its code")
	}
	report, err := p.settled(ctx, id)
	return report, lost, err
}

// placeForWritten gives the plugin that is to be replaced, or for a new one only its path.
// It refuses an id that would bring another's secrets, config or grants with it.
func (p *Plugins) placeForWritten(ctx context.Context, agentID, id string) (host.Report, error) {
	if !host.IsValidID(id) {
		return host.Report{}, invalid("the id %q must be letters, digits, dots, dashes or underscores, and start with a letter or digit", id)
	}
	if why := p.Host.Config().WhyOff(id); why != "" {
		return host.Report{}, invalid("the owner does not let it run: %s", why)
	}
	old, err := p.Host.Report(id)
	if isWrittenBy(old, agentID) {
		return old, nil
	}
	fresh := host.Report{ID: id, Path: filepath.Join(p.Home.Path("plugins"), id)}
	_, folderErr := os.Lstat(fresh.Path)
	entry, _ := p.Host.Config().Plugins.Entries[id].(config.Tree)
	if err == nil || folderErr == nil || len(config.Without(entry, "consent"))+len(p.Vault.Scope(id)) > 0 {
		return host.Report{}, invalid("the id %s belongs to a plugin that you did not write; choose another", id)
	}
	if len(p.WrittenBy(ctx, agentID)) >= maxWritten {
		return host.Report{}, invalid("you have written %d plugins, which is the most; remove one first", maxWritten)
	}
	return fresh, nil
}

// rightsOf works out what an agent can already do, unasked, with the built-in tools.
func (p *Plugins) rightsOf(ctx context.Context, caller plugin.Caller) (rights grant.Set) {
	free, builtIn := p.Host.FreeTools(ctx, caller), map[string]host.Report{}
	for _, name := range []string{"exec", "web_fetch", "read", "write"} {
		if report, _ := p.Host.Report(free[name]); report.Origin == host.OriginCompiled {
			builtIn[name] = report
		}
	}
	if builtIn["read"].ID != "" && builtIn["write"].ID != "" {
		rights = grant.Set{grant.Workspace}
	}
	return grant.NewSet(rights, builtIn["exec"].Grants, builtIn["web_fetch"].Grants).Where(grant.Grant.Unasked)
}

// takenBack gives the grants that the owner named for the old code, beyond the agent's rights, and the plugin's whole list of revoked ones.
func (p *Plugins) takenBack(old host.Report, rights grant.Set) (lost, revoked grant.Set, err error) {
	lists := listsIn(config.With(nil, p.Host.Config().Plugins.Entries[old.ID], entryPath(old.ID)...), old.ID).parsed(string(p.Home))
	lost = lists["grants"].Without(lists["revoked"]).Without(rights)
	_, _, file, err := p.Settings.Layers()
	if _, fileDecides := listsIn(file, old.ID)["revoked"]; fileDecides && len(lost) > 0 {
		return nil, nil, invalid("new code must lose the grants [%s], but %s has the plugin's list of revoked ones; ask the owner to add them there", lost, p.ConfigFile)
	}
	return lost, grant.NewSet(lists["revoked"], lost), err
}

// RemoveWritten uninstalls a plugin that the agent wrote.
func (p *Plugins) RemoveWritten(ctx context.Context, agentID, id string) error {
	if report, _ := p.Host.Report(id); !isWrittenBy(report, agentID) {
		return invalid("you wrote no plugin %q, and can remove no other; list_user_plugins shows yours", id)
	} else if report.Off != "" {
		// Removing it would undo that, for the next plugin with its id.
		return invalid("the owner has turned %s off, so only they can remove it", id)
	}
	_, err := p.uninstall(ctx, Call{}, PluginParams{ID: id})
	return err
}
