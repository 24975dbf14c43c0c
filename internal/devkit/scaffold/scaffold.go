// Package scaffold writes a new plugin that works at once.
//
// Each template is a plugin named my-plugin. A file that our own tools must not take for ours ends in .tmpl.
package scaffold

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
)

//go:embed all:templates
var templates embed.FS

// Formats are the templates' names, the default first.
var Formats = []string{"openclaw", "oneclaw", "microclaw", "bundle", "go", "python"}

// formatFor has the format that people mean when they name a language or a product.
var formatFor = map[string]string{
	"js": "openclaw", "javascript": "openclaw", "ts": "openclaw", "typescript": "openclaw", "node": "openclaw", "clawdbot": "openclaw",
	"yaml": "microclaw", "shell": "microclaw", "claude": "bundle", "goclaw": "bundle", "markdown": "bundle", "golang": "go", "py": "python",
}

// validName suits every format, and leaves room in the name of a tool and of a chat command.
var validName = text.Pattern(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)

const maxNameBytes = 32

// Made is a new plugin.
type Made struct {
	ID     string   `json:"id"`
	Format string   `json:"format"`
	Path   string   `json:"path"`
	Files  []string `json:"files"`
	// Next are the commands to run in its folder.
	Next []string `json:"next"`
}

// Write makes a plugin that is named after its folder, which must be new or empty. A Go one gets a copy of sdk.
func Write(dir, format string, sdk fs.FS) (Made, error) {
	id := filepath.Base(dir)
	made := Made{ID: id, Format: strings.ToLower(strings.TrimSpace(format)), Path: dir}
	if !slices.Contains(Formats, made.Format) {
		return made, fmt.Errorf("there is no format %q%s; the formats are %s", format, text.Suggest(cmp.Or(formatFor[made.Format], format), Formats), strings.Join(Formats, ", "))
	}
	if !validName().MatchString(id) || len(id) > maxNameBytes {
		return made, fmt.Errorf("%q cannot be a plugin's name; use up to %d small letters, digits and single dashes, with a letter first, as in tide-table", id, maxNameBytes)
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return made, fmt.Errorf("%s is not empty; choose another name", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return made, err
	}
	template, err := fs.Sub(templates, "templates/"+made.Format)
	if err != nil {
		return made, err
	}
	rename := strings.NewReplacer("my-plugin", id, "my_plugin", strings.ReplaceAll(id, "-", "_"))
	files := map[string]string{}
	for name, content := range contentsOf(template) {
		files[rename.Replace(strings.TrimSuffix(name, ".tmpl"))] = rename.Replace(content)
	}
	made.Files, made.Next = slices.Sorted(maps.Keys(files)), []string{"chela plugins test", "chela plugins install --link ."}
	switch made.Format {
	case "go":
		maps.Copy(files, goModule(id, contentsOf(sdk)))
		made.Files = append(made.Files, "go.mod", "go.sum", sdkFolder+"/")
		made.Next = slices.Insert(made.Next, 0, "go build -o plugin.bin")
	case "microclaw":
		made.Next[1] = "chela plugins install --link ./" + id + ".yaml"
	case "bundle":
		made.Next = append(made.Next, "chela plugins approve "+id)
	}
	return made, writeAll(dir, files)
}

func contentsOf(embedded fs.FS) map[string]string {
	contents := map[string]string{}
	_ = fs.WalkDir(embedded, ".", func(name string, _ fs.DirEntry, _ error) error {
		if data, err := fs.ReadFile(embedded, name); err == nil { // Only a folder fails.
			contents[name] = string(data)
		}
		return nil
	})
	return contents
}

func writeAll(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}
