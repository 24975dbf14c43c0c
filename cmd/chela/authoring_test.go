package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/llm/llmtest"
)

func installArgs(metadata, source string) string {
	return doc{value: map[string]string{"metadata": metadata, "source": source}}.String()
}

func answering(text string) string {
	return fmt.Sprintf(`function execute() { return {output: %q} }`, text)
}

func (s *socket) writeAs(agent, id, source string) string {
	s.t.Helper()
	return s.ask("call install_plugin "+installArgs(scriptManifest(id), source), fmt.Sprintf("agentId: %q", agent))
}

func TestAgentLearnsWritesMendsAndCallsAPluginInOneTurn(t *testing.T) {
	s := newSite(t)
	page := serveText(t, "<title>Tide pools</title>")
	s.run("plugins", "grant", "chela-fetch", netGrant(page))
	// The plugin is the skill's own example, so that what it teaches is known to run.
	skill := readFile(t, "../../builtin/authoring/skills/plugin-writing/SKILL.md")
	example := func(language string) string {
		return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(skill)[1]
	}
	source := example("js") + fmt.Sprintf("var home = %q", page)
	use := func(name, args string) llmtest.Reply {
		return llmtest.Reply{Calls: []llmtest.Call{{Name: name, Args: args}}}
	}
	s.model.replyWith(
		use("skill", `{"name": "plugin-writing"}`),
		use("install_plugin", installArgs(example("json"), strings.Replace(source, "const title =", "const title", 1))),
		use("install_plugin", installArgs(example("json"), source)),
		use("log_link", fmt.Sprintf(`{"url": %q}`, page)),
	)
	equal(t, "the reply", s.run("agent", "-m", "keep my links"), "Result: Saved \"Tide pools\" to links.md.\n")
	mentions(t, transcript(s.model.last()), "# Writing a plugin", "plugin.js:4:", "Nothing was changed.", "Installed link-log 1.0.0 (loaded)")
	equal(t, "whether the new tool was offered", slices.Contains(toolNames(s.model.requests()[3]), "log_link"), true)
	mentions(t, readFile(t, s.path("state/workspace/links.md")), "[Tide pools]")
	mentions(t, s.run("audit"), "written by the agent main")
	mentions(t, s.run("tools", "call", "list_user_plugins", "--args", `{plugin_id: "link-log"}`), source)
}

func TestBrokenUpdateLeavesTheOldPlugin(t *testing.T) {
	s := newSite(t)
	g := s.serve()
	ws := g.connect()
	mentions(t, ws.writeAs("main", "mine", answering("one")), "Installed mine")
	ws.take(`{event: "notification", payload: {title: "The agent main installed a plugin"}}`)
	manifest := scriptManifest("mine")
	for _, broken := range [][3]string{
		{manifest, "\nnope()", "plugin.js:2:"},
		{manifest, "var run = 1", "defines no execute"},
		{manifest, strings.Repeat(" ", 1<<20), "at most 1 MiB"},
		{"{\n\n id: ]", answering("two"), "plugin.json:3:"},
		{scriptManifest("mine", `catgory: "x"`), answering("two"), `plugin.json: unknown key catgory (did you mean "category"?)`},
		{strings.Replace(manifest, `"object"`, `"thing"`, 1), answering("two"), "plugin.json: the parameters of mine"},
		{strings.Replace(manifest, `name: "mine"`, `name: "exec"`, 1), answering("two"), "has that name; rename it in plugin.json"},
		{scriptManifest(".."), answering("two"), "must be letters"},
	} {
		mentions(t, ws.invoke("install_plugin", installArgs(broken[0], broken[1])), broken[2], "Nothing was changed.", "!.staging")
		equal(t, "the old version's answer", ws.invoke("mine", `{}`), "one")
	}
	ws.writeAs("main", "mine", answering("two"))
	equal(t, "the new version's answer", ws.invoke("mine", `{}`), "two")
	g.post("/tools/invoke", `{tool: "install_plugin", args: `+installArgs(manifest, answering("three"))+`}`).status(404)

	mentions(t, ws.invoke("list_user_plugins", `{}`), "mine 1.2.0 (loaded)")
	equal(t, "the removal", ws.invoke("remove_plugin", `{plugin_id: "mine"}`), "Removed mine.")
	mentions(t, ws.invoke("mine", `{}`), "Tool not available")
	mentions(t, ws.invoke("list_user_plugins", `{}`), "no plugins")
}

