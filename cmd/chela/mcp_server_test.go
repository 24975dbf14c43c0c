package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An editor is an MCP client of the gateway's.
type editor struct {
	t       testing.TB
	session *mcp.ClientSession
	notices atomic.Int32

	mu       sync.Mutex
	progress []string
}

// bearer adds a token to each request.
type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func (g *gateway) overHTTP(token string) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: g.url + "/mcp", HTTPClient: &http.Client{Transport: bearer(token)}, MaxRetries: -1}
}

func (s *site) overStdio() mcp.Transport {
	cmd := exec.Command(s.executable(), "mcp")
	cmd.Dir, cmd.Env = s.dir, s.env
	return &mcp.CommandTransport{Command: cmd}
}

const (
	withSessions    = "2025-11-25"
	withoutSessions = "2026-07-28"
)

func newEditor(t testing.TB, transport mcp.Transport, version string) *editor {
	t.Helper()
	e := &editor{t: t}
	client := mcp.NewClient(&mcp.Implementation{Name: "editor"}, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { e.notices.Add(1) },
		ProgressNotificationHandler: func(_ context.Context, notice *mcp.ProgressNotificationClientRequest) {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.progress = append(e.progress, fmt.Sprintf("%v/%v %s", notice.Params.Progress, notice.Params.Total, notice.Params.Message))
		},
	})
	var err error
	e.session, err = client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	must(t, err)
	t.Cleanup(func() { e.session.Close() })
	equal(t, "the version", e.session.InitializeResult().ProtocolVersion, version)
	return e
}

// asDoc gives an answer, or {error: its text}.
func (e *editor) asDoc(answer any, err error) doc {
	if err != nil {
		answer = map[string]string{"error": err.Error()}
	}
	data, _ := json.Marshal(answer)
	return parse(e.t, string(data))
}

func (e *editor) tools() string {
	return strings.Join(e.asDoc(e.session.ListTools(e.t.Context(), nil)).at("tools").pluck("name"), " ")
}

func (e *editor) prompts() doc {
	return e.asDoc(e.session.ListPrompts(e.t.Context(), nil)).at("prompts")
}

func (e *editor) call(name, text string) doc { return e.callUntil(e.t.Context(), name, text) }

func (e *editor) callUntil(ctx context.Context, name, text string) doc {
	params := &mcp.CallToolParams{Meta: mcp.Meta{"progressToken": name}, Name: name, Arguments: map[string]string{"text": text, "gate": text}}
	return e.asDoc(e.session.CallTool(ctx, params))
}

func (e *editor) awaitProgress(want string) {
	e.t.Helper()
	eventually(e.t, "the progress "+want, func() bool {
		e.mu.Lock()
		defer e.mu.Unlock()
		return strings.Join(e.progress, ", ") == want
	})
}

// hearsOf makes a change, and waits until the editor has been told to list the tools again.
func (e *editor) hearsOf(change func()) {
	e.t.Helper()
	before := e.notices.Load()
	change()
	eventually(e.t, "a notice that the tools changed", func() bool { return e.notices.Load() > before })
}

const assortedTools = `export default (api) => {
	api.registerTool({name: "steps", parameters: {anyOf: [{properties: {text: {type: "string"}}}]}, execute(_id, _params, _signal, onUpdate) {
		onUpdate({content: [{type: "text", text: "first " + api.pluginConfig.apiKey}]})
		onUpdate("second")
		return {sum: 3}
	}})
	api.registerTool({name: "chart", execute: () => ({content: [{type: "image", data: "cGl4ZWxz", mimeType: "image/png"}], details: {width: 3}})})
	api.registerTool({name: "owners", ownerOnly: true, execute: () => "yours"})
	api.registerTool({name: "optional", execute: () => "asked for"}, {optional: true})
}`

const assortedConfig = `tools: {deny: ["probe_count"]}, plugins: {entries: {guard: {grants: ["conversation"]}, assorted: {config: {apiKey: "` + canary + `"}}}}`

func (s *site) addAssorted() *site {
	s.addProbe("probe").writePlugin("assorted", assortedTools)
	s.writePlugin("guard", blocksForbidden)
	s.write("state/skills/greet/SKILL.md", "---\nname: greet\ndescription: Greets someone\n---\nSay hello to $ARGUMENTS.")
	s.write("state/chela.json", "{"+assortedConfig+"}") // There is no model.
	return s
}

