package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A file up to maxHeldBytes is read whole before its size is written, as it may be changing.
const maxHeldBytes = 16 << 20

type packer struct {
	ctx    context.Context
	out    *tar.Writer
	report *Report
	skip   func(path string) bool
}

func pack(ctx context.Context, path string, report *Report, fill func(*packer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<16)
	zipped, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // The level is a valid one.
	p := &packer{ctx: ctx, out: tar.NewWriter(zipped), report: report}
	if err = p.out.WriteHeader(&tar.Header{Name: marker, Mode: 0o600}); err == nil {
		err = fill(p)
	}
	if err == nil {
		err = errors.Join(p.out.Close(), zipped.Close(), buffered.Flush(), file.Sync())
	}
	return errors.Join(err, file.Close())
}

// add puts a file or a folder, if it exists, into the archive under a name.
func (p *packer) add(path, name string) error {
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err == nil {
		defer parent.Close()
		err = p.addEntry(parent, filepath.Base(path), name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// addEntry opens each folder as a root, since a plugin that runs meanwhile could turn a name into a link to our keys.
func (p *packer) addEntry(parent *os.Root, entry, name string) error {
	if err := p.ctx.Err(); err != nil || p.skip(filepath.Join(parent.Name(), entry)) {
		return err
	}
	info, err := parent.Lstat(entry)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch {
	case info.IsDir():
		return p.addFolder(parent, entry, header)
	case info.Mode().IsRegular():
		return p.addFile(parent, entry, header)
	case info.Mode()&fs.ModeSymlink != 0:
		if header.Linkname, err = parent.Readlink(entry); err != nil {
			return err
		}
		header.Typeflag = tar.TypeSymlink
		return p.out.WriteHeader(header)
	}
	return nil // A socket or a pipe holds nothing.
}

func (p *packer) addFolder(parent *os.Root, entry string, header *tar.Header) error {
	folder, err := parent.OpenRoot(entry)
	if err != nil {
		return err
	}
	defer folder.Close()
	entries, err := fs.ReadDir(folder.FS(), ".")
	if err != nil {
		return err
	}
	header.Typeflag = tar.TypeDir
	if err := p.out.WriteHeader(header); err != nil {
		return err
	}
	for _, child := range entries {
		name := header.Name + "/" + child.Name()
		if err := p.addEntry(folder, child.Name(), name); errors.Is(err, fs.ErrPermission) {
			p.report.note("%s is left out, as it cannot be read.", name)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (p *packer) addFile(parent *os.Root, entry string, header *tar.Header) error {
	file, err := parent.OpenFile(entry, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	var content io.Reader = file
	if header.Size = info.Size(); header.Size <= maxHeldBytes {
		data, err := io.ReadAll(io.LimitReader(file, 2*maxHeldBytes))
		if err != nil {
			return err
		}
		content, header.Size = bytes.NewReader(data), int64(len(data))
	}
	if err := p.out.WriteHeader(header); err != nil {
		return err
	}
	p.report.Files++
	if _, err = io.CopyN(p.out, content, header.Size); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was read; try again", header.Name)
	}
	return err
}
