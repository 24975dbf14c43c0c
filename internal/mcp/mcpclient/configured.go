package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

// Settings is the config's "mcp" section.
type Settings struct {
	// Servers are decoded one by one, so that a bad one fails only itself.
	Servers       config.Tree `json:"servers"`
	IdleTimeoutMS float64     `json:"sessionIdleTtlMs"`
}

// entry is mcp.servers.<name>, in OpenClaw's shape. Type and Disabled are as editors have them.
type entry struct {
	Enabled          *bool          `json:"enabled"`
	Disabled         bool           `json:"disabled"`
	Command          string         `json:"command"`
	Args             []any          `json:"args"`
	Env              map[string]any `json:"env"`
	Cwd              string         `json:"cwd"`
	WorkingDirectory string         `json:"workingDirectory"`
	URL              string         `json:"url"`
	Transport        string         `json:"transport"`
	Type             string         `json:"type"`
	Headers          map[string]any `json:"headers"`
	ConnectTimeoutMS float64        `json:"connectionTimeoutMs"`
	CallTimeoutMS    float64        `json:"requestTimeoutMs"`
	ToolFilter       struct {
		Include []string `json:"include"`
		Exclude []string `json:"exclude"`
	} `json:"toolFilter"`
}

// Plugins makes each server a plugin with the id "mcp-<name>". Relative paths start at base.
func (s Settings) Plugins(base string, unset config.Unsets) (plugins []host.Declared) {
	for _, name := range slices.Sorted(maps.Keys(s.Servers)) {
		format := &configured{name: name, base: base, idleTimeout: milliseconds(s.IdleTimeoutMS)}
		declared := host.Declared{Format: format, Key: "mcp.servers." + name}
		declared.ID, declared.Name = "mcp-"+host.IDFor(text.Head(name, 100)), name
		var written entry
		if declared.Warnings, declared.Err = config.Decode(s.Servers[name], &written, "mcp", "servers", name); declared.Err == nil {
			format.written, declared.Err = format.server(written)
		}
		if declared.Err = cmp.Or(unset.Under("mcp", "servers", name), declared.Err); declared.Err == nil {
			declared.Config, declared.Digest = format.written.asConfig(), host.Digest(format.written)
		}
		declared.Disabled = written.Disabled || written.Enabled != nil && !*written.Enabled
		plugins = append(plugins, declared)
	}
	return plugins
}

// configured is the [host.Format] and the [host.Code] of one server in the config.
type configured struct {
	name, base  string
	idleTimeout time.Duration
	written     Server
}

func (c *configured) server(e entry) (Server, error) {
	s := Server{
		Name: c.name, Command: strings.TrimSpace(e.Command), Env: asTexts(e.Env), URL: strings.TrimSpace(e.URL), Headers: asTexts(e.Headers),
		Transport: strings.ToLower(strings.TrimSpace(cmp.Or(e.Transport, e.Type))), Include: e.ToolFilter.Include, Exclude: e.ToolFilter.Exclude,
		ConnectTimeout: milliseconds(e.ConnectTimeoutMS), CallTimeout: milliseconds(e.CallTimeoutMS), IdleTimeout: c.idleTimeout,
	}
	if s.Transport == "http" {
		s.Transport = Streamable
	}
	if dir := cmp.Or(e.Cwd, e.WorkingDirectory); dir != "" {
		s.Dir, _ = home.Resolve(c.base, dir)
	}
	if filepath.Base(s.Command) != s.Command && s.Command != "" {
		s.Command, _ = home.Resolve(cmp.Or(s.Dir, c.base), s.Command)
	}
	if words := strings.Fields(e.Command); len(words) > 1 && len(e.Args) == 0 && !exists(s.program()) {
		return s, fmt.Errorf("mcp.servers.%s: there is no program of that name; if it is %q, put the other words of command in args", c.name, words[0])
	}
	for _, written := range e.Args {
		arg := fmt.Sprint(written)
		if strings.HasPrefix(arg, "~/") { // The server's own home is another.
			arg, _ = home.Resolve(c.base, arg)
		}
		s.Args = append(s.Args, arg)
	}
	if err := s.Validate(); err != nil {
		return s, fmt.Errorf("mcp.servers.%s: %w", c.name, err)
	}
	return s, nil
}

