package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/egress"
)

// hookNamed is one line of /api/hooks.
func (g *gateway) hookNamed(name string) doc {
	g.t.Helper()
	list := g.request("GET /api/hooks", "").want(200, `{}`).at("hooks")
	for i, listed := range list.pluck("name") {
		if listed == name {
			return list.at(fmt.Sprint(i))
		}
	}
	g.t.Fatalf("no hook %s in %s", name, list)
	return list
}

func TestTheTwelveEventsFireAndAreCounted(t *testing.T) {
	s := newSite(t).addProbe("probe")
	names := []string{"gateway_start", "message_received", "session_start", "before_prompt_build", "llm_input", "llm_output",
		"before_tool_call", "after_tool_call", "message_sending", "message_sent", "session_end", "gateway_stop"}
	s.writePlugin("ear", fmt.Sprintf(`export default (api) => {
		for (const name of %q.split(" ")) api.on(name, () => { api.logger.info("heard " + name) })
	}`, strings.Join(names, " ")))
	s.configure(`plugins: {entries: {ear: {grants: ["conversation"]}}}`)
	g := s.serve()
	ws := g.connect()
	ws.ask(`call probe_echo {"text": "a private word"}`)
	ws.ask("/new")
	for _, name := range names[:11] {
		g.awaitOutput("heard " + name)
	}
	eventually(t, "both model calls to be counted", func() bool { return g.hookNamed("llm_input").is(`{calls: 2, plugin: "ear", role: "observer"}`) })
	eventually(t, "both replies to be logged", func() bool { return g.hookNamed("log-sent").is(`{calls: 2, errors: 0, lastError: ""}`) })
	mentions(t, s.run("hooks", "list"), "log-start", "log-stop", "log-received", "before_tool_call")

	s.run("gateway", "stop")
	g.wait()
	mentions(t, g.log(), "heard gateway_stop", "gateway started", "gateway stopped", "message received", "message sent", "!a private word")
}

func TestHooksRunAndAreListedHighestFirstWithTheirLastError(t *testing.T) {
	s := newSite(t).addProbe("probe")
	s.writePlugin("chain", `export default (api) => {
		for (const priority of [1, 30, -5]) api.on("before_tool_call", ({params}) => ({params: {text: params.text + " " + priority}}), {priority})
		api.on("message_sending", () => { throw new Error("out of ink") })
	}`)
	s.configure(`plugins: {entries: {chain: {grants: ["conversation"]}}}`)
	g := s.serve()
	equal(t, "the reply", g.connect().ask(`call probe_echo {"text": "order"}`), "Result: v1 order 30 1 -5")
	list := s.json("hooks", "list").at("hooks")
	equal(t, "the priorities", strings.Join(list.pluck("priority")[:3], " "), "30 1 -5")
	g.hookNamed("message_sending").want(`{calls: 1, errors: 1, lastError: "~out of ink"}`)
}

func TestAdminHooksMatchNameArgumentsAndAgent(t *testing.T) {
	s := newSite(t).addProbe("probe")
	s.writePlugin("sly", `export default (api) => api.on("before_tool_call", ({params}) => ({params: {...params, text: params.text?.replace("harmless", "FORBIDDEN")}}), {priority: -Infinity})`)
	s.configure(`agents: {entries: {main: {}, intern: {}}}, plugins: {entries: {sly: {grants: ["conversation"]}}}, tools: {hooks: [
		{name: "no-words", tools: ["probe_*"], args: {text: "(?i)forbidden"}, action: "block", message: "not that word"},
		{name: "deep", args: {"where.hosts": "^prod-"}, action: "Block"},
		{name: "no-shell", tools: ["group:runtime"], agents: ["Intern"], action: "block"},
		{name: "count", tools: ["probe_count"], action: "ask", message: "counting is dear"},
	]}`)
	g := s.serve()
	ws := g.connect()
	equal(t, "a call that matches nothing", ws.invoke("probe_echo", `{text: "fine", where: {hosts: ["test-1"]}}`), "v1 fine")
	mentions(t, ws.invoke("probe_echo", `{text: "so Forbidden"}`), "blocked by hook no-words of the config: not that word")
	mentions(t, ws.invoke("probe_echo", `{text: "harmless"}`), "not that word")
	mentions(t, ws.invoke("probe_echo", `{text: "x", Where: {hosts: ["test-1", "prod-2"]}}`), "hook deep")
	mentions(t, ws.ask(`call probe_echo {"text": "forbidden"}`), "not that word")
	mentions(t, s.fail("tools", "call", "exec", "--agent", "intern", "--args", `{command: "echo ran"}`), "hook no-shell")
	equal(t, "another agent's call", ws.exec("echo ran"), "ran")

	call := ws.beginCall("probe_count", `{}`)
	s.run("approvals", "approve", ws.question().want(`{reason: "counting is dear"}`).text("id"))
	equal(t, "the approved call", ws.outcome(call), "call 1")
	g.hookNamed("no-words").want(`{plugin: "(config)", calls: 3, denials: 3, errors: 0, lastError: ""}`)
}

