package host

import (
	"context"
	"fmt"
	"slices"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/plugin"
)

// workspacesFor gives a plugin that an agent wrote only that agent's workspace, and none once the agent is gone.
func (c *Config) workspacesFor(w want) []string {
	author := w.entry.Consent.Author
	if author == "" {
		return c.Workspaces
	}
	if dir, ok := config.Get(c.Public, "agents", "entries", author, "workspace"); ok {
		return []string{home.RealPath(fmt.Sprint(dir))}
	}
	return nil
}

// keepsFrom refuses a plugin that an agent wrote to all who could borrow that agent's rights through it.
func (r *record) keepsFrom(caller plugin.Caller) (policy.Verdict, bool) {
	if r.author == "" || caller.Owner && caller.AgentID == r.author {
		return policy.Verdict{}, false
	}
	return policy.Verdict{
		Reason: fmt.Sprintf("the agent %s wrote it, so it is for the owner's conversations with that agent", r.author),
		Fix:    "the owner can read it, and adopt it with `chela plugins install` and its folder",
	}, true
}

// FreeTools maps each tool that a caller can use with no question to its plugin. The policy
// offers it, no gate keeps it out, and neither the policy nor an admin hook asks about or blocks every call.
func (h *Host) FreeTools(ctx context.Context, caller plugin.Caller) map[string]string {
	free, guards := map[string]string{}, h.config.Load().AdminHooks[plugin.BeforeToolCall]
	for offer := range h.Offers(ctx, caller) {
		event := &plugin.Event{Name: plugin.BeforeToolCall, Caller: caller, Tool: offer.tool.event(plugin.ToolCall{Args: []byte("{}")})}
		stops := func(guard *hook.Handler) bool { return !guard.Background && guard.When(event) }
		if offer.Offered && offer.Ask == "" && keptOut(ctx, offer.tool) == "" && !slices.ContainsFunc(guards, stops) {
			free[offer.Name] = offer.Plugin
		}
	}
	return free
}

// WhyOff says what in the config would keep a plugin with this id from running, if anything would.
func (c *Config) WhyOff(id string) string { return c.whyOff(source{Manifest: Manifest{ID: id}}) }

// IsValidID reports whether a plugin may have this id.
func IsValidID(id string) bool { return validID().MatchString(id) }
