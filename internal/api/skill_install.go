package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/builtin/skills"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/install/archive"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/skill/scan"
	"github.com/chela-gateway/chela/plugin"
)

var skillLimits = archive.Limits{Files: 50_000, Bytes: 512 << 20}

// SkillInstallParams are those of "skills.plan" and "skills.install".
type SkillInstallParams struct {
	Target
	// Source is an absolute path, a URL, a repository, or the name of a skill that comes with Chela.
	Source string `json:"source"`
	SHA256 string `json:"sha256,omitempty"`
	// Only names the skills to take, from a source that has several.
	Only []string `json:"only,omitempty"`
	// Staging is from a plan: what was shown is what is installed.
	Staging string `json:"staging,omitempty"`
	// Agreed is needed for all but a local folder and a skill that comes with Chela.
	Agreed bool `json:"agreed,omitempty"`
}

// A SkillPlan is what an install would do, or has done.
type SkillPlan struct {
	Skills []SkillReport `json:"skills"`
	// Notes have the scanner's warnings, what is replaced and what is left out.
	Notes   []string `json:"notes"`
	Staging string   `json:"staging,omitempty"`
	// Ask is true if the install needs agreement.
	Ask bool `json:"ask,omitempty"`
}

// needsAsking is true for an archive or an address.
func needsAsking(source string) bool {
	if source = strings.TrimSpace(source); !filepath.IsAbs(source) {
		return strings.Contains(source, ":")
	}
	info, err := os.Stat(source)
	return err == nil && !info.IsDir() && !strings.EqualFold(filepath.Base(source), skill.File)
}

// skillsOf also looks where projects keep their skills, which is in hidden folders.
func skillsOf(dir string, only []string) (found []plugin.Skill, problems []error, err error) {
	for _, folder := range []string{".", ".agents/skills", ".claude/skills", ".github/skills"} {
		if len(found)+len(problems) == 0 {
			found, problems = skill.Find(dir, folder)
		}
	}
	if len(found) == 0 {
		return nil, nil, cmp.Or(errors.Join(problems...), fmt.Errorf("it has no %s", skill.File))
	}
	if len(only) == 0 {
		return found, problems, nil
	}
	var chosen []plugin.Skill
	var names []string
	for _, s := range found {
		names = append(names, s.Name)
	}
	for _, name := range only {
		i := slices.IndexFunc(found, func(s plugin.Skill) bool { return skills.FolderName(s.Name) == skills.FolderName(name) })
		if i < 0 {
			return nil, nil, fmt.Errorf("it has no skill %q; %s", name, itHas(names))
		}
		chosen = append(chosen, found[i])
	}
	return chosen, nil, nil
}

// stage copies each skill of a source to a folder of its own, so that what is scanned is all that is installed.
func (s *Skills) stage(ctx context.Context, call Call, params SkillInstallParams) (staged *install.Staged, notes []string, err error) {
	if staged, err = install.StageFiles(s.Library.Home, "skills", nil); err != nil {
		return nil, nil, err
	}
	if notes, err = fillStaging(ctx, call, params, staged.Dir); err != nil {
		staged.Discard()
		return nil, nil, invalid("%s was not installed: %v", params.Source, err)
	}
	return staged, notes, nil
}

func fillStaging(ctx context.Context, call Call, params SkillInstallParams, staging string) (notes []string, err error) {
	scratch := filepath.Join(staging, ".fetched")
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	dir, err := fetchSkills(ctx, call, params, scratch)
	if err != nil {
		return nil, err
	}
	found, problems, err := skillsOf(dir, params.Only)
	budget := skillLimits.Budget()
	for _, one := range found {
		target := archive.Target{Dir: filepath.Join(staging, skills.FolderName(one.Name)), Budget: budget}
		if _, err := os.Lstat(target.Dir); err == nil {
			problems = append(problems, fmt.Errorf("a second skill has the name %s", one.Name))
		} else if err := target.Copy(ctx, home.RealPath(one.Dir)); err != nil {
			return nil, err
		} else if _, err := skill.ReadFile(target.Dir, skill.File); err != nil {
			return nil, fmt.Errorf("the %s of %s is a link out of its folder", skill.File, one.Name)
		}
	}
	for _, problem := range problems {
		notes = append(notes, "Left out: "+problem.Error())
	}
	return notes, err
}

