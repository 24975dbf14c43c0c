package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/part"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/internal/toolbox"
	"github.com/chela-gateway/chela/plugin"
)

const bytesPerToken = 4

// Status is the state of a plugin in one word.
type Status string

// The states.
const (
	StatusLoaded   Status = "loaded"
	StatusPending  Status = "pending"
	StatusDisabled Status = "disabled"
	StatusFailed   Status = "failed"
)

// A Report is all that is known of a plugin. Whatever it asked for and did not get is in Warnings.
type Report struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	Version      string `json:"version"`
	Description  string `json:"description"`
	Format       string `json:"format"`
	Engine       string `json:"engine"`
	EngineReason string `json:"engineReason,omitempty"`
	Origin       Origin `json:"origin"`
	Path         string `json:"path"`
	Status       Status `json:"status"`
	// Error is why the last load failed. With status "loaded", the version before it is still in use.
	Error    string    `json:"error"`
	Warnings []string  `json:"warnings"`
	Grants   grant.Set `json:"grants"`
	// Lacking are the grants that it needs and does not have.
	Lacking grant.Set `json:"lacking"`
	// Digest is set for code that the agent could change, which runs only while this is the digest approved.
	Digest string `json:"digest,omitempty"`

	Tools          []string `json:"tools"`
	Commands       []string `json:"commands"`
	Hooks          []string `json:"hooks"`
	GatewayMethods []string `json:"gatewayMethods"`
	CLI            []string `json:"cli"`
	Services       []string `json:"services"`
	Channels       []string `json:"channels"`
	Providers      []string `json:"providers"`
	Routes         []string `json:"routes"`
	Skills         []string `json:"skills"`
	Subagents      []string `json:"subagents"`
	Instructions   []string `json:"instructions"`

	// Items are its hooks and servers that run only once approved.
	Items []ItemReport `json:"items"`
	// Agents is null if it is on for all.
	Agents []string `json:"agents"`
	// ToolTokens is about what its tools add to a model request that lists them.
	ToolTokens int `json:"toolTokens"`

	// The rest is for callers in this process.
	Manifest Manifest `json:"-"`
	Cause    error    `json:"-"`
	// Needs are the grants that it asks for, whether or not it has them.
	Needs grant.Set `json:"-"`
	// Faults are those of the warnings that are about a part which is lost to a mistake in the plugin.
	Faults []string `json:"-"`
	// Clashes are those of the warnings that are about a name which is taken.
	Clashes []string `json:"-"`
	// Off says why it is disabled, if it is.
	Off   string `json:"-"`
	Entry Entry  `json:"-"`
}

// Reports describes every plugin but Chela's own. It runs no plugin code.
func (h *Host) Reports(ctx context.Context) []Report { return h.reports(ctx, slot.report) }

// Summaries is [Host.Reports] with only each plugin's id, status and error, which costs far less.
func (h *Host) Summaries(ctx context.Context) []Report {
	return h.reports(ctx, func(s slot, _ []string) Report { return s.summary() })
}

func (h *Host) reports(ctx context.Context, describe func(slot, []string) Report) []Report {
	h.wait(ctx, nil, false)
	h.mu.Lock()
	r := h.currentLocked()
	slots := make([]slot, 0, len(h.order))
	for _, s := range h.order {
		if !s.gone && !s.want.bundled {
			slots = append(slots, *s)
		}
	}
	h.mu.Unlock()

	reports := make([]Report, len(slots))
	for i, s := range slots {
		reports[i] = describe(s, r.clashes[s.id])
	}
	slices.SortFunc(reports, func(a, b Report) int { return cmp.Compare(a.ID, b.ID) })
	return reports
}

// Report describes one plugin as it is now.
func (h *Host) Report(id string) (Report, error) {
	h.mu.Lock()
	s, r := h.slots[id], h.currentLocked()
	if s == nil || s.gone {
		defer h.mu.Unlock()
		return Report{}, h.noSuchPlugin(id)
	}
	current := *s
	h.mu.Unlock()
	return current.report(r.clashes[id]), nil
}

// ErrNoSuchPlugin is wrapped by the error for an unknown id.
var ErrNoSuchPlugin = errors.New("there is no plugin")

func (h *Host) noSuchPlugin(id string) error {
	return fmt.Errorf("%w %q%s; `chela plugins list` shows them", ErrNoSuchPlugin, id, text.Suggest(id, slices.Collect(maps.Keys(h.slots))))
}

// Reload starts the given plugins afresh, or all, and waits for the outcome.
func (h *Host) Reload(ctx context.Context, ids ...string) error {
	_ = h.Batch("", func() error { return nil }) // Reads every manifest again.
	h.mu.Lock()
	for _, id := range ids {
		if h.slots[id] == nil {
			defer h.mu.Unlock()
			return h.noSuchPlugin(id)
		}
	}
	for _, s := range h.selected(ids) {
		s.probe = true
		h.schedule(s, request{filesChanged: true, force: true})
	}
	h.mu.Unlock()
	h.Await(ctx, ids...)
	return nil
}

