// Package market reads marketplace.json, the list of plugins that Claude Code and Copilot use.
package market

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/text"
)

// MaxBytes is the size of the largest marketplace file.
const MaxBytes = 16 << 20

// Files are where a repository keeps its marketplace, in the order in which they count.
var Files = []string{".claude-plugin/marketplace.json", ".github/plugin/marketplace.json", ".plugin/marketplace.json", "marketplace.json"}

// ValidName keeps a name, of a plugin or a marketplace, usable in `name@marketplace`.
var ValidName = text.Pattern(`^[A-Za-z0-9][\w.-]{0,127}$`)

// A Catalog is one marketplace's list.
type Catalog struct {
	Name    string
	Entries []Entry
	// Warnings tell of the entries that are left out.
	Warnings []string

	// renames has each old name's new one, or "" for a plugin that was taken out.
	renames map[string]string
}

// An Entry is one plugin of a marketplace.
type Entry struct {
	Name, Version, Description string
	// Keywords has its category and tags too.
	Keywords string
	Source   Source
	// Problem says why it cannot be installed, if it cannot.
	Problem error
	// Written is the whole entry, which may stand in for the plugin's manifest.
	Written json.RawMessage
}

// A Source says where an entry's files are. With no Kind, Path is a folder of the marketplace's own repository.
type Source struct {
	Kind     string `json:"source"`
	Repo     string `json:"repo"`
	URL      string `json:"url"`
	Path     string `json:"path"`
	Ref      string `json:"ref"`
	SHA      string `json:"sha"`
	SHA256   string `json:"sha256"`
	Package  string `json:"package"`
	Version  string `json:"version"`
	Registry string `json:"registry"`
}

// Parse reads a marketplace. One bad entry costs only itself.
func Parse(file string, data []byte) (Catalog, error) {
	data, err := text.Decode(data)
	if err != nil {
		return Catalog{}, fmt.Errorf("%s: %w", file, err)
	}
	tree, err := config.Parse(file, data)
	if err != nil {
		return Catalog{}, err
	}
	var written struct {
		Name     string         `json:"name"`
		Plugins  []any          `json:"plugins"`
		Renames  map[string]any `json:"renames"`
		Metadata struct {
			PluginRoot string `json:"pluginRoot"`
		} `json:"metadata"`
	}
	if _, err := config.Decode(tree, &written); err != nil {
		return Catalog{}, fmt.Errorf("%s: %w", file, err)
	}
	if written.Plugins == nil {
		return Catalog{}, fmt.Errorf(`%s is not a marketplace, as it has no list of "plugins"`, file)
	}
	catalog := Catalog{Name: strings.TrimSpace(written.Name), renames: map[string]string{}}
	for old, renamed := range written.Renames {
		catalog.renames[strings.ToLower(old)] = words(renamed)
	}
	for i, listed := range written.Plugins {
		if entry := readEntry(listed, written.Metadata.PluginRoot); ValidName().MatchString(entry.Name) {
			catalog.Entries = append(catalog.Entries, entry)
		} else {
			catalog.Warnings = append(catalog.Warnings, fmt.Sprintf("%s: plugins.%d is left out, as it has no name of letters, digits, dots, dashes and underscores", file, i))
		}
	}
	return catalog, nil
}

func readEntry(listed any, pluginRoot string) Entry {
	var fields struct {
		Name        any `json:"name"`
		Version     any `json:"version"`
		Description any `json:"description"`
		Category    any `json:"category"`
		Keywords    any `json:"keywords"`
		Tags        any `json:"tags"`
		Source      any `json:"source"`
	}
	_, err := config.Decode(listed, &fields)
	entry := Entry{
		Name: words(fields.Name), Version: words(fields.Version), Description: words(fields.Description),
		Keywords: words([]any{fields.Category, fields.Keywords, fields.Tags}),
	}
	entry.Written, _ = json.Marshal(listed) // It came from JSON.
	entry.Source, entry.Problem = readSource(fields.Source, pluginRoot)
	entry.Problem = cmp.Or(err, entry.Problem)
	return entry
}

// words gives a scalar, or a list of them, as text.
func words(value any) string {
	switch value := value.(type) {
	case nil, config.Tree:
		return ""
	case []any:
		all := make([]string, len(value))
		for i, item := range value {
			all[i] = words(item)
		}
		return strings.TrimSpace(strings.Join(all, " "))
	}
	return strings.TrimSpace(fmt.Sprint(value))
}

func readSource(written any, pluginRoot string) (source Source, err error) {
	if folder, isPath := written.(string); isPath {
		if folder = strings.TrimSpace(folder); strings.Contains(folder, "://") {
			return Source{Kind: "url", URL: folder}, nil
		}
		if folder != "." && !strings.HasPrefix(folder, "./") && !path.IsAbs(folder) {
			folder = path.Join(pluginRoot, folder)
		}
		return Source{Path: folder}, nil
	}
	if _, err := config.Decode(written, &source, "source"); err != nil {
		return source, err
	}
	switch source.Kind = strings.ToLower(strings.TrimSpace(source.Kind)); source.Kind {
	case "github", "url", "git", "git-subdir", "archive", "npm":
		return source, nil
	case "command":
		return source, errors.New("its source is a command, and Chela runs none of a marketplace's; run it yourself, and install the folder that it makes")
	case "":
		return source, errors.New("its entry has no source")
	}
	return source, fmt.Errorf("its source is of the unknown kind %q", text.Shorten(source.Kind, 40))
}

// Find looks up a name in any letter case, and follows the marketplace's renames.
func (c Catalog) Find(name string) (Entry, bool) {
	const longestChain = 16
	for range longestChain {
		for _, entry := range c.Entries {
			if strings.EqualFold(entry.Name, name) {
				return entry, true
			}
		}
		name = c.renames[strings.ToLower(name)]
	}
	return Entry{}, false
}
