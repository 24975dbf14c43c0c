package api

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/secret/vault"
)

// Removal is the result of "plugins.uninstall".
type Removal struct {
	ID string `json:"id"`
	// Notes say what was kept, and what is left to do.
	Notes []string `json:"notes"`
}

func (p *Plugins) uninstall(ctx context.Context, _ Call, params PluginParams) (Removal, error) {
	p.moving.Lock()
	defer p.moving.Unlock()
	id := params.ID
	removal := Removal{ID: id, Notes: []string{}}
	report, err := p.Host.Report(id)
	if err != nil {
		return removal, err
	}
	if report.Origin == host.OriginCompiled {
		return removal, invalid("%s is part of this program; run `chela plugins disable %[1]s` instead", id)
	}
	if err := p.Host.Batch(report.Path, func() error { return p.takeOut(report, &removal) }); err != nil {
		return removal, err
	}
	if left, err := p.Host.Report(id); err == nil {
		removal.Notes = append(removal.Notes, p.whatIsLeft(left))
		if err := p.storeEnabled(id, false); err != nil {
			return removal, err
		}
	}
	p.Host.Await(ctx, id)
	p.Audit("uninstall", id, report.Path)
	return removal, errors.Join(p.Host.Forget(id), p.trashData(id, &removal))
}

// takeOut leaves nothing that a later plugin with the same id would inherit.
func (p *Plugins) takeOut(report host.Report, removal *Removal) error {
	switch report.Origin {
	case host.OriginLink:
		removal.Notes = append(removal.Notes, report.Path+" was left as it is.")
	case host.OriginHome, host.OriginWorkspace:
		trashed, err := install.Remove(p.Home, report.Path)
		if err != nil {
			return err
		}
		removal.Notes = append(removal.Notes, "Its folder is now "+trashed+".")
	}
	if _, err := p.Vault.Delete(func(ref vault.Ref) bool { return ref.Scope == report.ID }); err != nil {
		return err
	}
	return p.Settings.Change(func(overlay config.Tree) config.Tree {
		return config.Without(config.Without(overlay, entryPath(report.ID)...), linkPath(report.ID)...)
	})
}

func (p *Plugins) trashData(id string, removal *Removal) error {
	if id != filepath.Base(id) || !filepath.IsLocal(id) || id == "." {
		return nil // Only an entry in the config can have such an id, and it has no folder.
	}
	trashed, err := install.Remove(p.Home, filepath.Join(p.Home.Homes(), id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	removal.Notes = append(removal.Notes, "Its data is now in "+trashed+".")
	return err
}

func (p *Plugins) whatIsLeft(left host.Report) string {
	switch left.Origin {
	case host.OriginHome, host.OriginWorkspace:
		return fmt.Sprintf("It is also in %s, so that one is now disabled; uninstall again to remove it.", left.Path)
	case host.OriginPath:
		return fmt.Sprintf("It is now disabled. To finish, take %s out of plugins.load.paths in %s, which Chela never rewrites.", left.Path, p.ConfigFile)
	}
	return fmt.Sprintf("To finish, delete what names %s from %s, which Chela never rewrites.", left.ID, p.ConfigFile)
}
