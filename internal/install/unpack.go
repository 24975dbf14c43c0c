package install

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/chela-gateway/chela/internal/install/archive"
	"github.com/chela-gateway/chela/internal/install/npm"
)

// unpack works on a private copy, so that the bytes that were checked are the ones unpacked.
func (f *fetcher) unpack(ctx context.Context, source Source) error {
	name, err := f.saveArchive(ctx, source)
	if err != nil {
		return err
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err := cmp.Or(err, npm.Verify(file, f.sums...)); err != nil {
		return err
	}
	target := archive.Target{Dir: filepath.Join(f.scratch, "unpacked"), Budget: f.budget}
	if isZip(source, file) {
		err = target.Unzip(ctx, file, info.Size())
	} else {
		err = target.Untar(ctx, file)
	}
	if err != nil {
		return err
	}
	inner := withoutWrapper(target.Dir)
	if inner != target.Dir {
		f.receipt.Wrapper = filepath.Base(inner)
	}
	return os.Rename(inner, f.dir)
}

func (f *fetcher) saveArchive(ctx context.Context, source Source) (string, error) {
	const name = "archive"
	if source.URL == "" {
		copied := archive.Target{Dir: filepath.Join(f.scratch, "copied"), Budget: &archive.Budget{MaxFiles: 1, MaxBytes: maxArchiveBytes}}
		return filepath.Join(copied.Dir, name), copied.CopyFile(source.Path, name)
	}
	saved := filepath.Join(f.scratch, name)
	return saved, npm.Get(ctx, source.URL, f.named, maxArchiveBytes, func(body io.Reader) error {
		file, err := os.Create(saved)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, body)
		return errors.Join(err, file.Close())
	})
}

// isZip goes by the content of a download, whose address need not tell.
func isZip(source Source, file io.ReaderAt) bool {
	var start [2]byte
	_, _ = file.ReadAt(start[:], 0) // What is too short is no archive of either kind.
	return archiveExtension(source.Path) == ".zip" || source.URL != "" && string(start[:]) == "PK"
}

// withoutWrapper steps into the one folder that most archives put everything in, past what macOS adds beside it.
func withoutWrapper(dir string) string {
	entries, _ := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name() == "__MACOSX" || entry.Name()[0] == '.' && !entry.IsDir()
	})
	// A bundle with no manifest may be no more than one of its own folders.
	isPart := len(entries) == 1 && slices.Contains([]string{"skills", "commands", "agents", "hooks"}, entries[0].Name())
	if len(entries) == 1 && entries[0].IsDir() && entries[0].Name()[0] != '.' && !isPart {
		return filepath.Join(dir, entries[0].Name())
	}
	return dir
}
