package host

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/guard/adminhook"
	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/plugin"
)

// Settings is the config's "plugins" section.
type Settings struct {
	Enabled *bool    `json:"enabled"`
	Allow   []string `json:"allow"`
	Deny    []string `json:"deny"`
	Load    struct {
		Paths []string `json:"paths"`
	} `json:"load"`
	// Slots names the one plugin that runs of each exclusive kind, or "none".
	Slots map[string]string `json:"slots"`
	// Dir is read in place of plugins/.
	Dir      string `json:"dir"`
	NodePath string `json:"nodePath"`
	// Links are the folders of `plugins install --link`, by plugin id.
	Links map[string]string `json:"links"`
	// Entries are decoded one by one, so that a bad one fails only its plugin.
	Entries config.Tree `json:"entries"`
}

// Entry is plugins.entries.<id>.
type Entry struct {
	Enabled *bool             `json:"enabled"`
	Config  config.Tree       `json:"config"`
	Env     map[string]string `json:"env"`
	Engine  string            `json:"engine"`
	Grants  []string          `json:"grants"`
	Revoked []string          `json:"revoked"`
	Consent Consent           `json:"consent"`
	// Agents, unless it is absent, are the only ones that it is on for.
	Agents []string `json:"agents"`
}

// Config is all that the host takes from the gateway's config.
type Config struct {
	Plugins  Settings
	Declared []Declared
	Unset    config.Unsets
	// BaseDir is where relative paths start.
	BaseDir string
	// Workspaces are the agents', the default one's first, and Protected is the
	// state folder and the config file. All have their links resolved.
	Workspaces, Protected []string
	// AgentsIn lists the agents of each workspace.
	AgentsIn map[string][]string
	// Channels is the config's section of that name.
	Channels map[string]config.Tree
	// Policies are by agent id.
	Policies                map[string]policy.Policy
	ToolTimeout, AskTimeout time.Duration
	// AdminHooks run after the plugins' guards, and AdminRules are what they were made from.
	AdminHooks hook.Bus
	AdminRules []adminhook.Rule
	// Public is the part of the config that every plugin may see.
	Public config.Tree
	// Provider gives a model provider's settings, key included, to a plugin that was granted them.
	Provider     func(id string) config.Tree
	SampleCaller plugin.Caller
}

// want is how a plugin should be, going by its manifest and the config.
type want struct {
	source
	entry Entry
	given
	// config and env have the plugin's secrets in them.
	config    config.Tree
	env       map[string]string
	providers config.Tree
	// channels has its own channels' config.
	channels config.Tree
	// neighbours are the other plugins' folders that its grants would otherwise open.
	neighbours []string
	// agentWritable is true if its code and a workspace overlap.
	agentWritable bool
	// audience is nil if it is on for every agent.
	audience []string
	// off says why the plugin is disabled, if it is.
	off string
	// fingerprint changes when anything but the plugin's code calls for a new load.
	fingerprint string
}

