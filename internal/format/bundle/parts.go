package bundle

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/part"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/plugin"
)

// partFolders has where each layout keeps a kind. Of two parts with one name, the earlier is loaded.
var partFolders = map[part.Kind][]string{
	part.Subagent:     {goclawFolder + "/agents", copilotFolder + "/agents", "agents"},
	part.Command:      {goclawFolder + "/commands", copilotFolder + "/commands", "commands"},
	part.Instructions: {goclawFolder + "/instructions", copilotFolder + "/rules", copilotFolder + "/instructions", "instructions", "rules"},
}

// listed gives the places that the manifest has under a key.
func (b *bundle) listed(key string) (places []string) {
	for _, written := range listOf(b.fields[key]) {
		if name, ok := b.place(key, written); ok {
			places = append(places, name)
		}
	}
	return places
}

// PartsIn lists the commands, subagents and instructions that would be loaded from a bundle's folder.
func PartsIn(dir string) ([]part.Part, error) {
	b, err := open(dir)
	if err != nil {
		return nil, err
	}
	return b.readParts(b.id()), nil
}

func (b *bundle) readParts(id string) (parts []part.Part) {
	for _, kind := range part.Kinds {
		places := partFolders[kind]
		if b.fields[kind.Folder()] != nil {
			places = b.listed(kind.Folder())
			b.warnOfUnlisted(kind.Folder(), places)
		}
		files := map[string]string{}
		for _, place := range places {
			found, warnings, faults := part.Find(b.dir, place, kind)
			b.warnings, b.faults = append(b.warnings, warnings...), append(b.faults, faults...)
			for _, p := range found {
				if first, taken := files[p.Name]; !taken {
					files[p.Name], p.Plugin = p.File, id
					parts = append(parts, p)
				} else if first != p.File {
					b.fault("%s is not loaded: %s has the same name, %s", p.File, first, p.Name)
				}
			}
		}
	}
	return parts
}

// warnOfUnlisted names the files of a default folder that a manifest's list leaves out.
func (b *bundle) warnOfUnlisted(folder string, places []string) {
	files, _ := fs.Glob(os.DirFS(b.dir), folder+"/*.md")
	for _, file := range files {
		if !slices.Contains(places, folder) && !slices.Contains(places, file) {
			b.warn("%s is not loaded, as the manifest's list of %s leaves it out", file, folder)
		}
	}
}

func (b *bundle) readSkills() (skills []plugin.Skill) {
	places := b.listed("skills")
	// Plugins that are cut from one repository share its skills/ folder.
	if isWholeRepository := b.fields["source"] != nil && filepath.Clean(b.text("source")) == "."; !isWholeRepository || len(places) == 0 {
		places = append(places, "skills")
	}
	if !b.has("skills") && b.has(skill.File) {
		places = append(places, ".")
	}
	for _, place := range places {
		found, problems := skill.Find(b.dir, strings.TrimSuffix(place, "/"+skill.File))
		for _, problem := range problems {
			b.fault("a skill is not loaded: %v", problem)
		}
		if len(found)+len(problems) == 0 && b.has(place+"/*") {
			b.fault("%s has no folder with a %s", place, skill.File)
		}
		for _, s := range found {
			if !slices.ContainsFunc(skills, func(other plugin.Skill) bool { return other.Dir == s.Dir }) {
				skills = append(skills, s)
				b.warnOfPowers(s)
			}
		}
	}
	return skills
}

func (b *bundle) warnOfPowers(s plugin.Skill) {
	document, _ := skill.Read(s, skill.File) // It has just been read.
	if !strings.Contains(document, "\nhooks:") {
		return
	}
	var powers part.Powers
	name, _ := filepath.Rel(b.dir, filepath.Join(s.Dir, skill.File))
	if _, err := skill.Decode(name, document, &powers); err == nil {
		b.warnings = append(b.warnings, powers.Warnings(name)...)
	}
}
