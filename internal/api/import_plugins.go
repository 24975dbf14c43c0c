package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/ops/importer"
	"github.com/chela-gateway/chela/internal/secret/vault"
	"github.com/chela-gateway/chela/internal/skill"
)

func (p *planner) planPlugins(ctx context.Context) {
	seen := map[string]bool{}
	for _, found := range p.source.Plugins {
		id := p.Plugins.Host.Try(ctx, host.Trial{Path: found.Path, Plan: true}).ID
		if own, err := p.Plugins.Host.Report(id); seen[id] {
			p.note(importer.KindPlugin, id, ImportLeft, found.Path+" is a second plugin with that id")
		} else if err == nil && own.Origin != host.OriginConfig {
			var notes []string
			if _, configured := config.Get(p.source.Entries, id, "config"); configured {
				notes = []string{"its settings are not read again; `chela plugins config " + id + "` shows and changes Chela's"}
			}
			p.note(importer.KindPlugin, id, ImportPresent, notes...)
		} else if planned, err := p.planPlugin(ctx, found); err != nil {
			p.note(importer.KindPlugin, id, ImportLeft, err.Error())
		} else {
			id = planned
		}
		seen[id] = true
	}
	unmatched := slices.DeleteFunc(slices.Sorted(maps.Keys(p.source.Entries)), func(id string) bool {
		_, isChannel := config.Get(p.source.Config, "channels", id)
		enabled, _ := config.Get(p.source.Entries, id, "enabled")
		return seen[id] || isChannel || enabled == false
	})
	if len(unmatched) > 0 {
		p.note(importer.KindPlugin, "built-in plugins", ImportLeft, fmt.Sprintf("these plugins or hooks have no folder of their own, as they are part of %s or gone: %s", p.source.System, strings.Join(unmatched, ", ")))
	}
}

// stage prefers a plugin's package, which can be updated, to its files, which may lack their dependencies.
func (p *planner) stage(ctx context.Context, found importer.Plugin) (plan Plan, err error) {
	if found.Spec != "" {
		if plan, err = p.Plugins.plan(ctx, p.call, InstallParams{Spec: found.Spec, Npm: p.npm}); err == nil {
			return plan, nil
		}
	}
	plan, copyErr := p.Plugins.plan(ctx, p.call, InstallParams{Path: found.Path, Npm: p.npm})
	if copyErr != nil {
		return plan, errors.Join(err, copyErr)
	}
	return plan, nil
}

func (p *planner) planPlugin(ctx context.Context, found importer.Plugin) (id string, err error) {
	plan, err := p.stage(ctx, found)
	if err != nil {
		return "", err
	}
	p.stagings = append(p.stagings, plan.Staging)
	report, agreed := plan.Plugin, Askable(plan.Plugin)
	if id = report.ID; plan.Replaces != nil {
		p.note(importer.KindPlugin, id, ImportPresent)
		return id, nil
	}
	theirs, _ := p.source.Entries[id].(config.Tree)
	if err := unresolvedIn(theirs); err != nil {
		return id, err
	}
	theirs, dropped := p.dropPathsIntoSource(theirs)
	entry, secrets := splitEntry(report.Manifest, theirs)
	notes := []string{"from " + report.Path + ", and may use " + cmp.Or(agreed.Grants.String(), "only its own folder")}
	if paths := slices.Sorted(maps.Values(pathsIn(entry))); len(paths) > 0 {
		notes = append(notes, "its settings also give it "+listed(paths))
	}
	if len(secrets) > 0 {
		notes = append(notes, secretsNote)
	}
	for _, named := range report.Lacking.Without(agreed.Grants) {
		kind, variable := named.Split()
		if _, hasOwn := config.Get(theirs, "env", variable); kind != grant.Env || !hasOwn {
			notes = append(notes, "it also asks for `"+host.GrantCommand(id, named)+"`")
		}
	}
	if len(report.Items) > 0 {
		notes = append(notes, "its hooks and servers wait for `chela plugins approve "+id+"`")
	}
	off := theirs["enabled"] == false || p.source.Allowed != nil && !slices.Contains(p.source.Allowed, id)
	if off {
		notes = append(notes, "disabled, as it was")
	}
	p.add(importer.KindPlugin, id, slices.Concat(notes, dropped, plan.Notes), func(ctx context.Context, call Call) ([]string, error) {
		return p.installWith(ctx, call, id, entry, secrets, InstallParams{Staging: plan.Staging, Agreed: &agreed, stayOff: off})
	})
	return id, nil
}

