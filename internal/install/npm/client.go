package npm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/chela-gateway/chela/internal/install/archive"
)

const (
	maxDownloads      = maxRequests / 2
	maxPackumentBytes = 128 << 20
	maxTarballBytes   = 512 << 20

	fullPackument  = "application/json"
	briefPackument = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*"
)

// A Client serves one install. It asks for nothing twice.
type Client struct {
	fetcher  *fetcher
	platform platform
	scratch  string
	budget   *archive.Budget
	// downloading bounds the open files, and leaves room for the lookups that the resolver waits on.
	downloading *semaphore.Weighted

	packuments memo[[2]string, *packument]
	picks      memo[string, *Manifest]

	started, finished, bytes atomic.Int64
}

// NewClient makes a client that works in the folder scratch, which must be on the same file system as the plugin.
// It may reach the "HOST:PORT"s in named as it does the registries.
func NewClient(settings Settings, scratch string, budget *archive.Budget, named ...string) *Client {
	return &Client{fetcher: newFetcher(settings, named...), platform: thisPlatform(), scratch: scratch, budget: budget, downloading: semaphore.NewWeighted(maxDownloads)}
}

// UseRegistry takes a package from a registry that someone else chose, and so opens no private address for it. It comes before any request.
func (c *Client) UseRegistry(name, registry string) {
	settings := Settings{}
	maps.Copy(settings, c.fetcher.settings)
	if scope, _, scoped := strings.Cut(name, "/"); scoped {
		settings[scope+":registry"] = registry
	} else {
		settings["registry"] = registry
	}
	c.fetcher.settings = settings
}

// Close hangs up on the registries.
func (c *Client) Close() { c.fetcher.transport.CloseIdleConnections() }

// Progress says how many packages and bytes have been downloaded. It may be called at any time.
func (c *Client) Progress() (packages, bytes int64) { return c.finished.Load(), c.bytes.Load() }

// Pick finds the version that a spec means.
func (c *Client) Pick(ctx context.Context, spec Spec) (*Manifest, error) {
	return c.picks.get(spec.String(), func() (*Manifest, error) {
		pkg, err := c.pickFrom(ctx, spec, briefPackument)
		// The brief form leaves out libc, without which the glibc and the musl build of a package look alike.
		if err == nil && c.platform.libc != "" && len(pkg.OS) > 0 && len(pkg.Libc) == 0 && c.platform.check(pkg) == nil {
			return c.pickFrom(ctx, spec, fullPackument)
		}
		if err != nil && spec.Wanted != "latest" {
			// Builds for other platforms are often published late, or never, and are no loss.
			if latest, _ := c.Pick(ctx, Spec{Name: spec.Name, Wanted: "latest"}); latest != nil && c.platform.check(latest) != nil {
				return nil, fmt.Errorf("%w; besides, %w", err, c.platform.check(latest))
			}
		}
		return pkg, err
	})
}

// PickPlugin is Pick for the plugin itself, which must suit this machine.
func (c *Client) PickPlugin(ctx context.Context, spec Spec) (*Manifest, error) {
	pkg, err := c.Pick(ctx, spec)
	if err != nil {
		return nil, err
	}
	return pkg, c.platform.check(pkg)
}

func (c *Client) pickFrom(ctx context.Context, spec Spec, form string) (*Manifest, error) {
	listed, err := c.packuments.get([2]string{spec.Name, form}, func() (*packument, error) { return c.list(ctx, spec.Name, form) })
	if err != nil {
		return nil, err
	}
	return listed.pick(spec)
}

func (c *Client) list(ctx context.Context, name, form string) (*packument, error) {
	registry, err := c.fetcher.settings.registryFor(name)
	if err != nil {
		return nil, err
	}
	var data []byte
	err = c.fetcher.get(ctx, request{
		address: registry.JoinPath(strings.Replace(name, "/", "%2f", 1)), registry: registry, accept: form, maxBytes: maxPackumentBytes,
		read: func(body io.Reader) (err error) {
			data, err = io.ReadAll(body)
			return err
		},
	})
	if refusal, _ := errors.AsType[statusError](err); refusal.status == http.StatusNotFound {
		return nil, fmt.Errorf("%s has no package %s; check the name, and if it is private, your token in ~/.npmrc", registry.Host, name)
	} else if err != nil {
		return nil, err
	}
	listed := &packument{}
	if err := decode(data, listed); err != nil {
		return nil, fmt.Errorf("%s does not answer as an npm registry does: %w", registry.Host, err)
	}
	return listed, nil
}

// Download unpacks a package into a new folder, once it has passed the registry's checksum and any others.
func (c *Client) Download(ctx context.Context, pkg *Manifest, others ...Checksum) (dir string, err error) {
	sum, err := pkg.checksum()
	if err != nil {
		return "", err
	}
	if c.downloading.Acquire(ctx, 1) != nil {
		return "", context.Cause(ctx)
	}
	defer c.downloading.Release(1)
	dir = filepath.Join(c.scratch, strconv.FormatInt(c.started.Add(1), 10))
	file, err := os.Create(dir + ".tgz")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := c.save(ctx, pkg, file); err != nil {
		return "", err
	}
	if err := Verify(file, append([]Checksum{sum}, others...)...); err != nil {
		return "", err
	}
	defer c.finished.Add(1)
	return dir, archive.Target{Dir: dir, Budget: c.budget, StripTop: true}.Untar(ctx, file)
}

func (c *Client) save(ctx context.Context, pkg *Manifest, file *os.File) error {
	registry, err := c.fetcher.settings.registryFor(pkg.Name)
	if err != nil {
		return err
	}
	address, err := url.Parse(pkg.Dist.Tarball)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New("the registry gives no address to download it from")
	}
	if address.Host == publicHost { // Mirrors often leave the public registry's addresses in.
		address = registry.JoinPath(address.EscapedPath())
	}
	return c.fetcher.get(ctx, request{
		address: address, registry: registry, accept: "*/*", maxBytes: maxTarballBytes,
		read: func(body io.Reader) error {
			if err := file.Truncate(0); err != nil {
				return err
			}
			_, err := io.Copy(io.NewOffsetWriter(file, 0), io.TeeReader(body, counter{&c.bytes}))
			return err
		},
	})
}

type counter struct{ total *atomic.Int64 }

func (c counter) Write(data []byte) (int, error) {
	c.total.Add(int64(len(data)))
	return len(data), nil
}
