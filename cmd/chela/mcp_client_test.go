package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// awaitStatus does not depend on how long a command is willing to wait for a server.
func (s *socket) awaitStatus(id, status string) (report doc) {
	s.t.Helper()
	eventually(s.t, id+" to be "+status, func() bool { report = s.inspect(id); return report.text("status") == status })
	return report
}

func (s *site) serveFixture(members string) (*gateway, *socket) {
	s.t.Helper()
	s.configure(`mcp: {servers: {fix: ` + s.fixtureEntry("") + `}}, ` + members)
	g := s.serve()
	ws := g.connect()
	ws.awaitStatus("mcp-fix", "loaded")
	return g, ws
}

func TestAnMCPServerSleepsUntilCalledAndIsShared_X1(t *testing.T) {
	s := newSandboxSite(t)
	g, ws := s.serveFixture("")
	report := ws.inspect("mcp-fix").want(`{format: "mcp", error: "", warnings: []}`)
	equal(t, "the tools of all six pages", len(report.at("tools").value.([]any)), 11)
	eventually(t, "the probe to end", func() bool { return g.sandboxes() == 0 })

	s.run("gateway", "stop")
	g.wait()
	s.json("plugins", "list").want(`{plugins: [{id: "mcp-fix", status: "loaded"}]}`)
	g = s.serve()
	ws = g.connect()
	ws.ask("hello")
	equal(t, "whether the model is offered its tools", slices.Contains(toolNames(s.model.last()), "fix__echo"), true)
	equal(t, "its starts", s.timesNoted("fix", "starts"), 1)

	var calls []string
	for i := range 100 {
		calls = append(calls, ws.send("tools.invoke", fmt.Sprintf(`{name: "fix__instance", sessionKey: "chat-%d"}`, i)))
		if i%25 == 24 {
			first := ws.outcome(calls[0])
			mentions(t, first, "!error")
			for _, id := range calls[1:] {
				equal(t, "the server of another conversation", ws.outcome(id), first)
			}
			calls = nil
		}
	}
	equal(t, "its starts", s.timesNoted("fix", "starts"), 2)

	s.reconfigure(g, `mcp: {sessionIdleTtlMs: 1, servers: {fix: `+s.fixtureEntry("")+`}}`)
	ws.awaitStatus("mcp-fix", "loaded")
	equal(t, "the answer", ws.invoke("fix__echo", `{text: "hi"}`), "hi")
	eventually(t, "the idle server to end", func() bool { return g.sandboxes() == 0 })
}

func TestMCPResultsChangesAndCancellation(t *testing.T) {
	s := newSandboxSite(t)
	_, ws := s.serveFixture("")
	ws.result("tools.invoke", `{name: "fix__rich"}`).want(`{result: {details: {width: 3}, content: [
		{type: "image", mimeType: "image/png", data: "cGl4ZWxz"}, {type: "text", text: '{"width":3}'}]}}`)
	mentions(t, ws.invoke("fix__echo", `{text: 7}`), "invalid arguments")

	instance := ws.invoke("fix__instance", `{}`)
	ws.invoke("fix__grow", `{text: "newer"}`)
	eventually(t, "the new tool", func() bool { return ws.invoke("fix__newer", `{}`) == "grown" })

	turn := ws.begin(fmt.Sprintf(`call fix__wait {"text": "%s/held"}`, s.gates.url), `sessionKey: "main"`)
	s.gates.await("held", "reached")
	ws.result("chat.abort", `{sessionKey: "main"}`)
	s.gates.await("held", "abandoned")
	ws.answer(turn)
	equal(t, "the server after all that", ws.invoke("fix__instance", `{}`), instance)
}

