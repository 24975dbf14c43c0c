package doctor

import (
	"path/filepath"
	"unicode/utf8"

	"github.com/chela-gateway/chela/internal/part"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/text"
)

var promptFiles = []string{"AGENTS.md", "SOUL.md", "IDENTITY.md", "MEMORY.md"}

// Markdown reports on the files of a workspace and of skills that the model does not get as they were written. A turn only logs those.
func Markdown(workspace string, skillDirs []string) (findings []Finding) {
	for _, name := range promptFiles {
		findings = append(findings, misread(workspace, name)...)
	}
	for _, kind := range part.Kinds {
		parts, _, faults := part.Find(workspace, kind.Folder(), kind)
		for _, fault := range faults {
			findings = append(findings, Finding{"files", Warn, "in " + workspace + ": " + fault, ""})
		}
		for _, p := range parts {
			findings = append(findings, misread(workspace, p.File)...)
		}
	}
	for _, dir := range skillDirs {
		findings = append(findings, misread(dir, skill.File)...)
	}
	return findings
}

func misread(dir, name string) []Finding {
	content, _ := skill.ReadFile(dir, name) // Most workspaces lack some.
	if _, err := text.Document(content); err != nil {
		return []Finding{{"files", Warn, filepath.Join(dir, name) + " is left out: " + err.Error(), ""}}
	} else if !utf8.ValidString(content) {
		return []Finding{{"files", Warn, filepath.Join(dir, name) + " is not UTF-8, so some of its letters do not reach the model", "save it as UTF-8"}}
	}
	return nil
}