func milliseconds(count float64) time.Duration {
	return time.Duration(max(count, 0) * float64(time.Millisecond))
}

func asTexts(values map[string]any) map[string]string {
	texts := map[string]string{}
	for name, value := range values {
		if value != nil {
			texts[name] = fmt.Sprint(value)
		}
	}
	return texts
}

// asConfig is the plugin's config: the part of the entry whose addresses and paths are granted, and
// whose secrets are masked. The server's code is left out, since a path there is granted for writing.
func (s Server) asConfig() config.Tree {
	env, headers, args := config.Tree{}, config.Tree{}, []any{}
	for name, value := range s.Env {
		env[name] = value
	}
	for name, value := range s.Headers {
		headers[name] = value
	}
	for _, arg := range s.Args {
		if _, value, isFlag := strings.Cut(arg, "="); isFlag && strings.HasPrefix(arg, "-") {
			arg = value
		}
		if home.RealPath(arg) != s.script() {
			args = append(args, arg)
		}
	}
	return config.Tree{"url": s.URL, "args": args, "env": env, "headers": headers}
}

var scriptEndings = []string{".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".sh", ".php", ".jar"}

// script is the file that the command interprets, if there is one.
func (s Server) script() string {
	for _, arg := range s.Args {
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(s.Dir, arg)
		}
		if filepath.IsAbs(arg) && slices.Contains(scriptEndings, filepath.Ext(arg)) && exists(arg) {
			return home.RealPath(arg)
		}
	}
	return ""
}

// codeWithin finds what the program and the script that the owner named are made of.
func (s Server) codeWithin(rights *host.Confinement) (paths []string, err error) {
	for _, file := range []string{s.program(), s.script()} {
		if file == "" {
			continue
		}
		if slices.ContainsFunc(rights.Workspaces, func(workspace string) bool { return home.Contains(workspace, file) }) {
			return nil, fmt.Errorf("it runs %s, which the agent can rewrite; move that out of the workspace", file)
		}
		install := home.RealPath(installOf(file))
		if slices.ContainsFunc(slices.Concat(rights.Hide, rights.Workspaces), func(closed string) bool { return home.Contains(install, closed) }) {
			install = home.RealPath(file)
		}
		if !isSystems(install) {
			paths = append(paths, install)
		}
	}
	return paths, nil
}

func (*configured) Name() string { return "mcp" }

func (*configured) Read(string) (host.Manifest, error) { return host.Manifest{}, host.ErrNotThisFormat }

func (c *configured) Build(context.Context, host.Spec) (host.Code, error) { return c, nil }

func (*configured) Digest() string { return "" }

func (*configured) Engine() (name, reason string) { return "", "" }

func (c *configured) Needs() grant.Set { return c.written.Needs() }

func (c *configured) Load(spec host.Spec) (_ plugin.Plugin, err error) {
	server := c.written
	if server.Code, err = server.codeWithin(spec.Confinement); err != nil {
		return nil, err
	}
	// The plugin's config has its secrets in it too.
	var filled entry
	if err := json.Unmarshal(spec.Config, &filled); err != nil {
		return nil, errors.New("only its env and headers can be set as a plugin's config, each as env.NAME or headers.NAME")
	}
	server.Env, server.Headers = asTexts(filled.Env), asTexts(filled.Headers)
	for name, value := range server.Headers {
		if _, token, hasScheme := strings.Cut(value, " "); hasScheme && redact.NamesSecret(name) {
			spec.Redactor.AddLikely(token)
		}
	}
	key := host.Digest([]any{server, spec.Confinement.Key})
	if running, ok := spec.Running.(*sole); ok && running.key == key && !spec.Force {
		return running, nil
	}
	spec.Running = nil
	return &sole{New(spec, server), key}, server.Validate()
}

// sole is a plugin that is one server, and so has failed if that has.
type sole struct {
	*Pool
	key string
}

func (s *sole) ID() string    { return s.spec.ID }
func (s *sole) Health() error { return s.Trouble() }