func TestNoMCPServerIsOrphaned_X1(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *site) {
		b := newBrood()
		s.configure(`mcp: {servers: {fix: ` + s.fixtureEntry(fmt.Sprintf("env: {BROOD: %q}", b.script())) + `}}`)
		s.json("plugins", "reload", "mcp-fix").want(`{plugins: [{status: "loaded"}]}`)
		equal(t, "what a probe left", b.alive(), map[string]int{})

		g := s.serve()
		for _, end := range []func(){
			func() { s.run("plugins", "reload", "mcp-fix") },
			func() { s.run("plugins", "disable", "mcp-fix") },
			func() { s.run("gateway", "stop"); g.wait(); g = s.serve() },
			func() { g.kill() },
		} {
			s.run("plugins", "enable", "mcp-fix")
			eventually(t, "earlier servers to end", func() bool { return len(b.alive()) == 0 })
			mentions(t, s.run("tools", "call", "fix__count"), "1")
			all := []map[string]int{b.await(t), g.children()}
			end()
			for _, pids := range all {
				awaitGone(t, pids)
			}
		}
	})
}

func TestADeadOrHangingMCPServerBlocksNoChat_X2(t *testing.T) {
	s := newSandboxSite(t)
	var up atomic.Bool
	fixture := newMCPFixture(nil)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return fixture }, nil)
	url := serveLocally(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	s.configure(fmt.Sprintf(`mcp: {servers: {
		hanging: %s, down: {url: %q},
		silent: {command: "sleep", args: [60], connectionTimeoutMs: 50},
		dying: {command: "sh", args: ["-c", "echo no API key >&2; exit 2"]},
		missing: {command: "no-such-program"},
	}}`, s.fixtureEntry(fmt.Sprintf(`env: {GATE: "%s/start"}`, s.gates.url)), url+"/mcp?key="+canary))
	ws := s.serve().connect()
	s.gates.await("start", "reached")

	equal(t, "the reply", ws.ask("hello"), "Echo: hello")
	ws.result("plugins.list", `{}`).at("plugins.2").want(`{id: "mcp-hanging", status: "pending", warnings: ["~is still starting"]}`)
	mentions(t, ws.awaitStatus("mcp-down", "failed").String(), "is not available", "!"+canary)
	ws.awaitStatus("mcp-silent", "failed").want(`{error: "~timed out after 50ms"}`)
	ws.awaitStatus("mcp-dying", "failed").want(`{error: "~(?s)exit status 2.*no API key"}`)
	ws.awaitStatus("mcp-missing", "failed").want(`{error: "~no-such-program"}`)

	s.gates.open("start")
	up.Store(true)
	for _, name := range []string{"hanging", "down"} {
		ws.awaitStatus("mcp-"+name, "loaded")
		equal(t, "the reply", ws.ask(`call `+name+`__echo {"text": "back"}`), "Result: back")
		ws.inspect("mcp-" + name).want(`{error: "", warnings: []}`)
	}
}

func TestACrashedMCPServerIsStartedAgainAndItsCallIsNot_X3(t *testing.T) {
	s := newSandboxSite(t)
	_, ws := s.serveFixture("")
	before := ws.invoke("fix__instance", `{}`)
	mentions(t, ws.invoke("fix__crash", `{}`), "may have had effects and was not sent again", "exit status 3", "the fixture broke")
	mentions(t, ws.invoke("fix__instance", `{}`), "!"+before, "!error")
	equal(t, "the effects", s.timesNoted("fix", "effects"), 1)
	eventually(t, "the status to tell", func() bool { return ws.inspect("mcp-fix").is(`{status: "loaded", warnings: ["~was lost"]}`) })
}

