package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/part"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	schemaSite     = "https://agent-plugins.org/schemas/"
	manifestSchema = schemaSite + "1.0.0/plugin.schema.json"
	serversSchema  = schemaSite + "1.0.0/mcp.schema.json"

	standardManifest = "plugin.json"
	claudeManifest   = ".claude-plugin/plugin.json"

	goclawFolder  = "mn.ulab.goclaw"
	copilotFolder = "com.github.copilot"
)

var (
	// manifestFiles are in the order in which they count, once a standard one has been ruled out.
	manifestFiles = []string{claudeManifest, ".plugin/plugin.json", ".github/plugin/plugin.json", standardManifest}
	// signs mark a folder with no manifest as a bundle.
	signs = []string{"skills/*/" + skill.File, "commands/*.md", "agents/*.md", "hooks/hooks.json", "hooks.json", ".mcp.json", "mcp.json"}

	standardName = text.Pattern(`^[a-z0-9]([a-z0-9.-]{0,62}[a-z0-9])?$`)
	archiveEnd   = text.Pattern(`(?i)(\.(zip|tgz|tar\.gz|tar|git))?([#?].*)?$`)
)

// A bundle is a folder's manifest, hooks and servers. Reading it runs nothing.
type bundle struct {
	dir string
	// file is the manifest's, if there is one, and fields what it and a marketplace's entry say.
	file     string
	fields   config.Tree
	standard bool
	// declarations are the files that say what is to run, as opposed to those that run.
	declarations []string

	hooks   []*commandHook
	servers []*server

	warnings, faults []string
}

func (b *bundle) warn(format string, args ...any) {
	b.warnings = append(b.warnings, fmt.Sprintf(format, args...))
}

// fault is warn for a part that is lost to a mistake in the bundle.
func (b *bundle) fault(format string, args ...any) {
	b.faults = append(b.faults, fmt.Sprintf(format, args...))
}

func open(dir string) (*bundle, error) {
	if !home.IsFolder(dir) {
		return nil, host.ErrNotThisFormat
	}
	b := &bundle{dir: dir, fields: config.Tree{}, declarations: slices.Concat(manifestFiles, defaultHookFiles, defaultServerFiles)}
	if err := b.readManifest(); err != nil {
		return b, err
	}
	entry, err := b.readJSON(install.EntryName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return b, err
	}
	if b.file == "" && entry == nil && !slices.ContainsFunc(signs, b.has) {
		return nil, host.ErrNotThisFormat
	}
	b.takeEntry(entry)
	b.readHooks()
	b.readServers()
	return b, nil
}

func (b *bundle) has(pattern string) bool {
	matches, _ := fs.Glob(os.DirFS(b.dir), pattern)
	return len(matches) > 0
}

func (b *bundle) readJSON(name string) (config.Tree, error) {
	document, err := skill.ReadFile(b.dir, name)
	if err != nil {
		return nil, err
	}
	return config.Parse(name, []byte(document))
}

// readManifest picks one manifest, as repositories often ship several.
func (b *bundle) readManifest() error {
	root, _ := b.readJSON(standardManifest) // If it is broken and the only one, the loop says so.
	if schema, _ := root["$schema"].(string); strings.HasPrefix(schema, schemaSite) {
		b.file, b.fields, b.standard = standardManifest, root, true
		return b.checkStandard()
	}
	for _, name := range manifestFiles {
		fields, err := b.readJSON(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		b.file, b.fields = name, config.Merge(fields, nil)
		return err
	}
	return nil
}

func (b *bundle) checkStandard() error {
	var known struct {
		Schema      string `json:"$schema"`
		Name        string `json:"name"`
		Version     string `json:"version"`
		Description string `json:"description"`
		Author      struct {
			Name  string `json:"name"`
			Email string `json:"email"`
			URL   string `json:"url"`
		} `json:"author"`
		Homepage   string   `json:"homepage"`
		Repository string   `json:"repository"`
		License    string   `json:"license"`
		Keywords   []string `json:"keywords"`
		Extensions any      `json:"extensions"`
	}
	warnings, err := config.Decode(b.fields, &known)
	switch {
	case b.fields["$schema"] != manifestSchema:
		err = fmt.Errorf("$schema is %v, and Chela knows only %s", b.fields["$schema"], manifestSchema)
	case err == nil && (!standardName().MatchString(known.Name) || strings.Contains(known.Name, "--") || strings.Contains(known.Name, "..")):
		err = fmt.Errorf("the name %q must be at most 64 small letters, digits, single dots or single dashes, with a letter or digit at each end", known.Name)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", b.file, err)
	}
	if _, isObject := known.Extensions.(config.Tree); !isObject && known.Extensions != nil {
		warnings = append(warnings, "extensions is ignored, as it is not an object")
	}
	for _, warning := range warnings {
		b.warn("%s: %s", b.file, warning)
	}
	b.fields = config.Tree{"name": known.Name, "version": known.Version, "description": known.Description}
	return nil
}

// takeEntry lets a marketplace add to the manifest or, with strict: false, stand in for it.
func (b *bundle) takeEntry(entry config.Tree) {
	if entry["strict"] == false {
		b.fields = config.Tree{}
	}
	for key, value := range entry {
		if own, set := b.fields[key]; !set || own == "" {
			b.fields[key] = value
		} else if slices.Contains([]string{"skills", "commands", "agents", "hooks", "mcpServers"}, key) {
			b.fields[key] = slices.Concat(listOf(own), listOf(value))
		}
	}
}

func listOf(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}

func (b *bundle) text(key string) string {
	if b.fields[key] == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprint(b.fields[key]))
}

