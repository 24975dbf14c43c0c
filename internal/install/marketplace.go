package install

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/install/git"
	"github.com/chela-gateway/chela/internal/install/market"
	"github.com/chela-gateway/chela/internal/install/npm"
	"github.com/chela-gateway/chela/internal/text"
)

// HowToAddMarketplace completes a message.
const HowToAddMarketplace = `add one to the config, as in plugin_marketplaces: ["github:OWNER/REPO"]`

// Marketplaces are those of plugin_marketplaces. Each is read once, on need, so a value serves one command.
type Marketplaces struct {
	all  []*marketplace
	once sync.Once
}

type marketplace struct {
	market.Catalog
	written string
	// source has the marketplace's root, or the address of its file as an archive's.
	source Source
	// file is set where the owner named the file itself.
	file string
	err  error
}

// NewMarketplaces reads nothing yet. A relative path starts at the state folder.
func NewMarketplaces(state home.Dir, written []string) *Marketplaces {
	m := &Marketplaces{}
	for _, one := range written {
		place := &marketplace{written: strings.TrimSpace(one)}
		place.err = place.locate(state)
		m.all = append(m.all, place)
	}
	return m
}

func (p *marketplace) locate(state home.Dir) (err error) {
	isFile := strings.HasSuffix(strings.ToLower(p.written), ".json")
	switch {
	case !isAddress(p.written):
		p.source.Kind = Folder
		if p.source.Path, err = home.Resolve(string(state), p.written); isFile {
			p.file, p.source.Path = p.source.Path, filepath.FromSlash(rootOf(filepath.ToSlash(filepath.Dir(p.source.Path))))
		}
	case isFile && !strings.HasPrefix(p.written, githubSite):
		p.source, err = archiveSource(p.written)
	default:
		if p.source, err = parseAddress(p.written); err == nil && p.source.Kind != Git {
			err = errors.New("a marketplace is a folder, a repository or the address of a .json file, and not an archive")
		}
		p.source.Folder = rootOf(p.source.Folder)
		p.source.mirror = git.Repository(filepath.Join(state.Cache(), "marketplaces", fmt.Sprintf("%.16x", sha256.Sum256([]byte(p.source.URL)))))
	}
	return err
}

// rootOf steps out of the folder that a marketplace's file is kept in.
func rootOf(folder string) string {
	for _, file := range market.Files {
		if kept := path.Dir(file); strings.HasSuffix("/"+folder, "/"+kept) {
			return path.Clean(strings.TrimSuffix(folder, kept))
		}
	}
	return folder
}

// services are where the owner's marketplaces are, and so where their plugins may be too.
func (m *Marketplaces) services() (services []string) {
	for _, place := range m.all {
		services = append(services, place.source.service())
	}
	return services
}

func (m *Marketplaces) read(ctx context.Context) []*marketplace {
	m.once.Do(func() {
		var reading sync.WaitGroup
		for _, place := range m.all {
			if place.err == nil {
				reading.Go(func() { place.err = place.read(ctx) })
			}
		}
		reading.Wait()
		taken := map[string]bool{}
		for _, place := range m.all {
			if name := strings.ToLower(place.Name); place.err == nil && taken[name] {
				place.err = fmt.Errorf("an earlier marketplace has its name, %s", place.Name)
			} else if place.err == nil {
				taken[name] = true
			}
			if place.err != nil {
				place.Catalog, place.err = market.Catalog{}, fmt.Errorf("the marketplace %s cannot be read: %w", place.written, place.err)
			}
		}
	})
	return m.all
}

func (p *marketplace) read(ctx context.Context) error {
	ctx, cancel := withinLimit(ctx)
	defer cancel()
	file, data, err := p.readFile(ctx)
	if err != nil {
		return err
	}
	if p.Catalog, err = market.Parse(file, data); err == nil && !market.ValidName().MatchString(p.Name) {
		err = fmt.Errorf(`%s has no "name" of letters, digits, dots, dashes and underscores`, file)
	}
	return err
}

func (p *marketplace) readFile(ctx context.Context) (name string, data []byte, err error) {
	open := func(name string) ([]byte, error) { return readSmall(filepath.Join(p.source.Path, name)) }
	switch {
	case p.file != "":
		data, err = readSmall(p.file)
		return p.file, data, err
	case p.source.Kind == Archive:
		var content bytes.Buffer
		err = Download(ctx, p.source.URL, &content, market.MaxBytes)
		return path.Base(p.source.URL), content.Bytes(), err
	case p.source.Kind == Git:
		// Its plugins are then taken from the very commit that lists them.
		remote := git.Remote{URL: p.source.URL, Ref: p.source.Ref, Guard: npm.Guard([]string{p.source.service()})}
		if p.source.Ref, err = p.source.mirror.Fetch(ctx, remote); err != nil {
			return "", nil, err
		}
		open = func(name string) ([]byte, error) {
			return p.source.mirror.ReadFile(ctx, p.source.Ref, path.Join(p.source.Folder, name), market.MaxBytes)
		}
	}
	for _, name := range market.Files {
		if data, err := open(name); !errors.Is(err, fs.ErrNotExist) {
			return name, data, err
		}
	}
	return "", nil, fmt.Errorf("there is no %s in %s", market.Files[0], cmp.Or(p.source.Path, "it"))
}