func (s slot) report(clashes []string) Report {
	live := cmp.Or(s.live, &record{confinement: &Confinement{denials: &warningList{}}})
	if live.wantsConversation.Load() {
		s.rights.needs = grant.NewSet(s.rights.needs, grant.Set{grant.Conversation})
	}
	for _, t := range live.tools {
		_, _ = t.schema() // A bad one adds its warning.
	}
	summary := s.summary()
	report := Report{
		ID: s.id, Status: summary.Status, Error: summary.Error, Cause: summary.Cause,
		Name: s.want.Name, Version: s.want.Version, Description: s.want.Description,
		Engine: cmp.Or(s.engine.name, s.want.Engine), EngineReason: s.engine.reason, Origin: s.want.origin, Path: s.want.path, Manifest: s.want.Manifest, Entry: s.want.entry, Off: s.want.off, Clashes: clashes,
		Warnings:       distinct(s.want.Faults, s.want.Warnings, live.warnings.all(), live.confinement.denials.all(), clashes, s.remarks()),
		Faults:         distinct(s.want.Faults, live.faults.all()),
		Grants:         append(grant.Set{}, s.rights.has...),
		Lacking:        append(grant.Set{}, s.rights.lacking()...),
		Needs:          s.rights.needs,
		Digest:         s.rights.digest,
		Tools:          namesOf(live.tools, func(t *tool) string { return t.Name }),
		Commands:       namesOf(live.commands, func(c plugin.Command) string { return c.Name }),
		Hooks:          distinct(live.hookNames),
		GatewayMethods: namesOf(live.methods, func(m plugin.Method) string { return m.Name }),
		CLI:            namesOf(live.cli, func(c plugin.CLICommand) string { return c.Name }),
		Skills:         namesOf(live.skills, func(s plugin.Skill) string { return s.Name }),
		Services:       namesOf(live.services, func(s *service) string { return s.ID }),
		Channels:       namesOf(live.channels, func(s *service) string { return s.ID }),
		Providers:      distinct(namesOf(live.providers, plugin.Provider.ID), namesOf(live.logins, func(l plugin.Login) string { return l.Provider })),
		Routes:         distinct(live.routes, slices.DeleteFunc(namesOf(live.webhooks, func(w plugin.Webhook) string { return w.Path }), func(path string) bool { return path == "" })),
	}
	for _, t := range live.tools {
		report.ToolTokens += toolbox.Size(t.ToolSpec) / bytesPerToken
	}
	report.Commands = append(report.Commands, live.partNames(part.Command)...)
	report.Subagents, report.Instructions = live.partNames(part.Subagent), live.partNames(part.Instructions)
	report.Items, report.Agents = append([]ItemReport{}, s.rights.items...), s.want.audience
	for _, f := range live.factories {
		report.Tools = append(report.Tools, f.Names...)
	}
	if s.want.compiled != nil {
		report.Format = "go"
	} else if s.want.format != nil {
		report.Format = s.want.format.Name()
	}
	return report
}

func (s slot) summary() Report {
	report := Report{ID: s.id, Status: s.status, Cause: s.err}
	if s.live != nil {
		if supervised, ok := s.live.plugin.(Supervised); ok {
			if trouble := supervised.Health(); errors.Is(trouble, ErrStarting) {
				report.Status = StatusPending
			} else if trouble != nil {
				report.Status, report.Cause = StatusFailed, errors.Join(s.err, trouble)
			}
		}
	}
	if report.Cause != nil {
		report.Error = report.Cause.Error()
	}
	return report
}

func (s slot) remarks() (remarks []string) {
	for _, lacked := range s.rights.lacking() {
		remarks = append(remarks, Lack(s.id, lacked))
	}
	if s.status == StatusPending && s.want.agentWritable && s.rights.digest != s.want.entry.Consent.Digest {
		remarks = append(remarks, fmt.Sprintf("it is off, as the agent can write its folder and this code is not approved; read it, then run `chela plugins approve %s`", s.id))
	}
	for _, item := range s.rights.items {
		if !item.Approved {
			remarks = append(remarks, item.remark(s.id))
		}
	}
	if s.want.off != "" {
		remarks = append(remarks, "disabled: "+s.want.off)
	}
	if s.err != nil && s.live != nil {
		remarks = append(remarks, "the last good version is still in use, as the newest failed: "+s.err.Error())
	}
	if s.unwatched != nil {
		remarks = append(remarks, fmt.Sprintf("some edits will need `chela plugins reload %s`: %v", s.id, s.unwatched))
	}
	return remarks
}

func distinct(lists ...[]string) []string {
	all := []string{}
	for _, item := range slices.Concat(lists...) {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

func namesOf[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}
