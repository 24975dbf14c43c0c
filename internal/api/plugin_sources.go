package api

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/install/npm"
)

const checksAtOnce = 4

// SourceSettings are the config's keys for where plugins come from.
type SourceSettings struct {
	Marketplaces []string `json:"plugin_marketplaces"`
}

func (p *Plugins) sourceSettings() (settings SourceSettings, err error) {
	overlay, _, file, err := p.Settings.Layers()
	if err == nil {
		_, err = config.Decode(config.Merge(overlay, config.Respell[SourceSettings](file)), &settings)
	}
	return settings, err
}

// request has what every fetch of one call shares.
func (p *Plugins) request(registries npm.Settings) (request install.Request, err error) {
	if request.Npm = registries; registries == nil {
		if request.Npm, err = npm.UserSettings(); err != nil {
			return request, err
		}
	}
	settings, err := p.sourceSettings()
	request.Marketplaces = install.NewMarketplaces(p.Home, settings.Marketplaces)
	return request, err
}

// SearchParams are those of "plugins.search". No query lists all.
type SearchParams struct {
	Query string `json:"query"`
}

// Offers are the result of "plugins.search".
type Offers struct {
	Plugins  []install.Offer `json:"plugins"`
	Warnings []string        `json:"warnings"`
}

func (p *Plugins) search(ctx context.Context, _ Call, params SearchParams) (Offers, error) {
	settings, err := p.sourceSettings()
	if err != nil {
		return Offers{}, err
	}
	if len(settings.Marketplaces) == 0 {
		return Offers{}, invalid("there is no marketplace to search; %s", install.HowToAddMarketplace)
	}
	found, warnings := install.NewMarketplaces(p.Home, settings.Marketplaces).Search(ctx, params.Query)
	return Offers{append([]install.Offer{}, found...), append([]string{}, warnings...)}, nil
}

// OutdatedParams are those of "plugins.outdated". No plugins means all that were installed as a copy.
type OutdatedParams struct {
	IDs []string     `json:"pluginIds,omitempty"`
	Npm npm.Settings `json:"npm"`
}

// The ways in which a plugin can stand to its source.
const (
	Current  = "current"
	Outdated = "outdated"
	Pinned   = "pinned"
	Failed   = "failed"
)

// A Standing is how one plugin compares with its source.
type Standing struct {
	ID        string `json:"id"`
	Status    string `json:"status"`
	Source    string `json:"source"`
	Installed string `json:"installed"`
	Available string `json:"available"`
	Error     string `json:"error,omitempty"`
}

// Standings are the result of "plugins.outdated".
type Standings struct {
	Plugins []Standing `json:"plugins"`
}

// receiptOf fails for a plugin that is no copy of anything.
func receiptOf(report host.Report) (install.Receipt, error) {
	if report.Origin == host.OriginHome {
		if receipt := install.ReadReceipt(report.Path); receipt.Kind != "" {
			return receipt, nil
		}
	}
	return install.Receipt{}, invalid("%s has no source to compare with, as it is linked, compiled in or was put in place by hand", report.ID)
}

func (p *Plugins) outdated(ctx context.Context, _ Call, params OutdatedParams) (Standings, error) {
	request, err := p.request(params.Npm)
	if err != nil {
		return Standings{}, err
	}
	var reports []host.Report
	for _, report := range p.Host.Reports(ctx) {
		if _, err := receiptOf(report); err == nil && len(params.IDs) == 0 {
			reports = append(reports, report)
		}
	}
	for _, id := range params.IDs {
		report, err := p.Host.Report(id)
		if err != nil {
			return Standings{}, err
		}
		reports = append(reports, report)
	}
	standings := make([]Standing, len(reports))
	var checks errgroup.Group
	checks.SetLimit(checksAtOnce)
	for i, report := range reports {
		checks.Go(func() (err error) {
			if standings[i], err = p.compare(ctx, request, report); err != nil {
				standings[i].Status, standings[i].Error = Failed, err.Error()
			}
			return context.Cause(ctx)
		})
	}
	return Standings{standings}, checks.Wait()
}

// compare goes by the files, since a repository changes without new version numbers, and for the sake of its other plugins.
func (p *Plugins) compare(ctx context.Context, request install.Request, report host.Report) (Standing, error) {
	receipt, err := receiptOf(report)
	standing := Standing{ID: report.ID, Status: Pinned, Source: receipt.Source, Installed: versionOf(report.Manifest, receipt)}
	if err != nil || receipt.Follows == "" {
		return standing, err
	}
	if request.Source, err = install.ParseSource(receipt.Follows); err != nil {
		return standing, err
	}
	scratch, err := os.MkdirTemp(p.Home.Cache(), "compare-")
	if err != nil {
		return standing, err
	}
	defer os.RemoveAll(scratch)
	dir := filepath.Join(scratch, report.ID)
	fetched, err := install.Fetch(ctx, request, dir)
	if err != nil {
		return standing, err
	}
	files, err := changedFiles(report, dir)
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "/") }) // Dependencies were not fetched.
	standing.Status, standing.Available = Current, standing.Installed
	if len(files) > 0 {
		standing.Status, standing.Available = Outdated, versionOf(p.Host.ManifestAt(dir), fetched)
	}
	return standing, err
}

// sourceOf gives what the params name, or what the plugin that they update follows.
func (p *Plugins) sourceOf(params InstallParams) (install.Source, error) {
	if params.Update == "" {
		return params.source()
	}
	if params.Path+params.Spec+params.Source != "" || params.Link {
		return install.Source{}, invalid("update takes no other source")
	}
	report, err := p.Host.Report(params.Update)
	if err != nil {
		return install.Source{}, err
	}
	receipt, err := receiptOf(report)
	if err != nil {
		return install.Source{}, err
	}
	if receipt.Follows == "" {
		return install.Source{}, invalid("%s is pinned to %s; install the version that you want", report.ID, receipt.Source)
	}
	return install.ParseSource(receipt.Follows)
}
