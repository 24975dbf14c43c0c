package main

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const holder = `let open = false;
const waiting = [];
const done = { content: [{ type: "text", text: "done" }] };
export default (api) => {
  api.registerTool({ name: "hold", description: "Waits", execute: () => open ? done : new Promise((go) => waiting.push(() => go(done))) });
  api.registerTool({ name: "release", description: "Ends the waits", execute: () => { open = true; waiting.forEach((go) => go()); return done; } });
};`

// flood sends requests all at once, and gives their answers in the order in which they come.
func (g *gateway) flood(count int, route, body string, headers ...string) <-chan string {
	answers := make(chan string, count)
	for i := range count {
		body := strings.ReplaceAll(body, "@N@", fmt.Sprint(i))
		conn := g.sendRaw(route, body, append(headers, "Authorization: Bearer "+g.token, "Content-Type: application/json", fmt.Sprint("Content-Length: ", len(body)))...)
		go func() {
			answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
			if err != nil {
				answers <- err.Error()
				return
			}
			defer answer.Body.Close()
			answers <- strings.TrimSpace(fmt.Sprint(answer.StatusCode, " ", answer.Header.Get("Retry-After")))
		}()
	}
	return answers
}

// Nothing that was taken can end before the release, so the refusals did not wait for room.
func TestPastCapacityRequestsAreRefusedAtOnce(t *testing.T) {
	t.Parallel()
	const extra = 3
	for name, c := range map[string]struct {
		route, body string
		room        int
	}{
		"invoke":       {"POST /tools/invoke", `{"tool":"hold"}`, 1024},
		"large bodies": {"POST /api/tools/invoke", `{"tool":"hold"` + strings.Repeat(" ", 256<<10) + "}", 512},
		"mcp":          {"POST /mcp", `{"jsonrpc":"2.0","id":"call @N@","method":"tools/call","params":{"name":"hold"}}`, 1024},
		"turns":        {"POST /v1/chat/completions", `{"model":"chela","user":"one","messages":[{"role":"user","content":"call hold {}"}]}`, 64},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.writePlugin("holder", holder)
			g := s.serve()
			session := g.postMCP(initialize).Header.Get("Mcp-Session-Id")
			answers := g.flood(c.room+extra, c.route, c.body, acceptsMCP, "Mcp-Session-Id: "+session)
			for range extra {
				equal(t, "an answer while all is held", <-answers, "429 1")
			}
			g.connect().invoke("release", "{}")
			for range c.room {
				equal(t, "an answer after the release", <-answers, "200")
			}
			equal(t, "a later answer", <-g.flood(1, c.route, c.body, acceptsMCP, "Mcp-Session-Id: "+session), "200")
		})
	}
}

func TestPastCapacityChelaMCPRefusesAtOnce(t *testing.T) {
	const room, extra = 1024, 3
	s := newSite(t)
	s.writePlugin("holder", holder)
	g := s.serve()
	input := parse(t, initialize).String() + "\n"
	for i := range room + extra {
		input += fmt.Sprintf(`{"jsonrpc":"2.0","id":"call %d","method":"tools/call","params":{"name":"hold"}}`+"\n", i)
	}
	cmd := s.overStdio().(*mcp.CommandTransport).Command
	cmd.Stdin = strings.NewReader(input)
	p := startProcess(t, cmd)
	eventually(t, "the refusals", func() bool { return strings.Count(p.stdout.String(), "too many tool calls") == extra })
	g.connect().invoke("release", "{}")
	equal(t, "the exit code", p.wait(), 0)
	equal(t, "the calls that ran", strings.Count(p.stdout.String(), `"done"`), room)
	newEditor(t, s.overStdio(), withSessions).call("hold", "").want(`{content: [{text: "done"}]}`)
}
