// Package skill reads the Markdown files with a YAML header that describe skills, commands, agents and hooks.
package skill

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// File describes a skill.
	File = "SKILL.md"

	// MaxFileBytes bounds each file that is read.
	MaxFileBytes = 1 << 20

	maxDescriptionBytes = 1024
	maxDepth            = 6
)

// validName has no pattern, which would copy the table of all letters at each start.
func validName(name string) bool {
	const joiners = ".: -"
	isForeign := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number) && !strings.ContainsRune("_"+joiners, r)
	}
	return name != "" && utf8.RuneCountInString(name) <= 100 && !strings.ContainsAny(name[:1], joiners) && !strings.ContainsFunc(name, isForeign)
}

// ReadFile reads a text file below a folder, whatever the letter case of its own name. It follows no link out of the folder.
func ReadFile(dir, name string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	return readText(root.FS(), filepath.ToSlash(name))
}

// Read is [ReadFile] for a file of a skill, wherever that is kept.
func Read(s plugin.Skill, name string) (string, error) {
	if s.Files == nil {
		return ReadFile(s.Dir, name)
	}
	return readText(s.Files, filepath.ToSlash(name))
}

func readText(files fs.FS, name string) (string, error) {
	name = path.Clean(name)
	info, err := fs.Stat(files, name)
	if errors.Is(err, fs.ErrNotExist) {
		folder, base := path.Split(name)
		entries, _ := fs.ReadDir(files, path.Clean(folder))
		if i := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), base) }); i >= 0 {
			name = folder + entries[i].Name()
			info, err = fs.Stat(files, name)
		}
	}
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > MaxFileBytes {
		return "", fmt.Errorf("%s is not a regular file of at most %d MiB", name, MaxFileBytes>>20)
	}
	data, err := fs.ReadFile(files, name)
	if err == nil {
		data, err = text.Decode(data)
	}
	return string(data), err
}

// Find reads the skill in a folder below root, or else those in the folders below that.
// Beside the skills that it could read, it returns what is wrong with the others.
func Find(root, folder string) (skills []plugin.Skill, problems []error) {
	return search{root: root}.onDisk(folder)
}

// Walk is [Find] for a folder that is never a skill itself. It tells of each folder before it looks there, so that no change need be missed.
func Walk(root, folder string, entering func(dir string)) (skills []plugin.Skill, problems []error) {
	return search{root: root, entering: entering}.onDisk(folder)
}

func (s search) onDisk(folder string) (skills []plugin.Skill, problems []error) {
	opened, err := os.OpenRoot(s.root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, []error{err}
	}
	defer opened.Close()
	s.files = opened.FS()
	s.visit(path.Clean(filepath.ToSlash(folder)), 0)
	return s.skills, s.problems
}

// FindFS is [Find] for skills that are not on disk, such as embedded ones.
func FindFS(files fs.FS, folder string) (skills []plugin.Skill, problems []error) {
	s := search{files: files}
	s.visit(folder, 0)
	return s.skills, s.problems
}

type search struct {
	files fs.FS
	// root is where files are on disk, if they are.
	root     string
	entering func(dir string)
	skills   []plugin.Skill
	problems []error
}

func (s *search) visit(folder string, depth int) {
	if s.entering != nil {
		s.entering(filepath.Join(s.root, folder))
	}
	found, err := s.read(folder)
	if s.entering != nil && depth == 0 && !errors.Is(err, fs.ErrNotExist) {
		s.problems, err = append(s.problems, fmt.Errorf("%s must be in a folder of its own", path.Join(folder, File))), fs.ErrNotExist
	}
	switch {
	case err == nil:
		s.skills = append(s.skills, found)
	case !errors.Is(err, fs.ErrNotExist):
		s.problems = append(s.problems, err)
	case depth < maxDepth:
		entries, _ := fs.ReadDir(s.files, folder)
		for _, entry := range entries {
			below := path.Join(folder, entry.Name())
			if entry.Type() == fs.ModeSymlink {
				s.visitLink(below)
			} else if entry.IsDir() && entry.Name() != "node_modules" && !strings.HasPrefix(entry.Name(), ".") {
				s.visit(below, depth+1)
			}
		}
	}
}

// visitLink looks no deeper than the link's target, as links can form a loop.
func (s *search) visitLink(name string) {
	if info, err := fs.Stat(s.files, name); err != nil {
		s.problems = append(s.problems, fmt.Errorf("%s is a link that leads nowhere, or out of %s; copy its target there", name, s.root))
	} else if info.IsDir() {
		s.visit(name, maxDepth)
	}
}

type header struct {
	Name          Text `json:"name"`
	Description   Text `json:"description"`
	UserInvocable Flag `json:"user-invocable"`
	DisableModel  Flag `json:"disable-model-invocation"`
	Dispatch      Text `json:"command-dispatch"`
	Tool          Text `json:"command-tool"`
	Arguments     List `json:"arguments"`
	Metadata      any  `json:"metadata"`
}

func (s *search) read(folder string) (found plugin.Skill, err error) {
	name := path.Join(folder, File)
	document, err := readText(s.files, name)
	if err != nil {
		return found, err
	}
	if strings.TrimSpace(document) == "" {
		return found, fmt.Errorf("%s:1: it is empty", name)
	}
	var h header
	body, err := Decode(name, document, &h)
	if err != nil {
		return found, err
	}
	firstLine, _, _ := strings.Cut(strings.TrimLeft(body, "# \t\n"), "\n")
	found = plugin.Skill{
		Name:        text.OneLine(string(h.Name)),
		Description: text.Shorten(text.OneLine(cmp.Or(string(h.Description), firstLine)), maxDescriptionBytes),
		NoCommand:   !h.UserInvocable.Or(true), CommandOnly: h.DisableModel.Or(false), Arguments: h.Arguments,
	}
	if !validName(found.Name) {
		found.Name = filepath.Base(filepath.Join(s.root, folder))
	}
	if !validName(found.Name) {
		return found, fmt.Errorf("%s:1: it needs a name of at most 100 letters, digits, spaces, dots, colons or dashes", name)
	}
	if strings.EqualFold(string(h.Dispatch), "tool") {
		if found.Tool = string(h.Tool); found.Tool == "" {
			return found, fmt.Errorf("%s:%d: command-dispatch: tool needs command-tool, the name of the tool", name, lineOf(document, "command-dispatch"))
		}
	}
	if found.Requires, err = Requirements(h.Metadata); err != nil {
		return found, fmt.Errorf("%s:%d: %w", name, lineOf(document, "metadata"), err)
	}
	if s.root == "" {
		found.Files, err = fs.Sub(s.files, folder)
	} else {
		found.Dir, found.Files = filepath.Join(s.root, folder), confined{s.root, folder}
	}
	return found, err
}

// confined is a folder below a root. It is found from the root at each use, as an agent may have since put a link in its place.
type confined struct{ root, folder string }

func (c confined) Open(name string) (fs.File, error) { return within(c, name, fs.FS.Open) }

func (c confined) Stat(name string) (fs.FileInfo, error) { return within(c, name, fs.Stat) }

func within[T any](c confined, name string, use func(fs.FS, string) (T, error)) (none T, err error) {
	root, err := os.OpenRoot(c.root)
	if err != nil {
		return none, err
	}
	defer root.Close()
	folder, err := root.OpenRoot(c.folder + "/.") // The dot refuses a pipe, which would never finish opening.
	if err != nil {
		return none, err
	}
	defer folder.Close()
	return use(folder.FS(), name)
}
