package host

import (
	"slices"

	"github.com/chela-gateway/chela/internal/part"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const maxHelpBytes = 120

// Registrar is what the [plugin.API] offers a format beyond the SDK.
type Registrar interface {
	plugin.API
	AddPart(p part.Part)
	// AddHookWhen subscribes to only some of an event's occasions. In the background, a hook can change nothing.
	AddHookWhen(h plugin.Hook, when func(*plugin.Event) bool, background bool)
}

func (r *record) AddPart(p part.Part) {
	r.declare(string(p.Kind)+" "+p.Name, true, "", func() { r.parts = append(r.parts, p) })
}

func (r *record) partNames(kind part.Kind) []string {
	return namesOf(slices.DeleteFunc(slices.Clone(r.parts), func(p part.Part) bool { return p.Kind != kind }), func(p part.Part) string { return p.Name })
}

// PartsOf lists one plugin's parts and skills, whichever agents it is on for.
func (h *Host) PartsOf(id string) ([]part.Part, []plugin.Skill) {
	if owner := h.current().byID[id]; owner != nil {
		return owner.parts, owner.skills
	}
	return nil, nil
}

func (h *Host) partsFor(caller plugin.Caller, kind part.Kind) (own, plugins []part.Part) {
	for _, owner := range h.current().withParts {
		if !owner.serves(caller) {
			continue
		}
		for _, p := range owner.parts {
			if p.Kind == kind {
				plugins = append(plugins, p)
			}
		}
	}
	// Other people get no workspace files, though the agent's instructions hold for all.
	if !caller.Owner && kind != part.Instructions {
		return nil, plugins
	}
	return h.workspaceParts.Parts(caller.Workspace, kind, func(warning string) { h.options.Log.Warn(warning, "workspace", caller.Workspace) }), plugins
}

// Parts lists an agent's parts of one kind: its workspace's, and then those of its plugins that these do not override.
func (h *Host) Parts(caller plugin.Caller, kind part.Kind) []part.Part {
	own, plugins := h.partsFor(caller, kind)
	return append(own, slices.DeleteFunc(plugins, func(p part.Part) bool {
		return slices.ContainsFunc(own, func(mine part.Part) bool { return mine.Overrides(p) })
	})...)
}

// FindPart takes "name" or "plugin:name".
func (h *Host) FindPart(caller plugin.Caller, kind part.Kind, name string) (part.Part, bool) {
	own, plugins := h.partsFor(caller, kind)
	return part.Pick(own, plugins, name)
}

// promptCommands describes the commands that are Markdown files.
func (h *Host) promptCommands(caller plugin.Caller) []plugin.Command {
	var commands []plugin.Command
	for _, p := range h.Parts(caller, part.Command) {
		commands = append(commands, plugin.Command{Name: p.FullName(), Description: text.Shorten(p.Description, maxHelpBytes), AcceptsArgs: true})
	}
	return commands
}

// runPromptCommand turns such a command into a prompt for the model.
func (h *Host) runPromptCommand(name string, call plugin.CommandCall) (plugin.Reply, error) {
	p, found := h.FindPart(call.Caller, part.Command, name)
	switch {
	case !found:
		return plugin.Reply{}, ErrUnknown
	case !call.Caller.Owner:
		return plugin.Reply{Text: "Only the owner may use /" + name + "."}, nil
	}
	body, err := p.Body(call.Caller.Workspace)
	return plugin.Reply{Prompt: skill.Call{Dir: p.Root, Args: call.Args, Names: p.Arguments}.Expand(body)}, err
}
