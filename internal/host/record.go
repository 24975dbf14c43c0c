package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/chela-gateway/chela/internal/text"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/internal/part"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/usage"
	"github.com/chela-gateway/chela/plugin"
)

var validCommand = text.Pattern(`^[A-Za-z][\w:-]{0,63}$`)

// A life keeps a plugin open while calls to it are running.
type life struct {
	plugin plugin.Plugin
	calls  sync.RWMutex
}

// hold fails once the plugin is being closed. By then a newer registry has taken its place.
func (l *life) hold() bool { return l.calls.TryRLock() }
func (l *life) release()   { l.calls.RUnlock() }

// A record is what one call of Register declared. It is the [plugin.API].
type record struct {
	*life
	host              *Host
	onTrial           bool
	id, kind, about   string
	bundled, compiled bool
	declaredChannels  []string
	config            json.RawMessage
	env               map[string]string
	log               *slog.Logger
	redactor          *redact.Set
	meter             *usage.Meter
	warnings, faults  warningList

	rights
	written           grant.Set
	confinement       *Confinement
	wantsConversation atomic.Bool
	// interim holds back the services of a version that is about to be loaded again, with its channels' config.
	interim atomic.Bool

	// mu guards what follows, until the record is sealed.
	mu     sync.Mutex
	sealed bool

	tools     []*tool
	factories []*factory
	commands  []plugin.Command
	hooks     []*hook.Handler
	methods   []plugin.Method
	services  []*service
	channels  []*service
	providers []plugin.Provider
	contexts  []plugin.ContextProvider
	routes    []string
	mux       http.ServeMux
	webhooks  []plugin.Webhook
	cli       []plugin.CLICommand
	logins    []plugin.Login
	skills    []plugin.Skill
	parts     []part.Part
	// hookNames has every hook as the plugin named it, those that will never run too.
	hookNames []string
}

func newRecord(life *life, l *load) *record {
	return &record{
		life: life, host: l.host, meter: l.host.meterOf(l.want.ID), onTrial: l.onTrial, id: l.want.ID, bundled: l.want.bundled, compiled: l.want.compiled != nil, config: l.spec.Config, env: l.want.env, log: l.spec.Log, redactor: l.spec.Redactor,
		rights: l.rights, written: l.want.written, confinement: l.spec.Confinement, declaredChannels: l.want.Channels, kind: l.want.Kind, about: cmp.Or(l.want.Description, l.want.ID),
	}
}

func (r *record) seal() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sealed = true
}

// close waits for the plugin's observers and running calls, and then closes it.
func (r *record) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	for _, handler := range r.hooks {
		handler.Drain(ctx)
	}
	r.calls.Lock()
	defer r.confinement.Transport.CloseIdleConnections()
	if err := isolate.Do(context.Background(), closeTimeout, func(context.Context) error { return r.plugin.Close() }); err != nil {
		r.log.Warn("did not close cleanly", "error", err)
	}
}

func (r *record) Config() json.RawMessage { return r.config }
func (r *record) Logger() *slog.Logger    { return r.log }

func (r *record) Warn(message string) {
	if r.warnings.add(message) {
		r.log.Warn(message)
	}
}

func (r *record) Fault(message string) {
	r.faults.add(message)
	r.Warn(message)
}

// mayConverse reports whether the plugin may see chats, and else notes that it needs to.
func (r *record) mayConverse() bool {
	if r.compiled || r.has.Has(grant.Conversation) {
		return true
	}
	r.wantsConversation.Store(true)
	return false
}

// declare runs add, unless the registration is late or lacks what it needs.
func (r *record) declare(what string, complete bool, needs string, add func()) {
	problem := func() (problem any) {
		r.mu.Lock()
		defer r.mu.Unlock()
		switch {
		case r.sealed:
			return "it came after Register had returned"
		case !complete:
			return "it needs " + needs
		}
		defer func() { problem = recover() }() // ServeMux panics on a bad pattern.
		add()
		return nil
	}()
	if problem != nil {
		r.Fault(fmt.Sprintf("%s was dropped: %v", what, problem))
	}
}

func (r *record) RegisterTool(t plugin.Tool) {
	r.declare("tool "+t.Name, usable(t), needsOfTool, func() { r.tools = append(r.tools, newTool(r, t)) })
}

func (r *record) RegisterToolFactory(f plugin.ToolFactory) {
	r.declare("a tool factory", f.Make != nil, "a function", func() { r.factories = append(r.factories, newFactory(r, f)) })
}

