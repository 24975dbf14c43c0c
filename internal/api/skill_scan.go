package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/format/bundle"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/skill/scan"
	"github.com/chela-gateway/chela/plugin"
)

// maxFindingsShown bounds a message. `chela skills scan` shows them all.
const maxFindingsShown = 10

// ScanReport is the result of "skills.scan".
type ScanReport struct {
	Scanned  int            `json:"scanned"`
	Findings []scan.Finding `json:"findings"`
}

// add scans a skill, and names its files as lying under shownAs.
func (r *ScanReport) add(ctx context.Context, s plugin.Skill, shownAs string, known []string) error {
	files := s.Files
	if files == nil {
		root, err := os.OpenRoot(s.Dir)
		if err != nil {
			return err
		}
		defer root.Close()
		files = root.FS()
	}
	findings, err := scan.Folder(ctx, files)
	for _, f := range append(scan.Name(s.Name, known), findings...) {
		f.File = path.Join(filepath.ToSlash(shownAs), f.File)
		r.Findings = append(r.Findings, f)
	}
	r.Scanned++
	return err
}

// lines words the first findings of one severity.
func (r *ScanReport) lines(severity scan.Severity) (lines []string) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			lines = append(lines, f.String())
		}
	}
	if more := len(lines) - maxFindingsShown; more > 0 {
		lines = append(lines[:maxFindingsShown], fmt.Sprintf("There are %d more; `chela skills scan` shows them.", more))
	}
	return lines
}

func (r *ScanReport) refuse(source string) error {
	if !scan.Blocks(r.Findings) {
		return nil
	}
	return invalid("%s was not installed, as the scanner found signs of an attack:\n%s", source, strings.Join(r.lines(scan.Critical), "\n"))
}

// skillFoldersIn looks everywhere that a format might, and also finds the skills whose headers cannot be read.
func skillFoldersIn(dir string) (folders []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (entry.Name() == ".git" || scan.IsTest(name+"/") && path.Base(path.Dir(name)) != "skills"):
			return fs.SkipDir
		case strings.EqualFold(entry.Name(), skill.File):
			folders = append(folders, filepath.Join(dir, path.Dir(name)))
		}
		return nil
	})
	return folders
}

// addFolders names files as lying under shownAs in place of root.
func (r *ScanReport) addFolders(ctx context.Context, root, shownAs string, folders, known []string) error {
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		s := plugin.Skill{Dir: dir}
		if found, _ := skill.Find(dir, "."); len(found) == 1 {
			s.Name = found[0].Name
		}
		relative, _ := filepath.Rel(root, dir)
		if err := r.add(ctx, s, filepath.Join(shownAs, relative), known); err != nil {
			return err
		}
	}
	return nil
}

// addParts scans a bundle's commands, subagents and instructions.
func (r *ScanReport) addParts(ctx context.Context, dir string) error {
	parts, err := bundle.PartsIn(dir)
	for _, p := range parts {
		document, err := skill.ReadFile(p.Root, p.File)
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
		r.Findings = append(r.Findings, scan.File(p.File, []byte(document))...)
	}
	return err
}

// scanPlugin returns the warnings about what a plugin has for the model to read, and fails on a critical finding. Its code is left to the sandbox and the grants.
func scanPlugin(ctx context.Context, dir string, report host.Report) ([]string, error) {
	folders := skillFoldersIn(dir)
	for _, named := range report.Manifest.Skills {
		folders = append(folders, named.Dir)
	}
	var scanned ScanReport
	if err := scanned.addFolders(ctx, dir, "", folders, registryNames()); err != nil {
		return nil, err
	}
	if report.Format == (bundle.Format{}).Name() {
		if err := scanned.addParts(ctx, dir); err != nil {
			return nil, err
		}
	}
	return scanned.lines(scan.Warning), scanned.refuse(report.ID)
}

func (s *Skills) scan(ctx context.Context, _ Call, params SkillParams) (ScanReport, error) {
	h, err := s.holdingOf(ctx, params.Target)
	if err != nil {
		return ScanReport{}, err
	}
	report, entries := ScanReport{Findings: []scan.Finding{}}, h.entries
	if params.Path != "" {
		err := report.addPath(ctx, params.Path, append(h.names(), registryNames()...))
		return report, err
	}
	if params.Name != "" {
		if entries, err = h.named(params.Name); err != nil {
			return report, err
		}
	}
	known := registryNames()
	for _, e := range entries {
		if err := report.add(ctx, e.Skill, cmp.Or(e.Dir, e.Name), known); err != nil {
			return report, err
		}
	}
	return report, nil
}

// addPath takes a SKILL.md to stand for its folder.
func (r *ScanReport) addPath(ctx context.Context, name string, known []string) error {
	if !filepath.IsAbs(name) {
		return invalid("path must be absolute")
	} else if _, err := os.Stat(name); err != nil {
		return invalid("%s: %v", name, errors.Unwrap(err))
	}
	if strings.EqualFold(filepath.Base(name), skill.File) {
		name = filepath.Dir(name)
	}
	folders := skillFoldersIn(name)
	if len(folders) == 0 {
		return invalid("there is no %s in %s; name a skill's folder, or one that has skills in it", skill.File, name)
	}
	return r.addFolders(ctx, name, name, folders, known)
}
