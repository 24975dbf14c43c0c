package api

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/ops/importer"
	"github.com/chela-gateway/chela/internal/session"
)

func (p *planner) planWorkspaces(ctx context.Context) {
	for _, folder := range p.source.Folders {
		name := filepath.Join(cmp.Or(folder.Agent, "default"), folder.To)
		if err := p.planWorkspace(ctx, name, folder); err != nil {
			p.note(importer.KindWorkspace, name, ImportLeft, err.Error())
		}
	}
}

// workspaceOf goes by the agents as they will be after the import.
func (p *planner) workspaceOf(agentID string) (string, error) {
	overlay, _, file, err := p.Plugins.Settings.Layers()
	if err != nil {
		return "", err
	}
	var agents session.Settings
	if _, err := config.Decode(config.Merge(p.planned, config.Merge(overlay, file))["agents"], &agents); err != nil {
		return "", err
	}
	roster, err := agents.Roster(p.Plugins.Home)
	if err != nil {
		return "", err
	}
	caller, err := roster.Locate(agentID, "")
	return home.RealPath(caller.Workspace), err
}

func (p *planner) planWorkspace(ctx context.Context, name string, folder importer.Folder) error {
	to, err := p.workspaceOf(folder.Agent)
	switch {
	case err != nil:
		return err
	case to == folder.From:
		p.note(importer.KindWorkspace, name, ImportPresent, "your config already uses "+to)
		return nil
	case home.Contains(folder.From, p.source.Dir) || home.Contains(folder.From, home.RealPath(string(p.Plugins.Home))):
		return fmt.Errorf("%s holds a gateway's own state, with its keys; copy what you need to %s", folder.From, to)
	case home.Contains(folder.From, to) || home.Contains(p.source.Dir, to) && !home.Contains(home.RealPath(string(p.Plugins.Home)), to):
		return fmt.Errorf("the agent's workspace, %s, is part of what is being imported, which is never changed", to)
	}
	var refused, notes []string
	for _, dir := range skillFoldersIn(folder.From) {
		var scanned ScanReport
		if err := cmp.Or(scanned.addFolders(ctx, dir, dir, []string{dir}, registryNames()), scanned.refuse(dir)); err != nil {
			refused = append(refused, dir)
			p.note(importer.KindSkill, filepath.Base(dir), ImportLeft, err.Error())
		}
	}
	work, err := folder.Compare(ctx, to, refused)
	if err != nil {
		return err
	}
	for _, passed := range []struct {
		names []string
		why   string
	}{{work.Kept, "yours are kept of "}, {work.Keys, "files of keys are not copied: "}, {work.Others, "links and git's history are not copied: "}} {
		if len(passed.names) > 0 {
			notes = append(notes, passed.why+listed(passed.names))
		}
	}
	if len(work.New) == 0 {
		p.note(importer.KindWorkspace, name, ImportPresent, notes...)
		return nil
	}
	if _, err := os.Stat(filepath.Join(folder.From, "USER.md")); err == nil {
		notes = append(notes, "USER.md is not in the prompt, which all who talk to the agent share; AGENTS.md can tell it to read that")
	}
	notes = append([]string{fmt.Sprintf("from %s to %s (files: %d)", folder.From, to, len(work.New))}, notes...)
	p.add(importer.KindWorkspace, name, notes, func(ctx context.Context, _ Call) ([]string, error) { return nil, work.Run(ctx) })
	return nil
}
