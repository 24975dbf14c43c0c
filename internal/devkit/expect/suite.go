// Package expect reads a plugin's test file, runs its cases, and says how each outcome differs from what was expected.
package expect

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const maxCases = 1000

// A Suite is one test file. Its cases run in order, against one load of the plugin.
type Suite struct {
	Config config.Tree `json:"config"`
	// Secrets are the plugin's variables.
	Secrets map[string]string `json:"secrets"`
	// Files are in the workspace at the start.
	Files map[string]string `json:"files"`
	Cases []Case            `json:"tests"`
}

// A Case is one of a tool call, a command and an event.
type Case struct {
	Name    string      `json:"name"`
	Tool    string      `json:"tool"`
	Args    config.Tree `json:"args"`
	Command string      `json:"command"`
	Hook    string      `json:"hook"`
	Event   config.Tree `json:"event"`
	From    Sender      `json:"from"`
	Expect  config.Tree `json:"expect"`

	// place is its file and line.
	place string
}

// A Sender is as much of a [plugin.Caller] as a test may choose.
type Sender struct {
	Channel string `json:"channel"`
	ID      string `json:"id"`
	// Owner is true unless it is set.
	Owner *bool `json:"owner"`
}

// Read refuses an unknown key, since a test that ignored one might check nothing.
func Read(file string) (suite Suite, err error) {
	tree, err := config.ReadFile(file)
	if err != nil {
		return suite, err
	}
	lines := config.LinesOf(file)
	faults := decode(tree, &suite)
	if len(faults) == 0 {
		faults = suite.faults()
	}
	for i := range suite.Cases {
		suite.Cases[i].place = lines.At(fmt.Sprint("tests.", i))
	}
	for _, fault := range faults {
		err = errors.Join(err, errors.New(lines.Place(fault)))
	}
	return suite, err
}

func decode(tree config.Tree, into any, path ...string) (faults []string) {
	unknown, err := config.Decode(tree, into, path...)
	for _, warning := range unknown {
		faults = append(faults, strings.Replace(warning, " is ignored", "", 1))
	}
	if err != nil {
		faults = append(faults, strings.Split(err.Error(), "\n")...)
	}
	return faults
}

func (s Suite) faults() (faults []string) {
	if len(s.Cases) == 0 || len(s.Cases) > maxCases {
		return []string{fmt.Sprintf("tests must list from 1 to %d tests", maxCases)}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		if !filepath.IsLocal(name) {
			faults = append(faults, fmt.Sprintf("files has %q, which is not a path inside the workspace", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Secrets)) {
		if strings.Contains(name, ".") {
			faults = append(faults, fmt.Sprintf("secrets has %q, which is no variable's name; a setting belongs under config", name))
		}
	}
	for i, c := range s.Cases {
		faults = append(faults, c.faults(fmt.Sprint("tests.", i))...)
	}
	return faults
}

func (c Case) faults(key string) []string {
	switch events := eventNames(); {
	case len(slices.DeleteFunc([]string{c.Tool, c.Command, c.Hook}, func(s string) bool { return s == "" })) != 1:
		return []string{key + " must have one of tool, command and hook"}
	case c.Args != nil && c.Tool == "":
		return []string{key + `.args is for a tool; a command is written whole, as in "/name words"`}
	case c.Event != nil && c.Hook == "":
		return []string{key + ".event is for a hook"}
	case c.Hook != "" && !slices.Contains(events, c.Hook):
		return []string{fmt.Sprintf("%s.hook is %q%s, but must be one of %s", key, c.Hook, text.Suggest(c.Hook, events), strings.Join(events, ", "))}
	}
	return append(decode(c.Event, new(plugin.Event), key, "event"), faultsIn(c.Expect, key+".expect")...)
}

func eventNames() (names []string) {
	for _, event := range hook.Events() {
		names = append(names, string(event))
	}
	return names
}

// Title is the case's name, or else what it does.
func (c Case) Title() string {
	if c.Name != "" {
		return c.Name
	} else if c.Args != nil {
		return text.Shorten(c.Tool+" "+show(c.Args), 80)
	}
	return text.Shorten(c.Tool+c.Command+c.Hook, 80)
}

// Furnish writes the suite's files.
func (s Suite) Furnish(workspace string) (err error) {
	for name, content := range s.Files {
		err = errors.Join(err, home.WriteFile(filepath.Join(workspace, name), []byte(content)))
	}
	return err
}

// Settings is the plugin's config.
func (s Suite) Settings() json.RawMessage { return json.RawMessage(show(config.Merge(s.Config, nil))) }