// installWith sets the plugin up first, as it may not load without its settings. It is off until the install.
func (p *planner) installWith(ctx context.Context, call Call, id string, entry config.Tree, secrets map[vault.Ref]string, params InstallParams) ([]string, error) {
	own := p.Plugins.Vault.Scope(id)
	maps.DeleteFunc(secrets, func(ref vault.Ref, _ string) bool { return own[ref.Name] != "" })
	if err := p.store(config.With(nil, config.With(entry, false, "enabled"), entryPath(id)...), secrets); err != nil {
		return nil, err
	}
	installed, err := p.Plugins.install(ctx, call, params)
	if err == nil && installed.Error != "" {
		return []string{"it does not load yet: " + installed.Error}, nil
	} else if _, hadEntry := config.Get(p.owned, entryPath(id)...); err == nil || hadEntry {
		return nil, err
	}
	_, undoErr := p.Plugins.Vault.Delete(func(ref vault.Ref) bool { return secrets[ref] != "" })
	return nil, errors.Join(err, undoErr, p.Plugins.Settings.Change(func(overlay config.Tree) config.Tree { return config.Without(overlay, entryPath(id)...) }))
}

// splitEntry takes a plugin's settings and nothing that would be a right. Its secrets go where `plugins config` puts them.
func splitEntry(manifest host.Manifest, theirs config.Tree) (entry config.Tree, secrets map[vault.Ref]string) {
	entry, secrets = config.Tree{}, map[vault.Ref]string{}
	var split func(path []string, value any)
	split = func(path []string, value any) {
		key := strings.Join(path, ".")
		members, _ := value.(config.Tree)
		_, marked := seal(config.Tree{key: value})
		switch names := slices.Collect(maps.Keys(members)); {
		case len(marked) == 0 && !manifest.HoldsSecret(key, value) || value == "":
			entry = config.With(entry, value, append([]string{"config"}, path...)...)
		case len(names) > 0 && !strings.Contains(strings.Join(names, ""), "."):
			for name, member := range members {
				split(append(slices.Clone(path), name), member)
			}
		default:
			secrets[vault.Ref{Scope: manifest.ID, Name: host.ConfigSecret + key}] = asTyped(value)
		}
	}
	settings, _ := theirs["config"].(config.Tree)
	for key, value := range settings {
		split([]string{key}, value)
	}
	variables, _ := theirs["env"].(config.Tree)
	for name, value := range variables {
		if secret, ok := value.(importer.Secret); ok {
			secrets[vault.Ref{Scope: manifest.ID, Name: name}] = string(secret)
		} else {
			entry = config.With(entry, fmt.Sprint(value), "env", name)
		}
	}
	if agents, limited := theirs["agents"]; limited {
		entry["agents"] = agents
	}
	return entry, secrets
}

// asTyped writes a value as [host.Manifest.Interpret] reads it.
func asTyped(value any) string {
	encoded := string(hook.Payload(value))
	if _, err := config.ParseValue([]byte(fmt.Sprint(value))); err != nil && encoded[0] == '"' {
		return fmt.Sprint(value)
	}
	return encoded
}

func (p *planner) planSkills(ctx context.Context) {
	held, holdingErr := p.Skills.holdingOf(ctx, Target{})
	seen := map[string]bool{}
	for _, dir := range p.source.Skills {
		found, problems := skill.Find(dir, ".")
		if err := cmp.Or(holdingErr, errors.Join(problems...)); err != nil {
			p.note(importer.KindSkill, filepath.Base(dir), ImportLeft, err.Error())
		}
		for _, one := range found {
			if _, installed := held.installed(one.Name); installed || seen[one.Name] {
				p.note(importer.KindSkill, one.Name, ImportPresent)
				continue
			}
			seen[one.Name] = true
			params := SkillInstallParams{Source: one.Dir, Agreed: true}
			plan, err := p.Skills.plan(ctx, p.call, params)
			if params.Staging = plan.Staging; err != nil {
				p.note(importer.KindSkill, one.Name, ImportLeft, err.Error())
				continue
			}
			p.stagings = append(p.stagings, plan.Staging)
			p.add(importer.KindSkill, one.Name, plan.Notes, func(ctx context.Context, call Call) ([]string, error) {
				_, err := p.Skills.install(ctx, call, params)
				return nil, err
			})
		}
	}
}
