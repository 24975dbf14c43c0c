package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-gateway/chela/internal/usage"
)

// mcpServerVariable makes this program an MCP server with the first plugin's tool, for the gateway to start.
const mcpServerVariable = "CHELA_BENCH_MCP_SERVER"

// As an initializer, this works in the test binary too.
func init() {
	if os.Getenv(mcpServerVariable) == "" {
		return
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "bench"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: first.tool()}, func(_ context.Context, _ *mcp.CallToolRequest, args struct {
		Value int `json:"value"`
	},
	) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: first.answer(args.Value)}}}, nil, nil
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{}) // It ends with its input.
	os.Exit(0)
}

// A toolAnswer is what MCP and /tools/invoke both give.
type toolAnswer struct {
	Result struct{ Content [1]struct{ Text string } }
}

func (a *toolAnswer) check(p testPlugin, value int) error {
	return expect(a.Result.Content[0].Text, p.answer(value))
}

// postMCP returns the session's id. The answer is the one event of a stream.
func (g *gateway) postMCP(session, message string, answer any) (string, error) {
	header := http.Header{"Accept": {"application/json, text/event-stream"}, "Mcp-Session-Id": {session}}
	data, header, err := g.send(http.MethodPost, "/mcp", message, header)
	_, event, _ := strings.Cut(string(data), "data: ")
	return header.Get("Mcp-Session-Id"), cmp.Or(err, json.Unmarshal([]byte(event), answer))
}

func (g *gateway) openMCP() (session string, err error) {
	return g.postMCP("", `{"jsonrpc":"2.0","id":"first","method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench"}}}`, new(any))
}

// callOverMCP takes the value for the request's id too.
func (g *gateway) callOverMCP(session string, p testPlugin, value int) error {
	var answer toolAnswer
	_, err := g.postMCP(session, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"value":%[1]d}}}`, value, p.tool()), &answer)
	return cmp.Or(err, answer.check(p, value))
}

func servedOverMCP(l *lab) ([]float64, error) {
	g, err := l.warmGateway(l.plugins)
	if err != nil {
		return nil, err
	}
	session, err := g.openMCP()
	if err != nil {
		return nil, err
	}
	call := func(i int) error { return g.callOverMCP(session, first, i) }
	alone, aloneErr := usage.MedianMillis(l.calls/5, call)
	rate, err := ratePerSecond(l.calls, connections, call)
	return []float64{alone, rate}, cmp.Or(aloneErr, err)
}

func callsToAnMCPServer(l *lab) ([]float64, error) {
	state, err := l.newState(0)
	self, selfErr := os.Executable()
	if err = cmp.Or(err, selfErr); err != nil {
		return nil, err
	}
	config := fmt.Appendf(nil, `{mcp: {servers: {bench: {command: %q, env: {%s: "1"}}}}}`, self, mcpServerVariable)
	if err := cmp.Or(os.WriteFile(state.Config(), config, 0o600), l.cli(state, new(any), "plugins", "reload", "mcp-bench")); err != nil {
		return nil, err
	}
	g, err := l.startLoaded(state, 1)
	if err != nil {
		return nil, err
	}
	call := func(i int) error {
		var answer toolAnswer
		err := g.post("/tools/invoke", fmt.Sprintf(`{"tool":"bench__%s","args":{"value":%d}}`, first.tool(), i), nil, &answer)
		return cmp.Or(err, answer.check(first, i))
	}
	waking, wakingErr := usage.MedianMillis(1, call)
	awake, err := usage.MedianMillis(l.calls/5, call)
	return []float64{waking, awake}, cmp.Or(wakingErr, err)
}
