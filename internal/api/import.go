package api

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/chela-gateway/chela/internal/automation/cron"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/install/npm"
	"github.com/chela-gateway/chela/internal/ops/importer"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
)

// Imports is the methods that bring in another gateway's state.
type Imports struct {
	Plugins  *Plugins
	Skills   *Skills
	Jobs     *cron.Scheduler
	Redactor *redact.Set
	// Sift drops the keys that Chela lacks from a part of a config, and checks the rest.
	Sift func(config.Tree) (known config.Tree, unknown []string, err error)

	// plans are kept until they are run, or their connection ends.
	plans   sync.Map
	running sync.Mutex
}

// Methods lists them.
func (m *Imports) Methods() Methods {
	return Methods{
		"import.find": Handle(ScopeAdmin, m.find),
		"import.plan": Handle(ScopeAdmin, m.plan),
		"import.run":  Handle(ScopeAdmin, m.run),
	}
}

// ImportParams are those of "import.plan", which takes the absolute path of a folder or a config file, and of "import.run", which takes the plan.
type ImportParams struct {
	Path string       `json:"path,omitempty"`
	Npm  npm.Settings `json:"npm"`
	Plan string       `json:"plan,omitempty"`
	// Declined discards the plan.
	Declined bool `json:"declined,omitempty"`
}

// An Import is what an import would do, or has done.
type Import struct {
	System string       `json:"system"`
	Path   string       `json:"path"`
	Plan   string       `json:"plan,omitempty"`
	Items  []ImportItem `json:"items"`

	stagings []string
}

// The states of an [ImportItem]. A run turns each new one into one that was brought, or that failed.
const (
	ImportNew     = "new"
	ImportBrought = "brought"
	ImportFailed  = "failed"
	ImportPresent = "present"
	ImportLeft    = "left"
)

// An ImportItem is one thing of the source's.
type ImportItem struct {
	Kind   string   `json:"kind"`
	Name   string   `json:"name"`
	Status string   `json:"status"`
	Notes  []string `json:"notes"`

	// bring returns further notes.
	bring func(context.Context, Call) ([]string, error)
}

// Count says how many items have a status.
func (i Import) Count(status string) int {
	return len(slices.DeleteFunc(slices.Clone(i.Items), func(item ImportItem) bool { return item.Status != status }))
}

// A planner works out an import. It changes nothing, though it stages plugins and skills.
type planner struct {
	*Imports
	source *importer.Source
	call   Call
	npm    npm.Settings
	// owned is the owner's config as it stands, and planned what the import will lay under it.
	owned, planned config.Tree
	items          []ImportItem
	stagings       []string
}

func (p *planner) note(kind, name, status string, notes ...string) {
	p.items = append(p.items, ImportItem{Kind: kind, Name: name, Status: status, Notes: append([]string{}, notes...)})
}

func (p *planner) add(kind, name string, notes []string, bring func(context.Context, Call) ([]string, error)) {
	p.note(kind, name, ImportNew, notes...)
	p.items[len(p.items)-1].bring = bring
}

func (m *Imports) plan(ctx context.Context, call Call, params ImportParams) (Import, error) {
	if !filepath.IsAbs(params.Path) {
		return Import{}, invalid("path must be absolute")
	}
	source, err := importer.Read(params.Path)
	if err != nil {
		return Import{}, invalid("%v", err)
	}
	if state := home.RealPath(string(m.Plugins.Home)); source.Dir == state {
		return Import{}, invalid("%s is Chela's own state folder; set CHELA_HOME to a new one, and import into that", state)
	}
	overlay, written, _, err := m.Plugins.Settings.Layers()
	if err != nil {
		return Import{}, err
	}
	p := &planner{Imports: m, source: source, call: call, npm: params.Npm, owned: config.Merge(overlay, written)}
	p.learnSecrets()
	p.planVariables()
	p.planSettings()
	p.planWorkspaces(ctx)
	p.planPlugins(ctx)
	p.planSkills(ctx)
	if err := p.planJobs(); err != nil {
		return Import{}, err
	}
	for _, left := range source.Left {
		p.note(left.Kind, left.Name, ImportLeft, left.Why)
	}
	plan := Import{source.System, source.Path, rand.Text(), p.items, p.stagings}
	m.plans.Store(plan.Plan, plan)
	context.AfterFunc(call.Client.Context, func() { m.plans.Delete(plan.Plan) })
	return plan, context.Cause(ctx)
}

// run does what was shown. One item's failure stops no other.
func (m *Imports) run(ctx context.Context, call Call, params ImportParams) (Import, error) {
	m.running.Lock()
	defer m.running.Unlock()
	stored, found := m.plans.LoadAndDelete(params.Plan)
	if !found {
		return Import{}, invalid("there is no such plan; call import.plan first, on the same connection")
	}
	done := stored.(Import)
	defer m.discard(done.stagings)
	if params.Declined {
		return Import{}, ErrDeclined
	}
	done.Plan, done.Items = "", slices.Clone(done.Items)
	for i := range done.Items {
		if item := &done.Items[i]; item.bring != nil && ctx.Err() == nil {
			notes, err := item.bring(ctx, call)
			if item.Status, item.Notes = ImportBrought, append(item.Notes, notes...); err != nil {
				item.Status, item.Notes = ImportFailed, []string{err.Error()}
			}
		}
	}
	m.Plugins.Audit("import", "", fmt.Sprintf("%d items from %s", done.Count(ImportBrought), done.Path))
	return done, context.Cause(ctx)
}

func (m *Imports) discard(stagings []string) {
	for _, name := range stagings {
		if staged, err := install.Reopen(m.Plugins.Home, name); err == nil {
			staged.Discard()
		}
	}
}

func (p *planner) hasJob(name string) (bool, error) {
	page, err := p.Jobs.List(store.CronFilter{NameHas: name}, store.CronPage{Limit: 10_000})
	return slices.ContainsFunc(page.Jobs, func(job cron.Job) bool { return job.Name == name }), err
}

func (p *planner) planJobs() error {
	for _, job := range p.source.Jobs {
		var spec cron.Spec
		name := fmt.Sprint(job["name"])
		_, fault := config.Decode(job, &spec)
		if fault == nil {
			fault = spec.Validate()
		}
		if present, err := p.hasJob(name); err != nil {
			return err
		} else if present {
			p.note(importer.KindJob, name, ImportPresent)
			continue
		} else if fault != nil {
			p.note(importer.KindJob, name, ImportLeft, fault.Error())
			continue
		}
		notes := []string{"paused; `chela cron enable " + text.ShellWord(name) + "` starts it"}
		p.add(importer.KindJob, name, notes, func(ctx context.Context, call Call) ([]string, error) {
			if present, err := p.hasJob(name); present || err != nil {
				return nil, err
			}
			maker, err := Target{AgentID: spec.AgentID}.Owner(p.Skills.Sessions, call.Client.Channel)
			if err == nil {
				_, err = p.Jobs.Add(ctx, spec, maker)
			}
			return nil, err
		})
	}
	return nil
}

// listed words some of many names.
func listed(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