func (r *record) RegisterCommand(c plugin.Command) {
	const needs = "a function, and a name that starts with a letter and has only letters, digits, _, - and :"
	r.declare("command /"+c.Name, validCommand().MatchString(c.Name) && c.Run != nil, needs, func() { r.commands = append(r.commands, c) })
}

func (r *record) RegisterHook(event plugin.HookEvent, name string, priority int, run plugin.HookHandler) {
	r.AddHook(plugin.Hook{Event: event, Name: name, Priority: priority, Run: run})
}

func (r *record) AddHook(h plugin.Hook) { r.AddHookWhen(h, nil, false) }

func (r *record) AddHookWhen(h plugin.Hook, when func(*plugin.Event) bool, background bool) {
	event, name, run := h.Event, cmp.Or(h.Name, string(h.Event)), h.Run
	listed := name
	if r.compiled {
		listed = string(event) // Its name is only a label.
	}
	r.declare("hook "+name, true, "", func() { r.hookNames = append(r.hookNames, listed) })
	if !slices.Contains(hook.Events(), event) {
		known := namesOf(hook.Events(), func(known plugin.HookEvent) string { return string(known) })
		r.Fault(fmt.Sprintf("the hook on %q will never run, as Chela has no such event%s", cmp.Or(string(event), name), text.Suggest(string(event), known)))
		return
	}
	if kind, exclusive := slotEvents[event]; exclusive && kind != r.kind {
		r.Fault(fmt.Sprintf("%s will never run: it is for the holder of a slot; set plugins.slots.%s to %q, whose manifest must name no other kind", listed, slotKeys[kind], r.id))
		return
	}
	if run != nil && event != plugin.GatewayStart && event != plugin.GatewayStop && !r.mayConverse() {
		// All that it may see is the calls to its own tools.
		if event != plugin.BeforeToolCall && event != plugin.ToolReturning && event != plugin.AfterToolCall {
			return
		}
		run = onlyOwnTools(r.id, run)
	}
	handler := &hook.Handler{Plugin: r.id, Name: name, Event: event, Priority: h.Priority, Timeout: min(h.Timeout, hook.MaxTimeout), Run: run, Failed: func(err error) {
		r.Warn(fmt.Sprintf("hook %s failed: %v", name, err))
	}}
	handler.When, handler.Background = r.whereOn(when), background
	r.declare("hook "+name, run != nil, "a function", func() { r.hooks = append(r.hooks, handler) })
}

func onlyOwnTools(id string, run plugin.HookHandler) plugin.HookHandler {
	return func(ctx context.Context, event *plugin.Event) error {
		if event.Tool.Plugin != id {
			return nil
		}
		return run(ctx, event)
	}
}

func (r *record) RegisterHTTPRoute(method, pattern string, handler http.HandlerFunc) {
	route := strings.TrimSpace(strings.ToUpper(method) + " /plugins/" + r.id + "/" + strings.TrimPrefix(pattern, "/"))
	r.declare("route "+route, handler != nil, "a handler", func() {
		r.mux.HandleFunc(route, handler)
		r.routes = append(r.routes, route)
	})
}

func (r *record) RegisterMethod(m plugin.Method) {
	r.declare("method "+m.Name, m.Name != "" && m.Run != nil, "a name and a function", func() { r.methods = append(r.methods, m) })
}

func (r *record) RegisterService(s plugin.Service) {
	r.declare("service "+s.ID, s.ID != "" && s.Start != nil, "an id and a start function", func() {
		r.services = append(r.services, &service{Service: s, owner: r})
	})
}

func (r *record) RegisterChannel(c plugin.ChannelAdapter) {
	r.declare("a channel", c != nil && validID().MatchString(c.ID()), "an id of letters, digits, dots, dashes or underscores", func() {
		stop := func(context.Context) error { return c.Stop() }
		r.channels = append(r.channels, &service{Service: plugin.Service{ID: c.ID(), Start: c.Start, Stop: stop}, owner: r, channel: c})
	})
}

func (r *record) RegisterProvider(p plugin.Provider) {
	r.declare("a provider", p != nil && p.ID() != "", "an id", func() { r.providers = append(r.providers, p) })
}

func (r *record) RegisterContext(c plugin.ContextProvider) {
	if r.mayConverse() {
		r.declare("context "+c.Name, c.Provide != nil, "a function", func() { r.contexts = append(r.contexts, c) })
	}
}