func TestAnMCPServerThatForgetsItsSessionIsGreetedAgain_X3(t *testing.T) {
	t.Parallel()
	for name, handlerOf := range map[string]func(func(*http.Request) *mcp.Server) http.Handler{
		"streamable": func(get func(*http.Request) *mcp.Server) http.Handler { return mcp.NewStreamableHTTPHandler(get, nil) },
		"sse":        func(get func(*http.Request) *mcp.Server) http.Handler { return mcp.NewSSEHandler(get, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			var handler atomic.Value
			var effects atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.Load().(http.Handler).ServeHTTP(w, r) }))
			t.Cleanup(server.Close)
			restart := func() {
				fixture := newMCPFixture(func() { effects.Add(1); server.CloseClientConnections() })
				handler.Store(handlerOf(func(*http.Request) *mcp.Server { return fixture }))
			}
			restart()
			s.configure(fmt.Sprintf(`mcp: {servers: {web: {url: %q}}}`, server.URL))
			ws := s.serve().connect()
			ws.awaitStatus("mcp-web", "loaded")

			for range 2 {
				equal(t, "the calls that this server has had", ws.invoke("web__count", `{}`), "1")
				restart()
			}
			mentions(t, ws.invoke("web__crash", `{}`), "error: ", "may have had effects")
			equal(t, "the next call", ws.invoke("web__echo", `{text: "hi"}`), "hi")
			equal(t, "the effects", effects.Load(), 1)
		})
	}
}

