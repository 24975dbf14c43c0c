package api

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/install/npm"
)

func linkPath(id string) []string { return []string{"plugins", "links", id} }

// InstallParams are those of "plugins.plan" and "plugins.install".
type InstallParams struct {
	// Path is a folder or an archive, Spec an npm package, and Source anything else that the CLI takes. Give one of them, or Update.
	Path   string `json:"path,omitempty"`
	Spec   string `json:"spec,omitempty"`
	Source string `json:"source,omitempty"`
	// Update is the id of a plugin to take from the source that it was installed from.
	Update string `json:"update,omitempty"`
	// Link installs a folder where it is.
	Link   bool   `json:"link,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	// Npm is the caller's registry settings. If it is null, the gateway's own apply.
	Npm npm.Settings `json:"npm"`
	// Downgrade lets an older version replace a newer one.
	Downgrade bool `json:"downgrade,omitempty"`
	// Build names the native add-ons whose install scripts may run. No agreement stands in for it.
	Build []string `json:"build,omitempty"`

	// Staging is from a plan, and stands in for the source: what was shown is what is installed.
	Staging string `json:"staging,omitempty"`
	// Agreed and Declined are the owner's answers to the plan.
	Agreed   *Agreement `json:"agreed,omitempty"`
	Declined bool       `json:"declined,omitempty"`

	// stayOff leaves a plugin disabled, if its entry says so.
	stayOff bool
}

// Installed is the result of "plugins.install".
type Installed struct {
	host.Report
	install.Survey
	Source string `json:"source"`
	// Notes say what was left undone, and whether the plugin can run all the same.
	Notes []string `json:"notes"`
}

// ErrDeclined is the outcome of an install or an approval that the owner said no to.
var ErrDeclined = errors.New("nothing was changed")

// CheckAsked refuses to go on with no agreement, unless the source is a folder.
func CheckAsked(kind install.Kind, source string) error {
	if kind == install.Folder {
		return nil
	}
	return invalid("%s was not installed: a package, archive or repository is never installed unasked; run this in a terminal, or add --yes", source)
}

// consent keeps what was agreed before and is still needed. With no new
// agreement, a first install gets what needs no asking, and an update nothing more.
func (plan Plan) consent(params InstallParams) host.Consent {
	askable := Askable(plan.Plugin)
	consent := host.Consent{Fixed: !params.Link}
	var before host.Consent
	if plan.Replaces != nil {
		before = plan.Replaces.Entry.Consent
	}
	consent.Items = before.Items // Each holds only while its item is the same.
	if params.Agreed != nil {
		consent.Grants, consent.Digest = params.Agreed.Grants, params.Agreed.Digest
	} else if !before.Fixed {
		consent.Grants = askable.Grants.Where(grant.Grant.Unasked)
	}
	consent.Grants = askable.Grants.Where(grant.NewSet(consent.Grants, before.Grants).Has)
	if consent.Digest == "" && askable.Digest == before.Digest {
		consent.Digest = before.Digest
	}
	return consent
}

// install changes nothing until the plugin has loaded once, apart from the others.
func (p *Plugins) install(ctx context.Context, call Call, params InstallParams) (Installed, error) {
	c, err := p.candidateToInstall(ctx, call, params)
	if err != nil {
		return Installed{}, err
	}
	defer c.discard()
	if err := c.approveBuilds(params); err != nil {
		return Installed{}, err
	}
	p.moving.Lock()
	defer p.moving.Unlock()
	plan, err := p.planFor(ctx, c, params)
	if err == nil && len(params.Build) > 0 {
		plan, err = p.build(ctx, call, c, params, plan)
	}
	if err != nil {
		return Installed{}, err
	}
	id, consent := plan.Plugin.ID, plan.consent(params)
	trial := p.Host.Try(ctx, host.Trial{Path: c.dir, Consent: &consent})
	// It may still lack config, which can be set once it is installed.
	if _, needsConfig := errors.AsType[host.ConfigError](trial.Cause); trial.Cause != nil && !needsConfig {
		return Installed{}, c.failed(trial)
	}
	if err := context.Cause(ctx); err != nil {
		return Installed{}, err
	}
	if err := p.place(ctx, plan, c, consent, params.Update == "" && !params.stayOff); err != nil {
		return Installed{}, err
	}
	p.Audit("install", id, c.Source+", with "+describeAgreement(Agreement{Grants: consent.Grants, Digest: consent.Digest}))
	// Add-ons stay out of the bundle, so an unchanged bundle would keep the old ones running.
	if plan.Replaces != nil && len(c.survey.Addons) > 0 {
		if err := p.Host.Reload(ctx, id); err != nil {
			return Installed{}, err
		}
	}
	report, err := p.settled(ctx, id)
	notes := append(c.notes(true, report.Status == host.StatusLoaded), plan.warnings...)
	return Installed{report, c.survey, c.Source, append([]string{}, notes...)}, err
}

func (p *Plugins) candidateToInstall(ctx context.Context, call Call, params InstallParams) (candidate, error) {
	if params.Staging == "" {
		source, err := p.sourceOf(params)
		switch {
		case err != nil:
		case params.Declined:
			err = ErrDeclined
		case params.Agreed == nil:
			err = CheckAsked(source.Kind, source.String())
		}
		if err != nil {
			return candidate{}, err
		}
		return p.fetch(ctx, call, source, params)
	}
	staged, err := install.Reopen(p.Home, params.Staging)
	if err != nil || params.Link {
		return candidate{}, invalid("%v", install.ErrNotStaged)
	}
	if params.Declined {
		staged.Discard()
		return candidate{}, ErrDeclined
	}
	c := stagedCandidate(staged)
	if params.Agreed == nil {
		err = CheckAsked(c.Kind, c.Source)
	}
	return c, err
}

// place puts the files and the consent in force together, so that new code never runs under old terms.
func (p *Plugins) place(ctx context.Context, plan Plan, c candidate, consent host.Consent, enable bool) error {
	id := plan.Plugin.ID
	record := func() error {
		return p.Settings.Change(func(overlay config.Tree) config.Tree {
			if overlay = withConsent(overlay, id, consent); enable {
				overlay = config.Without(overlay, entryPath(id, "enabled")...)
			}
			if c.staged == nil {
				return config.With(overlay, c.dir, linkPath(id)...)
			}
			return config.Without(overlay, linkPath(id)...)
		})
	}
	if c.staged == nil {
		return record()
	}
	destination := filepath.Join(p.Home.Extensions(), id)
	if plan.Replaces != nil && plan.Replaces.Origin == host.OriginHome {
		destination = plan.Replaces.Path
	}
	for _, other := range p.Host.Reports(ctx) {
		if other.Path == destination && other.ID != id {
			return invalid("%s holds the plugin %s; rename that folder first", destination, other.ID)
		}
	}
	return p.Host.Batch(destination, func() error { return c.staged.Commit(destination, record) })
}
