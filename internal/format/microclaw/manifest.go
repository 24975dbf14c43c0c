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
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const maxEntries = 1000

// limitKeys hold an entry back, so one that is mistyped or misplaced cannot be passed over.
var limitKeys = []string{"permissions", "allowed_channels", "require_control_chat", "execution_policy"}

// A manifest is the [host.Code] of one file. A fault in an entry costs that entry alone.
type manifest struct {
	name, description, off string
	digest                 string
	warnings               []string
	// faulty is true if an entry cannot be used.
	faulty bool
	needs  grant.Set
	// mayUseHost is true if a command runs on the host, or would where there is no sandbox.
	mayUseHost bool

	commands  []*command
	tools     []*tool
	providers []*provider
}

// readManifest returns what it could learn beside an error.
func readManifest(file string) (*manifest, error) {
	m := &manifest{mayUseHost: true}
	tree, err := readTree(file)
	if err != nil {
		return m, err
	}
	var top struct {
		Name        skill.Text `json:"name"`
		Description skill.Text `json:"description"`
		Enabled     skill.Flag `json:"enabled"`
		Commands    []any      `json:"commands"`
		Tools       []any      `json:"tools"`
		Providers   []any      `json:"context_providers"`
	}
	unknown, err := config.Decode(tree, &top)
	m.name, m.description = strings.TrimSpace(string(top.Name)), string(top.Description)
	switch {
	case err != nil:
		return m, fmt.Errorf("%s: %w", file, err)
	case m.name == "":
		return m, fmt.Errorf("%s has no name; add `name: %s`%s", file, strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), strings.Join(slices.Insert(unknown, 0, ""), "; "))
	case len(top.Commands)+len(top.Tools)+len(top.Providers) > maxEntries:
		return m, fmt.Errorf("%s has over %d entries; split it", file, maxEntries)
	case !top.Enabled.Or(true):
		m.off = file + " has enabled: false"
	}
	m.digest, m.mayUseHost = host.Digest(tree), false
	m.warn(file, unknown...)
	m.commands = readEntries[command](m, file, "commands", top.Commands)
	m.tools = readEntries[tool](m, file, "tools", top.Tools)
	m.providers = readEntries[provider](m, file, "context_providers", top.Providers)
	if len(m.providers) > 0 {
		m.needs = grant.NewSet(m.needs, grant.Set{grant.Conversation})
	}
	return m, nil
}

// readTree passes over the JSON files that lie among plugins for other reasons.
func readTree(file string) (config.Tree, error) {
	name := strings.ToLower(filepath.Base(file))
	if !install.IsManifestFile(file) || name == "plugin.json" || strings.HasSuffix(name, ".plugin.json") {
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
	// prepare checks it and compiles its templates.
	prepare() (warnings []string, err error)
}

func readEntries[T any, E entry[T]](m *manifest, file, list string, items []any) (entries []*T) {
	seen := map[string]bool{}
	for i, item := range items {
		e, place := E(new(T)), fmt.Sprintf("%s.%d", list, i)
		unknown, err := config.Decode(item, e, place)
		if err == nil && e.title() == "" {
			err = fmt.Errorf("%s is left out, as it has no name", place)
		} else if err == nil && seen[strings.ToLower(e.title())] {
			err = fmt.Errorf("%s is left out, as %s is there twice", place, e.title())
		}
		if m.warn(file, unknown...); err != nil {
			m.warn(file, err.Error())
			m.faulty = true
			continue
		}
		seen[strings.ToLower(e.title())], entries = true, append(entries, e)
		c := e.shared()
		c.where = file + ": " + e.title()
		warnings, err := e.prepare()
		m.warn(c.where, warnings...)
		if err = cmp.Or(checkLimitKeys(unknown), err); err != nil {
			c.fault = fmt.Errorf("%s cannot be used: %w", c.where, err)
			m.warnings, m.faulty = append(m.warnings, c.fault.Error()), true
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
	m.mayUseHost = m.mayUseHost || r.Policy != sandboxOnly
	if r.Policy == hostOnly {
		m.needs = append(m.needs, grant.Host)
	} else {
		m.needs = slices.Concat(m.needs, grant.Set{grant.Exec}, networkNeeds(r.Command))
	}
	for _, name := range r.script.reads {
		if need, matters := grant.ForVariable(name); matters && name == strings.ToUpper(name) && !shellsOwn().MatchString(name) {
			m.needs = append(m.needs, need)
		}
	}
	m.needs = grant.NewSet(m.needs)
}

var shellsOwn = text.Pattern(`^(_|BASH\w*|E?UID|PPID|HOSTNAME|OSTYPE|IFS|LINENO|OLDPWD|OPTARG|OPTIND|PIPESTATUS|S?RANDOM|REPLY|SECONDS|EPOCH\w+)$`)

func (m *manifest) describe(path string) host.Manifest {
	described := host.Manifest{ID: host.IDFor(m.name), Name: m.name, Description: m.description, Off: m.off}
	if !install.IsManifestFile(path) {
		return described // It is an installed copy.
	}
	// A file that is broken for a moment keeps its grants, so that its last good version can stay.
	if len(m.providers) > 0 || m.digest == "" {
		described.WhenPlaced = append(described.WhenPlaced, grant.Conversation)
	}
	if m.mayUseHost {
		described.WhenPlaced = append(described.WhenPlaced, grant.Host)
	}
	return described
}

func (m *manifest) Digest() string                { return m.digest }
func (m *manifest) Engine() (name, reason string) { return "", "" }
func (m *manifest) Needs() grant.Set              { return m.needs }

func (m *manifest) Load(spec host.Spec) (plugin.Plugin, error) {
	if spec.Trial && m.faulty {
		return nil, errors.New(strings.Join(m.warnings, "\n"))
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
