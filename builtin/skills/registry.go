package skills

import (
	"embed"
	"strings"

	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/plugin"
)

//go:embed registry
var registry embed.FS

// Registry lists the skills that come with Chela. An agent has one only once it is installed.
func Registry() []plugin.Skill {
	found, _ := skill.FindFS(registry, "registry") // A test installs each.
	return found
}

// FolderName is where a skill is installed. It is the same for names that count as one.
func FolderName(name string) string { return strings.ReplaceAll(commandName(name), ":", "-") }

// Named reports whether a name means this skill. That of a plugin's may leave out "plugin:".
func (e Entry) Named(name string) bool {
	return strings.HasSuffix(":"+commandName(e.Name), ":"+commandName(name))
}
