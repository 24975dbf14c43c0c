package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/gateway"
	"github.com/chela-gateway/chela/internal/mcp/mcpclient"
	"github.com/chela-gateway/chela/internal/mcp/mcpserver"
	"github.com/chela-gateway/chela/internal/store"
)

func (a *app) mcpCommand() *cobra.Command {
	var agentID string
	serve := command("mcp", "Offer the plugins' tools, and skills as prompts, to an MCP client on standard input and output", 0, 0, func(ctx context.Context, _ []string) error {
		if os.Getenv(mcpclient.NestedVariable) != "" {
			return errors.New("`chela mcp` cannot be one of Chela's own MCP servers, as it would start itself without end; for another gateway's tools, use its /mcp url")
		}
		if a.options.Interactive {
			fmt.Fprintln(a.errOut, "This speaks MCP on standard input, for an editor to start; see docs/mcp.md. Ctrl-C ends it.")
		}
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		a.options.Interactive = false // The input is the client's.
		return mcpserver.Bridge(ctx, os.Stdin, os.Stdout, func(ctx context.Context) (mcpserver.Stream, error) {
			stream, err := gateway.DialMCP(ctx, a.options, agentID, dialPatience)
			return stream, explainSilence(err)
		})
	})
	serve.Flags().StringVar(&agentID, "agent", "", "the `id` of the agent whose tool policy and skills apply")
	serve.AddCommand(a.mcpTokenCommand())
	return serve
}

func (a *app) mcpTokenCommand() *cobra.Command {
	var params store.MCPToken
	create := command("create NAME", "Make a token, and print it this once", 1, 1, func(ctx context.Context, args []string) error {
		params.Name = args[0]
		return errorOf(show(ctx, a, "mcp.tokens.create", params, func(made api.NewMCPToken) {
			for _, warning := range made.Warnings {
				fmt.Fprintln(a.errOut, "warning:", warning)
			}
			a.say("%s", made.Token)
		}))
	})
	create.Flags().StringVar(&params.AgentID, "agent", "", "the `id` of the agent whose tool policy and skills apply")
	create.Flags().StringSliceVar(&params.Tools, "tool", nil, "reach only this tool, `pattern` or plugin, and no skills; may be repeated")
	list := command("list", "List the tokens' names", 0, 0, func(ctx context.Context, _ []string) error {
		return errorOf(show(ctx, a, "mcp.tokens.list", nil, func(list api.MCPTokenList) {
			rows := [][]string{{"NAME", "AGENT", "TOOLS", "CREATED"}}
			for _, token := range list.Tokens {
				rows = append(rows, []string{token.Name, token.AgentID, cmp.Or(strings.Join(token.Tools, ", "), "all"), token.Created.Local().Format(time.DateOnly)})
			}
			a.table(rows)
		}))
	})
	revoke := command("revoke NAME", "End a token and its sessions", 1, 1, func(ctx context.Context, args []string) error {
		params.Name = args[0]
		return errorOf(show(ctx, a, "mcp.tokens.revoke", params, func(api.MCPTokenList) { a.say("Revoked %s.", params.Name) }))
	})
	return group("token", "Manage tokens that reach /mcp and nothing else", create, list, revoke)
}
