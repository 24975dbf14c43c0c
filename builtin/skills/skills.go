// Package skills tells an agent which skills there are, and lets it read one when it needs it.
package skills

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

// maxIndexBytes bounds what skills add to each prompt. Past it, they are listed by name alone.
const maxIndexBytes = 24 << 10

// Plugin is the skill tool and the index in the prompt.
type Plugin struct {
	// List returns the skills now loaded.
	List func(agentID string) []host.Skill
}

// ID implements [plugin.Plugin].
func (*Plugin) ID() string { return "chela-skills" }

// Close implements [plugin.Plugin].
func (*Plugin) Close() error { return nil }

type arguments struct {
	Name string `json:"name"`
	File string `json:"file,omitempty" jsonschema:"a file that the skill refers to"`
}

// Register implements [plugin.Plugin].
func (p *Plugin) Register(api plugin.API) error {
	tool := plugin.NewTool("skill", "Read one of the skills that your instructions list.", p.read)
	tool.Group = "fs"
	api.RegisterTool(tool)
	api.RegisterContext(plugin.ContextProvider{Name: "skills", Provide: p.index})
	return nil
}

func (p *Plugin) index(_ context.Context, caller plugin.Caller, _ string) (string, error) {
	var lines strings.Builder
	for _, listed := range p.List(caller.AgentID) {
		if lines.WriteString("\n- " + listed.Name); lines.Len() < maxIndexBytes {
			lines.WriteString(": " + listed.Description)
		}
	}
	if lines.Len() == 0 {
		return "", nil
	}
	return "# Skills\n\nWhen one of these fits the task, read it with the skill tool first." + lines.String(), nil
}

func (p *Plugin) read(_ context.Context, caller plugin.Caller, args arguments) (plugin.Result, error) {
	var names []string
	for _, listed := range p.List(caller.AgentID) {
		if strings.EqualFold(listed.Name, args.Name) {
			content, err := skill.Read(listed.Skill, cmp.Or(args.File, skill.File))
			return plugin.Result{Content: plugin.Text(strings.ReplaceAll(content, "{baseDir}", listed.Dir))}, err
		}
		names = append(names, listed.Name)
	}
	return plugin.Result{}, fmt.Errorf("there is no skill %q%s", args.Name, text.Suggest(args.Name, names))
}
