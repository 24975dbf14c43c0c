package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/install/archive"
	"github.com/chela-gateway/chela/internal/install/npm"
)

const (
	maxFiles        = 200_000
	maxBytes        = 2 << 30
	maxArchiveBytes = 512 << 20
	maxDuration     = 30 * time.Minute

	progressInterval = time.Second
)

// A Request says what to stage.
type Request struct {
	Source Source
	// SHA256, in hex, is what the archive or the npm package must hash to.
	SHA256 string
	Npm    npm.Settings
	// Progress is given lines for a person to read.
	Progress func(line string)
}

// Stage fetches a plugin and its dependencies. It runs none of their code.
func Stage(ctx context.Context, state home.Dir, request Request) (*Staged, error) {
	staged, err := newStaging(state)
	if err != nil {
		return nil, err
	}
	staged.Dir = staged.path("plugin", request.Source.folderName())
	ctx, cancel := context.WithTimeoutCause(ctx, maxDuration, fmt.Errorf("it took over %s", maxDuration))
	defer cancel()
	s := &stager{Staged: staged, Request: request, budget: &archive.Budget{MaxFiles: maxFiles, MaxBytes: maxBytes}}
	s.client = npm.NewClient(request.Npm, staged.path("scratch"), s.budget)
	defer s.client.Close()
	if err := s.fill(ctx); err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}

type stager struct {
	*Staged
	Request
	budget *archive.Budget
	client *npm.Client
	sums   []npm.Checksum
}

func (s *stager) fill(ctx context.Context) (err error) {
	if s.SHA256 != "" {
		sum, err := npm.SHA256(s.SHA256)
		if err != nil {
			return err
		}
		s.sums = []npm.Checksum{sum}
	}
	defer s.reportProgress()()
	receipt := Receipt{Kind: s.Source.Kind, Source: s.Source.String()}
	switch s.Source.Kind {
	case Npm:
		err = s.download(ctx, &receipt)
	case Archive:
		err = s.unpack(ctx)
	case Folder:
		err = s.copy(ctx)
	}
	if err != nil {
		return err
	}
	// A folder's node_modules is its author's business, and may have links in it.
	if _, err := os.Lstat(filepath.Join(s.Dir, "node_modules")); s.Source.Kind != Folder || errors.Is(err, fs.ErrNotExist) {
		if receipt.Notes, err = s.client.InstallDependencies(ctx, s.Dir); err != nil {
			return err
		}
	}
	return receipt.write(s.Dir)
}

// reportProgress tells of downloads now and then, and once more when it is stopped.
func (s *stager) reportProgress() (stop func()) {
	var told [2]int64
	tell := func() {
		if packages, bytes := s.client.Progress(); told != [2]int64{packages, bytes} {
			told = [2]int64{packages, bytes}
			s.Progress(fmt.Sprintf("Packages downloaded: %d (%.1f MiB)", packages, float64(bytes)/(1<<20)))
		}
	}
	var ticking sync.WaitGroup
	done := make(chan struct{})
	ticking.Go(func() {
		defer tell()
		for ticks := time.Tick(progressInterval); ; {
			select {
			case <-ticks:
				tell()
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		ticking.Wait()
	}
}

func (s *stager) download(ctx context.Context, receipt *Receipt) error {
	s.Progress("Fetching " + s.Source.String())
	pkg, err := s.client.PickPlugin(ctx, s.Source.Spec)
	if err != nil {
		return err
	}
	receipt.Source, receipt.Package, receipt.Version = "npm:"+pkg.String(), pkg.Name, pkg.Version
	receipt.VersionNamed = s.Source.Spec.Names(pkg.Version)
	dir, err := s.client.Download(ctx, pkg, s.sums...)
	if err != nil {
		return err
	}
	return os.Rename(dir, s.Dir)
}

func (s *stager) copy(ctx context.Context) error {
	if s.SHA256 != "" {
		return errors.New("--sha256 is for an archive or an npm package, and this is a folder")
	}
	from, err := filepath.EvalSymlinks(s.Source.Path)
	if err != nil {
		return err
	}
	if IsManifestFile(s.Source.Path) {
		var content bytes.Buffer
		if _, err := copyArchive(&content, from); err != nil {
			return err
		}
		return home.WriteFile(filepath.Join(s.Dir, filepath.Base(s.Source.Path)), content.Bytes())
	}
	if home.Contains(from, home.RealPath(string(s.state))) {
		return errors.New("it holds Chela's own state folder, so it cannot be copied there; use --link")
	}
	err = archive.Target{Dir: s.Dir, Budget: s.budget}.Copy(ctx, from)
	if errors.Is(err, archive.ErrTooLarge) {
		return fmt.Errorf("%w; use --link", err)
	}
	return err
}

// unpack works on a private copy, so that the bytes that were checked are the ones unpacked.
func (s *stager) unpack(ctx context.Context) error {
	file, err := os.Create(s.path("scratch", "archive"))
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := copyArchive(file, s.Source.Path)
	if err != nil {
		return err
	}
	if err := npm.Verify(file, s.sums...); err != nil {
		return err
	}
	target := archive.Target{Dir: s.path("scratch", "unpacked"), Budget: s.budget}
	if archiveExtension(s.Source.Path) == ".zip" {
		err = target.Unzip(ctx, file, size)
	} else {
		err = target.Untar(ctx, file)
	}
	if err != nil {
		return err
	}
	return os.Rename(withoutWrapper(target.Dir), s.Dir)
}

func copyArchive(to io.Writer, path string) (size int64, err error) {
	in, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return 0, err
	}
	if info.Size() > maxArchiveBytes {
		return 0, fmt.Errorf("%w: an archive may take %d MiB", archive.ErrTooLarge, maxArchiveBytes>>20)
	}
	return io.CopyN(to, in, info.Size())
}

// withoutWrapper steps into the one folder that most archives put everything in, past what macOS adds beside it.
func withoutWrapper(dir string) string {
	entries, _ := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name() == "__MACOSX" || entry.Name()[0] == '.' && !entry.IsDir()
	})
	if len(entries) == 1 && entries[0].IsDir() && entries[0].Name()[0] != '.' {
		return filepath.Join(dir, entries[0].Name())
	}
	return dir
}
