package process

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
)

func read(t *testing.T, files map[string]string) (host.Manifest, error) {
	dir := t.TempDir()
	for name, content := range files {
		if err := home.WriteFile(filepath.Join(dir, name), []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	return Format{}.Read(dir)
}

func TestOtherFormatsKeepTheirManifests(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"OneClaw":                  {"plugin.json": `{"id": "a", "tools": []}`, "plugin.js": ""},
		"OneClaw, with a command":  {"plugin.json": `{"id": "a", "command": ["sh"]}`, "plugin.js": ""},
		"OneClaw, with no script":  {"plugin.json": `{"id": "a", "tools": []}`},
		"OneClaw, cut short":       {"plugin.json": `{"id": "a", `, "plugin.js": ""},
		"Agent Plugins":            {"plugin.json": `{"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json", "name": "a"}`},
		"Copilot":                  {"plugin.json": `{"id": "a", "name": "a"}`, "agents/a.agent.md": ""},
		"OpenClaw, with no schema": {"openclaw.plugin.json": `{"id": "a"}`, "index.ts": ""},
		"OpenClaw, not built":      {"openclaw.plugin.json": `{"id": "a", "configSchema": {}}`},
	} {
		if _, err := read(t, files); !errors.Is(err, host.ErrNotThisFormat) {
			t.Errorf("%s was taken, with the error %v", name, err)
		}
	}
}

func TestAManifestReadsAsPeopleSaveIt(t *testing.T) {
	const written = "{\r\n \"ID\": \" a \", \"Command\": [\"node\", \"./index.js\"],\r\n}\r\n"
	utf16 := "\xff\xfe"
	for _, letter := range written {
		utf16 += string(letter) + "\x00"
	}
	for _, content := range []string{written, "\ufeff" + written, utf16} {
		if m, err := read(t, map[string]string{"Plugin.JSON": content, "index.js": ""}); err != nil || m.ID != "a" || len(m.Warnings) > 0 {
			t.Errorf("%q gave %+v, %v", content, m, err)
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(`{"id": "a", "command": ["./a", "b"], "grants": ["net", "read:x"], "skills": ["s"], "kind": ["memory"], "uiHints": {"k": {"sensitive": true}}}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, written string) {
		if err := os.WriteFile(filepath.Join(dir, "plugin.json"), []byte(written), 0o600); err != nil {
			t.Fatal(err)
		}
		if m, err := (Format{}).Read(dir); err == nil && (m.ID == "" || len(m.Entries) != 1) {
			t.Fatalf("%q was accepted as %+v", written, m)
		}
	})
}
