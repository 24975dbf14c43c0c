package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/install/npm"
)

// Kind is the sort of place that a plugin comes from.
type Kind string

// The kinds.
const (
	Folder  Kind = "folder"
	Archive Kind = "archive"
	Npm     Kind = "npm"
)

// A Source is where a plugin comes from.
type Source struct {
	Kind Kind
	// Path is absolute, and is set for a folder or an archive.
	Path string
	Spec npm.Spec
}

// ParseSource reads what a person typed. What exists on disk wins over a package of that name, unless "npm:" comes first.
func ParseSource(typed string) (Source, error) {
	if strings.HasPrefix(typed, "npm:") {
		return npmSource(typed)
	}
	if strings.Contains(typed, "://") {
		return Source{}, errors.New("a URL cannot be installed; download the archive, and give its path with --sha256")
	}
	path, err := home.Resolve(".", typed)
	if err != nil {
		return Source{}, err
	}
	info, err := os.Stat(path)
	switch {
	case typed == "":
		return Source{}, errors.New("name an npm package, an archive or a folder")
	case err == nil && (info.IsDir() || IsManifestFile(path)):
		return Source{Kind: Folder, Path: path}, nil
	case err == nil && info.Mode().IsRegular() && archiveExtension(path) != "":
		return Source{Kind: Archive, Path: path}, nil
	case !looksLikePath(typed):
		return npmSource(typed)
	case err == nil:
		return Source{}, fmt.Errorf("%s is not a folder or a manifest, nor a .tgz, .tar.gz or .zip file", path)
	case errors.Is(err, os.ErrNotExist):
		return Source{}, fmt.Errorf("%s does not exist", path)
	}
	return Source{}, err
}

// IsManifestFile reports whether a path may be a plugin that is one file. It is installed as a folder that holds only that file.
func IsManifestFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

func npmSource(typed string) (Source, error) {
	spec, err := npm.ParseSpec(typed)
	return Source{Kind: Npm, Spec: spec}, err
}

// looksLikePath keeps a mistyped path from being sent to a registry.
func looksLikePath(typed string) bool {
	return archiveExtension(typed) != "" || strings.IndexAny(typed, ".~") == 0 || typed[0] != '@' && strings.ContainsAny(typed, `/\`)
}

func archiveExtension(path string) string {
	for _, extension := range []string{".tgz", ".tar.gz", ".zip"} {
		if strings.HasSuffix(strings.ToLower(path), extension) {
			return extension
		}
	}
	return ""
}

// String gives a form that [ParseSource] reads alike in any working folder.
func (s Source) String() string {
	if s.Kind == Npm {
		return "npm:" + s.Spec.String()
	}
	return s.Path
}

// folderName is what messages call a plugin until its manifest has been read.
func (s Source) folderName() string {
	name := filepath.Base(s.Path)
	switch s.Kind {
	case Npm:
		name = filepath.Base(s.Spec.Name)
	case Archive:
		name = name[:len(name)-len(archiveExtension(name))]
	}
	if !filepath.IsLocal(name) || name == "." {
		return "plugin"
	}
	return name
}
