package api

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/install"
)

// ProgressEvent goes to the client that asked for a download, with a [Progress].
const ProgressEvent = "plugins.progress"

// Progress is one line for a person to read.
type Progress struct {
	Text string `json:"text"`
}

func progressTo(call Call) func(line string) {
	return func(line string) { call.Client.Send(ProgressEvent, Progress{line}) }
}

// A Plan is what an install would do, worked out without running the plugin.
type Plan struct {
	// Plugin has all that it needs in Lacking.
	Plugin host.Report `json:"plugin"`
	// Replaces is the plugin that has its id now. The new one takes over its config, secrets and grants.
	Replaces *host.Report `json:"replaces,omitempty"`
	// Changes is set with Replaces.
	Changes *Changes `json:"changes,omitempty"`
	// Staging names the files that were fetched. They are kept until the install, or the end of the connection.
	Staging string `json:"staging,omitempty"`
	install.Survey
	// Notes say what the install leaves undone.
	Notes []string `json:"notes,omitempty"`
	// warnings are the scanner's, and are among the notes.
	warnings []string
}

// A candidate is a plugin that is ready to be tried: a staged copy, or a folder to link.
type candidate struct {
	install.Receipt
	dir    string
	staged *install.Staged
	survey install.Survey
	// howToBuild names the command for the add-ons that were not approved, if there are any.
	howToBuild string
}

func stagedCandidate(staged *install.Staged) candidate {
	return candidate{Receipt: install.ReadReceipt(staged.Dir), dir: staged.Dir, staged: staged, survey: install.SurveyOf(staged.Dir)}
}

func (c candidate) notes(installed, loaded bool) []string {
	notes := slices.Concat(c.Notes, c.survey.Lines(installed, loaded))
	if c.howToBuild != "" {
		notes = append(notes, c.howToBuild)
	}
	return notes
}

func (c candidate) discard() {
	if c.staged != nil {
		c.staged.Discard()
	}
}

// failed speaks of the source, since the staging is gone by the time that anyone reads it.
func (c candidate) failed(trial host.Report) error {
	cause := trial.Error
	if install.IsManifestFile(c.Source) {
		cause = strings.ReplaceAll(cause, filepath.Join(c.dir, filepath.Base(c.Source)), c.Source)
	}
	cause = strings.ReplaceAll(cause, c.dir, c.Source)
	if unbuilt := c.survey.Unbuilt(); unbuilt != "" {
		cause += strings.TrimSuffix("\nIt has native add-ons that were not built: "+unbuilt+"\n"+c.howToBuild, "\n")
	}
	return invalid("%s was not installed: %s", trial.ID, cause)
}

func (params InstallParams) source() (install.Source, error) {
	typed, parse := params.Path+params.Spec+params.Source, install.ParseRemote
	switch typed {
	case "":
		return install.Source{}, invalid("give source, spec, or an absolute path")
	case params.Source:
	case params.Spec:
		typed = "npm:" + strings.TrimPrefix(typed, "npm:")
	default:
		if parse = install.ParseSource; typed != params.Path || !filepath.IsAbs(typed) {
			return install.Source{}, invalid("give only one of source, spec, or an absolute path")
		}
	}
	source, err := parse(typed)
	switch {
	case err != nil:
		return source, invalid("%v", err)
	case params.Link && source.Kind != install.Folder:
		return source, invalid("--link is for a folder, and %s is not one", source)
	case params.Link && params.SHA256 != "":
		return source, invalid("--sha256 cannot check a linked folder")
	case params.Link && len(params.Build) > 0:
		return source, invalid("--build cannot change a linked folder; build it there yourself, or leave out --link")
	}
	return source, nil
}

func (p *Plugins) fetch(ctx context.Context, call Call, source install.Source, params InstallParams) (_ candidate, err error) {
	if params.Link {
		return candidate{Receipt: install.Receipt{Kind: install.Folder, Source: source.Path}, dir: source.Path}, nil
	}
	request, err := p.request(params.Npm)
	if err != nil {
		return candidate{}, err
	}
	request.SHA256, request.Progress = params.SHA256, progressTo(call)
	var staged *install.Staged
	if request.Source, err = request.Marketplaces.Resolve(ctx, source); err == nil {
		staged, err = install.Stage(ctx, p.Home, request)
	}
	if err != nil {
		return candidate{}, invalid("%s was not installed: %v", request.Source, err)
	}
	return stagedCandidate(staged), nil
}

func (p *Plugins) plan(ctx context.Context, call Call, params InstallParams) (Plan, error) {
	source, err := p.sourceOf(params)
	if err != nil {
		return Plan{}, err
	}
	c, err := p.fetch(ctx, call, source, params)
	if err != nil {
		return Plan{}, err
	}
	var plan Plan
	if err = c.approveBuilds(params); err == nil {
		plan, err = p.planFor(ctx, c, params)
	}
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		c.discard()
		return Plan{}, err
	}
	if c.staged != nil {
		plan.Staging, plan.Plugin.Path = c.staged.Name, c.Source
		plan.Plugin.Digest = "" // A copy is out of the agent's reach.
		context.AfterFunc(call.Client.Context, func() {
			p.moving.Lock() // An install may be using it.
			defer p.moving.Unlock()
			c.discard()
		})
	}
	return plan, nil
}

func (p *Plugins) planFor(ctx context.Context, c candidate, params InstallParams) (Plan, error) {
	plan := Plan{
		Plugin: p.Host.Try(ctx, host.Trial{Path: c.dir, Consent: &host.Consent{Fixed: true}, Plan: true}),
		Survey: c.survey, Notes: c.notes(false, false),
	}
	if plan.Plugin.Cause != nil {
		return plan, c.failed(plan.Plugin)
	}
	warnings, err := scanPlugin(ctx, c.dir, plan.Plugin)
	if err != nil {
		return plan, err
	}
	plan.Notes, plan.warnings = append(plan.Notes, warnings...), warnings
	existing, err := p.Host.Report(plan.Plugin.ID)
	switch {
	case params.Update != "" && (params.Update != plan.Plugin.ID || err != nil):
		return plan, invalid("%s was not updated: its source now has the plugin %s; install that, if you want it", params.Update, plan.Plugin.ID)
	case err != nil || existing.Origin == host.OriginConfig:
		return plan, nil
	case existing.Origin == host.OriginCompiled:
		return plan, invalid("the id %s belongs to a plugin that is part of this program", existing.ID)
	case existing.Origin == host.OriginHome && !params.Link && install.IsManifestFile(existing.Path):
		return plan, invalid("%s is already loaded from %s; replace that file, or run `chela plugins uninstall %[1]s` first", existing.ID, existing.Path)
	case existing.Origin == host.OriginPath:
		return plan, invalid("%s is already loaded from %s; take that out of plugins.load.paths in %s first", existing.ID, existing.Path, p.ConfigFile)
	}
	plan.Replaces, plan.Changes = &existing, changesBetween(existing, plan.Plugin, c)
	next, old := c.Receipt, install.ReadReceipt(existing.Path)
	next.Version, old.Version = cmp.Or(next.Version, plan.Plugin.Version), cmp.Or(old.Version, existing.Version)
	if err := next.MayReplace(old, existing.ID, params.Downgrade || params.Link); err != nil {
		return plan, invalid("%s was not installed: %v", c.Source, err)
	}
	return plan, nil
}