func readSmall(file string) ([]byte, error) {
	if info, err := os.Stat(file); err == nil && (!info.Mode().IsRegular() || info.Size() > market.MaxBytes) {
		return nil, fmt.Errorf("%s is not a file of at most %d MiB", file, market.MaxBytes>>20)
	}
	return os.ReadFile(file)
}

// An Offer is a plugin that a marketplace lists.
type Offer struct {
	Name        string `json:"name"`
	Marketplace string `json:"marketplace"`
	Version     string `json:"version"`
	Description string `json:"description"`
	// Source is what installs it.
	Source string `json:"source"`
	// Problem says why it cannot be installed, if it cannot.
	Problem string `json:"problem,omitempty"`
}

// Search lists what fits a query, the best first, or with no query, all. A marketplace that cannot be read is a warning.
func (m *Marketplaces) Search(ctx context.Context, query string) (found []Offer, warnings []string) {
	var offers []Offer
	var names, descriptions []string
	for _, place := range m.read(ctx) {
		if warnings = append(warnings, place.Warnings...); place.err != nil {
			warnings = append(warnings, place.err.Error())
		}
		for _, entry := range place.Entries {
			offer := Offer{Name: entry.Name, Marketplace: place.Name, Version: entry.Version, Description: entry.Description, Source: place.listing(entry).String()}
			if _, err := m.sourceOf(place, entry); err != nil {
				offer.Problem = err.Error()
			}
			offers, names, descriptions = append(offers, offer), append(names, entry.Name), append(descriptions, entry.Description+" "+entry.Keywords)
		}
	}
	if strings.TrimSpace(query) == "" {
		return offers, warnings
	}
	for _, i := range text.Rank(query, names, descriptions, len(offers)) {
		found = append(found, offers[i])
	}
	return found, warnings
}

func (p *marketplace) listing(entry market.Entry) Source {
	return Source{Kind: Marketplace, Name: entry.Name, Marketplace: p.Name}
}

// errNotListed means that every marketplace was read, and none has the plugin.
var errNotListed = errors.New("no marketplace lists it")

// find does not choose between marketplaces, nor pass over one that might have had the name.
func (m *Marketplaces) find(ctx context.Context, wanted Source) (*marketplace, market.Entry, error) {
	var holders []*marketplace
	var names, choices []string
	var unread error
	for _, place := range m.read(ctx) {
		if unread = errors.Join(unread, place.err); wanted.Marketplace != "" && !strings.EqualFold(wanted.Marketplace, place.Name) {
			continue
		}
		if entry, listed := place.Find(wanted.Name); listed {
			holders, choices = append(holders, place), append(choices, entry.Name+"@"+place.Name)
		}
		for _, entry := range place.Entries {
			names = append(names, entry.Name)
		}
	}
	switch {
	case len(holders) > 1:
		return nil, market.Entry{}, fmt.Errorf("several marketplaces list it; write %s", strings.Join(choices, " or "))
	case len(holders) == 1 && (unread == nil || wanted.Marketplace != ""):
		entry, _ := holders[0].Find(wanted.Name)
		return holders[0], entry, nil
	case unread != nil:
		return nil, market.Entry{}, fmt.Errorf("%w; to do without it, write NAME@MARKETPLACE or npm:NAME", unread)
	case len(m.all) == 0:
		return nil, market.Entry{}, fmt.Errorf("%w; %s", errNotListed, HowToAddMarketplace)
	}
	return nil, market.Entry{}, fmt.Errorf("%w%s; `chela plugins search` shows what they have", errNotListed, text.Suggest(wanted.Name, names))
}

// Resolve settles what a bare NAME or NAME@X means: a marketplace's plugin if there is one, and else the npm package.
func (m *Marketplaces) Resolve(ctx context.Context, source Source) (Source, error) {
	if source.Kind != Npm || source.Name == "" || len(m.all) == 0 {
		return source, nil
	}
	listed := Source{Kind: Marketplace, Name: source.Name, Marketplace: source.Marketplace}
	place, entry, err := m.find(ctx, listed)
	namesOne := slices.ContainsFunc(m.all, func(p *marketplace) bool { return p.err == nil && strings.EqualFold(p.Name, source.Marketplace) })
	if errors.Is(err, errNotListed) && !namesOne {
		return source, nil
	} else if err != nil {
		return listed, err
	}
	return place.listing(entry), nil
}