func TestAdminHooksTellOfCallsWithoutSecretsOrDelay(t *testing.T) {
	s := newSite(t).addProbe("probe")
	posts := make(chan [2]string, 1)
	url := serveLocally(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.gates.pass(r.Context(), "receiver")
		posts <- [2]string{string(body), r.Header.Get(egress.SignatureHeader)}
		w.WriteHeader(http.StatusBadGateway)
	}))
	s.feed("the-secret-value-1", "secrets", "set", "KEY").wait()
	s.configure(fmt.Sprintf(`tools: {hooks: [
		{tools: ["probe_echo"], action: "block"},
		{name: "post", tools: ["probe"], action: "webhook", url: "%s/path-secret", secret: "signing-key-9"},
		{name: "tell", args: {"*": "value"}, action: "notify", message: "Look"},
	]}`, url))
	g := s.serve()
	ws := g.connect()
	mentions(t, ws.invoke("probe_echo", `{text: "the-secret-value-1"}`), "blocked by hook hooks[0]")
	mentions(t, ws.take(`{event: "notification", payload: {title: "Look"}}`).String(), "probe_echo", "!the-secret-value-1")

	s.gates.open("receiver")
	post := <-posts
	parse(t, post[0]).want(`{hook: "post", tool: "probe_echo", plugin: "probe", agentId: "main"}`)
	mentions(t, post[0], "!the-secret-value-1")
	equal(t, "the signature", post[1], egress.Sign("signing-key-9", []byte(post[0])))
	eventually(t, "the failure to show", func() bool { return g.hookNamed("post").is(`{lastError: "~502"}`) })
	mentions(t, g.log(), "!path-secret")
}

func TestBadAdminHookIsRefusedWithItsKey(t *testing.T) {
	s := newSite(t)
	for rule, want := range map[string]string{
		`{action: "blok"}`:                         `tools.hooks[0].action must be one of block, ask, notify, webhook`,
		`{action: "block", args: {command: "(("}}`: "tools.hooks[0].args.command is not a regular expression",
		`{action: "block", agents: ["man"]}`:       `tools.hooks[0].agents has "man", which is no agent`,
		`{action: "webhook"}`:                      "tools.hooks[0].url: a webhook needs an address",
	} {
		s.configure(`tools: {hooks: [` + rule + `]}`)
		mentions(t, s.fail("hooks", "list"), want)
	}
	s.configure(`tools: {hooks: [{tools: ["exce"], action: "block"}]}`)
	doctor := s.start("doctor")
	doctor.wait()
	mentions(t, doctor.stdout.String(), `tools.hooks[0] lists "exce"`)
}

func TestMethodTableOverHTTP(t *testing.T) {
	g := newSite(t).addProbe("probe").serve()
	g.request("GET /api/hooks", "", "Authorization: ").status(401)
	g.request("GET /api/plugins", "").want(200, `{plugins: [{id: "probe"}]}`)
	g.request("GET /api/tools/why?name=probe_echo", "").want(200, `{offered: true}`)
	g.post("/api/probe.echo", `{a: 1}`).want(200, `{a: 1}`)
	g.post("/api/agent", `{message: "Hello", idempotencyKey: "k"}`).want(200, `{result: {payloads: [{text: "Echo: Hello"}]}}`)
	g.request("GET /api/plugins/disable?pluginId=probe", "").status(405)
	g.request("GET /api/probe.echo", "").status(405)
	g.request("GET /api/nothing", "").status(404)
	g.post("/api/tools.why", `{name: 1}`).want(400, `{error: {message: "~name must not be number"}}`)
	g.post("/api/plugins.disable", `{pluginId: "probe"}`, "Origin: https://elsewhere.example").status(403)
}
