package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/time/rate"

	"github.com/chela-gateway/chela/internal/egress"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	systemPath = "/usr/local/bin:/usr/bin:/bin"
	// A plugin that is refused in a loop gets this many audit entries, and then one a second.
	denialBurst = 100
	maxAction   = 500
)

// Confinement is a plugin's rights, in the form in which they are enforced.
type Confinement struct {
	grant.Access
	// Transport is for its HTTP requests. Beyond Access.Network, which its
	// programs get, it reaches the local URLs that its code names.
	Transport *http.Transport
	// Grants are what it was worked out from.
	Grants grant.Set
	// Key changes when any of this does.
	Key string

	// view is the config as the plugin may see it, less its secrets.
	view    []byte
	denials *warningList
	// furnished is [Confinement.Furnish], run once.
	furnished func() error
	findNode  func(context.Context) (node string, readable []string, preload string, err error)
	// checkCode is set for code that the agent could change. It fails once that is not as approved.
	checkCode func() error
	// withoutHost is set if it has the grant host.
	withoutHost *Confinement
}

// WithoutHost is for a program that must be sandboxed, whatever else its plugin may do.
func (c *Confinement) WithoutHost() *Confinement { return cmp.Or(c.withoutHost, c) }

func (h *Host) confine(cfg *Config, w want, has grant.Set, private string) *Confinement {
	c := &Confinement{Grants: has, denials: &warningList{}, Access: grant.Access{
		Label: w.ID, Code: w.dir, Home: private, Dir: private,
		Read: has.Arguments(grant.Read), Write: append(has.Arguments(grant.Write), private),
		Hide: slices.Concat(cfg.Protected, w.neighbours), Workspaces: cfg.Workspaces,
		Exec: has.Has(grant.Exec), Host: has.Has(grant.Host),
	}}
	c.furnished = sync.OnceValue(c.Furnish)
	c.findNode = func(ctx context.Context) (string, []string, string, error) {
		return h.options.LendNode(ctx, h.config.Load().Plugins.NodePath)
	}
	if w.dir != "" {
		c.Read = append(c.Read, w.dir)
	}
	if workspaces := cfg.workspacesFor(w); has.Has(grant.Workspace) && len(workspaces) > 0 {
		c.Dir, c.Write = workspaces[0], append(c.Write, workspaces...)
	}
	for _, port := range has.Arguments(grant.Listen) {
		number, _ := strconv.Atoi(port)
		c.Listen = append(c.Listen, number)
	}
	c.Env = c.environment(w)
	key, _ := json.Marshal([]any{has, w.entry.Consent.Author, w.named, w.written, c.Read, c.Write, c.Hide, c.Env})
	c.Key = string(key)

	c.Deny = h.denier(w.ID, c.denials)
	c.Missed = func(path string) { c.noteHidden(w.ID, path) }
	policy := egress.Policy{Public: has.Has(grant.Net), Services: w.named.Without(w.revoked).Arguments(grant.Net)}
	if c.Host {
		policy = egress.Policy{Unlimited: true}
		c.withoutHost = h.confine(cfg, w, has.Without(grant.Set{grant.Host}), private)
		c.withoutHost.Deny = c.Deny
	}
	guard := func(inferred grant.Set) *egress.Guard {
		policy.Inferred = inferred.Arguments(grant.Net)
		return &egress.Guard{Policy: policy, Deny: func(d egress.Denial) error { return c.Deny("connect to "+d.Address, grant.Grant(d.Grant)) }}
	}
	c.Network, c.Transport = guard(has.Where(w.written.Has)), guard(has).Transport()
	return c
}

func (c *Confinement) environment(w want) map[string]string {
	state := filepath.Join(c.Home, ".openclaw")
	env := map[string]string{
		"HOME": c.Home, "PWD": c.Dir, "PATH": systemPath, "LANG": "C.UTF-8",
		"OPENCLAW_STATE_DIR": state, "CLAWDBOT_STATE_DIR": state,
	}
	if c.Host {
		env["PATH"] = os.Getenv("PATH")
	}
	if c.Dir != c.Home {
		env["OPENCLAW_WORKSPACE"] = c.Dir
	}
	maps.Copy(env, w.env)
	return env
}

// denier makes the function through which every refusal of a plugin goes.
func (h *Host) denier(id string, denials *warningList) func(string, grant.Grant) error {
	allowance := rate.NewLimiter(1, denialBurst)
	return func(action string, cure grant.Grant) error {
		action = text.OneLine(text.Shorten(action, maxAction))
		denial := fmt.Sprintf("plugin %s may not %s; to allow it, run `%s`", id, action, GrantCommand(id, cure))
		if denials.add(denial) {
			h.options.Log.Warn(denial)
		}
		if allowance.Allow() {
			h.options.Audit("denial", id, denial)
		}
		return errors.New(denial)
	}
}

// noteHidden warns when a plugin looks in its own home for something that the owner has in theirs.
func (c *Confinement) noteHidden(id, path string) {
	userHome, err := os.UserHomeDir()
	name, _ := filepath.Rel(c.Home, path)
	first, _, _ := strings.Cut(filepath.ToSlash(name), "/")
	if err != nil || !filepath.IsLocal(name) || slices.Contains([]string{".openclaw", ".clawdbot", "tmp"}, first) {
		return
	}
	theirs := filepath.Join(userHome, name)
	if _, err := os.Lstat(theirs); err == nil && !isUnder(c.Hide, theirs) {
		c.denials.add(fmt.Sprintf("it looked for ~/%s in its own home, and yours is hidden from it; to share it, run `%s`", name, GrantCommand(id, grant.Read.For(theirs))))
	}
}

// Furnish lays out the private folder as plugins expect a home to be, with
// what was granted linked in. The plugin can write there, so no link is followed out of it.
func (c *Confinement) Furnish() error {
	if err := errors.Join(os.MkdirAll(c.Home, 0o700), os.MkdirAll(c.Dir, 0o700)); err != nil {
		return err
	}
	for _, path := range c.Write {
		// A plugin cannot make the folders that lead to what it was granted. If they cannot be made, its write says why.
		if parent := filepath.Dir(path); home.RealPath(parent) == parent && !isUnder(c.Hide, parent) {
			_ = os.MkdirAll(parent, 0o700)
		}
	}
	root, err := os.OpenRoot(c.Home)
	if err != nil {
		return err
	}
	defer root.Close()

	links := map[string]string{".clawdbot": ".openclaw", ".openclaw/clawdbot.json": "openclaw.json"}
	if c.Dir != c.Home {
		links[".openclaw/workspace"] = c.Dir
	}
	if userHome, err := os.UserHomeDir(); err == nil {
		for _, path := range slices.Concat(c.Read, c.Write) {
			if name, _ := filepath.Rel(userHome, path); home.Contains(userHome, path) && name != "." && !isUnder(c.Hide, path) {
				links[name] = path
			}
		}
	}
	// What the plugin has put in the way is its own affair, so failures here are passed over.
	for _, name := range slices.Sorted(maps.Keys(links)) {
		if target, err := root.Readlink(name); err == nil && target != links[name] {
			_ = root.Remove(name)
		}
		_ = root.MkdirAll(filepath.Dir(name), 0o700)
		_ = root.Symlink(links[name], name)
	}
	_ = writeNew(root, ".openclaw/openclaw.json", c.view)
	return nil
}

func writeNew(root *os.Root, name string, data []byte) error {
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
