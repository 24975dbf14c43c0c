package api

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
)

// mcpTokenPrefix lets people and secret scanners tell such a token from the owner's.
const mcpTokenPrefix = "chela_mcp_"

var tokenName = text.Pattern(`^[a-z0-9][a-z0-9._-]{0,63}$`)

// MCPTokens is the methods for the tokens that reach /mcp alone.
type MCPTokens struct {
	Store    *store.Store
	Sessions *session.Manager
	// Revoked ends what a token has open.
	Revoked func(name string)
	Audit   func(kind, pluginID, detail string)
}

// Methods lists them.
func (t *MCPTokens) Methods() Methods {
	return Methods{
		"mcp.tokens.create": Handle(ScopeAdmin, t.create),
		"mcp.tokens.list":   Handle(ScopeAdmin, t.list),
		"mcp.tokens.revoke": Handle(ScopeAdmin, t.revoke),
	}
}

// NewMCPToken is the result of "mcp.tokens.create", and the only time that the token is shown.
type NewMCPToken struct {
	store.MCPToken
	Token string `json:"token"`
	// Warnings name the entries of Tools that cover nothing. Their plugins may yet be installed.
	Warnings []string `json:"warnings,omitempty"`
}

// MCPTokenList is the result of "mcp.tokens.list" and "mcp.tokens.revoke".
type MCPTokenList struct {
	Tokens []store.MCPToken `json:"tokens"`
}

// Find returns nil for anything but a scoped token that is in force.
func (t *MCPTokens) Find(token string) (*store.MCPToken, error) {
	if !strings.HasPrefix(token, mcpTokenPrefix) {
		return nil, nil
	}
	return t.Store.FindMCPToken(access.HashToken(token))
}

func normalTokenName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func (t *MCPTokens) create(ctx context.Context, _ Call, params store.MCPToken) (NewMCPToken, error) {
	name := normalTokenName(params.Name)
	if !tokenName().MatchString(name) {
		return NewMCPToken{}, invalid("a token's name is at most 64 letters, digits, dots, dashes or underscores, as in cursor")
	}
	scope := policy.Level{Key: "the token", Rules: policy.Rules{Allow: params.Tools}}
	if err := scope.Validate(); err != nil {
		return NewMCPToken{}, invalid("%v", err)
	}
	caller, err := t.Sessions.Config().Locate(params.AgentID, "")
	if err != nil {
		return NewMCPToken{}, err
	}
	made := NewMCPToken{
		MCPToken: store.MCPToken{Name: name, AgentID: caller.AgentID, Tools: append([]string{}, params.Tools...), Created: time.Now().UTC()},
		Token:    mcpTokenPrefix + rand.Text() + rand.Text(),
	}
	if len(params.Tools) > 0 {
		t.Sessions.Host.Settle(ctx)
		tools, _ := t.Sessions.Host.KnownTools()
		made.Warnings = policy.Policy{scope}.Idle(tools)
	}
	if added, err := t.Store.AddMCPToken(made.MCPToken, access.HashToken(made.Token)); err != nil {
		return NewMCPToken{}, err
	} else if !added {
		return NewMCPToken{}, invalid("there is a token named %s already; choose another name, or first run `chela mcp token revoke %[1]s`", name)
	}
	t.Audit("token", "", "created the MCP token "+name)
	return made, nil
}

func (t *MCPTokens) list(context.Context, Call, struct{}) (MCPTokenList, error) {
	tokens, err := t.Store.MCPTokens()
	return MCPTokenList{append([]store.MCPToken{}, tokens...)}, err
}

func (t *MCPTokens) revoke(ctx context.Context, call Call, params store.MCPToken) (MCPTokenList, error) {
	name := normalTokenName(params.Name)
	if deleted, err := t.Store.DeleteMCPToken(name); err != nil {
		return MCPTokenList{}, err
	} else if !deleted {
		return MCPTokenList{}, invalid("there is no token named %q; `chela mcp token list` shows them", text.Shorten(name, 100))
	}
	t.Revoked(name)
	t.Audit("token", "", "revoked the MCP token "+name)
	return t.list(ctx, call, struct{}{})
}
