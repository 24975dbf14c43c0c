package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/install/archive"
	"github.com/chela-gateway/chela/internal/install/git"
	"github.com/chela-gateway/chela/internal/install/npm"
)

const (
	maxArchiveBytes = 512 << 20
	maxDuration     = 30 * time.Minute
)

var limits = archive.Limits{Files: 200_000, Bytes: 2 << 30}

// A Request says what to fetch.
type Request struct {
	Source Source
	// SHA256, in hex, is what the archive or the npm package must hash to.
	SHA256 string
	Npm    npm.Settings
	// Marketplaces are needed only for a source of that kind.
	Marketplaces *Marketplaces
	// Progress, if set, is given lines for a person to read.
	Progress func(line string)
}

// Fetch fills a new folder with a source's own files, and runs none of them. If it fails, there is no such folder.
func Fetch(ctx context.Context, request Request, dir string) (Receipt, error) {
	scratch, err := os.MkdirTemp(filepath.Dir(dir), ".fetch-")
	if err != nil {
		return Receipt{}, err
	}
	defer os.RemoveAll(scratch)
	f := newFetcher(request, filepath.Join(scratch, "fetched"), scratch)
	defer f.client.Close()
	ctx, cancel := withinLimit(ctx)
	defer cancel()
	if err := f.fetch(ctx); err != nil {
		return Receipt{}, err
	}
	return f.receipt, os.Rename(f.dir, dir)
}

// Download writes the file at an address that the owner gave, if it has at most limit bytes.
func Download(ctx context.Context, address string, to io.Writer, limit int64) error {
	source, err := archiveSource(address)
	if err != nil {
		return err
	}
	var data []byte
	if err := npm.Get(ctx, address, []string{source.service()}, limit, func(body io.Reader) (err error) {
		data, err = io.ReadAll(body)
		return err
	}); err != nil {
		return err
	}
	_, err = to.Write(data)
	return err
}

func withinLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, maxDuration, fmt.Errorf("it took over %s", maxDuration))
}

type fetcher struct {
	Request
	dir, scratch string
	budget       *archive.Budget
	client       *npm.Client
	// named are the services that the owner named. Beyond them, only public addresses are reached.
	named []string

	sums    []npm.Checksum
	receipt Receipt
	// unpacked is true if the files came out of an archive, which makes no links.
	unpacked bool
}

func newFetcher(request Request, dir, scratch string) *fetcher {
	f := &fetcher{Request: request, dir: dir, scratch: scratch, budget: limits.Budget(), named: []string{request.Source.service()}}
	if f.Progress == nil {
		f.Progress = func(string) {}
	}
	if request.Source.Kind == Marketplace {
		f.named = request.Marketplaces.services()
	}
	f.client = npm.NewClient(request.Npm, scratch, f.budget, f.named...)
	return f
}

func (f *fetcher) fetch(ctx context.Context) error {
	source := f.Source
	f.receipt = Receipt{Kind: source.Kind, Source: source.String(), Follows: source.String()}
	if err := f.expect(f.SHA256, "--sha256"); err != nil {
		return err
	}
	if f.SHA256 != "" || git.IsCommit(source.Ref) {
		f.receipt.Follows = ""
	}
	if source.Kind == Marketplace {
		return f.fetchListed(ctx)
	}
	if source.URL != "" {
		f.receipt.Origin = source.origin()
	}
	return f.fetchFrom(ctx, source)
}

func (f *fetcher) expect(sha256, givenBy string) error {
	if sha256 == "" {
		return nil
	}
	sum, err := npm.SHA256(sha256, givenBy)
	f.sums = append(f.sums, sum)
	return err
}

func (f *fetcher) fetchFrom(ctx context.Context, source Source) error {
	if len(f.sums) > 0 && source.Kind == Git {
		return errors.New("--sha256 is for an archive or an npm package, and this is a repository; pin it with #COMMIT")
	} else if len(f.sums) > 0 && source.Kind == Folder {
		return errors.New("--sha256 is for an archive or an npm package, and this is a folder")
	}
	if source.Kind == Npm || source.URL != "" {
		f.Progress("Fetching " + source.String())
	}
	f.unpacked = source.Kind == Npm || source.Kind == Archive
	switch source.Kind {
	case Npm:
		return f.download(ctx, source)
	case Archive:
		return f.unpack(ctx, source)
	case Git:
		return f.checkOut(ctx, source)
	}
	return f.copy(ctx, source)
}

func (f *fetcher) target() archive.Target { return archive.Target{Dir: f.dir, Budget: f.budget} }

func (f *fetcher) download(ctx context.Context, source Source) error {
	pkg, err := f.client.PickPlugin(ctx, source.Spec)
	if err != nil {
		return err
	}
	f.receipt.Package, f.receipt.Version = pkg.Name, pkg.Version
	if f.Source.Kind == Npm {
		if f.receipt.Source, f.receipt.VersionNamed = "npm:"+pkg.String(), source.Spec.Names(pkg.Version); f.receipt.VersionNamed {
			f.receipt.Follows = ""
		}
	}
	dir, err := f.client.Download(ctx, pkg, f.sums...)
	if err != nil {
		return err
	}
	return os.Rename(dir, f.dir)
}

func (f *fetcher) copy(ctx context.Context, source Source) error {
	from, err := filepath.EvalSymlinks(source.Path)
	switch {
	case err != nil:
		return err
	case home.Contains(from, home.RealPath(f.scratch)):
		return errors.New("it holds Chela's own state folder, so it cannot be copied there; use --link")
	case source.Folder != "":
		return f.target().CopyPart(ctx, from, source.Folder)
	case IsManifestFile(source.Path) && DescribesFolder(source.Path):
		return errors.New("this file is only a plugin's manifest; name the plugin's folder")
	case IsManifestFile(source.Path):
		return f.target().CopyFile(from, filepath.Base(source.Path))
	}
	err = f.target().Copy(ctx, from)
	if errors.Is(err, archive.ErrTooLarge) {
		return fmt.Errorf("%w; use --link", err)
	}
	return err
}

func (f *fetcher) checkOut(ctx context.Context, source Source) (err error) {
	repository := cmp.Or(source.mirror, git.Repository(filepath.Join(f.scratch, "repository")))
	if f.receipt.Commit, err = repository.Fetch(ctx, git.Remote{URL: source.URL, Ref: source.Ref, Guard: npm.Guard(f.named)}); err != nil {
		return err
	}
	tree := filepath.Join(f.scratch, "tree")
	submodules, err := repository.Checkout(ctx, f.receipt.Commit, source.Folder, tree, limits)
	if err != nil {
		return err
	}
	for _, name := range submodules {
		f.receipt.Notes = append(f.receipt.Notes, fmt.Sprintf("Its submodule %s was not fetched.", name))
	}
	return f.target().CopyPart(ctx, tree, source.Folder)
}
