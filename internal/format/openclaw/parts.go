package openclaw

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/js/bundler"
	"github.com/chela-gateway/chela/internal/skill"
)

// addSkills takes each name as a folder, or as a skill under skills/.
func addSkills(m *host.Manifest, dir string, names []any) {
	for _, listed := range names {
		name := filepath.Clean(strings.TrimSpace(fmt.Sprint(listed)))
		if !filepath.IsLocal(name) {
			m.Faults = append(m.Faults, fmt.Sprintf("the skill %q is not loaded, as it is outside the plugin's folder", listed))
			continue
		}
		found, problems := skill.Find(dir, name)
		if len(found)+len(problems) == 0 {
			found, problems = skill.Find(dir, filepath.Join("skills", name))
		}
		if len(found)+len(problems) == 0 {
			m.Faults = append(m.Faults, fmt.Sprintf("the skill %q is not loaded, as there is no %s there or under skills/", listed, skill.File))
		}
		for _, problem := range problems {
			m.Faults = append(m.Faults, "a skill is not loaded: "+problem.Error())
		}
		m.Skills = append(m.Skills, found...)
	}
}

func entriesMention(dir string, entries []string, text string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		name, _ := filepath.Rel(dir, entry)
		source, _ := bundler.ReadSource(dir, name)
		return bytes.Contains(source, []byte(text))
	})
}

// refuseBundledChannel gives the real reason up front, where running the plugin would name only the first of a hundred missing helpers.
func refuseBundledChannel(dir string, m host.Manifest) error {
	if len(m.Channels) == 0 || !entriesMention(dir, m.Entries, "defineBundledChannelEntry(") {
		return nil
	}
	return errors.New("it is written as one of OpenClaw's bundled channels (it calls defineBundledChannelEntry), and those need OpenClaw's internals, which Chela does not have")
}
