package host

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/toolbox"
	"github.com/chela-gateway/chela/plugin"
)

// A registry is an immutable view of what the loaded plugins offer.
type registry struct {
	records   []*record
	byID      map[string]*record
	tools     table[*tool]
	commands  table[plugin.Command]
	methods   table[plugin.Method]
	channels  table[*service]
	providers table[plugin.Provider]
	webhooks  table[plugin.Webhook]
	catchAlls []owned[plugin.Webhook]
	cli       table[plugin.CLICommand]
	logins    table[plugin.Login]
	skills    table[plugin.Skill]
	factories []*factory
	withParts []*record
	// promised has the tool names that factories are expected to make.
	promised map[string]*record
	hooks    hook.Bus
	// clashes are warnings for the plugins that came second to a name.
	clashes map[string][]string
}

type owned[T any] struct {
	value T
	owner *record
}

// A table gives each name to the first plugin that asked for it.
type table[T any] struct {
	kind     string
	reserved func(name string) bool
	byName   map[string]owned[T]
	inOrder  []owned[T]
}

func newTable[T any](kind string, reserved func(string) bool) table[T] {
	return table[T]{kind: kind, reserved: reserved, byName: map[string]owned[T]{}}
}

func (t *table[T]) claim(r *registry, owner *record, name string, value T) {
	holder := "Chela itself"
	if first, taken := t.byName[name]; taken {
		holder = "plugin " + first.owner.id
	} else if t.reserved == nil || !t.reserved(name) {
		t.byName[name] = owned[T]{value, owner}
		t.inOrder = append(t.inOrder, t.byName[name])
		return
	}
	r.clash(owner, t.kind, name, holder)
}

func (r *registry) clash(loser *record, kind, name, holder string) {
	warning := fmt.Sprintf("%s %s was dropped: %s has that name", kind, name, holder)
	if path, _ := loser.files(); path != "" {
		warning += "; rename it in " + path
	}
	r.clashes[loser.id] = append(r.clashes[loser.id], warning)
}

// current returns the registry. It is built when first needed after a change,
// so that loading many plugins does not build it many times.
func (h *Host) current() *registry {
	if r := h.registry.Load(); r != nil {
		return r
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.currentLocked()
}

func (h *Host) currentLocked() *registry {
	if r := h.registry.Load(); r != nil {
		return r
	}
	var records []*record
	for _, s := range h.order {
		if s.live != nil {
			records = append(records, s.live)
		}
	}
	r := newRegistry(records, h.options)
	h.registry.Store(r)
	return r
}

func newRegistry(records []*record, options Options) *registry {
	r := &registry{
		byID:      map[string]*record{},
		tools:     newTable[*tool]("tool", toolbox.Owns),
		commands:  newTable[plugin.Command]("command", options.Reserved.Command),
		methods:   newTable[plugin.Method]("method", options.Reserved.Method),
		channels:  newTable[*service]("channel", nil),
		providers: newTable[plugin.Provider]("provider", options.Reserved.Provider),
		webhooks:  newTable[plugin.Webhook]("route", options.Reserved.Path),
		cli:       newTable[plugin.CLICommand]("CLI command", options.Reserved.CLI),
		logins:    newTable[plugin.Login]("provider", nil),
		skills:    newTable[plugin.Skill]("skill", nil),
		promised:  map[string]*record{},
		clashes:   map[string][]string{},
	}
	for _, owner := range records {
		r.byID[owner.id] = owner
	}
	var handlers []*hook.Handler
	for _, owner := range records {
		r.add(owner)
		handlers = append(handlers, owner.hooks...)
	}
	r.hooks = hook.NewBus(handlers)
	return r
}

func (r *registry) add(owner *record) {
	r.records = append(r.records, owner)
	r.factories = append(r.factories, owner.factories...)
	for _, tool := range owner.tools {
		if earlier := r.promised[tool.Name]; earlier != nil {
			r.clash(owner, "tool", tool.Name, "plugin "+earlier.id)
		} else {
			r.tools.claim(r, owner, tool.Name, tool)
		}
	}
	for _, f := range owner.factories {
		for _, name := range f.Names {
			r.promised[name] = cmp.Or(r.promised[name], owner)
		}
	}
	r.addExtensions(owner)
	if len(owner.parts) > 0 {
		r.withParts = append(r.withParts, owner)
	}
	for _, command := range owner.commands {
		r.commands.claim(r, owner, strings.ToLower(command.Name), command)
	}
	for _, method := range owner.methods {
		r.methods.claim(r, owner, method.Name, method)
	}
	for _, channel := range owner.channels {
		r.channels.claim(r, owner, channel.ID, channel)
	}
	for _, provider := range owner.providers {
		r.providers.claim(r, owner, provider.ID(), provider)
	}
}

// acquire looks something up and holds its plugin open; the caller releases it.
// It waits for a load only if that could change the answer, so that one
// plugin's reload never holds up calls to another.
func acquire[T any](ctx context.Context, h *Host, find func(*registry) (owned[T], bool)) (owned[T], bool) {
	if found, ok := find(h.current()); ok && h.options.Serving {
		h.awaitEdit(ctx, found.owner.id)
	} else {
		h.Settle(ctx)
	}
	for {
		found, ok := find(h.current())
		if !ok || found.owner.hold() {
			return found, ok
		}
	}
}

func (t *table[T]) find(name string) (owned[T], bool) {
	found, ok := t.byName[name]
	return found, ok
}
