package archive

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/home"
)

// Copy copies a folder, but for .git and the links that lead out of it. The folder's path must have no link in it.
func (t Target) Copy(ctx context.Context, from string) error {
	u, err := t.start()
	if err != nil {
		return err
	}
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		name, _ := filepath.Rel(from, path)
		switch {
		case entry.IsDir() && entry.Name() == ".git":
			return filepath.SkipDir
		case entry.IsDir():
			return u.folder(name)
		case entry.Type().IsRegular():
			return u.copyFile(name, path)
		case entry.Type() == fs.ModeSymlink:
			return u.copyLink(name, from)
		}
		return nil
	})
}

// CopyFile makes a folder that holds a copy of one file, under the given name.
func (t Target) CopyFile(from, name string) error {
	u, err := t.start()
	if err != nil {
		return err
	}
	return u.copyFile(name, from)
}

func (u *unpacker) copyFile(name, path string) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	return u.file(name, info.Mode(), info.Size(), io.LimitReader(in, info.Size()))
}

// copyLink makes the link relative, so that it points into the copy.
func (u *unpacker) copyLink(name, from string) error {
	path := filepath.Join(from, name)
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || !home.Contains(from, resolved) {
		return nil
	}
	relative, err := filepath.Rel(filepath.Dir(path), resolved)
	if err := cmp.Or(err, u.Budget.Spend(0)); err != nil {
		return err
	}
	return os.Symlink(relative, filepath.Join(u.Dir, name))
}