func TestEditorsGetThePluginsToolsUnderPolicyAndHooks_H2(t *testing.T) {
	t.Parallel()
	overHTTP := func(s *site) mcp.Transport { g := s.serve(); return g.overHTTP(g.token) }
	for name, way := range map[string]struct {
		transport func(*site) mcp.Transport
		version   string
	}{
		"http":            {overHTTP, withSessions},
		"stateless http":  {overHTTP, withoutSessions},
		"stdio":           {func(s *site) mcp.Transport { s.serve(); return s.overStdio() }, withoutSessions},
		"with no gateway": {(*site).overStdio, withSessions},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t).addAssorted()
			s.run("plugins", "validate")
			e := newEditor(t, way.transport(s), way.version)
			equal(t, "the tools", e.tools(), "steps chart owners probe_echo probe_fail probe_wait")
			e.asDoc(e.session.ListTools(t.Context(), nil)).at("tools.0").want(`{inputSchema: {type: "object", properties: {text: {}}}}`)

			e.call("probe_echo", "hi").want(`{content: [{type: "text", text: "v1 hi"}], isError: null}`)
			e.call("probe_echo", "forbidden").want(`{isError: true, content: [{text: "~not that"}]}`)
			e.call("probe_fail", "").want(`{isError: true, content: [{text: "~the probe broke"}]}`)
			e.call("chart", "").want(`{content: [{type: "image", data: "cGl4ZWxz"}], structuredContent: null, _meta: {"chela/details": {width: 3}}}`)
			for _, closed := range []string{"probe_count", "optional", "exec", "write", "read"} {
				e.call(closed, "").want(`{error: "~Tool not available"}`)
			}
			e.call("steps", "").want(`{structuredContent: {sum: 3}}`)
			e.awaitProgress("1/0 first [redacted], 2/0 second")

			calling, cancel := context.WithCancel(t.Context())
			go e.callUntil(calling, "probe_wait", "held")
			s.gates.await("held", "reached")
			cancel()
			s.gates.await("held", "abandoned")

			e.prompts().want(`[{name: "greet", description: "Greets someone", arguments: [{name: "arguments"}]}]`)
			e.asDoc(e.session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "greet", Arguments: map[string]string{"arguments": "Ada"}})).
				want(`{messages: [{role: "user", content: {text: "~Say hello to Ada"}}]}`)

			e.hearsOf(func() { s.run("plugins", "disable", "assorted") })
			mentions(t, e.tools(), "probe_echo", "!steps")
			e.hearsOf(func() { s.write("state/chela.json", `{gateway: {tools: {allow: ["read"], deny: ["probe_fail"]}}}`) })
			eventually(t, "the new policy", func() bool { return e.tools() == "read probe_echo probe_count probe_wait" })
		})
	}
}

func TestEveryFormatsToolsAreOfferedOverMCP(t *testing.T) {
	s := newSandboxSite(t)
	s.write("state/plugins/shout.yaml", "name: shout\ntools:\n  - {name: shout, description: Shouts, run: {command: 'echo {{text}}!', execution_policy: sandbox_only}}")
	s.write("state/plugins/twice/plugin.json", `{"id": "twice", "name": "Twice", "version": "1.0.0", "entryPoint": "Twice", "tools": [{"name": "twice", "description": "Repeats"}]}`)
	s.write("state/plugins/twice/plugin.js", `function execute(_name, args) { return {output: args.text + args.text} }`)
	s.configure(`mcp: {servers: {fix: ` + s.fixtureEntry("") + `}}`)
	s.run("plugins", "reload")
	e := newEditor(t, s.overStdio(), withSessions)
	for tool, answer := range map[string]string{"shout": "hi!", "twice": "hihi", "fix__echo": "hi"} {
		mentions(t, e.tools(), tool)
		e.call(tool, "hi").want(`{isError: null, content: [{text: "~^` + answer + `"}]}`)
	}
}

const (
	initialize = `{jsonrpc: "2.0", id: 1, method: "initialize", params: {protocolVersion: "2025-11-25", capabilities: {}, clientInfo: {name: "test", version: "1"}}}`
	acceptsMCP = "Accept: application/json, text/event-stream"
)

func (g *gateway) postMCP(body string, headers ...string) response {
	g.t.Helper()
	return g.post("/mcp", body, append(headers, acceptsMCP, "Content-Type: application/json")...)
}

func TestAScopedTokenReachesMCPAlone(t *testing.T) {
	s := newSite(t).addAssorted()
	narrow := strings.TrimSpace(s.run("mcp", "token", "create", "narrow", "--tool", "probe_e*"))
	g := s.serve()
	wide := s.json("mcp", "token", "create", "Cursor").text("token")
	mentions(t, s.fail("mcp", "token", "create", "cursor"), "already")
	s.json("mcp", "token", "list").want(`{tokens: [{name: "cursor", agentId: "main", tools: [], token: null}, {name: "narrow", tools: ["probe_e*"]}]}`)
	equal(t, "the files that hold a token", append(s.filesHolding(wide), s.filesHolding(narrow)...), nil)

	g.postMCP(initialize, "Authorization:").status(401)
	g.postMCP(initialize, "Origin: https://elsewhere.example").status(403)
	g.postMCP(initialize, "Host: elsewhere.example").status(403)
	owners := g.postMCP(initialize).status(200).Header.Get("Mcp-Session-Id")
	g.postMCP(`{jsonrpc: "2.0", id: 2, method: "tools/list"}`, "Mcp-Session-Id: "+owners, "Authorization: Bearer "+wide).status(404)
	g.post("/tools/invoke", `{name: "probe_echo"}`, "Authorization: Bearer "+wide).status(401)
	g.post("/api/mcp/tokens/create", `{name: "more"}`, "Authorization: Bearer "+wide).status(401)
	_, hello := g.tryConnect(fmt.Sprintf(`auth: {token: %q}`, wide))
	hello.want(`{ok: false}`)

	e := newEditor(t, g.overHTTP(narrow), withoutSessions)
	equal(t, "the tools", e.tools(), "probe_echo")
	e.call("probe_fail", "").want(`{error: "~the token narrow was not made for it"}`)
	e.prompts().want(`[]`)

	e = newEditor(t, g.overHTTP(wide), withSessions)
	equal(t, "the tools", e.tools(), "steps chart probe_echo probe_fail probe_wait")
	e.prompts().want(`[{name: "greet"}]`)
	go e.call("probe_wait", "held")
	s.gates.await("held", "reached")
	s.run("mcp", "token", "revoke", "cursor")
	s.gates.await("held", "abandoned")
	g.postMCP(initialize, "Authorization: Bearer "+wide).status(401)
}

