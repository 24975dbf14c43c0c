package api

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/chela-gateway/chela/internal/format/bundle"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/part"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/skill"
)

// Parts is the methods that move Markdown parts between plugins and an agent's workspace.
type Parts struct {
	Host     *host.Host
	Sessions *session.Manager
}

// Methods lists them.
func (p *Parts) Methods() Methods {
	return Methods{
		"plugins.copy":   Handle(ScopeAdmin, p.saveCopy),
		"plugins.export": Handle(ScopeAdmin, p.export),
	}
}

// ExportParams are those of "plugins.export".
type ExportParams struct {
	AgentID string `json:"agentId,omitempty"`
	// Name is the new plugin's.
	Name string `json:"name,omitempty"`
}

func (p *Parts) export(_ context.Context, _ Call, params ExportParams) (bundle.Exported, error) {
	agent, err := p.Sessions.Config().Locate(params.AgentID, "")
	if err != nil {
		return bundle.Exported{}, err
	}
	name := cmp.Or(params.Name, part.Slug(strings.ReplaceAll(agent.AgentID, "_", "-"))+"-parts")
	exported, err := bundle.Export(agent.Workspace, name, p.Sessions.Redactor.Text)
	if err != nil {
		return exported, invalid("%v", err)
	}
	return exported, nil
}

// CopyParams are those of "plugins.copy".
type CopyParams struct {
	ID string `json:"pluginId"`
	// Part is a name, which may start with its kind, as in "agents/reviewer".
	Part    string `json:"part"`
	AgentID string `json:"agentId,omitempty"`
}

// A Copy is the result of "plugins.copy".
type Copy struct {
	Path string `json:"path"`
}

// An original is a file or a folder of a plugin, and where in a workspace its copy overrides it.
type original struct{ name, from, to string }

func (p *Parts) originals(id, dir string) (all []original) {
	parts, skills := p.Host.PartsOf(id)
	for _, found := range parts {
		folder := found.Kind.Folder() + "/"
		all = append(all, original{folder + found.Name, found.File, folder + found.Stem + found.Kind.Suffix()})
	}
	for _, found := range skills {
		name := "skills/" + part.Slug(found.Name[strings.LastIndex(found.Name, ":")+1:])
		if from, err := filepath.Rel(dir, found.Dir); err == nil && filepath.IsLocal(from) {
			all = append(all, original{name, filepath.ToSlash(from), name})
		}
	}
	return all
}

func (p *Parts) saveCopy(ctx context.Context, _ Call, params CopyParams) (Copy, error) {
	agent, err := p.Sessions.Config().Locate(params.AgentID, "")
	if err != nil {
		return Copy{}, err
	}
	p.Host.Await(ctx, params.ID)
	report, err := p.Host.Report(params.ID)
	if err != nil {
		return Copy{}, err
	}
	dir, _ := filepath.EvalSymlinks(report.Path) // With no folder, it has no originals.
	var chosen []original
	var names, chosenNames []string
	for _, o := range p.originals(params.ID, dir) {
		if names = append(names, o.name); strings.EqualFold(o.name, params.Part) || strings.EqualFold(filepath.Base(o.name), params.Part) {
			chosen, chosenNames = append(chosen, o), append(chosenNames, o.name)
		}
	}
	if len(chosen) == 0 {
		return Copy{}, invalid("%s has no part %q; %s", params.ID, params.Part, itHas(names))
	} else if len(chosen) > 1 {
		return Copy{}, invalid("say which: %s", strings.Join(chosenNames, " or "))
	}
	saved := Copy{filepath.Join(agent.Workspace, chosen[0].to)}
	if err = chosen[0].copy(dir, agent.Workspace); errors.Is(err, fs.ErrExist) {
		err = invalid("%s is there already; delete it first if you want a fresh copy", saved.Path)
	}
	return saved, err
}

// copy follows no link out of either folder. Markdown keeps its way to the plugin's other files.
func (o original) copy(dir, workspace string) error {
	from, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(workspace)
	if err != nil {
		return err
	}
	defer to.Close()
	if _, err := to.Lstat(o.to); err == nil {
		return fs.ErrExist
	}
	return fs.WalkDir(from.FS(), o.from, func(name string, entry fs.DirEntry, err error) error {
		info, statErr := from.Stat(name)
		if err != nil || statErr != nil || !info.Mode().IsRegular() {
			return err
		}
		data, err := from.ReadFile(name)
		if document, notText := skill.ReadFile(dir, name); strings.EqualFold(filepath.Ext(entry.Name()), ".md") && notText == nil {
			data = []byte(part.WithRoot(document, dir))
		}
		below, _ := filepath.Rel(o.from, name)
		target := filepath.Join(o.to, below)
		if err := cmp.Or(err, to.MkdirAll(filepath.Dir(target), 0o700)); err != nil {
			return err
		}
		return to.WriteFile(target, data, 0o600|info.Mode()&0o100)
	})
}
