package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/home"
)

const progressInterval = time.Second

// Stage fetches a plugin and its dependencies. It runs none of their code.
func Stage(ctx context.Context, state home.Dir, request Request) (*Staged, error) {
	staged, err := newStaging(state)
	if err != nil {
		return nil, err
	}
	staged.Dir = staged.path("plugin", request.Source.FolderName())
	ctx, cancel := withinLimit(ctx)
	defer cancel()
	f := newFetcher(request, staged.Dir, staged.path("scratch"))
	defer f.client.Close()
	if err := f.fill(ctx); err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}

func (f *fetcher) fill(ctx context.Context) error {
	defer f.reportProgress()()
	if err := f.fetch(ctx); err != nil {
		return err
	}
	// A folder's or a repository's node_modules is its author's business, and may have links in it.
	if _, err := os.Lstat(filepath.Join(f.dir, "node_modules")); errors.Is(err, fs.ErrNotExist) || f.unpacked {
		notes, err := f.client.InstallDependencies(ctx, f.dir)
		if err != nil {
			return err
		}
		f.receipt.Notes = append(f.receipt.Notes, notes...)
	}
	return f.receipt.write(f.dir)
}

// reportProgress tells of downloads now and then, and once more when it is stopped.
func (f *fetcher) reportProgress() (stop func()) {
	var told [2]int64
	tell := func() {
		if packages, bytes := f.client.Progress(); told != [2]int64{packages, bytes} {
			told = [2]int64{packages, bytes}
			f.Progress(fmt.Sprintf("Packages downloaded: %d (%.1f MiB)", packages, float64(bytes)/(1<<20)))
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