func TestChelaMCPOutlastsTheGatewayAndReplaysNoCall_X3(t *testing.T) {
	s := newSite(t).addProbe("probe")
	g := s.serve()
	e := newEditor(t, s.overStdio(), withSessions)
	e.call("probe_count", "").want(`{content: [{text: "call 1"}]}`)
	equal(t, "the same plugin's answer in the gateway", g.connect().invoke("probe_count", `{}`), "call 2")

	cut := make(chan doc)
	go func() { cut <- e.call("probe_wait", "held") }()
	s.gates.await("held", "reached")
	g.kill()
	(<-cut).want(`{error: "~may have had effects, and was not sent again"}`)
	e.call("probe_count", "").want(`{content: [{text: "call 1"}]}`)

	e.hearsOf(func() { g = s.serve() })
	equal(t, "a new gateway's answer", g.connect().invoke("probe_count", `{}`), "call 1")
	e.call("probe_count", "").want(`{content: [{text: "call 2"}]}`)

	newEditor(t, g.overHTTP(g.token), withSessions)
	s.run("gateway", "stop")
	equal(t, "the exit code, with streams open", g.wait(), 0)
}

func TestChelaMCPAnswersAllOfItsInput(t *testing.T) {
	s := newSite(t).addProbe("probe")
	cmd := s.overStdio().(*mcp.CommandTransport).Command
	cmd.Stdin = io.MultiReader(strings.NewReader("\ufeff"+parse(t, initialize).String()+"\r\n\r\nnot JSON\r\n"),
		strings.NewReader(`{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "probe_count"}}`))
	p := startProcess(t, cmd)
	equal(t, "the exit code", p.wait(), 0)
	mentions(t, p.stdout.String(), `"serverInfo"`, `"code":-32700`, "call 1")
	mentions(t, s.fail("mcp", "--agent", "nobody"), "there is no agent")
}

func TestMCPServersThatLeadBackDoNotLoop(t *testing.T) {
	a := newSandboxSite(t).addProbe("a")
	b := emptySite(t, t.TempDir()).addProbe("b")
	b.configure("")
	first, second := a.serve(), b.serve()
	entry := func(g *gateway) string {
		return fmt.Sprintf(`{url: "%s/mcp", headers: {Authorization: "Bearer %s"}}`, g.url, g.token)
	}
	a.reconfigure(first, fmt.Sprintf(`mcp: {servers: {self: %s, other: %s, nested: {command: "chela", args: ["mcp"]}, fix: %s}}`, entry(first), entry(second), a.fixtureEntry("")))
	ws := first.connect()
	ws.awaitStatus("mcp-self", "failed").want(`{error: "~it is this gateway itself"}`)
	ws.awaitStatus("mcp-nested", "failed").want(`{error: "~would start itself without end"}`)
	ws.awaitStatus("mcp-other", "loaded")
	ws.awaitStatus("mcp-fix", "loaded")

	b.reconfigure(second, `mcp: {servers: {back: `+entry(first)+`}}`)
	mentions(t, second.connect().awaitStatus("mcp-back", "loaded").text("tools"), "back__a_echo", "back__fix__echo", "!b_echo")
	equal(t, "the answer", ws.invoke("other__b_echo", `{text: "hi"}`), "v1 hi")

	e := newEditor(t, first.overHTTP(first.token), withSessions)
	go e.call("fix__slow", a.gates.url+"/held")
	e.awaitProgress("1/2 half")
	a.gates.open("held")
}

func TestATokenForNoSuchToolGetsAWarning(t *testing.T) {
	p := newSite(t).addProbe("probe").start("mcp", "token", "create", "slip", "--tool", "probe_eco,probe_fail,probe")
	equal(t, "the exit code", p.wait(), 0)
	equal(t, "the warnings", p.stderr.String(), `warning: the token lists "probe_eco", which is no tool or plugin that is loaded (did you mean "probe_echo"?)`+"\n")
	mentions(t, p.stdout.String(), "chela_mcp_", "!warning")
}
