package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/plugin"
)

// ErrUnknown is returned for a command or method that no plugin has.
var ErrUnknown = errors.New("no plugin has it")

// Emit runs an event's hooks, and leaves their changes in it. It fails only when a guard denies.
func (h *Host) Emit(ctx context.Context, event *plugin.Event) error {
	if event.Name == plugin.BeforeToolCall {
		h.awaitGuards(ctx)
	}
	for {
		r := h.current()
		if release, ok := r.holdHooks(event.Name); ok {
			defer release()
			return r.hooks.Emit(ctx, event)
		}
	}
}

// Hooked reports whether any plugin has a hook on an event.
func (h *Host) Hooked(event plugin.HookEvent) bool { return len(h.current().hooks[event]) > 0 }

// awaitGuards keeps a call from slipping past a guard that is still loading for the first time.
func (h *Host) awaitGuards(ctx context.Context) {
	if !h.settledOnce.Load() {
		h.Settle(ctx)
		h.settledOnce.Store(ctx.Err() == nil)
	}
}

func (r *registry) holdHooks(event plugin.HookEvent) (release func(), ok bool) {
	var held []*record
	release = func() {
		for _, owner := range held {
			owner.release()
		}
	}
	for _, handler := range r.hooks[event] {
		owner := r.byID[handler.Plugin]
		if !owner.hold() {
			release()
			return nil, false
		}
		held = append(held, owner)
	}
	return release, true
}

// Commands lists those of the plugins and the workspace that a caller's agent has.
func (h *Host) Commands(ctx context.Context, caller plugin.Caller) (commands []plugin.Command) {
	h.Settle(ctx)
	for _, command := range h.current().commands.inOrder {
		if command.owner.serves(caller) {
			commands = append(commands, command.value)
		}
	}
	return append(commands, h.promptCommands(caller)...)
}

// RunCommand answers "/name". It returns [ErrUnknown] if the message is not a plugin's command.
func (h *Host) RunCommand(ctx context.Context, name string, call plugin.CommandCall) (plugin.Reply, error) {
	found, ok := acquire(ctx, h, func(r *registry) (owned[plugin.Command], bool) {
		found, ok := r.commands.find(strings.ToLower(name))
		return found, ok && found.owner.serves(call.Caller)
	})
	if !ok {
		return h.runPromptCommand(name, call)
	}
	defer found.owner.release()
	command := found.value
	switch {
	case call.Args != "" && !command.AcceptsArgs:
		return plugin.Reply{}, ErrUnknown
	case !command.Public && !call.Caller.Owner:
		return plugin.Reply{Text: "Only the owner may use /" + command.Name + "."}, nil
	}
	began := time.Now()
	reply, err := isolate.Call(ctx, h.config.Load().ToolTimeout, func(ctx context.Context) (plugin.Reply, error) { return command.Run(ctx, call) })
	found.owner.meter.Note(began, h.options.Redactor.Error(err))
	if err != nil {
		return reply, fmt.Errorf("/%s (plugin %s) failed: %w", command.Name, found.owner.id, err)
	}
	reply.MediaURLs = slices.DeleteFunc(slices.Clone(reply.MediaURLs), func(media string) bool { return !found.owner.mayAttach(media) })
	return reply, nil
}

// mayAttach keeps a plugin from having a client fetch for it a file that it cannot read itself.
func (r *record) mayAttach(media string) bool {
	address, err := url.Parse(media)
	if err == nil && slices.Contains([]string{"http", "https", "data"}, address.Scheme) {
		return true
	}
	if err == nil && address.Scheme == "file" {
		media = address.Path
	}
	if filepath.IsAbs(media) && r.confinement.CanRead(media) {
		return true
	}
	_ = r.confinement.Deny("attach "+media, grant.Read.For(media)) // It shows in the warnings.
	return false
}

// MethodNames lists the plugins' gateway methods that are known so far.
func (h *Host) MethodNames() []string {
	return slices.Sorted(maps.Keys(h.current().methods.byName))
}

// CallMethod runs a plugin's gateway method, if permit accepts the scope that it needs.
func (h *Host) CallMethod(ctx context.Context, name string, params json.RawMessage, permit func(scope string) error) (any, error) {
	found, ok := acquire(ctx, h, func(r *registry) (owned[plugin.Method], bool) { return r.methods.find(name) })
	if !ok {
		return nil, ErrUnknown
	}
	defer found.owner.release()
	if err := permit(cmp.Or(found.value.Scope, "operator.admin")); err != nil {
		return nil, err
	}
	return isolate.Call(ctx, h.config.Load().ToolTimeout, func(ctx context.Context) (any, error) { return found.value.Run(ctx, params) })
}

// ServeRoute passes a request to a plugin's routes, and reports whether there is such a plugin.
func (h *Host) ServeRoute(id string, w http.ResponseWriter, request *http.Request) bool {
	found, ok := acquire(request.Context(), h, func(r *registry) (owned[struct{}], bool) {
		return owned[struct{}]{owner: r.byID[id]}, r.byID[id] != nil
	})
	if ok {
		defer found.owner.release()
		found.owner.mux.ServeHTTP(w, request)
	}
	return ok
}

// Provider returns a plugin's model provider. Each use goes to the version then loaded.
func (h *Host) Provider(id string) (plugin.Provider, bool) {
	_, ok := h.current().providers.find(id)
	return pluginProvider{h, id}, ok
}

type pluginProvider struct {
	host *Host
	id   string
}

func (p pluginProvider) ID() string { return p.id }

func (p pluginProvider) Stream(ctx context.Context, request plugin.ModelRequest, onText func(string)) (reply plugin.ModelReply, err error) {
	found, ok := acquire(ctx, p.host, func(r *registry) (owned[plugin.Provider], bool) { return r.providers.find(p.id) })
	if !ok {
		return reply, fmt.Errorf("the plugin of provider %s is no longer loaded", p.id)
	}
	defer found.owner.release()
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("provider %s (plugin %s) panicked: %v", p.id, found.owner.id, thrown)
		}
	}()
	return found.value.Stream(ctx, request, onText)
}

// Context gathers what the plugins add to a turn's system prompt. A provider that fails is left out.
func (h *Host) Context(ctx context.Context, caller plugin.Caller, query string) []string {
	var sections []*string
	var running sync.WaitGroup
	for _, owner := range h.current().records {
		if len(owner.contexts) == 0 || !owner.serves(caller) {
			continue
		}
		for _, provider := range owner.contexts {
			section := new(string)
			sections = append(sections, section)
			running.Go(func() { *section = owner.provide(ctx, provider, caller, query) })
		}
	}
	running.Wait()
	var texts []string
	for _, section := range sections {
		if *section != "" {
			texts = append(texts, *section)
		}
	}
	return texts
}

func (r *record) provide(ctx context.Context, provider plugin.ContextProvider, caller plugin.Caller, query string) string {
	if !r.hold() {
		return ""
	}
	defer r.release()
	content, err := isolate.Call(ctx, hook.DefaultTimeout, func(ctx context.Context) (string, error) { return provider.Provide(ctx, caller, query) })
	if err != nil && ctx.Err() == nil {
		r.Warn(fmt.Sprintf("context %s failed: %v", provider.Name, err))
	}
	if content = strings.TrimSpace(content); err != nil || content == "" {
		return ""
	}
	if provider.Document {
		return "# Reference: " + provider.Name + "\n\n" + content
	}
	return content
}
