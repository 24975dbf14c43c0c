package host

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/chela-gateway/chela/internal/guard/adminhook"
	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/toolbox"
	"github.com/chela-gateway/chela/plugin"
)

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

// KnownTools lists the tools that are registered or promised, whoever may use them, and the schemas of the former.
func (h *Host) KnownTools() (subjects []policy.Tool, schemas map[string]json.RawMessage) {
	r := h.current()
	schemas = map[string]json.RawMessage{}
	for _, fixed := range r.tools.inOrder {
		subjects, schemas[fixed.value.Name] = append(subjects, fixed.value.subject()), fixed.value.Schema
	}
	for name, owner := range r.promised {
		subjects = append(subjects, policy.Tool{Name: name, Plugin: owner.id})
	}
	return subjects, schemas
}

// IdleRules describes the entries of the tool policies that cover no tool, as a mistyped one would.
func (h *Host) IdleRules() (idle []string) {
	subjects, schemas := h.KnownTools()
	cfg := h.config.Load()
	idle = adminhook.Idle(cfg.AdminRules, subjects, schemas)
	for _, rules := range cfg.Policies {
		idle = append(idle, rules.Idle(subjects)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(idle)))
}
