package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

var errNotABackup = errors.New("it was not made by `chela backup`, or by a newer one than this")

// unpack fills an empty folder. Unlike a plugin's archive, a backup keeps its links and modes.
func unpack(ctx context.Context, in io.Reader, dir string) (files int, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	plain, err := gzip.NewReader(in)
	if err != nil {
		return 0, errNotABackup
	}
	entries := tar.NewReader(plain)
	if first, err := entries.Next(); err != nil || first.Name != marker {
		return 0, errNotABackup
	}
	var links []*tar.Header
	for header, err := entries.Next(); !errors.Is(err, io.EOF); header, err = entries.Next() {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return 0, err
		}
		name := filepath.FromSlash(header.Name)
		if !filepath.IsLocal(name) {
			return 0, fmt.Errorf("its entry %q leads out of the state folder", header.Name)
		}
		if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return 0, err
		}
		switch header.Typeflag {
		case tar.TypeDir:
			err = root.MkdirAll(name, header.FileInfo().Mode().Perm()|0o700)
		case tar.TypeSymlink:
			links = append(links, header)
		default:
			files, err = files+1, writeFile(root, name, header, entries)
		}
		if err != nil {
			return 0, err
		}
	}
	// Only at its end does gzip notice damage.
	if _, err := io.Copy(io.Discard, plain); err != nil {
		return 0, err
	}
	for _, link := range links { // They come last, so that nothing is written through one.
		if err := root.Symlink(link.Linkname, filepath.FromSlash(link.Name)); err != nil {
			return 0, err
		}
	}
	return files, nil
}

func writeFile(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fs.FileMode(header.Mode).Perm()|0o400)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close(), root.Chtimes(name, header.ModTime, header.ModTime))
}
