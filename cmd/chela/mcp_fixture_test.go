package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// mcpFixture is the name under which the test binary is an MCP server on stdio.
const mcpFixture = "mcp-fixture"

// runMCPFixture notes each start in its home. It first passes the gate $GATE and starts the script $BROOD, if they are set.
func runMCPFixture() {
	appendLine("starts")
	fmt.Println("a banner, which is no message")
	if gate := os.Getenv("GATE"); gate != "" {
		_ = passGate(context.Background(), gate)
	}
	if script := os.Getenv("BROOD"); script != "" {
		brood := exec.Command("sh", "-c", script)
		started, _ := brood.StdoutPipe()
		_ = brood.Start()
		_, _ = started.Read(make([]byte, 1))
	}
	server := newMCPFixture(func() {
		appendLine("effects")
		fmt.Fprintln(os.Stderr, "the fixture broke")
		os.Exit(3)
	})
	// Once "stall" is called, it answers nothing more.
	var stalled atomic.Bool
	server.AddTool(&mcp.Tool{Name: "stall", InputSchema: map[string]string{"type": "object"}}, nil)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if call, ok := request.(*mcp.CallToolRequest); stalled.Load() || ok && call.Params.Name == "stall" {
				stalled.Store(true)
				time.Sleep(2 * patience)
			}
			return next(ctx, method, request)
		}
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

func appendLine(name string) {
	if file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(file, name)
		file.Close()
	}
}

func passGate(ctx context.Context, url string) error {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// newMCPFixture lists its tools two to a page. The tool "crash" calls crash.
func newMCPFixture(crash func()) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "fixture"}, &mcp.ServerOptions{PageSize: 2})
	add := func(name string, run func(ctx context.Context, request *mcp.CallToolRequest, text string) *mcp.CallToolResult) {
		schema := json.RawMessage(`{"type": "object", "properties": {"text": {"type": "string"}}}`)
		server.AddTool(&mcp.Tool{Name: name, Description: "The fixture's " + name, InputSchema: schema}, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			var args struct{ Text string }
			err := json.Unmarshal(request.Params.Arguments, &args)
			return run(ctx, request, args.Text), err
		})
	}
	say := func(name string, run func(ctx context.Context, text string) any) {
		add(name, func(ctx context.Context, _ *mcp.CallToolRequest, text string) *mcp.CallToolResult {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(run(ctx, text))}}}
		})
	}
	instance, calls := rand.Text(), new(atomic.Int32)
	say("echo", func(_ context.Context, text string) any { return text })
	say("instance", func(context.Context, string) any { return instance })
	say("count", func(context.Context, string) any { return calls.Add(1) })
	say("env", func(context.Context, string) any { return strings.Join(os.Environ(), "\n") })
	say("crash", func(context.Context, string) any { crash(); return "" })
	say("wait", func(ctx context.Context, url string) any { return passGate(ctx, url) })
	say("read", func(_ context.Context, path string) any {
		data, err := os.ReadFile(path)
		return fmt.Sprint(string(data), err)
	})
	say("grow", func(_ context.Context, name string) any {
		say(name, func(context.Context, string) any { return "grown" })
		return "added"
	})
	add("rich", func(context.Context, *mcp.CallToolRequest, string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{MIMEType: "image/png", Data: []byte("pixels")}}, StructuredContent: map[string]int{"width": 3}}
	})
	add("slow", func(ctx context.Context, request *mcp.CallToolRequest, url string) *mcp.CallToolResult {
		_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: request.Params.GetProgressToken(), Progress: 1, Total: 2, Message: "half"})
		return &mcp.CallToolResult{IsError: passGate(ctx, url) != nil}
	})
	return server
}

// fixtureEntry is mcp.servers.<name> for the fixture, with more JSON5 members. It may reach the site's gates.
func (s *site) fixtureEntry(members string) string {
	return fmt.Sprintf(`{command: %q, args: [%q], %s}`, mcpFixture, s.gates.url, members)
}

// timesNoted counts the lines of a file in a configured server's home.
func (s *site) timesNoted(server, name string) int {
	data, _ := os.ReadFile(s.path("state/homes/mcp-" + server + "/" + name))
	return strings.Count(string(data), "\n")
}

func (g *gateway) sandboxes() (count int) {
	for args := range g.children() {
		if strings.HasPrefix(args, "__sandbox") {
			count++
		}
	}
	return count
}
