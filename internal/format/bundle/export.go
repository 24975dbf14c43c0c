package bundle

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/part"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/skill"
)

const (
	maxExportBytes = 10 << 20
	maxExportFiles = 5000
)

// Exported is an agent's own parts as a plugin.
type Exported struct {
	Name  string   `json:"name"`
	Zip   []byte   `json:"zip,omitempty"`
	Files []string `json:"files"`
	// Notes say what was left out, and which inputs stand where secrets were.
	Notes []string `json:"notes"`
}

type exporter struct {
	Exported
	scrubber
	workspace *os.Root
	archive   *zip.Writer
	size      int64
}

// Export zips what a workspace has of its own, in the Agent Plugins layout. Mask hides the secrets that the gateway knows.
func Export(workspace, name string, mask func(string) string) (Exported, error) {
	manifest := config.Tree{"$schema": manifestSchema, "name": name, "version": "1.0.0"}
	if err := (&bundle{file: "the plugin", fields: manifest}).checkStandard(); err != nil {
		return Exported{}, err
	}
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return Exported{}, err
	}
	defer root.Close()
	var out bytes.Buffer
	e := &exporter{Exported: Exported{Name: name, Notes: []string{}}, scrubber: scrubber{mask: mask}, workspace: root, archive: zip.NewWriter(&out)}
	if err := errors.Join(e.addJSON(standardManifest, manifest), e.addParts(), e.addSkills(), e.addPrograms(), e.archive.Close()); err != nil {
		return Exported{}, err
	}
	if len(e.Files) == 1 {
		return Exported{}, fmt.Errorf("%s has nothing to export: no AGENTS.md, and nothing in agents/, commands/, instructions/, skills/ or %s/", workspace, host.OwnFolder)
	}
	for _, input := range e.inputs {
		e.note("a secret became ${input:%s}; after installing, run `chela secrets set %[1]s --plugin %s`", input, name)
	}
	e.Zip = out.Bytes()
	return e.Exported, nil
}

func (e *exporter) note(format string, args ...any) {
	e.Notes = append(e.Notes, fmt.Sprintf(format, args...))
}

func (e *exporter) addParts() (err error) {
	for _, kind := range part.Kinds {
		folder := goclawFolder
		if kind == part.Command {
			folder = copilotFolder
		}
		parts, warnings, faults := part.Find(e.workspace.Name(), kind.Folder(), kind)
		e.Notes = slices.Concat(e.Notes, warnings, faults)
		for _, p := range parts {
			err = cmp.Or(err, e.addFile(p.File, path.Join(folder, path.Dir(p.File), p.Stem+kind.Suffix())))
		}
	}
	entries, _ := fs.ReadDir(e.workspace.FS(), ".") // It has just been opened.
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), "AGENTS.md") {
			err = cmp.Or(err, e.addFile(entry.Name(), goclawFolder+"/instructions/agents"+part.Instructions.Suffix()))
		}
	}
	return err
}

func (e *exporter) addSkills() (err error) {
	for _, folder := range []string{"skills", ".agents/skills"} {
		skills, problems := skill.Find(e.workspace.Name(), folder)
		for _, problem := range problems {
			e.note("a skill is left out: %v", problem)
		}
		for _, s := range skills {
			from, _ := filepath.Rel(e.workspace.Name(), s.Dir)
			err = cmp.Or(err, e.addFolder(filepath.ToSlash(from), func(from, name string) error {
				return e.addFile(from, path.Join("skills", part.Slug(s.Name), name))
			}))
		}
	}
	return err
}

// addPrograms takes the hooks and servers, and the files beside them where those expect to find them.
func (e *exporter) addPrograms() error {
	own, _ := open(filepath.Join(e.workspace.Name(), host.OwnFolder))
	if own == nil {
		return nil
	}
	return e.addFolder(host.OwnFolder, func(from, name string) error {
		if slices.Contains(manifestFiles, name) {
			e.note("%s is left out, with anything that only it declares", from)
			return nil
		} else if !slices.Contains(own.declarations, name) {
			return e.addFile(from, name)
		}
		tree, err := own.readJSON(name)
		if err != nil {
			return err
		}
		if name == "hooks.json" {
			name = defaultHookFiles[0]
		} else if name == "mcp.json" && tree["$schema"] == nil {
			name = ".mcp.json" // Agent Plugins keeps the other name for its own, stricter form.
		}
		return e.addJSON(name, e.scrub("", tree))
	})
}

func (e *exporter) addFolder(folder string, add func(from, name string) error) error {
	return fs.WalkDir(e.workspace.FS(), folder, func(from string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		return add(from, strings.TrimPrefix(from, folder+"/"))
	})
}

func (e *exporter) addFile(from, to string) error {
	info, err := e.workspace.Stat(from)
	if err != nil || !info.Mode().IsRegular() || redact.KeyFile().MatchString(path.Base(from)) {
		e.note("%s is left out, as it may hold keys or is not a file of the workspace", from)
		return nil
	}
	if e.size += info.Size(); e.size > maxExportBytes || len(e.Files) > maxExportFiles {
		return fmt.Errorf("with %s, the export is over %d MiB or %d files", from, maxExportBytes>>20, maxExportFiles)
	}
	data, err := e.workspace.ReadFile(from)
	if err != nil {
		return err
	}
	if clean, changed := e.scrubFile(data); changed {
		e.note("a secret in %s was blanked", from)
		data = clean
	}
	return e.add(to, info.Mode(), data)
}

func (e *exporter) addJSON(name string, value any) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return cmp.Or(encoder.Encode(value), e.add(name, 0, data.Bytes()))
}

func (e *exporter) add(name string, mode fs.FileMode, data []byte) error {
	if slices.Contains(e.Files, name) {
		e.note("a second %s is left out", name)
		return nil
	}
	e.Files = append(e.Files, name)
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()}
	header.SetMode(0o644 | mode&0o111)
	file, err := e.archive.CreateHeader(header)
	if err == nil {
		_, err = file.Write(data)
	}
	return err
}
