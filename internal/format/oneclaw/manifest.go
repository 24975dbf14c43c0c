package oneclaw

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/js"
	"github.com/chela-gateway/chela/internal/schema"
)

// The two files of a plugin.
const (
	ManifestFile = "plugin.json"
	ScriptFile   = "plugin.js"
)

const maxTools = 256

type manifest struct {
	ID          string       `json:"id"`
	Name        string       `json:"name"`
	Version     string       `json:"version"`
	Description string       `json:"description"`
	Category    string       `json:"category"`
	Tools       []tool       `json:"tools"`
	Credentials []credential `json:"credentials"`

	// These do nothing in OneClaw either.
	Author       any `json:"author"`
	EntryPoint   any `json:"entryPoint"`
	Permissions  any `json:"permissions"`
	Dependencies any `json:"dependencies"`
	Tags         any `json:"tags"`

	file     string
	warnings []string
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// Read implements [host.Format].
func (*Format) Read(dir string) (host.Manifest, error) {
	m, script, err := readFolder(dir)
	described := host.Manifest{
		ID: m.ID, Name: m.Name, Version: m.Version, Description: m.Description,
		Engine: js.Embedded, Entries: []string{script}, Warnings: m.warnings,
	}
	described.ConfigSchema, described.Sensitive = schemaFor(m.Credentials)
	return described, err
}

// readFolder passes over a plugin.json that has neither a script beside it nor an entryPoint, as other formats have one too.
func readFolder(dir string) (m manifest, script string, err error) {
	files, _ := os.ReadDir(dir)
	find := func(name string) (string, bool) {
		if i := slices.IndexFunc(files, func(file fs.DirEntry) bool { return strings.EqualFold(file.Name(), name) }); i >= 0 {
			return filepath.Join(dir, files[i].Name()), true
		}
		return filepath.Join(dir, name), false
	}
	file, hasManifest := find(ManifestFile)
	script, hasScript := find(ScriptFile)
	if !hasManifest {
		return m, "", host.ErrNotThisFormat
	}
	tree, err := config.ReadFile(file)
	if err == nil {
		m, err = decodeManifest(file, tree)
	}
	switch {
	case hasScript:
		return m, script, err
	case m.EntryPoint == nil:
		return manifest{}, "", host.ErrNotThisFormat
	}
	return m, script, fmt.Errorf("%s is missing; it is the plugin's code, whatever entryPoint says", script)
}

func decodeManifest(file string, tree config.Tree) (m manifest, err error) {
	m.file = file
	unknown, err := config.Decode(tree, &m)
	for _, warning := range unknown {
		m.warnings = append(m.warnings, file+": "+warning)
	}
	m.ID, m.Name, m.Version = strings.TrimSpace(m.ID), strings.TrimSpace(m.Name), strings.TrimSpace(m.Version)
	for i := range m.Tools {
		m.Tools[i].Name = strings.TrimSpace(m.Tools[i].Name)
	}
	for i, c := range m.Credentials {
		m.Credentials[i].Key, m.Credentials[i].ScopedBy = strings.TrimSpace(c.Key), strings.TrimSpace(c.ScopedBy)
	}
	if err = cmp.Or(err, m.check()); err != nil {
		// A mistyped key is the likely cause of a missing one.
		return m, fmt.Errorf("%s: %s", file, strings.Join(append([]string{err.Error()}, unknown...), "; "))
	}
	return m, nil
}

func (m manifest) check() error {
	for _, required := range [][2]string{{"id", m.ID}, {"name", m.Name}, {"version", m.Version}} {
		if required[1] == "" {
			return fmt.Errorf("%s is required", required[0])
		}
	}
	if len(m.Tools) == 0 || len(m.Tools) > maxTools {
		return fmt.Errorf("tools must list from 1 to %d tools, each with a name, a description and parameters", maxTools)
	}
	for i, t := range m.Tools {
		if t.Name == "" {
			return fmt.Errorf("tools.%d.name is required", i)
		}
		if slices.ContainsFunc(m.Tools[:i], func(earlier tool) bool { return earlier.Name == t.Name }) {
			return fmt.Errorf("two tools are named %s; rename one", t.Name)
		}
	}
	return checkCredentials(m.Credentials)
}

func (t tool) schema() json.RawMessage {
	if string(t.Parameters) == "null" {
		return nil
	}
	return t.Parameters
}

// Check is stricter than a load, for an author who can still mend a manifest: it
// refuses what would only be a warning. It returns the plugin's id.
func Check(data []byte) (string, error) {
	tree, err := config.Parse(ManifestFile, data)
	if err != nil {
		return "", err
	}
	m, err := decodeManifest(ManifestFile, tree)
	if err != nil {
		return "", err
	}
	if len(m.warnings) > 0 {
		return "", errors.New(strings.ReplaceAll(strings.Join(m.warnings, "\n"), " is ignored", ""))
	}
	for _, t := range m.Tools {
		if t.schema() == nil {
			continue
		}
		if _, err := schema.Compile(t.schema()); err != nil {
			return "", fmt.Errorf("%s: the parameters of %s are not a valid JSON Schema: %w", ManifestFile, t.Name, err)
		}
	}
	return m.ID, nil
}
