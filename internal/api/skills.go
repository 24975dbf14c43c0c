package api

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/chela-gateway/chela/builtin/skills"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

// Skills are the methods that list, install, remove and scan skills.
type Skills struct {
	Library  *skills.Library
	Sessions *session.Manager
	Audit    func(kind, subject, detail string)

	moving sync.Mutex
}

// Methods returns them.
func (s *Skills) Methods() Methods {
	return Methods{
		"skills.list":    Handle(ScopeRead, s.list),
		"skills.scan":    Handle(ScopeAdmin, s.scan),
		"skills.plan":    Handle(ScopeAdmin, s.plan),
		"skills.install": Handle(ScopeAdmin, s.install),
		"skills.remove":  Handle(ScopeAdmin, s.remove),
	}
}

// SkillParams name a skill of an agent's or, for "skills.scan", a path in its place.
type SkillParams struct {
	Target
	Name string `json:"name,omitempty"`
	Path string `json:"path,omitempty"`
}

// The states of a skill.
const (
	SkillReady   = "ready"
	SkillUnready = "unready"
	SkillHidden  = "hidden"
)

// SkillReport describes one skill.
type SkillReport struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Source      string `json:"source,omitempty"`
	Path        string `json:"path,omitempty"`
	Status      string `json:"status,omitempty"`
	// HiddenBy is the source of the skill that is used in its place.
	HiddenBy string `json:"hiddenBy,omitempty"`
	// Missing says how to meet the requirements that are not met.
	Missing []string `json:"missing,omitempty"`
}

func reportOf(e skills.Entry) SkillReport {
	report := SkillReport{e.Name, e.Description, e.Source, e.Dir, SkillReady, e.HiddenBy, e.Missing}
	if e.HiddenBy != "" {
		report.Status = SkillHidden
	} else if len(e.Missing) > 0 {
		report.Status = SkillUnready
	}
	return report
}

// SkillList is the result of "skills.list".
type SkillList struct {
	AgentID string        `json:"agentId"`
	Skills  []SkillReport `json:"skills"`
	// Problems are about the files that could not be read.
	Problems []string `json:"problems"`
	// Available are those that come with Chela and are not installed.
	Available []SkillReport `json:"available"`
}

// A holding is what an agent has now.
type holding struct {
	agentID  string
	entries  []skills.Entry
	problems []string
}

func (s *Skills) holdingOf(ctx context.Context, target Target) (holding, error) {
	caller, err := target.Owner(s.Sessions, "")
	if err != nil {
		return holding{}, err
	}
	s.Library.Host.Settle(ctx)
	s.Library.Refresh()
	entries, problems := s.Library.All(caller)
	return holding{caller.AgentID, entries, problems}, nil
}

func (h holding) named(name string) ([]skills.Entry, error) {
	found := slices.DeleteFunc(slices.Clone(h.entries), func(e skills.Entry) bool { return !e.Named(name) })
	if len(found) == 0 {
		return nil, invalid("there is no skill %.100q%s; `chela skills list` shows them", name, text.Suggest(name, h.names()))
	}
	return found, nil
}

func (h holding) names() (names []string) {
	for _, e := range h.entries {
		names = append(names, e.Name)
	}
	return names
}

func (h holding) installed(name string) (skills.Entry, bool) {
	for _, e := range h.entries {
		if e.Source == skills.FromState && skills.FolderName(e.Name) == skills.FolderName(name) {
			return e, true
		}
	}
	return skills.Entry{}, false
}

func registryNames() (names []string) {
	for _, offered := range skills.Registry() {
		names = append(names, offered.Name)
	}
	return names
}

func fromRegistry(name string) (plugin.Skill, bool) {
	for _, offered := range skills.Registry() {
		if strings.EqualFold(offered.Name, strings.TrimSpace(name)) {
			return offered, true
		}
	}
	return plugin.Skill{}, false
}

func (s *Skills) list(ctx context.Context, _ Call, target Target) (SkillList, error) {
	h, err := s.holdingOf(ctx, target)
	list := SkillList{h.agentID, []SkillReport{}, append([]string{}, h.problems...), []SkillReport{}}
	for _, e := range h.entries {
		list.Skills = append(list.Skills, reportOf(e))
	}
	for _, offered := range skills.Registry() {
		if _, installed := h.installed(offered.Name); !installed {
			list.Available = append(list.Available, SkillReport{Name: offered.Name, Description: offered.Description})
		}
	}
	return list, err
}

// SkillRemoval is the result of "skills.remove".
type SkillRemoval struct {
	Name string `json:"name"`
	// Trash is where its folder is now.
	Trash string `json:"trash"`
}

func (s *Skills) remove(ctx context.Context, _ Call, params SkillParams) (SkillRemoval, error) {
	s.moving.Lock()
	defer s.moving.Unlock()
	h, err := s.holdingOf(ctx, params.Target)
	if err != nil {
		return SkillRemoval{}, err
	}
	e, installed := h.installed(params.Name)
	if !installed {
		others, err := h.named(params.Name)
		if err != nil {
			return SkillRemoval{}, err
		}
		if id, ofPlugin := strings.CutPrefix(others[0].Source, skills.FromPlugin); ofPlugin {
			return SkillRemoval{}, invalid("%s is part of a plugin; `chela plugins disable %s` turns that off", others[0].Name, id)
		}
		return SkillRemoval{}, invalid("%s is in the workspace; delete %s yourself", others[0].Name, others[0].Dir)
	}
	trash, err := install.Remove(s.Library.Home, e.Dir)
	if err != nil {
		return SkillRemoval{}, err
	}
	s.Library.Refresh()
	s.Audit("uninstall", "skill "+e.Name, "")
	return SkillRemoval{e.Name, trash}, nil
}

// IsRegistrySkill reports whether a skill of that name comes with Chela.
func IsRegistrySkill(name string) bool {
	_, found := fromRegistry(name)
	return found
}
