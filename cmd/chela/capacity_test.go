package main

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"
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
