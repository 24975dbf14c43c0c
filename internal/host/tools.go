package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/chela-gateway/chela/internal/guard/adminhook"
	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/internal/schema"
	"github.com/chela-gateway/chela/internal/toolbox"
	"github.com/chela-gateway/chela/plugin"
)

const (
	factoryTimeout = 10 * time.Second
	// factoryMemory is how many conversations a factory's tools are kept for.
	factoryMemory = 1024

	needsOfTool = "a name of at most 256 bytes, and a function"
)

func usable(t plugin.Tool) bool { return t.Name != "" && len(t.Name) <= 256 && t.Run != nil }

type tool struct {
	plugin.Tool
	owner *record
	// schema compiles on first use, which keeps unused tools out of start-up.
	schema func() (*schema.Schema, error)
}

func newTool(owner *record, t plugin.Tool) *tool {
	if len(t.Schema) == 0 {
		t.Schema = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	t.Description, t.Schema = owner.redactor.Text(t.Description), owner.redactor.JSON(t.Schema)
	if t.Category = strings.ToLower(strings.TrimSpace(t.Category)); t.Category == "core" {
		t.Category = ""
	}
	if !owner.bundled {
		t.Group = ""
	}
	return &tool{Tool: t, owner: owner, schema: sync.OnceValues(func() (*schema.Schema, error) {
		compiled, err := schema.Compile(t.Schema)
		if err != nil {
			owner.Fault(fmt.Sprintf("tool %s is not offered, as its parameters are not a valid JSON Schema: %v", t.Name, err))
		}
		return compiled, err
	})}
}

func (t *tool) subject() policy.Tool {
	return policy.Tool{Name: t.Name, Plugin: t.owner.id, Group: t.Group, Optional: t.Optional}
}

type factory struct {
	plugin.ToolFactory
	owner *record
	made  *lru.Cache[plugin.Caller, []*tool]
}

func newFactory(owner *record, f plugin.ToolFactory) *factory {
	made, _ := lru.New[plugin.Caller, []*tool](factoryMemory)
	return &factory{f, owner, made}
}

// toolsFor runs the factory once for each conversation. A failure costs only its own tools.
func (f *factory) toolsFor(ctx context.Context, caller plugin.Caller) []*tool {
	caller.RunID = ""
	if tools, ok := f.made.Get(caller); ok {
		return tools
	}
	if !f.owner.hold() {
		return nil
	}
	defer f.owner.release()
	made, err := isolate.Call(ctx, factoryTimeout, func(ctx context.Context) ([]plugin.Tool, error) { return f.Make(ctx, caller) })
	if err != nil {
		if ctx.Err() == nil {
			f.owner.Warn("a tool factory failed: " + err.Error())
		}
		return nil
	}
	var tools []*tool
	for _, t := range made {
		if usable(t) {
			tools = append(tools, newTool(f.owner, t))
		} else {
			f.owner.Fault("a tool from a factory was dropped: it needs " + needsOfTool)
		}
	}
	f.made.Add(caller, tools)
	return tools
}

// madeTools runs the factories side by side, and drops each tool whose name is taken.
func (r *registry) madeTools(ctx context.Context, caller plugin.Caller) (tools []*tool) {
	batches := make([][]*tool, len(r.factories))
	var running sync.WaitGroup
	for i, f := range r.factories {
		if f.owner.serves(caller) {
			running.Go(func() { batches[i] = f.toolsFor(ctx, caller) })
		}
	}
	running.Wait()

	holders := map[string]*record{}
	for _, t := range slices.Concat(batches...) {
		holder := holders[t.Name]
		if fixed, ok := r.tools.find(t.Name); ok {
			holder = fixed.owner
		}
		if holder != nil {
			t.owner.Warn(fmt.Sprintf("tool %s was dropped: plugin %s has that name", t.Name, holder.id))
			continue
		}
		holders[t.Name] = t.owner
		tools = append(tools, t)
	}
	return tools
}

func (r *registry) findTool(ctx context.Context, caller plugin.Caller, name string) (owned[*tool], bool) {
	if found, ok := r.tools.find(name); ok {
		return found, true
	}
	for _, t := range r.madeTools(ctx, caller) {
		if t.Name == name {
			return owned[*tool]{t, t.owner}, true
		}
	}
	return owned[*tool]{}, false
}

// An Offer is a tool, and whether a caller gets it.
type Offer struct {
	plugin.ToolSpec
	Plugin string `json:"plugin"`
	policy.Verdict
	// OnDemand is true if a model has to ask for it before it is listed.
	OnDemand bool `json:"onDemand,omitempty"`
	tool     *tool
}

// Offers lists every tool with its verdict. What a model is sent, what
// `tools list` shows and what may be called all come from this one judgement.
func (h *Host) Offers(ctx context.Context, caller plugin.Caller) iter.Seq[Offer] {
	h.Settle(ctx)
	r := h.current()
	return func(yield func(Offer) bool) {
		for _, fixed := range r.tools.inOrder {
			if !yield(h.offer(fixed.value, caller)) {
				return
			}
		}
		for _, made := range r.madeTools(ctx, caller) {
			if !yield(h.offer(made, caller)) {
				return
			}
		}
	}
}

func (h *Host) offer(t *tool, caller plugin.Caller) Offer {
	verdict := h.judge(t, caller)
	if t.Describe != nil && verdict.Offered {
		described := *t
		t, described.Description = &described, h.options.Redactor.Text(t.Describe(caller))
	}
	return Offer{ToolSpec: t.ToolSpec, Plugin: t.owner.id, Verdict: verdict, tool: t}
}

// Item is the tool as a toolbox takes it.
func (o Offer) Item() toolbox.Item {
	t := o.tool
	return toolbox.Item{ToolSpec: t.ToolSpec, Plugin: t.owner.id, About: t.owner.about, Category: t.Category, Pinned: t.owner.bundled}
}

// Tools lists what a caller's model may use, of the tools that each of the lists covers.
func (h *Host) Tools(ctx context.Context, caller plugin.Caller, lists ...[]string) []toolbox.Item {
	items := make([]toolbox.Item, 0, len(h.current().tools.inOrder))
	for offer := range h.Offers(ctx, caller) {
		leavesOut := func(list []string) bool { _, covered := offer.tool.subject().In(list); return !covered }
		if offer.Offered && keptOut(ctx, offer.tool) == "" && !slices.ContainsFunc(lists, leavesOut) {
			items = append(items, offer.Item())
		}
	}
	return items
}

// WebhookChannel is the channel of a caller that is an inbound webhook.
const WebhookChannel = "webhook"

func (h *Host) judge(t *tool, caller plugin.Caller) policy.Verdict {
	rules, known := h.config.Load().Policies[caller.AgentID]
	if !known {
		return policy.Verdict{Reason: fmt.Sprintf("there is no agent %q", caller.AgentID), Fix: "add it under agents.entries"}
	}
	if caller.Plugin != "" && caller.Plugin != t.owner.id {
		return policy.Verdict{Reason: "a turn that a plugin starts has only that plugin's tools", Fix: "call it in a conversation of your own"}
	}
	if refusal, kept := t.owner.keepsFrom(caller); kept {
		return refusal
	}
	if !t.owner.serves(caller) {
		return policy.Verdict{Reason: fmt.Sprintf("plugin %s is not on for agent %s", t.owner.id, caller.AgentID), Fix: fmt.Sprintf("add it to plugins.entries.%s.agents", t.owner.id)}
	}
	if t.OwnerOnly && !caller.Owner && caller.Channel == WebhookChannel {
		return policy.Verdict{Reason: "it is for the owner alone", Fix: "to lend this webhook the owner's rights, set `owner: true` on it under hooks in the config"}
	} else if t.OwnerOnly && !caller.Owner {
		return policy.Verdict{Reason: "it is for the owner alone", Fix: "ask the owner"}
	}
	verdict := rules.Decide(t.subject())
	if !verdict.Offered {
		return verdict
	}
	if t.Describe != nil && t.Describe(caller) == "" {
		return policy.Verdict{Reason: "the agent has nothing to use it on", Fix: "install a plugin that has such parts, or add one to the workspace"}
	}
	if _, err := t.schema(); err != nil {
		return policy.Verdict{Reason: "its parameters are not a valid JSON Schema: " + err.Error(), Fix: "correct them in plugin " + t.owner.id}
	}
	return verdict
}

var errNotAnObject = errors.New("the arguments must be one JSON object")

func (t *tool) check(args json.RawMessage) error {
	compiled, err := t.schema()
	if err != nil {
		return err
	}
	if err := compiled.Check(args, "args"); err != nil {
		return err
	}
	if args[0] != '{' {
		return errNotAnObject
	}
	return nil
}

// IdleRules describes the entries of the tool policies that cover no tool, as a mistyped one would.
func (h *Host) IdleRules() (idle []string) {
	r := h.current()
	var subjects []policy.Tool
	schemas := map[string]json.RawMessage{}
	for _, fixed := range r.tools.inOrder {
		subjects, schemas[fixed.value.Name] = append(subjects, fixed.value.subject()), fixed.value.Schema
	}
	for name, owner := range r.promised {
		subjects = append(subjects, policy.Tool{Name: name, Plugin: owner.id})
	}
	cfg := h.config.Load()
	idle = adminhook.Idle(cfg.AdminRules, subjects, schemas)
	for _, rules := range cfg.Policies {
		idle = append(idle, rules.Idle(subjects)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(idle)))
}
