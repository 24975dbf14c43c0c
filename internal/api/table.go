// Package api is the gateway's one table of methods. The WebSocket protocol
// serves it, and the CLI is a client of that.
package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

// The scopes. Each includes those before it.
const (
	ScopeRead  = "operator.read"
	ScopeWrite = "operator.write"
	ScopeAdmin = "operator.admin"
)

// Connect is the handshake's method, which the table does not serve.
const Connect = "connect"

// The error codes of OpenClaw's protocol.
const (
	CodeInvalid     = "INVALID_REQUEST"
	CodeForbidden   = "FORBIDDEN"
	CodeUnavailable = "UNAVAILABLE"
)

// A Client is one connection.
type Client struct {
	Scopes []string
	// Channel is how plugins are told where its messages come from.
	Channel string
	// ToolEvents asks for an event as each tool call starts and ends.
	ToolEvents bool
	// Send queues an event. It does not block.
	Send func(event string, payload any)
	// Context ends with the connection.
	Context context.Context
	// Node is nil for an operator.
	Node *node.Link
}

// A Call is one request.
type Call struct {
	Method string
	Params json.RawMessage
	Client *Client
	// Accepted sends a response ahead of the result and, for an Ordered
	// method, lets the connection's next request begin.
	Accepted func(early any)
}

// A Method is one entry of the table.
type Method struct {
	Scope string
	// Ordered methods are accepted in the order in which a connection sent them.
	Ordered bool
	Run     func(context.Context, Call) (any, error)
}

// Methods are by name.
type Methods map[string]Method

// Reserves reports whether a name is one of these methods, or the handshake's.
func (m Methods) Reserves(name string) bool {
	_, taken := m[name]
	return taken || name == Connect
}

// Handle makes a method that decodes its params. Keys that Params lacks are
// ignored, as OpenClaw's clients send many.
func Handle[Params, Result any](scope string, run func(context.Context, Call, Params) (Result, error)) Method {
	return Method{Scope: scope, Run: func(ctx context.Context, call Call) (any, error) {
		var params Params
		if len(call.Params) > 0 {
			if err := json.Unmarshal(call.Params, &params); err != nil {
				return nil, invalid("invalid %s params: %s", call.Method, DescribeJSONError(err))
			}
		}
		return run(ctx, call, params)
	}}
}

// DescribeJSONError words a decoding error without Go's type names.
func DescribeJSONError(err error) string {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return "not valid JSON: " + err.Error()
	case mismatch.Field == "":
		return "expected an object, not " + mismatch.Value
	}
	return fmt.Sprintf("%s must not be %s", mismatch.Field, mismatch.Value)
}

func invalid(format string, args ...any) error {
	return &plugin.MethodError{Code: CodeInvalid, Message: fmt.Sprintf(format, args...)}
}

// itHas ends an error about a name with those that there are.
func itHas(names []string) string {
	return "it has " + cmp.Or(text.Shorten(strings.Join(names, ", "), 2000), "none")
}

// Table is the gateway's own methods, and behind them the plugins'.
type Table struct {
	Methods  Methods
	Host     *host.Host
	Redactor *redact.Set
	// OnCall hears of the client of each call.
	OnCall func(*Client)
}

// Names lists every method.
func (t *Table) Names() []string {
	return append(slices.Sorted(maps.Keys(t.Methods)), t.Host.MethodNames()...)
}

// Call runs a method. Neither its result nor its error holds a known secret.
func (t *Table) Call(ctx context.Context, call Call) (any, *plugin.MethodError) {
	t.OnCall(call.Client)
	result, err := t.run(ctx, call)
	if _, answered := result.(Answered); answered || result == nil && err == nil {
		return result, nil
	}
	if err == nil {
		var payload []byte
		if payload, err = json.Marshal(result); err == nil {
			return json.RawMessage(t.Redactor.JSON(payload)), nil
		}
	}
	failure := *shape(call, err)
	failure.Message, failure.Payload = t.Redactor.Text(failure.Message), t.Redactor.JSON(failure.Payload)
	if details, _ := json.Marshal(failure.Details); failure.Details != nil {
		failure.Details = json.RawMessage(t.Redactor.JSON(details))
	}
	return nil, &failure
}

func shape(call Call, err error) *plugin.MethodError {
	if shaped, ok := errors.AsType[*plugin.MethodError](err); ok {
		return shaped
	}
	failure := &plugin.MethodError{Code: CodeUnavailable, Message: err.Error()}
	_, isBadMessage := errors.AsType[session.RequestError](err)
	if errors.Is(err, host.ErrUnknown) {
		failure.Code, failure.Message = CodeInvalid, "unknown method: "+call.Method
	} else if isBadMessage || errors.Is(err, host.ErrNoSuchPlugin) {
		failure.Code = CodeInvalid
	}
	return failure
}

func (t *Table) run(ctx context.Context, call Call) (any, error) {
	method, ours := t.Methods[call.Method]
	if !ours {
		return t.Host.CallMethod(ctx, call.Method, call.Params, call.Client.permit)
	}
	if err := call.Client.permit(method.Scope); err != nil {
		return nil, err
	}
	return method.Run(ctx, call)
}

func (c *Client) permit(scope string) error {
	has := func(scope string) bool { return slices.Contains(c.Scopes, scope) }
	if has(scope) || has(ScopeAdmin) || scope == ScopeRead && has(ScopeWrite) {
		return nil
	}
	return &plugin.MethodError{Code: CodeForbidden, Message: "missing scope: " + scope,
		Details: map[string]any{"code": "MISSING_SCOPE", "missingScope": scope, "requiredScopes": []string{scope}}}
}

// Target is the params that name an agent and a conversation. Either may be left out.
type Target struct {
	AgentID    string `json:"agentId,omitempty"`
	SessionKey string `json:"sessionKey,omitempty"`
}

// Owner locates a conversation of the owner's, as all who hold the token count as the owner.
func (t Target) Owner(sessions *session.Manager, channel string) (plugin.Caller, error) {
	caller, err := sessions.Config().Locate(t.AgentID, t.SessionKey)
	caller.Channel, caller.SenderID, caller.Owner, caller.Control = channel, "owner", true, true
	return caller, err
}