// wantFor takes the plugin's entry in the config, its secrets, and what the plugins have divided among themselves.
func (h *Host) wantFor(c *Config, found source, entry any, secrets map[string]string, shared shares) want {
	w := want{source: found}
	path := []string{"plugins", "entries", found.ID}
	warnings, decodeErr := config.Decode(entry, &w.entry, path...)
	w.Warnings = slices.Concat(w.Warnings, warnings)
	// In a workspace, the agent could have put a link on the way to it.
	w.placed = w.placed && len(w.WhenPlaced) > 0 && !w.entry.Consent.Fixed && !passesThrough(c.Workspaces, w.path)
	w.audience, warnings = c.audience(w)
	w.Warnings = append(w.Warnings, warnings...)
	w.off = cmp.Or(c.whyOff(found), shared.whyDisplaced(found))
	for kind, key := range slotKeys {
		if w.Kind == "" && c.Plugins.Slots[key] == w.ID {
			w.Kind = kind // Many published manifests leave it out.
		}
	}
	w.channels = shared.channelsOf(c, found.ID)
	w.config = w.WithSecrets(w.entry.Config, secrets)
	w.declared.applyTo(&w)
	w.adoptChannel(shared, secrets)

	var grantErr error
	w.given, grantErr = c.givenTo(w)
	w.Warnings = append(w.Warnings, w.leftOut...)
	// What the plugin saved itself comes in only now, so that it grants nothing.
	w.config = config.Merge(SavedIn(secrets), w.config)
	h.shareSecrets(c, &w, secrets)
	w.learnSecrets(h.options.Redactor)
	w.off = cmp.Or(w.off, c.whyUnmet(w))

	paths := grant.NewSet(w.named, w.written)
	opened := slices.Concat(paths.Arguments(grant.Read), paths.Arguments(grant.Write), []string{w.dir})
	w.neighbours = slices.DeleteFunc(slices.Clone(shared.outside), func(dir string) bool { return home.Contains(dir, w.dir) || !isUnder(opened, dir) })
	w.agentWritable = w.dir != "" && slices.ContainsFunc(c.Workspaces, func(workspace string) bool {
		return home.Contains(workspace, w.dir) || home.Contains(w.dir, workspace)
	})
	w.err = cmp.Or(w.err, h.checkTakeover(c, w), c.checkPlace(w.dir), decodeErr, c.Unset.Under(path...), grantErr)
	for channel := range w.channels {
		w.err = cmp.Or(w.err, c.Unset.Under("channels", channel))
	}

	fingerprint, _ := json.Marshal([]any{w.dir, w.declared.Digest, w.placed, w.Manifest, w.entry, w.audience, w.Warnings, w.leftOut, w.config, w.env, w.providers, w.channels, c.Plugins.NodePath, w.neighbours, c.Workspaces, w.off, fmt.Sprint(w.err)})
	w.fingerprint = string(fingerprint)
	return w
}

// shareSecrets fills in the plugin's own variables, and what of the owner's it was granted.
func (h *Host) shareSecrets(c *Config, w *want, secrets map[string]string) {
	granted := w.named.Without(w.revoked)
	w.env, w.providers = map[string]string{}, config.Tree{}
	for _, name := range granted.Arguments(grant.Env) {
		if value := h.options.Secrets.Getenv(name); value != "" {
			w.env[name] = value
		} else {
			w.Warnings = append(w.Warnings, fmt.Sprintf("env:%s is granted but has no value; set one with `chela secrets set %[1]s`", name))
		}
	}
	for name, value := range secrets {
		if !strings.Contains(name, ".") {
			w.env[name] = value
		}
	}
	maps.Copy(w.env, w.entry.Env)
	if granted.Has(grant.Google) && !h.options.SignedInToGoogle() {
		w.Warnings = append(w.Warnings, "google is granted, but nobody is signed in; run `chela google login`")
	}
	for _, id := range granted.Arguments(grant.Provider) {
		w.providers[id] = c.Provider(id)
	}
}

// checkPlace refuses a folder from which a plugin could import Chela's own files.
func (c *Config) checkPlace(dir string) error {
	for _, protected := range c.Protected {
		if dir != "" && home.Contains(dir, protected) {
			return fmt.Errorf("its folder holds %s, which a plugin must not read; move one of them", protected)
		}
	}
	return nil
}

func (c *Config) whyOff(found source) string {
	listed := func(ids []string) bool {
		return slices.ContainsFunc(ids, func(id string) bool { return strings.EqualFold(strings.TrimSpace(id), found.ID) })
	}
	entry, _ := c.Plugins.Entries[found.ID].(config.Tree)
	switch {
	case config.Respell[Entry](entry)["enabled"] == false:
		return "plugins.entries." + found.ID + ".enabled is false"
	case listed(c.Plugins.Deny):
		return "plugins.deny has it"
	case found.bundled:
		return ""
	case c.Plugins.Enabled != nil && !*c.Plugins.Enabled:
		return "plugins.enabled is false"
	case len(c.Plugins.Allow) > 0 && !listed(c.Plugins.Allow):
		return "plugins.allow does not list it"
	case found.Off != "" && config.Respell[Entry](entry)["enabled"] != true:
		return fmt.Sprintf("%s; `chela plugins enable %s` overrides that", found.Off, found.ID)
	}
	return ""
}
