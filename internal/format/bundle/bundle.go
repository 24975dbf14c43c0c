// Package bundle loads plugins that are files rather than a program: Agent Plugins, with the parts
// for GoClaw and Copilot, older Copilot's plugins, and Claude Code's.
package bundle

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/mcp/mcpclient"
	"github.com/chela-gateway/chela/internal/part"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

var (
	// inert matches the files that no program runs unless it is told to: prose, pictures, and what editors and installs leave.
	inert = text.Pattern(`(?i)(\.(md|png|jpe?g|gif|webp|svg|ico|pdf|swp)|~|(^|/)(LICENSE|\.DS_Store))$|^\.chela-\w+\.json$`)
	// usesNetwork matches the marks of a program that goes online. Guards name curl too, but do not run it.
	usesNetwork = text.Pattern(`(?m)(^|[;&|(]|\bthen|\bexec)\s*(curl|wget|npx|uvx) +[\w"'$@-]|\b(urlopen|fetch|(requests|httpx)\.(get|post))\(`)
	scriptPath  = text.Pattern(`PLUGIN_ROOT\}?"?/([\w./-]+)`)
)

// Format is the [host.Format].
type Format struct{}

// Name implements [host.Format].
func (Format) Name() string { return "bundle" }

// Read implements [host.Format]. It leaves the Markdown files, which are many, for Build.
func (Format) Read(dir string) (host.Manifest, error) {
	b, err := open(dir)
	if b == nil {
		return host.Manifest{}, err
	}
	m := host.Manifest{Name: b.text("name"), Version: b.text("version"), Description: b.text("description"), HasHiddenFiles: true}
	if err == nil {
		m.ID = b.id()
	}
	m.ConfigSchema, m.Sensitive = b.configSchema()
	return m, err
}

// code is all that a bundle holds.
type code struct {
	*bundle
	skills []plugin.Skill
	parts  []part.Part
}

// Build implements [host.Format].
func (Format) Build(_ context.Context, spec host.Spec) (host.Code, error) {
	if running, ok := spec.Running.(*version); ok && !spec.FilesChanged {
		return running.code, nil
	}
	b, err := open(spec.Dir)
	if err != nil {
		return nil, err
	}
	c := &code{b, b.readSkills(), b.readParts(spec.ID)}
	b.warnOfTheRest()
	b.checkFileNames()
	c.checkUsedFiles()
	if b.file == standardManifest && b.fields["tools"] != nil {
		b.fault("the tools in %s are not loaded: their code must be in a plugin.js beside it", b.file)
	}
	if len(c.skills)+len(c.parts)+len(b.hooks)+len(b.servers)+len(b.warnings)+len(b.faults) == 0 {
		b.warn("it has no skill, command, subagent, instructions, hook or MCP server")
	}
	return c, nil
}

// Digest is empty, as nothing is built, and the host covers the folder itself.
func (*code) Digest() string { return "" }

func (*code) Engine() (name, reason string) { return "", "" }

func (c *code) Needs() (needs grant.Set) {
	for _, h := range c.hooks {
		needs = append(needs, grant.Exec, grant.Conversation, grant.Workspace)
		sources := []string{h.command}
		for _, match := range scriptPath().FindAllStringSubmatch(h.command, -1) {
			content, _ := skill.ReadFile(c.dir, match[1]) // One that cannot be read suggests nothing.
			sources = append(sources, content)
		}
		if slices.ContainsFunc(sources, usesNetwork().MatchString) {
			needs = append(needs, grant.Net)
		}
	}
	for _, s := range c.servers {
		needs = append(needs, s.needs()...)
	}
	return grant.NewSet(needs)
}

// Items implements [host.Itemized].
func (c *code) Items() (items []host.Item) {
	for _, h := range c.hooks {
		items = append(items, c.program(h.name, h.describe()))
	}
	for _, s := range c.servers {
		if s.Command == "" {
			items = append(items, host.Item{Name: s.item(), Runs: s.describe()})
		} else {
			items = append(items, c.program(s.item(), s.describe()))
		}
	}
	return items
}

// program covers every file that could be code, since there is no telling what a script loads.
func (c *code) program(name, runs string) host.Item {
	return host.Item{Name: name, Runs: runs, Uses: func(file string) bool {
		return !inert().MatchString(file) && !slices.Contains(c.declarations, file) || strings.Contains(runs, path.Base(file))
	}}
}

func (c *code) Load(spec host.Spec) (plugin.Plugin, error) {
	key := host.Digest([]any{spec.Approved, spec.Config, spec.Confinement.Key})
	if running, ok := spec.Running.(*version); ok && !spec.Force && running.code == c && running.key == key {
		return running, nil
	}
	spec.Running = nil
	v := &version{code: c, id: spec.ID, key: key}
	values := c.values(spec)
	for _, h := range c.hooks {
		if spec.Approved[h.name] != "" {
			kept, _ := lru.New[string, string](keptTexts)
			v.runners = append(v.runners, runner{commandHook: h, values: values, confinement: spec.Confinement, kept: kept})
		}
	}
	var servers []mcpclient.Server
	for _, s := range c.servers {
		if spec.Approved[s.item()] == "" {
			continue
		}
		resolved, err := s.resolve(values)
		if err != nil {
			v.unmet = append(v.unmet, fmt.Sprintf("%s cannot start: %v", s.item(), err))
			continue
		}
		// Claude Code's skills and subagents name the tools as it does.
		if resolved.Digest = spec.Approved[s.item()]; !c.standard {
			resolved.Prefix = "mcp__plugin_" + spec.ID + "_" + strings.TrimPrefix(s.item(), "mcp:") + "__"
		}
		servers = append(servers, resolved)
	}
	v.Pool = mcpclient.New(spec, servers...)
	return v, nil
}

// A version is a bundle with one config and one set of approved items.
type version struct {
	*mcpclient.Pool
	code    *code
	id, key string
	runners []runner
	unmet   []string
}

func (v *version) ID() string { return v.id }

func (v *version) Register(api plugin.API) error {
	registrar := api.(host.Registrar)
	for _, warning := range slices.Concat(v.unmet, v.code.warnings) {
		api.Warn(warning)
	}
	for _, fault := range v.code.faults {
		api.Fault(fault)
	}
	root := v.code.dir
	for _, s := range v.code.skills {
		s.Name, s.Vars = v.id+":"+s.Name, map[string]string{"CLAUDE_PLUGIN_ROOT": root, rootVariable: root}
		api.RegisterSkill(s)
	}
	for _, p := range v.code.parts {
		registrar.AddPart(p)
	}
	for _, r := range v.runners {
		r.subscribe(registrar)
	}
	return v.Pool.Register(api)
}