// A move is one staged skill, and where it goes.
type move struct {
	plugin.Skill
	to string
}

// review scans a staging, and works out where each of its skills goes.
func (s *Skills) review(ctx context.Context, params SkillInstallParams, staged *install.Staged) (plan SkillPlan, moves []move, err error) {
	h, err := s.holdingOf(ctx, params.Target)
	if err != nil {
		return plan, nil, err
	}
	found, _ := skill.Find(staged.Dir, ".")
	plan.Notes = []string{}
	var scanned ScanReport
	known := append(h.names(), registryNames()...)
	for _, one := range found {
		if err := scanned.add(ctx, one, filepath.Base(one.Dir), known); err != nil {
			return plan, nil, err
		}
		to := filepath.Join(s.Library.Home.Skills(), filepath.Base(one.Dir))
		if old, installed := h.installed(one.Name); installed {
			to, plan.Notes = old.Dir, append(plan.Notes, fmt.Sprintf("It replaces %s, which goes to the trash.", old.Dir))
		} else if _, err := os.Lstat(to); err == nil {
			return plan, nil, invalid("%s was not installed, as something else is at %s; move that first", one.Name, to)
		}
		moves, plan.Skills = append(moves, move{one, to}), append(plan.Skills, SkillReport{Name: one.Name, Description: one.Description, Path: to})
	}
	plan.Notes = append(plan.Notes, scanned.lines(scan.Warning)...)
	return plan, moves, scanned.refuse(params.Source)
}

func (s *Skills) plan(ctx context.Context, call Call, params SkillInstallParams) (SkillPlan, error) {
	staged, notes, err := s.stage(ctx, call, params)
	if err != nil {
		return SkillPlan{}, err
	}
	plan, _, err := s.review(ctx, params, staged)
	if err != nil {
		staged.Discard()
		return SkillPlan{}, err
	}
	context.AfterFunc(call.Client.Context, func() {
		s.moving.Lock() // An install may be using it.
		defer s.moving.Unlock()
		staged.Discard()
	})
	plan.Notes, plan.Staging, plan.Ask = append(plan.Notes, notes...), staged.Name, needsAsking(params.Source)
	return plan, nil
}

func (s *Skills) stagedFor(ctx context.Context, call Call, params SkillInstallParams) (*install.Staged, []string, error) {
	if !params.Agreed && (params.Staging != "" || needsAsking(params.Source)) {
		// Agreeing would not help a source that is none.
		if _, err := parseSkillSource(strings.TrimSpace(params.Source)); err != nil && params.Staging == "" {
			return nil, nil, invalid("%s was not installed: %v", params.Source, err)
		}
		return nil, nil, CheckAsked(install.Archive, params.Source)
	}
	if params.Staging == "" {
		return s.stage(ctx, call, params)
	}
	staged, err := install.Reopen(s.Library.Home, params.Staging)
	if err != nil {
		return nil, nil, invalid("%v", err)
	}
	return staged, nil, nil
}

func (s *Skills) install(ctx context.Context, call Call, params SkillInstallParams) (SkillPlan, error) {
	staged, notes, err := s.stagedFor(ctx, call, params)
	if err != nil {
		return SkillPlan{}, err
	}
	s.moving.Lock()
	defer s.moving.Unlock()
	defer staged.Discard()
	plan, moves, err := s.review(ctx, params, staged)
	if err != nil {
		return SkillPlan{}, err
	}
	if err := os.MkdirAll(s.Library.Home.Skills(), 0o700); err != nil {
		return SkillPlan{}, err
	}
	for _, m := range moves {
		staged.Dir = m.Dir
		if err := staged.Commit(m.to, func() error { return nil }); err != nil {
			return SkillPlan{}, fmt.Errorf("install %s: %w", m.Name, err)
		}
		s.Audit("install", "skill "+m.Name, params.Source)
	}
	h, err := s.holdingOf(ctx, params.Target)
	for i, m := range moves {
		if e, installed := h.installed(m.Name); installed {
			plan.Skills[i] = reportOf(e)
		}
	}
	plan.Notes = append(plan.Notes, notes...)
	return plan, err
}
