package sop

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/text"
)

// A Folder holds SOPs, each named by its file. It is read at each use, so an edit counts from the next run.
type Folder string

// Names lists its SOPs, in lower case.
func (f Folder) Names() ([]string, error) {
	files, err := f.files()
	return slices.Sorted(maps.Keys(files)), err
}

func (f Folder) files() (map[string][]string, error) {
	entries, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	files := map[string][]string{}
	for _, entry := range entries {
		if name, ok := nameOf(entry.Name()); ok && !strings.HasPrefix(name, ".") {
			files[name] = append(files[name], filepath.Join(string(f), entry.Name()))
		}
	}
	return files, err
}

func nameOf(file string) (name string, isYAML bool) {
	file = strings.ToLower(strings.TrimSpace(file))
	extension := filepath.Ext(file)
	return strings.TrimSuffix(file, extension), extension == ".yaml" || extension == ".yml"
}

// Normal is a name as [Folder.Names] gives it.
func Normal(name string) string {
	if bare, isYAML := nameOf(name); isYAML {
		return bare
	}
	return strings.ToLower(strings.TrimSpace(name))
}

// Load reads the SOP of a name.
func (f Folder) Load(name string) (Procedure, error) {
	files, err := f.files()
	if err != nil {
		return Procedure{}, err
	}
	switch paths := files[Normal(name)]; len(paths) {
	case 0:
		return Procedure{}, fmt.Errorf("there is no SOP %.80q%s; an SOP is a file NAME.yaml in %s", name, text.Suggest(name, slices.Collect(maps.Keys(files))), f)
	case 1:
		return ReadFile(paths[0])
	default:
		return Procedure{}, fmt.Errorf("%s have the same name; remove or rename one", strings.Join(paths, " and "))
	}
}

// ReadFile reads an SOP wherever it is.
func ReadFile(path string) (Procedure, error) {
	tree, err := config.ReadTemplate(path)
	if err != nil {
		return Procedure{}, err
	}
	p, err := Decode(tree)
	if err != nil {
		return p, fmt.Errorf("%s: %s", path, strings.ReplaceAll(err.Error(), "\n", "\n"+path+": "))
	}
	return p, nil
}
