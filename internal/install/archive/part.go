package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/home"
)

// Limits are those of a [Budget].
type Limits struct{ Files, Bytes int64 }

// Budget makes one of which nothing is spent.
func (l Limits) Budget() *Budget { return &Budget{MaxFiles: l.Files, MaxBytes: l.Bytes} }

// CopyPart copies one folder of a repository. A link to elsewhere in the repository
// becomes a copy of what is there, and one that leads out of it is an error.
func (t Target) CopyPart(ctx context.Context, root, folder string) error {
	root = home.RealPath(root)
	from, err := filepath.EvalSymlinks(filepath.Join(root, folder))
	if info, statErr := os.Stat(from); err != nil || statErr != nil || !info.IsDir() {
		return fmt.Errorf("it has no folder %s", folder)
	}
	if !isPartOf(root, from) {
		return fmt.Errorf("its folder %s leads out of it", folder)
	}
	u, err := t.start()
	if err != nil {
		return err
	}
	return (&partCopier{u, root, from}).copy(ctx, ".", from, nil)
}

// isPartOf leaves out .git, which in a clone may hold its owner's credentials.
func isPartOf(root, path string) bool {
	below, _ := filepath.Rel(root, path)
	return home.Contains(root, path) && !slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(below)), "/"), ".git")
}

type partCopier struct {
	*unpacker
	root, from string
}

// copy takes a path with no link before its last name. followed are the links that led to it.
func (c *partCopier) copy(ctx context.Context, name, path string, followed []string) error {
	info, err := os.Lstat(path)
	switch err := cmp.Or(err, context.Cause(ctx)); {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return c.copyFile(name, path)
	case info.Mode().Type() == fs.ModeSymlink:
		return c.follow(ctx, name, path, followed)
	case !info.IsDir():
		return nil
	}
	entries, err := os.ReadDir(path)
	err = cmp.Or(err, c.folder(name))
	for _, entry := range entries {
		if err == nil && entry.Name() != ".git" {
			err = c.copy(ctx, filepath.Join(name, entry.Name()), filepath.Join(path, entry.Name()), followed)
		}
	}
	return err
}

func (c *partCopier) follow(ctx context.Context, name, link string, followed []string) error {
	written, _ := os.Readlink(link)
	inRepository, _ := filepath.Rel(c.root, link)
	resolved, err := filepath.EvalSymlinks(link)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return c.skipLink(inRepository, written)
	case err != nil || slices.Contains(followed, link):
		return fmt.Errorf("its link %q goes round in a circle", filepath.ToSlash(inRepository))
	case !isPartOf(c.root, resolved) || filepath.IsAbs(written):
		return fmt.Errorf("its link %q leads out of its folder, to %q", filepath.ToSlash(inRepository), written)
	case !home.Contains(c.from, resolved):
		return c.copy(ctx, name, resolved, append(followed, link))
	}
	relative, err := filepath.Rel(filepath.Dir(filepath.Join(c.from, name)), resolved)
	if err := cmp.Or(err, c.Budget.Spend(0)); err != nil {
		return err
	}
	return os.Symlink(relative, filepath.Join(c.Dir, name))
}
