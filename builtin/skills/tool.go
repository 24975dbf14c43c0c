package skills

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	toolName = "skill"
	// maxIndexBytes bounds what skills add to each prompt. The rest are found by search.
	maxIndexBytes = 8 << 10
	briefBytes    = 160
	maxFound      = 10
)

// Plugin is the skill tool and the index in the prompt.
type Plugin struct{ Library *Library }

// ID implements [plugin.Plugin].
func (Plugin) ID() string { return "chela-skills" }

// Close implements [plugin.Plugin].
func (Plugin) Close() error { return nil }

type arguments struct {
	Name  string `json:"name,omitempty"`
	File  string `json:"file,omitempty" jsonschema:"a file that the skill refers to"`
	Query string `json:"query,omitempty" jsonschema:"keywords, in place of a name"`
}

// Register implements [plugin.Plugin].
func (p Plugin) Register(api plugin.API) error {
	tool := plugin.NewTool(toolName, "Read a skill, or search for one.", func(_ context.Context, caller plugin.Caller, args arguments) (plugin.Result, error) {
		content, err := p.Library.catalogFor(caller).answer(args)
		return plugin.Result{Content: plugin.Text(content)}, err
	})
	tool.Group = "fs"
	api.RegisterTool(tool)
	api.RegisterContext(plugin.ContextProvider{Name: "skills", Provide: func(_ context.Context, caller plugin.Caller, _ string) (string, error) {
		if index := p.Library.catalogFor(caller).index(); index != "" && p.Library.Host.Offered(toolName, caller) {
			return index, nil
		}
		return "", nil
	}})
	return nil
}

func describe(entries []Entry, limit int) string {
	var lines strings.Builder
	for _, e := range entries {
		lines.WriteString("\n- " + e.Name + ": " + text.Shorten(e.Description, limit))
	}
	return lines.String()
}

// indexOf does not depend on the message, so that providers can cache the prompt.
func indexOf(entries []Entry) string {
	if len(entries) == 0 {
		return ""
	}
	const heading = "# Skills\n\nWhen one of these fits the task, read it with the skill tool first."
	for _, limit := range []int{maxIndexBytes, briefBytes} {
		if lines := describe(entries, limit); len(lines) <= maxIndexBytes {
			return heading + lines
		}
	}
	index, rest := heading, entries
	for ; len(rest) > 0 && len(index) < maxIndexBytes/2; rest = rest[1:] {
		index += describe(rest[:1], briefBytes)
	}
	for separator := "\nAlso: "; len(rest) > 0 && len(index) < maxIndexBytes; rest, separator = rest[1:], ", " {
		index += separator + rest[0].Name
	}
	return index + fmt.Sprintf("\nThere are %d skills in all. Before a specialised task, search them with the skill tool's query.", len(entries))
}

func search(entries []Entry, query string) (found []Entry) {
	names, descriptions := make([]string, len(entries)), make([]string, len(entries))
	for i, e := range entries {
		names[i], descriptions[i] = e.Name, e.Description
	}
	for _, i := range text.Rank(query, names, descriptions, maxFound) {
		found = append(found, entries[i])
	}
	return found
}

func (c *catalog) answer(args arguments) (string, error) {
	if args.Name == "" && args.Query == "" {
		return "", errors.New("give the name of a skill, or a query")
	}
	if args.Name == "" {
		if found := search(c.forModel(), args.Query); len(found) > 0 {
			return "Read one of these by its name:" + describe(found, 2*briefBytes), nil
		}
		return "No skill matches; try other words.", nil
	}
	e, err := c.find(args.Name)
	switch {
	case err != nil:
		return "", err
	case e.CommandOnly && (args.File == "" || strings.EqualFold(filepath.Base(args.File), skill.File)):
		return "", fmt.Errorf("only a person can start the skill %s, with /%s", e.Name, commandName(e.Name))
	case args.File == "":
		return e.Prompt("")
	}
	file := filepath.Clean(args.File)
	if filepath.IsAbs(file) {
		file, _ = filepath.Rel(e.Dir, file)
	}
	if !filepath.IsLocal(file) {
		return "", fmt.Errorf("%s is outside the skill's folder", args.File)
	}
	return skill.Read(e.Skill, file)
}

func (c *catalog) find(name string) (Entry, error) {
	e, found := c.byCommand[commandName(name)]
	if !found {
		var names []string
		for _, e := range c.usable {
			names = append(names, e.Name)
		}
		return e, fmt.Errorf("there is no skill %.100q%s", name, text.Suggest(name, names))
	}
	if len(e.Missing) > 0 {
		return e, fmt.Errorf("the skill %s is not ready: %s", e.Name, strings.Join(e.Missing, "; "))
	}
	return e, nil
}