// id falls back on the name of the folder, as it was before an install copied it.
func (b *bundle) id() string {
	name := b.text("name")
	if name == "" {
		name = path.Base(archiveEnd().ReplaceAllString(filepath.ToSlash(install.ReadReceipt(b.dir).Source), ""))
	}
	return cmp.Or(host.IDFor(name), name)
}

// place checks a path that the manifest gives under a key.
func (b *bundle) place(key string, written any) (string, bool) {
	typed, isText := written.(string)
	name := path.Clean(strings.ReplaceAll(part.WithRoot(strings.TrimSpace(typed), "."), `\`, "/"))
	switch _, err := os.Stat(filepath.Join(b.dir, name)); {
	case !isText || !filepath.IsLocal(name):
		b.fault("%s lists %v, which is not loaded: it must be a path inside the plugin", key, written)
	case err != nil:
		b.fault("%s lists %s, which is not there", key, typed)
	default:
		return name, true
	}
	return "", false
}

// A document is JSON that declares hooks or servers.
type document struct {
	file string
	tree config.Tree
}

// documents reads the default files, and what the manifest gives under a key. A file that is both is read once.
func (b *bundle) documents(key string, defaults []string) (found []document) {
	files := slices.Clone(defaults)
	for _, listed := range listOf(b.fields[key]) {
		if inline, isObject := listed.(config.Tree); isObject {
			found = append(found, document{cmp.Or(b.file, install.EntryName), inline})
		} else if name, ok := b.place(key, listed); ok && !slices.Contains(files, name) {
			files = append(files, name)
		}
	}
	for _, name := range files {
		b.declarations = append(b.declarations, name)
		if tree, err := b.readJSON(name); err == nil {
			found = append(found, document{name, tree})
		} else if !errors.Is(err, fs.ErrNotExist) {
			b.fault("%s is not loaded: %v", name, err)
		}
	}
	return found
}

// warnOfTheRest names the parts that are for other programs, by the manifest's key or by where they lie.
func (b *bundle) warnOfTheRest() {
	for _, other := range []struct{ what, key, place string }{
		{"language servers", "lspServers", ".lsp.json"},
		{"output styles", "outputStyles", "output-styles"},
		{"workflows", "workflows", "workflows"},
		{"monitors", "monitors", "monitors"},
		{"themes", "themes", "themes"},
		{"channels", "channels", ""},
		{"settings for Claude Code", "settings", "settings.json"},
		{"programs for the agent's PATH", "", "bin"},
		{"Copilot canvas extensions", "", "extensions/*/extension.*"},
		{"Copilot canvas extensions", "", copilotFolder + "/extensions"},
	} {
		if b.fields[other.key] != nil || other.place != "" && b.has(other.place) {
			b.warn("its %s (%s) are not loaded, as Chela has no use for them", other.what, cmp.Or(other.key, other.place))
		}
	}
	for _, folder := range []string{"skills", "commands", "agents", "hooks"} {
		if b.has(".claude-plugin/"+folder) && b.fields[folder] == nil {
			b.fault(".claude-plugin/%s is not loaded; move it up, beside .claude-plugin", folder)
		}
	}
	if needed := b.fields["dependencies"]; needed != nil {
		b.warn("it depends on the plugins %v, which are not installed with it", needed)
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
