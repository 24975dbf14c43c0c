package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/install/git"
	"github.com/chela-gateway/chela/internal/install/market"
	"github.com/chela-gateway/chela/internal/install/npm"
)

// EntryName is the file, in a plugin's folder, that has its entry in the marketplace that it came from.
const EntryName = ".chela-entry.json"

func (f *fetcher) fetchListed(ctx context.Context) error {
	place, entry, err := f.Marketplaces.find(ctx, f.Source)
	if err != nil {
		return err
	}
	source, err := f.Marketplaces.sourceOf(place, entry)
	if err := cmp.Or(err, f.expect(entry.Source.SHA256, "its marketplace")); err != nil {
		return err
	}
	if source.Kind == Npm && entry.Source.Registry != "" {
		f.client.UseRegistry(source.Spec.Name, entry.Source.Registry)
	}
	// A marketplace chooses its own name, so the origin is where it is. The name asked for outlasts a rename.
	f.receipt.Origin, f.receipt.Source = strings.ToLower(f.Source.Name)+" of "+place.source.origin(), place.listing(entry).String()
	if f.receipt.Follows != "" {
		f.receipt.Follows = Source{Kind: Marketplace, Name: f.Source.Name, Marketplace: place.Name}.String()
	}
	if err := f.fetchFrom(ctx, source); err != nil {
		return err
	}
	return replaceFile(f.dir, EntryName, entry.Written)
}

// sourceOf trusts an entry with no more than its marketplace's own files, and the network.
func (m *Marketplaces) sourceOf(place *marketplace, entry market.Entry) (Source, error) {
	listed := entry.Source
	switch {
	case entry.Problem != nil:
		return Source{}, entry.Problem
	case listed.SHA != "" && !git.IsCommit(listed.SHA):
		return Source{}, errors.New("its sha is not a commit's 40 hex digits")
	case listed.Kind == "":
		return place.partAt(listed.Path)
	case listed.Kind == "archive":
		return archiveSource(listed.URL)
	case listed.Kind == "npm":
		spec, err := npm.ParseSpec(strings.TrimSuffix(listed.Package+"@"+listed.Version, "@"))
		if listed.Registry != "" {
			err = cmp.Or(err, checkURL(listed.Registry, false))
		}
		return Source{Kind: Npm, Spec: spec}, err
	}
	return m.repositoryOf(listed)
}

func (p *marketplace) partAt(written string) (Source, error) {
	if p.source.Kind == Archive {
		return Source{}, errors.New("it is in its marketplace's repository, and plugin_marketplaces names only the list; name the repository there")
	}
	folder, err := localFolder(written)
	source := p.source
	source.Folder = path.Join(source.Folder, folder)
	return source, err
}

func (m *Marketplaces) repositoryOf(listed market.Source) (Source, error) {
	address, ref := cmp.Or(listed.URL, listed.Repo), cmp.Or(listed.SHA, listed.Ref)
	folder, err := localFolder(strings.TrimPrefix(listed.Path, "/"))
	if err != nil {
		return Source{}, err
	}
	// GitHub serves its public repositories with no key, and the owner's key is not for a marketplace elsewhere to use.
	if repository, overSSH := strings.CutPrefix(address, "git@github.com:"); overSSH && !slices.Contains(m.services(), "github.com:22") {
		address = repository
	}
	if !isAddress(address) {
		return githubSource(address, ref, folder)
	}
	source, err := gitSource(address, ref, folder)
	if overHTTP := strings.HasPrefix(address, "http") && strings.Contains(address, "://"); err == nil && !overHTTP && (source.service() == "" || !slices.Contains(m.services(), source.service())) {
		err = fmt.Errorf("a marketplace may not name %s, which is on this machine or over SSH to a host that has none of yours; if you trust it, install that address itself", address)
	}
	return source, err
}