func TestAnMCPServersHeadersGoToItsOriginAlone(t *testing.T) {
	s := newSite(t)
	var strays atomic.Int32
	other := serveLocally(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	fixture := newMCPFixture(nil)
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return fixture }, nil))
	mux.Handle("/moved", http.RedirectHandler("/mcp", http.StatusTemporaryRedirect))
	mux.Handle("/away", http.RedirectHandler(other, http.StatusTemporaryRedirect))
	mux.HandleFunc("/sse", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	url := serveLocally(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+canary {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	s.configure(fmt.Sprintf(`mcp: {servers: {moved: {url: "%[1]s/moved"}, away: {url: "%[1]s/away", %[2]s}, sse: {url: "%[1]s/sse", transport: "sse", %[2]s}}},
		plugins: {entries: {"mcp-away": {grants: [%[3]q]}, "mcp-sse": {grants: [%[3]q]}}}`, url, `headers: {Authorization: "Bearer `+canary+`"}`, netGrant(other)))
	ws := s.serve().connect()
	for _, id := range []string{"mcp-away", "mcp-sse"} {
		ws.awaitStatus(id, "failed").want(`{error: "~nothing is sent to another origin"}`)
	}
	equal(t, "the requests to the other origin", strays.Load(), 0)

	ws.awaitStatus("mcp-moved", "failed").want(`{error: "~401 Unauthorized"}`)
	s.run("secrets", "set", "config.headers.Authorization", "Bearer "+canary, "--plugin", "mcp-moved")
	ws.awaitStatus("mcp-moved", "loaded")
	mentions(t, ws.invoke("moved__echo", `{text: "it is `+canary+`"}`), "it is ", "!"+canary)

	s.run("plugins", "revoke", "mcp-moved", netGrant(url))
	ws.awaitStatus("mcp-moved", "failed").want(`{error: "~may not connect to.*chela plugins grant mcp-moved"}`)
}

const blocksForbidden = `export default (api) => api.on("before_tool_call", ({params}) =>
	params.text === "forbidden" ? {block: true, blockReason: "not that"} : undefined)`

func TestPolicyHooksAndTheSandboxHoldAnMCPServer_H2(t *testing.T) {
	s := newSandboxSite(t)
	s.env = append(s.env, "OWNERS_VARIABLE="+canary)
	s.write("notes/private.txt", canary)
	s.writePlugin("guard", blocksForbidden)
	g, ws := s.serveFixture(`tools: {deny: ["fix__crash"]}, plugins: {entries: {guard: {grants: ["conversation"]}}}`)

	mentions(t, ws.ask(`call fix__count {"text": "forbidden"}`), "blocked", "not that")
	equal(t, "the calls that arrived", ws.invoke("fix__count", `{}`), "1")
	mentions(t, strings.Join(toolNames(s.model.last()), " "), "fix__count", "!fix__crash")
	mentions(t, ws.invoke("fix__crash", `{}`), "tools.deny")

	read := func(name string) string { return ws.invoke("fix__read", fmt.Sprintf(`{text: %q}`, s.path(name))) }
	mentions(t, read("state/token"), "open ", "!"+g.token)
	mentions(t, read("notes/private.txt"), "open ", "!"+canary)
	ws.grant("mcp-fix", "read:"+s.path("notes"))
	ws.awaitStatus("mcp-fix", "loaded")
	mentions(t, read("notes/private.txt"), canary)

	s.run("secrets", "set", "ITS_TOKEN", "its-own-7c1d55", "--plugin", "mcp-fix")
	ws.awaitStatus("mcp-fix", "loaded")
	mentions(t, ws.invoke("fix__env", `{}`), "ITS_TOKEN=", "!its-own-7c1d55", "!OWNERS_VARIABLE", "!CHELA_HOME")
}

func TestABadMCPEntryFailsAlone(t *testing.T) {
	s := newSandboxSite(t)
	s.write("state/workspace/server.py", "")
	s.configure(fmt.Sprintf(`mcp: {servers: {
		a: {}, b: {url: "ftp://example.com"}, c: {command: "sh", args: "-c"}, d: {command: "sh", env: {KEY: "${NOT_SET}"}},
		e: {command: "sh", enabled: false}, f: {command: "python3", args: [%q]}, "g/h": {url: "https://example.com", transport: "ws"},
		" Good one": %s,
	}}`, s.path("state/workspace/server.py"), s.fixtureEntry(`ToolFilter: {include: ["e*"], exclude: ["env"]}, comand: 1`)))
	s.run("plugins", "reload", "mcp-Good-one")
	s.json("plugins", "list").want(`{plugins: [
		{id: "mcp-Good-one", status: "loaded", tools: ["Good-one__echo"], warnings: ["~comand.*did you mean"]},
		{status: "failed", error: "mcp.servers.a: it needs either a command or a url"},
		{status: "failed", error: "~mcp.servers.b: its url must start"},
		{status: "failed", error: "~mcp.servers.c.args must be a list"},
		{status: "failed", error: "~NOT_SET"},
		{status: "disabled", warnings: ["disabled: mcp.servers.e.enabled is false"]},
		{status: "failed", error: "~which the agent can rewrite"},
		{id: "mcp-g-h", status: "failed", error: "~mcp.servers.g/h: its transport is"},
	]}`)
}

func TestAStuckMCPServerIsReplaced_X3(t *testing.T) {
	s := newSandboxSite(t)
	s.configure(`mcp: {servers: {fix: ` + s.fixtureEntry("requestTimeoutMs: 1000") + `}}`)
	ws := s.serve().connect()
	ws.awaitStatus("mcp-fix", "loaded")
	mentions(t, ws.invoke("fix__stall", `{}`), "may have had effects", "timed out after 1s")
	eventually(t, "the status to tell", func() bool { return ws.inspect("mcp-fix").is(`{warnings: ["~stopped responding"]}`) })
	eventually(t, "a new server's answer", func() bool { return ws.invoke("fix__echo", `{text: "hi"}`) == "hi" })
	equal(t, "its starts", s.timesNoted("fix", "starts"), 3)
}

func TestAnMCPServerWithNoHandshakeIsUnderstood(t *testing.T) {
	s := newSite(t)
	fixture := newMCPFixture(nil)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return fixture }, &mcp.StreamableHTTPOptions{Stateless: true})
	s.configure(fmt.Sprintf(`mcp: {servers: {new: {url: %q}}}`, serveLocally(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") != withoutSessions {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		handler.ServeHTTP(w, r)
	}))))
	ws := s.serve().connect()
	ws.awaitStatus("mcp-new", "loaded")
	equal(t, "the answer", ws.invoke("new__grow", `{text: "newer"}`), "added")
	eventually(t, "the new tool", func() bool { return ws.invoke("new__newer", `{}`) == "grown" })
}
