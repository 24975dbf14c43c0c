package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/install/git"
	"github.com/chela-gateway/chela/internal/install/market"
	"github.com/chela-gateway/chela/internal/install/npm"
	"github.com/chela-gateway/chela/internal/text"
)

// Kind is the sort of place that a plugin comes from.
type Kind string

// The kinds.
const (
	Folder      Kind = "folder"
	Archive     Kind = "archive"
	Npm         Kind = "npm"
	Git         Kind = "git"
	Marketplace Kind = "marketplace"
)

const marketplacePrefix = "marketplace:"

// sourcePrefix is how other programs name their own registries, as in "clawhub:".
var sourcePrefix = text.Pattern(`^[a-z]{2,20}:`)

// ErrNoSource is for what is no kind of source.
var ErrNoSource = errors.New("name an npm package, a marketplace's plugin, a repository, an archive or a folder")

// A Source is where a plugin comes from.
type Source struct {
	Kind Kind
	// Path is absolute, and is set for a folder or an archive on this machine.
	Path string
	Spec npm.Spec
	// URL is an archive's or a repository's.
	URL string
	// Ref is a branch, a tag or a commit, or empty for the default branch. Folder is the part of a repository to take.
	Ref, Folder string
	// Name and Marketplace, which may be empty, find a listed plugin. A package has them if what was typed could mean either.
	Name, Marketplace string

	// mirror has the repository's objects from earlier fetches.
	mirror git.Repository
}

// ParseSource reads what a person typed. What exists on disk wins over a package of that name, unless "npm:" comes first.
func ParseSource(typed string) (Source, error) {
	if trimmed := strings.TrimSpace(typed); strings.HasPrefix(trimmed, "npm:") || strings.HasPrefix(trimmed, marketplacePrefix) || isAddress(trimmed) {
		return ParseRemote(typed)
	}
	path, err := home.Resolve(".", typed)
	if err != nil {
		return Source{}, err
	}
	info, err := os.Stat(path)
	switch {
	case typed == "":
		return Source{}, ErrNoSource
	case err == nil && (info.IsDir() || IsManifestFile(path)):
		return Source{Kind: Folder, Path: path}, nil
	case err == nil && info.Mode().IsRegular() && archiveExtension(path) != "":
		return Source{Kind: Archive, Path: path}, nil
	case !looksLikePath(typed):
		return ParseRemote(typed)
	case err == nil:
		return Source{}, fmt.Errorf("%s is not a folder or a manifest, nor a .tgz, .tar.gz or .zip file", path)
	case errors.Is(err, os.ErrNotExist):
		return Source{}, fmt.Errorf("%s does not exist%s", path, suggestGitHub(typed))
	}
	return Source{}, err
}

// IsManifestFile reports whether a path may be a plugin that is one file. It is installed as a folder that holds only that file.
func IsManifestFile(path string) bool {
	return home.IsFile(path) && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// DescribesFolder reports whether a file is named as the manifest of a plugin that is a folder.
func DescribesFolder(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return name == "plugin.json" || strings.HasSuffix(name, ".plugin.json")
}

func suggestGitHub(typed string) string {
	if strings.Count(typed, "/") != 1 || !githubRepository().MatchString(typed) {
		return ""
	}
	return "; for a GitHub repository, write github:" + typed
}

// ParseRemote is [ParseSource] for what is not a path.
func ParseRemote(typed string) (Source, error) {
	if typed = strings.TrimSpace(typed); isAddress(typed) {
		return parseAddress(typed)
	}
	listing, explicit := strings.CutPrefix(typed, marketplacePrefix)
	if prefix := sourcePrefix().FindString(typed); prefix != "" && prefix != "npm:" && !explicit {
		return Source{}, fmt.Errorf("%q is no source that Chela knows; %w", prefix, ErrNoSource)
	}
	var source Source
	if name, marketplace, _ := strings.Cut(listing, "@"); market.ValidName().MatchString(name) && (marketplace == "" || market.ValidName().MatchString(marketplace)) {
		source = Source{Kind: Marketplace, Name: name, Marketplace: marketplace}
	} else if explicit {
		return source, fmt.Errorf("%q is not a plugin's name, or NAME@MARKETPLACE", listing)
	}
	var err error
	if !explicit {
		source.Kind = Npm
		source.Spec, err = npm.ParseSpec(typed)
	}
	return source, err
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
	switch s.Kind {
	case Npm:
		return "npm:" + s.Spec.String()
	case Git:
		return s.gitString()
	case Marketplace:
		return marketplacePrefix + strings.TrimSuffix(s.Name+"@"+s.Marketplace, "@")
	}
	return cmp.Or(s.URL, s.Path)
}

// FolderName is what messages call a plugin until its manifest has been read.
func (s Source) FolderName() string {
	address, _, _ := strings.Cut(s.URL, "?")
	name := filepath.Base(cmp.Or(s.Path, address))
	switch s.Kind {
	case Npm:
		name = filepath.Base(s.Spec.Name)
	case Marketplace:
		name = s.Name
	case Git:
		name = filepath.Base(filepath.Join(strings.TrimSuffix(name[strings.LastIndex(name, ":")+1:], ".git"), s.Folder))
	case Archive:
		name = name[:len(name)-len(archiveExtension(name))]
	}
	if !filepath.IsLocal(name) || name == "." {
		return "plugin"
	}
	return name
}