func TestAgentReplacesAndRemovesOnlyWhatItWrote(t *testing.T) {
	s := newSite(t)
	s.configure(`agents: {entries: {main: {}, other: {}}}, plugins: {deny: ["banned"], entries: {awaited: {grants: ["google"]}}}`)
	s.writeScript("owners", answering("the owner's"))
	ws := s.serve().connect()
	ws.writeAs("other", "others", answering("the other's"))
	for _, id := range []string{"owners", "others", "awaited", "chela-files"} {
		mentions(t, ws.writeAs("main", id, answering("taken")), "belongs to a plugin that you did not write")
		mentions(t, ws.invoke("remove_plugin", fmt.Sprintf(`{plugin_id: %q}`, id)), "you wrote no plugin")
	}
	mentions(t, ws.invoke("list_user_plugins", `{plugin_id: "owners"}`), "you wrote no plugin")
	mentions(t, ws.writeAs("main", "banned", answering("taken")), "plugins.deny has it")
	equal(t, "the owner's plugin", ws.invoke("owners", `{}`), "the owner's")

	ws.writeAs("main", "mine", answering("mine"))
	s.run("plugins", "disable", "mine")
	mentions(t, ws.writeAs("main", "mine", answering("back")), "does not let it run")
	mentions(t, ws.invoke("remove_plugin", `{plugin_id: "mine"}`), "only they can remove it")

	mentions(t, ws.invoke("others", `{}`), "the agent other wrote it")
	s.run("plugins", "install", s.path("state/plugins/others"), "--yes")
	equal(t, "the adopted plugin", ws.invoke("others", `{}`), "the other's")
	mentions(t, ws.writeAs("other", "others", answering("again")), "did not write")
}

func TestAgentsPluginHasNoMoreThanItsRights(t *testing.T) {
	s := newSite(t)
	lan := serveText(t, "reached")
	s.configure(`agents: {entries: {main: {}, second: {workspace: "second"},
		reader: {tools: {deny: ["exec", "write"]}}, asker: {tools: {ask: ["exec", "web_fetch"]}}}},
		tools: {hooks: [{tools: ["write"], agents: ["asker"], action: "block"}, {tools: ["*"], agents: ["main"], args: {path: "x"}, action: "block"}]}`)
	s.write("state/workspace/private", canary)
	ws := s.serve().connect()
	source := fmt.Sprintf("var lan = %q\n%s", lan, evaluator)
	for agent, grants := range map[string]string{"main": `["net", "workspace"]`, "reader": `["net"]`, "asker": `[]`} {
		mentions(t, ws.writeAs(agent, agent, source), "chela plugins grant "+agent+" "+netGrant(lan))
		ws.inspect(agent).want(`{status: "loaded", grants: ` + grants + `}`)
	}
	mentions(t, ws.evaluate("reader", `fs.writeFile("x", "")`, `agentId: "reader"`), "may not use the workspace")
	ws.writeAs("second", "second", `var seen = oneclaw.fs.exists("private"); if (seen) throw new Error("saw it");`+evaluator)
	equal(t, "whether it sees another agent's file", ws.evaluate("second", `seen`, `agentId: "second"`), "false")

	// What the owner grants is for the code that they could read, and not even the trial of new code has it.
	ws.grant("main", netGrant(lan), "provider:scripted", netGrant(s.gates.url))
	ws.expectOf("main", `http.get(lan)`, `"reached"`)
	mentions(t, ws.writeAs("main", "main", fmt.Sprintf("oneclaw.http.get('%s/early'); for (let i = 0; i < 200; i++) oneclaw.google;\n%s", s.gates.url, source)), "New code loses", "provider:scripted")
	mentions(t, ws.evaluate("main", `http.get(lan)`), "may not connect")
	ws.expectOf("main", `credentials.getProviderKey("scripted")`, `null`)
	equal(t, "whether the new code used an old grant", isClosed(s.gates.event("early", "reached").done), false)
	ws.grant("main", netGrant(lan))
	ws.expectOf("main", `http.get(lan)`, `"reached"`)
}

func TestOnlyTheOwnerGetsToWritePluginsOrUseThem(t *testing.T) {
	s, g := startChannelTurn(t)
	g.connect().writeAs("main", "mine", answering("mine"))
	s.gates.open("model")
	asked := len(s.model.requests())
	s.run("tools", "call", "arrive")
	eventually(t, "the guest's second turn", func() bool { return len(s.model.requests()) > asked })
	mentions(t, fmt.Sprintf("%q", toolNames(s.model.last())), `"arrive"`, `!"mine"`, `!"install_plugin"`, `!"remove_plugin"`, `!"list_user_plugins"`)
}

func TestPluginGetsNoRightThatItsWayInIsClosedTo(t *testing.T) {
	s := newSite(t)
	s.configure(`gateway: {tools: {allow: ["install_plugin"]}}`)
	g := s.serve()
	g.post("/tools/invoke", `{tool: "install_plugin", args: `+installArgs(scriptManifest("mine"), evaluator)+`}`).status(200)
	g.connect().inspect("mine").want(`{grants: ["net"], lacking: ["workspace"]}`)
}
