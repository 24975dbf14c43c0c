package httpapi

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/mcp/mcpserver"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// MCPPath serves MCP.
	MCPPath = "/mcp"
	// MCPLines is the upgrade by which `chela mcp` gets a stream that carries MCP as stdio does.
	MCPLines = "mcp-lines"

	mcpChannel = "mcp"
)

// serveMCP takes a scoped token, which no other route knows, or the owner's.
func (a *API) serveMCP(w http.ResponseWriter, r *http.Request) {
	token, err := a.MCPTokens.Find(access.Bearer(r))
	if err != nil {
		writeError(w, http.StatusServiceUnavailable, "server_error", "the token cannot be checked now")
		return
	}
	if token == nil && !a.login(w, r) {
		return
	}
	client, err := a.mcpClient(token, r.URL.Query().Get("agent"))
	switch {
	case err != nil:
		writeError(w, http.StatusBadRequest, invalidRequest, err.Error())
	case token == nil && strings.EqualFold(r.Header.Get("Upgrade"), MCPLines):
		a.serveMCPLines(w, client)
	default:
		a.mcpCalls.limit(func(w http.ResponseWriter, r *http.Request) { a.MCP.ServeHTTP(w, r, client) })(w, r)
	}
}

func (a *API) mcpClient(token *store.MCPToken, agentID string) (mcpserver.Client, error) {
	target := api.Target{AgentID: agentID, SessionKey: mcpChannel}
	client := mcpserver.Client{Gate: a.mcpGate, Caller: func() (plugin.Caller, error) { return target.Owner(a.Sessions, mcpChannel) }}
	if token != nil {
		client = a.scopedClient(*token)
	}
	caller, err := client.Caller()
	client.AgentID = caller.AgentID
	return client, err
}

// scopedClient is not the owner, and so gets no tool that is for the owner alone.
func (a *API) scopedClient(token store.MCPToken) mcpserver.Client {
	return mcpserver.Client{
		Identity: mcpserver.Identity{Token: token.Name, Since: token.Created.UnixNano()}, NoPrompts: len(token.Tools) > 0,
		Caller: func() (plugin.Caller, error) {
			caller, err := a.Sessions.Config().Locate(token.AgentID, mcpChannel+":"+token.Name)
			caller.Channel, caller.SenderID = mcpChannel, "token:"+token.Name
			return caller, err
		},
		Gate: func(tool policy.Tool) string {
			if _, listed := tool.In(token.Tools); !listed && len(token.Tools) > 0 {
				return fmt.Sprintf("the token %s was not made for it", token.Name)
			}
			return a.mcpGate(tool)
		},
	}
}

// mcpGate keeps out all of Chela's own tools, beyond what /tools/invoke does: an editor's
// model reads untrusted text, and was connected for the plugins.
func (a *API) mcpGate(tool policy.Tool) string {
	if _, allowed := tool.In(a.Settings.Load().Tools.Allow); !allowed && a.Host.IsBundled(tool.Plugin) {
		return "Chela's own tools are kept off MCP unless gateway.tools.allow names them"
	}
	return a.gate(tool)
}

func (a *API) serveMCPLines(w http.ResponseWriter, client mcpserver.Client) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		writeError(w, http.StatusBadRequest, invalidRequest, "this connection cannot be upgraded")
		return
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+MCPLines+"\r\n\r\n"); err == nil {
		_ = a.MCP.ServeLines(conn, client, a.mcpCalls.admit) // It ends when either side does.
	}
}
