package host

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

func (r *record) RegisterWebhook(w plugin.Webhook) {
	if w.Path != "" {
		w.Path = path.Join("/", w.Path)
	}
	// Under /plugins/ each plugin has places under its id and its channels' ids, and the root is the gateway's.
	place, underPlugins := placeOf(w.Path)
	isOthers := w.Path == "/" || underPlugins && place != r.id && !slices.Contains(r.declaredChannels, place)
	r.declare("route "+w.Path, w.Serve != nil && !isOthers, "a handler, and a path that is not / or another plugin's", func() { r.webhooks = append(r.webhooks, w) })
}

func placeOf(path string) (name string, underPlugins bool) {
	rest, underPlugins := strings.CutPrefix(path+"/", "/plugins/")
	name, _, _ = strings.Cut(rest, "/")
	return name, underPlugins
}

func (r *record) RegisterCLI(c plugin.CLICommand) {
	r.declare("CLI command "+c.Name, validCommand().MatchString(c.Name) && c.Run != nil, "a function, and a name of letters, digits, _, - and :", func() { r.cli = append(r.cli, c) })
}

func (r *record) RegisterLogin(l plugin.Login) {
	r.declare("provider "+l.Provider, validID().MatchString(l.Provider) && l.Run != nil, "a function and an id", func() { r.logins = append(r.logins, l) })
}

func (r *record) RegisterSkill(s plugin.Skill) {
	r.declare("skill "+s.Name, s.Name != "" && (s.Dir != "" || s.Files != nil), "a name, and a folder or files", func() { r.skills = append(r.skills, s) })
}

func (r *registry) addExtensions(owner *record) {
	for _, webhook := range owner.webhooks {
		place, _ := placeOf(webhook.Path)
		switch {
		case webhook.Path == "":
			r.catchAlls = append(r.catchAlls, owned[plugin.Webhook]{webhook, owner})
		case place != owner.id && r.byID[place] != nil:
			r.clash(owner, "route", webhook.Path, "plugin "+place)
		default:
			r.webhooks.claim(r, owner, webhook.Path, webhook)
		}
	}
	for _, command := range owner.cli {
		r.cli.claim(r, owner, command.Name, command)
	}
	for _, login := range owner.logins {
		r.logins.claim(r, owner, login.Provider, login)
	}
	for _, skill := range owner.skills {
		r.skills.claim(r, owner, skill.Name, skill)
	}
}

// A Skill is one of a plugin's.
type Skill struct {
	plugin.Skill
	Plugin string
}

// Skills lists the plugins' skills for an agent, those of the program itself first.
func (h *Host) Skills(agentID string) (skills []Skill) {
	for _, skill := range h.current().skills.inOrder {
		if skill.owner.serves(plugin.Caller{AgentID: agentID}) {
			skills = append(skills, Skill{skill.value, skill.owner.id})
		}
	}
	return skills
}

// An Edition stands for the plugins and the config in force. It compares equal until either changes.
type Edition struct {
	registry *registry
	config   *Config
}

// Edition returns the present one.
func (h *Host) Edition() Edition { return Edition{h.current(), h.config.Load()} }

// webhookFor finds the exact path, or else the longest prefix.
func (r *registry) webhookFor(requested string) (owned[plugin.Webhook], bool) {
	requested = path.Join("/", requested)
	for claimed := requested; claimed != "/"; claimed = path.Dir(claimed) {
		if found, ok := r.webhooks.find(claimed); ok && (claimed == requested || found.value.Prefix) {
			return found, true
		}
	}
	return owned[plugin.Webhook]{}, false
}

// ServeWebhook passes a request to the plugin that claims its path, and reports
// whether one did. Unless the path is public, admit must let the request in.
func (h *Host) ServeWebhook(w http.ResponseWriter, request *http.Request, admit func() bool) bool {
	found, ok := acquire(request.Context(), h, func(r *registry) (owned[plugin.Webhook], bool) { return r.webhookFor(request.URL.Path) })
	if !ok {
		return false
	}
	defer found.owner.release()
	if (found.value.Public || admit()) && !found.value.Serve(w, request) {
		http.NotFound(w, request)
	}
	return true
}

// CatchAlls are the handlers that are offered unclaimed requests, in order.
func (h *Host) CatchAlls() (handlers []func(http.ResponseWriter, *http.Request) bool) {
	for _, catchAll := range h.current().catchAlls {
		handlers = append(handlers, func(w http.ResponseWriter, request *http.Request) bool {
			if !catchAll.owner.hold() {
				return false
			}
			defer catchAll.owner.release()
			return catchAll.value.Serve(w, request)
		})
	}
	return handlers
}

// CLICommands lists the plugins' CLI commands that are known so far.
func (h *Host) CLICommands(ctx context.Context) (commands []plugin.CLICommand) {
	h.wait(ctx, nil, false)
	for _, command := range h.current().cli.inOrder {
		commands = append(commands, command.value)
	}
	return commands
}

// RunCLI runs a plugin's CLI command, for as long as it takes. It returns [ErrUnknown] if there is none.
func (h *Host) RunCLI(ctx context.Context, name string, args []string, terminal plugin.Terminal) (int, error) {
	found, ok := acquire(ctx, h, func(r *registry) (owned[plugin.CLICommand], bool) { return r.cli.find(name) })
	if !ok {
		return 0, ErrUnknown
	}
	defer found.owner.release()
	return isolate.Call(ctx, isolate.Forever, func(ctx context.Context) (int, error) { return found.value.Run(ctx, args, terminal) })
}

// Logins lists the providers that plugins can sign in to.
func (h *Host) Logins(ctx context.Context) []string {
	h.Settle(ctx)
	return slices.Sorted(maps.Keys(h.current().logins.byName))
}

// Login signs in to a plugin's provider.
func (h *Host) Login(ctx context.Context, provider, method string, terminal plugin.Terminal) (plugin.Credentials, error) {
	found, ok := acquire(ctx, h, func(r *registry) (owned[plugin.Login], bool) { return r.logins.find(provider) })
	if !ok {
		return plugin.Credentials{}, fmt.Errorf("no plugin signs in to %q%s; for a service with an API key, use `chela secrets set`", provider, text.Suggest(provider, h.Logins(ctx)))
	}
	defer found.owner.release()
	return isolate.Call(ctx, isolate.Forever, func(ctx context.Context) (plugin.Credentials, error) { return found.value.Run(ctx, method, terminal) })
}

func (r *registry) findChannel(name string) (owned[*service], bool) {
	if found, ok := r.channels.find(name); ok {
		return found, true
	}
	for _, found := range r.channels.inOrder {
		if aliased, ok := found.value.channel.(plugin.Aliased); ok && slices.Contains(aliased.Aliases(), name) {
			return found, true
		}
	}
	return owned[*service]{}, false
}
