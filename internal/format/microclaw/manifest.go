package microclaw

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/sandbox"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const maxEntries = 1000

// limitKeys hold an entry back, so one that is mistyped or misplaced cannot be passed over.
var limitKeys = []string{"permissions", "allowed_channels", "require_control_chat", "execution_policy"}

// An outline is a manifest whose entries have not been looked into, which is all that discovery needs.
type outline struct {
	Name        skill.Text `json:"name"`
	Description skill.Text `json:"description"`
	Enabled     skill.Flag `json:"enabled"`
	Commands    []any      `json:"commands"`
	Tools       []any      `json:"tools"`
	Providers   []any      `json:"context_providers"`

	file    string
	unknown []string
}

// readOutline returns what it could learn beside an error.
func readOutline(file string) (outline, error) {
	o := outline{file: file}
	tree, err := readTree(file)
	if err != nil {
		return o, err
	}
	switch o.unknown, err = config.Decode(tree, &o); {
	case err != nil:
		return o, fmt.Errorf("%s: %w", file, err)
	case o.name() == "":
		cure := fmt.Sprintf("add `name: %s`", strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
		return o, fmt.Errorf("%s has no name; %s", file, strings.Join(slices.Insert(o.unknown, 0, cure), "; "))
	case len(o.Commands)+len(o.Tools)+len(o.Providers) > maxEntries:
		return o, fmt.Errorf("%s has over %d entries; split it", file, maxEntries)
	}
	return o, nil
}

func (o outline) name() string { return strings.TrimSpace(string(o.Name)) }

func (o outline) describe(path string) host.Manifest {
	described := host.Manifest{ID: host.IDFor(o.name()), Name: o.name(), Description: string(o.Description)}
	if !o.Enabled.Or(true) {
		described.Off = o.file + " has enabled: false"
	}
	if path == o.file { // It is not an installed copy.
		described.WhenPlaced = grant.Set{grant.Conversation, grant.Host}
	}
	return described
}

// A manifest is the [host.Code] of one file. A fault in an entry costs that entry alone.
type manifest struct {
	name, digest     string
	warnings, faults []string
	// unusable is true if an entry cannot be used at all.
	unusable bool
	needs    grant.Set

	commands  []*command
	tools     []*tool
	providers []*provider
}

func (o outline) build() *manifest {
	m := &manifest{name: o.name(), digest: host.Digest(o)}
	m.warn(o.file, o.unknown...)
	m.commands = readEntries[command](m, o.file, "commands", o.Commands)
	m.tools = readEntries[tool](m, o.file, "tools", o.Tools)
	m.providers = readEntries[provider](m, o.file, "context_providers", o.Providers)
	if len(m.providers) > 0 {
		m.needs = append(m.needs, grant.Conversation)
	}
	m.needs = grant.NewSet(m.needs)
	return m
}

// readTree passes over the JSON files that lie among plugins for other reasons.
func readTree(file string) (config.Tree, error) {
	name := strings.ToLower(filepath.Base(file))
	if !install.IsManifestFile(file) || install.DescribesFolder(file) {
		return nil, host.ErrNotThisFormat
	}
	tree, err := config.ReadFile(file)
	if err != nil || filepath.Ext(name) != ".json" {
		return tree, err
	}
	for key := range tree {
		if text.Suggest(key, []string{"commands", "tools", "context_providers"}) != "" {
			return tree, nil
		}
	}
	return nil, host.ErrNotThisFormat
}

func (m *manifest) warn(where string, messages ...string) {
	for _, message := range messages {
		m.warnings = append(m.warnings, where+": "+message)
	}
}

// An entry is a command, a tool or a context provider.
type entry[T any] interface {
	*T
	shared() *common
	// title is its kind and its name, or empty if it has no name.
	title() string
	// prepare checks it and compiles its templates. A flaw, unlike an error, leaves it in use.
	prepare() (flaw, err error)
}

func readEntries[T any, E entry[T]](m *manifest, file, list string, items []any) (entries []*T) {
	seen := map[string]bool{}
	for i, item := range items {
		e, place := E(new(T)), fmt.Sprintf("%s.%d", list, i)
		unknown, err := config.Decode(item, e, place)
		var malformed error
		if tree, isTree := item.(config.Tree); err != nil && isTree {
			// It keeps its name, so that a use gets the message and does not go to the model.
			if _, _ = config.Decode(config.Tree{"command": tree["command"], "name": tree["name"]}, e); e.title() != "" {
				malformed, err = err, nil
			}
		}
		if !e.shared().Enabled.Or(true) {
			continue
		}
		if err == nil && e.title() == "" {
			err = fmt.Errorf("%s is left out, as it has no name", place)
		} else if err == nil && seen[strings.ToLower(e.title())] {
			err = fmt.Errorf("%s is left out, as %s is there twice", place, e.title())
		}
		if m.warn(file, unknown...); err != nil {
			m.faults, m.unusable = append(m.faults, file+": "+err.Error()), true
			continue
		}
		seen[strings.ToLower(e.title())], entries = true, append(entries, e)
		c := e.shared()
		c.where = file + ": " + e.title()
		flaw, err := e.prepare()
		if flaw != nil && malformed == nil {
			m.faults = append(m.faults, c.where+": "+flaw.Error())
		}
		if err = cmp.Or(malformed, checkLimitKeys(unknown), err); err != nil {
			c.fault = fmt.Errorf("%s cannot be used: %w", c.where, err)
			m.faults, m.unusable = append(m.faults, c.fault.Error()), true
		} else if c.Run != nil {
			m.noteNeeds(c.Run)
		}
	}
	return entries
}

// checkLimitKeys takes the warnings of [config.Decode].
func checkLimitKeys(unknown []string) error {
	for _, warning := range unknown {
		path, _, _ := strings.Cut(strings.TrimPrefix(warning, "unknown key "), " is ignored")
		if strings.Contains(path, ".permissions.") || text.Suggest(path[strings.LastIndex(path, ".")+1:], limitKeys) != "" {
			return errors.New(path + " may be meant to restrict it; correct that key, or remove it")
		}
	}
	return nil
}

func (m *manifest) noteNeeds(r *run) {
	if r.Policy == hostOnly || r.Policy == dual && sandbox.Available() != nil {
		m.needs = append(m.needs, grant.Host)
	} else {
		m.needs = slices.Concat(m.needs, grant.Set{grant.Exec}, networkNeeds(r.Command))
	}
	for _, name := range r.script.reads {
		if need, matters := grant.ForVariable(name); matters && name == strings.ToUpper(name) && !shellsOwn().MatchString(name) {
			m.needs = append(m.needs, need)
		}
	}
}

var shellsOwn = text.Pattern(`^(_|BASH\w*|E?UID|PPID|HOSTNAME|OSTYPE|IFS|LINENO|OLDPWD|OPTARG|OPTIND|PIPESTATUS|S?RANDOM|REPLY|SECONDS|EPOCH\w+)$`)

func (m *manifest) Digest() string                { return m.digest }
func (m *manifest) Engine() (name, reason string) { return "", "" }
func (m *manifest) Needs() grant.Set              { return m.needs }

func (m *manifest) Load(spec host.Spec) (plugin.Plugin, error) {
	if spec.Trial && m.unusable {
		return nil, errors.New(strings.Join(slices.Concat(m.warnings, m.faults), "\n"))
	}
	return &loaded{manifest: m, id: spec.ID, runner: runner{spec.Confinement}}, nil
}

// loaded is a manifest under its grants.
type loaded struct {
	*manifest
	id     string
	runner runner
}

func (l *loaded) ID() string   { return l.id }
func (l *loaded) Close() error { return nil }

func (l *loaded) Register(api plugin.API) error {
	for _, warning := range l.warnings {
		api.Warn(warning)
	}
	for _, fault := range l.faults {
		api.Fault(fault)
	}
	for _, c := range l.commands {
		api.RegisterCommand(c.offer(l))
	}
	for _, t := range l.tools {
		api.RegisterTool(t.offer(l))
	}
	for _, p := range l.providers {
		if p.fault == nil {
			api.RegisterContext(p.offer(l))
		}
	}
	return nil
}
