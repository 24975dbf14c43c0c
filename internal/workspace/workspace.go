// Package workspace reads and writes an agent's files through an [os.Root], which no path or link can leave.
package workspace

import (
	"bufio"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/plugin"
)

const maxImageBytes = 3 << 20

// ErrNoImage is wrapped by the error for a file that a model cannot look at.
var ErrNoImage = errors.New("is not a PNG, JPEG, GIF or WebP image")

// Open makes the folder if need be.
func Open(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// Explain names the path that was asked for, in place of a system call and its own path.
func Explain(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", path, failure.Err)
	}
	return err
}

// OpenRegular refuses folders, and pipes, which would never finish opening.
func OpenRegular(root *os.Root, path string) (*os.File, fs.FileInfo, error) {
	info, err := root.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is not a regular file; for a folder, use list", path)
	}
	file, err := root.Open(path)
	return file, info, err
}

// ReadImage goes by a file's first bytes, which it leaves unread if they are no image's.
func ReadImage(path string, in *bufio.Reader) (plugin.Content, error) {
	start, _ := in.Peek(512)
	kind := http.DetectContentType(start)
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
		return nil, fmt.Errorf("%s %w", path, ErrNoImage)
	}
	data, err := io.ReadAll(io.LimitReader(in, maxImageBytes+1))
	if len(data) > maxImageBytes {
		return nil, fmt.Errorf("%s is an image of over %d MiB", path, maxImageBytes>>20)
	}
	return plugin.Content{{Type: plugin.PartImage, MimeType: kind, Data: base64.StdEncoding.EncodeToString(data)}}, err
}

// Replace writes a file, and the folders that it needs. It does so in one step, so that a crash or a full disk leaves the old one whole.
func Replace(root *os.Root, path string, content io.Reader) error {
	return replaceOrAppend(root, path, content, false)
}

// Append adds to a file, which it makes if need be.
func Append(root *os.Root, path string, content io.Reader) error {
	return replaceOrAppend(root, path, content, true)
}

func replaceOrAppend(root *os.Root, path string, content io.Reader, appending bool) error {
	if err := root.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	old, err := root.Stat(path)
	if err == nil {
		if mode = old.Mode(); !mode.IsRegular() {
			return fmt.Errorf("%s is not a regular file", path)
		}
	}
	write := func(name string, flag int) error {
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|flag, mode.Perm())
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	}
	if appending {
		return write(path, os.O_APPEND)
	}
	if _, err := root.Readlink(path); err == nil {
		return write(path, os.O_TRUNC) // A rename would replace the link rather than its file.
	}
	temp := filepath.Join(filepath.Dir(path), ".writing-"+strings.ToLower(rand.Text()))
	defer root.Remove(temp) //nolint:errcheck // It is gone already, unless the write failed.
	if err := write(temp, os.O_EXCL); err != nil {
		return err
	}
	if old != nil {
		_ = root.Chmod(temp, mode.Perm()) // Undoes the umask, where the file system has modes.
	}
	return root.Rename(temp, path)
}
