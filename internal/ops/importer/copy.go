package importer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/workspace"
)

const (
	maxFiles = 50_000
	maxBytes = 2 << 30
)

// A Copy is what bringing a [Folder] into a workspace comes to. Names are from the workspace.
type Copy struct {
	Folder
	Workspace string
	// New are to be copied, and Kept are there already with other content.
	New, Kept []string
	// Keys hold secrets, and Others are links and the like. Neither is copied.
	Keys, Others []string
}

// Compare works out a copy. It passes over the folders in without.
func (f Folder) Compare(ctx context.Context, workspace string, without []string) (Copy, error) {
	c, files, size := Copy{Folder: f, Workspace: workspace}, 0, int64(0)
	err := filepath.WalkDir(f.From, func(path string, entry fs.DirEntry, err error) error {
		if err := errors.Join(err, context.Cause(ctx)); err != nil {
			return err
		}
		relative, _ := filepath.Rel(f.From, path)
		name := filepath.Join(f.To, relative)
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			c.Others = append(c.Others, name)
			return filepath.SkipDir
		case entry.IsDir() && slices.Contains(without, path):
			return filepath.SkipDir
		case entry.IsDir():
			return nil
		case !info.Mode().IsRegular():
			c.Others = append(c.Others, name)
		case redact.KeyFile().MatchString(entry.Name()):
			c.Keys = append(c.Keys, name)
		default:
			c.sort(name, path)
		}
		if files, size = files+1, size+info.Size(); files > maxFiles || size > maxBytes {
			return fmt.Errorf("%s has over %d files or %d GiB; copy what you need to %s", f.From, maxFiles, maxBytes>>30, workspace)
		}
		return nil
	})
	return c, err
}

func (c *Copy) sort(name, from string) {
	to := filepath.Join(c.Workspace, name)
	if info, err := os.Lstat(to); errors.Is(err, fs.ErrNotExist) {
		c.New = append(c.New, name)
	} else if err != nil || !info.Mode().IsRegular() || !bytes.Equal(sumOf(from), sumOf(to)) {
		c.Kept = append(c.Kept, name)
	}
}

func sumOf(path string) []byte {
	hash := sha256.New()
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		_, _ = io.Copy(hash, file) // One that cannot be read counts as different.
	}
	return hash.Sum(nil)
}

// Run copies the new files. It follows no link out of either folder, and replaces nothing.
func (c Copy) Run(ctx context.Context) error {
	to, err := workspace.Open(c.Workspace)
	if err != nil {
		return err
	}
	defer to.Close()
	for _, name := range c.New {
		dir, from := c.From, name
		if c.To != "" {
			dir, from = filepath.Split(c.From)
		}
		if err := errors.Join(context.Cause(ctx), copyNew(dir, from, to, name)); err != nil {
			return err
		}
	}
	return nil
}

func copyNew(dir, from string, to *os.Root, name string) error {
	in, err := os.OpenInRoot(dir, from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err = errors.Join(err, to.MkdirAll(filepath.Dir(name), 0o755)); err != nil {
		return err
	}
	out, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	if err = errors.Join(err, out.Close()); err != nil {
		return errors.Join(err, to.Remove(name)) // A second run would keep half a file.
	}
	return nil
}
