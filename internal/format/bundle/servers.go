package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/mcp/mcpclient"
	"github.com/chela-gateway/chela/internal/text"
)

const maxServers = 64

var (
	defaultServerFiles = []string{"mcp.json", ".mcp.json"}
	serverName         = text.Pattern(`^\w[\w. -]{0,63}$`)
)

// A server is an entry of an mcp.json, with its placeholders still in it.
type server struct {
	Type    string            `json:"type"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	Cwd     string            `json:"cwd"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`

	name, file string
	// standard is true if its file declares the Agent Plugins schema.
	standard bool
	// shellInputs are those that a shell reads from variables.
	shellInputs []string
}

func (b *bundle) readServers() {
	for _, d := range b.documents("mcpServers", defaultServerFiles) {
		schema, _ := d.tree["$schema"].(string)
		standard := strings.HasPrefix(schema, schemaSite)
		entries, wrapped := d.tree["mcpServers"].(config.Tree)
		if !wrapped && !standard {
			entries, wrapped = d.tree["servers"].(config.Tree) // VS Code's own key.
		}
		if standard && (schema != serversSchema || !wrapped) {
			b.fault("%s is not loaded: it must have mcpServers, and %s as its $schema", d.file, serversSchema)
			continue
		} else if !wrapped {
			entries = config.Without(d.tree, "$schema")
		}
		for _, name := range sortedKeys(entries) {
			s := &server{name: name, file: d.file, standard: standard}
			err := b.takeServer(s, entries[name])
			i := slices.IndexFunc(b.servers, func(other *server) bool { return other.name == name })
			switch {
			case err != nil:
				b.fault("%s: the MCP server %s is not loaded: %v", d.file, name, err)
			case i < 0:
				b.servers = append(b.servers, s)
			case b.servers[i].describe() != s.describe():
				b.fault("%s: the MCP server %s is not loaded: %s has one of that name", d.file, name, b.servers[i].file)
			}
		}
	}
}

func (b *bundle) takeServer(s *server, entry any) error {
	unknown, err := config.Decode(entry, s, s.name)
	s.Type = strings.ToLower(strings.TrimSpace(s.Type))
	switch {
	case err != nil:
		return err
	case len(b.servers) == maxServers:
		return fmt.Errorf("a plugin may have %d", maxServers)
	case !serverName().MatchString(s.name):
		return errors.New("its name must be at most 64 letters, digits, spaces, dots, dashes or underscores")
	case (s.Command == "") == (s.URL == ""):
		return errors.New("it needs either a command or a url")
	case !slices.Contains([]string{"", "stdio", "local", "http", mcpclient.Streamable, mcpclient.SSE}, s.Type):
		return fmt.Errorf("its type is %q, and Chela speaks stdio, http and sse", s.Type)
	case s.standard && len(unknown) > 0:
		return errors.New("Agent Plugins allows no other keys: " + strings.Join(unknown, "; "))
	}
	for _, warning := range unknown {
		b.warn("%s: %s", s.file, warning)
	}
	if s.standard {
		if err := s.checkStandard(); err != nil {
			return err
		}
	}
	if s.Command == "" {
		return nil
	}
	argv := append([]string{s.Command}, s.Args...)
	if i := programAt(argv); i >= 0 && (fromProject().MatchString(argv[i]) || fromProject().MatchString(s.Cwd+"/") && !strings.ContainsAny(argv[i][:min(1, len(argv[i]))], "$/")) {
		return errUnapprovable(argv[i])
	}
	if i := shellTextAt(argv); i > 0 {
		s.shellInputs = inputsIn(argv[i])
		s.Args[i-1], err = (&script{root: b.dir, bases: []string{"."}}).rewrite(argv[i])
	}
	return err
}

func (s *server) checkStandard() error {
	isInside := func(name string) bool { return strings.HasPrefix(name, "./") && filepath.IsLocal(name) }
	cwd := strings.NewReplacer("${"+rootVariable+"}", ".", "${"+dataVariable+"}", ".").Replace(cmp.Or(s.Cwd, "."))
	address, _ := url.Parse(placeholder().ReplaceAllString(s.URL, "x"))
	switch {
	case s.Type == "" || (s.Type == "stdio") != (s.Command != ""):
		return errors.New(`it needs the type "stdio" with a command, or "streamable-http" or "sse" with a url`)
	case s.Command != "" && strings.ContainsAny(s.Command, `/\ $`) && !isInside(s.Command):
		return errors.New("its command must be one bare name, or a path in the plugin that starts with ./")
	case !isInside(cwd + "/"):
		return fmt.Errorf("its cwd must start with ./, ${%s} or ${%s}, and stay there", rootVariable, dataVariable)
	case s.Env[rootVariable]+s.Env[dataVariable] != "":
		return fmt.Errorf("its env may not set %s or %s", rootVariable, dataVariable)
	case s.URL != "" && (address == nil || address.User != nil || address.Fragment != "" || address.Scheme != "https" && !isLoopback(address.Hostname())):
		return errors.New("its url must be https unless it is on this machine, with no user and no fragment")
	}
	return nil
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}

func (s *server) item() string { return "mcp:" + strings.ReplaceAll(s.name, " ", "-") }

func (s *server) texts() []string {
	return slices.Concat([]string{s.Command, s.Cwd, s.URL}, s.Args, slices.Collect(maps.Values(s.Env)), slices.Collect(maps.Values(s.Headers)))
}

// describe is what the owner approves.
func (s *server) describe() string {
	if s.URL != "" {
		return visible(append([]string{"connects to " + s.URL}, assignments("with the header ", ": ", s.Headers)...))
	}
	lines := []string{"starts: " + quoteWords(append([]string{s.Command}, s.Args...))}
	if s.Cwd != "" {
		lines = append(lines, "in "+s.Cwd)
	}
	return visible(append(lines, assignments("with ", "=", s.Env)...))
}

func (s *server) needs() grant.Set {
	// The default of an address is where it will most likely connect.
	address := (&filler{}).fill(s.URL)
	needs := mcpclient.Server{Command: s.Command, URL: cmp.Or(address, s.URL)}.Needs()
	if s.Command != "" && len(inputsIn(s.texts()...)) > 0 {
		needs = append(needs, grant.Net) // A key is for some service.
	}
	for _, written := range placeholder().FindAllString(strings.Join(s.texts(), "\n"), -1) {
		if fromProject().MatchString(written + "/") {
			needs = append(needs, grant.Workspace)
		}
	}
	return needs
}

// resolve fills in the placeholders. A program starts in the plugin's folder, where the agent cannot steer it.
func (s *server) resolve(v values) (mcpclient.Server, error) {
	f := filler{values: v, standard: s.standard}
	resolved := mcpclient.Server{Name: s.name, URL: f.fill(s.URL), Headers: f.fillAll(s.Headers, map[string]string{})}
	maps.DeleteFunc(resolved.Headers, func(_, value string) bool { return value == "" })
	if s.Type == mcpclient.SSE || s.Type == mcpclient.Streamable {
		resolved.Transport = s.Type
	}
	if s.Command == "" {
		return resolved, cmp.Or(f.err, resolved.Validate())
	}
	env, err := v.exported(s.shellInputs)
	if err != nil {
		return resolved, err
	}
	resolved.Command, resolved.Dir, resolved.Env = f.fill(s.Command), f.fill(s.Cwd), f.fillAll(s.Env, env)
	if strings.Contains(resolved.Command, "/") && !filepath.IsAbs(resolved.Command) {
		resolved.Command = filepath.Join(v.root, resolved.Command)
	}
	if !filepath.IsAbs(resolved.Dir) {
		resolved.Dir = filepath.Join(v.root, resolved.Dir)
	}
	shellText := shellTextAt(append([]string{s.Command}, s.Args...)) - 1
	for i, arg := range s.Args {
		if i != shellText {
			arg = f.fill(arg)
		}
		resolved.Args = append(resolved.Args, arg)
	}
	return resolved, f.err
}
