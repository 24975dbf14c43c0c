package openclaw

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/js"
)

// manifestNames has the project's names, the newest first.
var manifestNames = []string{"openclaw.plugin.json", "clawdbot.plugin.json", "moltbot.plugin.json"}

const emptySchemaLine = `"configSchema": { "type": "object", "additionalProperties": false, "properties": {} }`

type manifest struct {
	ID           string               `json:"id"`
	Name         string               `json:"name"`
	Version      string               `json:"version"`
	Description  string               `json:"description"`
	ConfigSchema json.RawMessage      `json:"configSchema"`
	UIHints      map[string]host.Hint `json:"uiHints"`
	Kind         any                  `json:"kind"`
	Channels     []string             `json:"channels"`
	Skills       []any                `json:"skills"`
}

// Read implements [host.Format].
func (*Format) Read(path string) (host.Manifest, error) {
	files, err := os.ReadDir(path)
	if err != nil {
		return readLoneFile(path, err)
	}
	pkg, pkgErr := readPackage(path)
	name := findManifest(files)
	if name == "" && slices.ContainsFunc(files, isHookFile) {
		return describeHookFolder(path)
	} else if name == "" {
		if _, err := pkg.entries(path); errors.Is(err, errNoEntry) && pkgErr == nil || slices.ContainsFunc(files, isOtherManifest) {
			return host.Manifest{}, host.ErrNotThisFormat
		}
		return host.Manifest{Engine: js.Embedded}, fmt.Errorf("%s has no manifest; %s", path, howToAddManifest(path, filepath.Base(path)))
	}

	file := filepath.Join(path, name)
	var m manifest
	err = decodeFile(file, &m)
	described := m.describe(pkg)
	if err = cmp.Or(err, m.checkRequired(file), pkgErr); err != nil {
		return described, err
	}
	addSkills(&described, path, m.Skills)
	described.Entries, err = pkg.entries(path)
	return described, cmp.Or(err, refuseBundledChannel(path, described))
}

// isOtherManifest tells a plugin of another format, whose index.js may be an MCP server.
func isOtherManifest(file fs.DirEntry) bool {
	return slices.Contains([]string{"plugin.json", ".claude-plugin", ".plugin", ".chela-entry.json"}, file.Name())
}

func readLoneFile(path string, notFolder error) (host.Manifest, error) {
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return host.Manifest{}, notFolder
	}
	extension := filepath.Ext(path)
	if !slices.Contains(sourceExtensions, extension) {
		return host.Manifest{}, host.ErrNotThisFormat
	}
	folder := strings.TrimSuffix(path, extension)
	id := filepath.Base(folder)
	return host.Manifest{ID: id, Engine: js.Embedded}, fmt.Errorf("%s has no manifest; move it to %s, and %s",
		path, filepath.Join(folder, "index"+extension), howToAddManifest(folder, id))
}

func howToAddManifest(dir, id string) string {
	return fmt.Sprintf("create %s with:\n{\n  \"id\": %q,\n  %s\n}", filepath.Join(dir, manifestNames[0]), id, emptySchemaLine)
}

func findManifest(files []fs.DirEntry) string {
	for _, name := range manifestNames {
		if i := slices.IndexFunc(files, func(file fs.DirEntry) bool { return strings.EqualFold(file.Name(), name) }); i >= 0 {
			return files[i].Name()
		}
	}
	return ""
}

// decodeFile ignores the keys that into lacks, as these files have many that are not for us.
func decodeFile(path string, into any) error {
	tree, err := config.ReadFile(path)
	if err != nil {
		return err
	}
	if _, err := config.Decode(tree, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (m manifest) checkRequired(file string) error {
	var missing, lines []string
	if strings.TrimSpace(m.ID) == "" {
		missing, lines = append(missing, "id"), append(lines, fmt.Sprintf(`"id": %q`, filepath.Base(filepath.Dir(file))))
	}
	if !strings.HasPrefix(string(m.ConfigSchema), "{") {
		missing, lines = append(missing, "configSchema"), append(lines, emptySchemaLine)
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("%s has no %s; add:\n  %s,", file, strings.Join(missing, " and no "), strings.Join(lines, ",\n  "))
}

func (m manifest) describe(pkg packageFile) host.Manifest {
	id := strings.TrimSpace(m.ID)
	described := host.Manifest{
		ID:           id,
		Name:         cmp.Or(m.Name, id),
		Version:      cmp.Or(m.Version, pkg.Version),
		Description:  cmp.Or(m.Description, pkg.Description),
		Engine:       js.Embedded,
		ConfigSchema: m.ConfigSchema,
		Hints:        m.UIHints,
		Channels:     m.Channels,
	}
	for _, key := range slices.Sorted(maps.Keys(m.UIHints)) {
		if m.UIHints[key].Sensitive {
			described.Sensitive = append(described.Sensitive, key)
		}
	}
	described.Kind, _ = m.Kind.(string)
	if kinds, _ := m.Kind.([]any); slices.Contains(kinds, any("memory")) {
		described.Kind = "memory"
	} else if slices.Contains(kinds, any("context-engine")) {
		described.Kind = "context-engine"
	}
	return described
}
