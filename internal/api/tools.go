package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/internal/toolbox"
	"github.com/chela-gateway/chela/plugin"
)

// Tools is the methods that list, explain and call tools.
type Tools struct {
	Host     *host.Host
	Sessions *session.Manager
	// Dormant has the built-in tools that exist only once they are configured, and how to do that.
	Dormant map[string]string
}

// Methods lists them.
func (t *Tools) Methods() Methods {
	return Methods{
		"tools.list":   Handle(ScopeRead, t.list),
		"tools.why":    Handle(ScopeRead, t.why),
		"tools.invoke": Handle(ScopeWrite, t.invoke),
	}
}

// ToolParams are those of the tools methods, and the body of /tools/invoke.
type ToolParams struct {
	Target
	Name string          `json:"name,omitempty"`
	Tool string          `json:"tool,omitempty"`
	Args json.RawMessage `json:"args,omitempty"`
	// IdempotencyKey names the call in traces and approvals.
	IdempotencyKey string `json:"idempotencyKey,omitempty"`
	// All lists the tools that are not offered too.
	All bool `json:"all,omitempty"`
}

// ToolList is the result of "tools.list".
type ToolList struct {
	AgentID string       `json:"agentId"`
	Tools   []host.Offer `json:"tools"`
}

func (t *Tools) list(ctx context.Context, call Call, params ToolParams) (ToolList, error) {
	caller, err := params.Owner(t.Sessions, call.Client.Channel)
	if err != nil {
		return ToolList{}, err
	}
	offers := []host.Offer{}
	var offered []toolbox.Item
	for offer := range t.Host.Offers(ctx, caller) {
		if offer.Offered {
			offered = append(offered, offer.Item())
		}
		if offer.Offered || params.All {
			offers = append(offers, offer)
		}
	}
	unlisted := toolbox.Arrange(offered, nil, 0).Reach()
	for i, offer := range offers {
		if how, isUnlisted := unlisted[offer.Name]; isUnlisted {
			offers[i].OnDemand, offers[i].Reason = true, offer.Reason+"; "+how
		}
	}
	return ToolList{caller.AgentID, offers}, nil
}

// Explanation is the result of "tools.why".
type Explanation struct {
	AgentID string `json:"agentId"`
	Name    string `json:"name"`
	Plugin  string `json:"plugin"`
	policy.Verdict
}

func (t *Tools) why(ctx context.Context, call Call, params ToolParams) (Explanation, error) {
	params.All = true
	list, err := t.list(ctx, call, params)
	if err != nil {
		return Explanation{}, err
	}
	var names []string
	for _, offer := range list.Tools {
		if offer.Name == params.Name {
			return Explanation{list.AgentID, offer.Name, offer.Plugin, offer.Verdict}, nil
		}
		names = append(names, offer.Name)
	}
	if fix, dormant := t.Dormant[params.Name]; dormant {
		return Explanation{AgentID: list.AgentID, Name: params.Name, Verdict: policy.Verdict{Reason: "it is not configured", Fix: fix}}, nil
	}
	verdict := policy.Verdict{Reason: "no loaded plugin has it" + text.Suggest(params.Name, names), Fix: "install the plugin that has it"}
	for _, report := range t.Host.Reports(ctx) {
		if hint := missingToolHint(report, params.Name); hint != "" {
			verdict.Fix += "; " + hint
		}
	}
	return Explanation{AgentID: list.AgentID, Name: params.Name, Verdict: verdict}, nil
}

func missingToolHint(report host.Report, tool string) string {
	switch {
	case slices.Contains(report.Tools, tool):
		return fmt.Sprintf("the factory of plugin %s did not make it for this conversation", report.ID)
	case report.Status == host.StatusDisabled:
		return fmt.Sprintf("if it is in %s, which is disabled, run `chela plugins enable %[1]s`", report.ID)
	case report.Status != host.StatusLoaded || report.Error != "":
		return fmt.Sprintf("if it is in %s, which did not load, see `chela plugins inspect %[1]s`", report.ID)
	}
	return ""
}

// Invocation is the result of "tools.invoke" and of /tools/invoke.
type Invocation struct {
	OK     bool           `json:"ok"`
	Result *plugin.Result `json:"result,omitempty"`
	Error  *InvokeError   `json:"error,omitempty"`
}

// InvokeError says where a call stopped, and why.
type InvokeError struct {
	Type    host.Stage `json:"type"`
	Message string     `json:"message"`
}

func (t *Tools) invoke(ctx context.Context, call Call, params ToolParams) (Invocation, error) {
	invocation := t.Invoke(ctx, call.Client.Channel, params)
	if invocation.OK {
		return invocation, nil
	}
	code := CodeInvalid
	if invocation.Error.Type == host.StageRun {
		code = CodeUnavailable
	}
	payload, _ := json.Marshal(invocation)
	return invocation, &plugin.MethodError{Code: code, Message: invocation.Error.Message, Payload: payload}
}

// Invoke calls a tool for the owner.
func (t *Tools) Invoke(ctx context.Context, channel string, params ToolParams, gates ...host.Gate) Invocation {
	name := cmp.Or(params.Name, params.Tool)
	caller, err := params.Owner(t.Sessions, channel)
	if name == "" {
		err = errors.New("tools.invoke requires name")
	}
	if err != nil {
		return Invocation{Error: &InvokeError{host.StageArguments, err.Error()}}
	}
	caller.RunID = text.Head(params.IdempotencyKey, 256)
	result, err := t.Host.CallTool(ctx, plugin.ToolCall{ID: "invoke_" + rand.Text(), Name: name, Args: params.Args, Caller: caller}, gates...)
	if failure, failed := errors.AsType[host.CallError](err); failed {
		return Invocation{Error: &InvokeError{failure.Stage, err.Error()}}
	}
	return Invocation{OK: true, Result: &result}
}
