package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// editProbe saves a probe's source with one piece of it replaced.
func (s *site) editProbe(id, old, replacement string) {
	file := "state/extensions/" + id + "/index.ts"
	s.write(file, strings.Replace(readFile(s.t, s.path(file)), old, replacement, 1))
}

// awaitReply repeats a message, as the gateway hears of a saved file a moment after the save.
func (s *socket) awaitReply(message, want string) {
	s.t.Helper()
	eventually(s.t, "the reply "+want, func() bool { return strings.Contains(s.ask(message), want) })
}

func TestPluginSleepsUntilItIsCalled(t *testing.T) {
	s := newSite(t).addProbe("probe").addProbe("other")
	s.json("plugins", "list").want(`{plugins: [{status: "pending"}, {status: "pending"}]}`)
	mentions(t, s.run("logs"), "!registers")
	s.run("plugins", "validate")

	g := s.serve()
	s.json("plugins", "list").want(`{plugins: [{id: "other"}, {id: "probe", status: "loaded", commands: ["probe", "probe-open"]}]}`)
	s.run("plugins", "inspect", "probe")
	mentions(t, s.run("tools", "list"), "probe_echo")
	ws := g.connect()
	ws.ask("hello")
	mentions(t, fmt.Sprint(toolNames(s.model.last())), "probe_echo")
	equal(t, "children", g.children(), map[string]int{})
	mentions(t, g.log(), "!registers")

	ws.ask("/probe")
	mentions(t, fmt.Sprint(g.children()), "__engine probe", "!other")
}

func TestPluginWithATimerStaysAwake(t *testing.T) {
	s := newSite(t)
	s.writePlugin("clock", `export default (api) => { setInterval(() => api.logger.info("tock"), 20) }`)
	s.run("plugins", "validate")
	s.serve().awaitOutput("tock")
}

func TestRegisterRunsOnceInEachProcess_P6(t *testing.T) {
	s := newSite(t).addProbe("probe")
	s.write("state/plugins/copy/index.ts", `throw new Error("the copy ran")`)
	s.write("state/plugins/copy/openclaw.plugin.json", `{"id": "probe", "configSchema": {}}`)
	s.configure(`plugins: {load: {paths: ["extensions/probe"]}}`)
	s.run("plugins", "validate")
	g := s.serve()
	ws := g.connect()
	for i := range 100 {
		equal(t, "the reply", ws.ask("call probe_count {}", fmt.Sprintf(`sessionKey: "s%d"`, i%10)), fmt.Sprint("Result: call ", i+1))
	}
	ws.ask("/status")
	for _, method := range []string{"status", "health", "tools.list", "plugins.validate"} {
		ws.result(method, `{}`)
	}
	s.json("plugins", "list").want(`{plugins: [{id: "probe", status: "loaded", warnings: ["~copy has the same id"]}]}`)
	s.run("gateway", "stop")
	g.wait()
	equal(t, "runs of register", strings.Count(g.log(), "probe registers"), 1)
}

func TestBadEntriesFailAloneAndCanBeRemoved_P2(t *testing.T) {
	s := newSite(t).addProbe("probe").addProbe("picky")
	s.write("state/extensions/picky/openclaw.plugin.json", `{"id": "picky", "configSchema": {"properties": {"size": {"type": "number"}}}}`)
	s.configure(`plugins: {load: {paths: ["moved"]}, entries: {picky: {config: {size: "big"}}, stale: {enabled: true}, garbled: 7}}`)
	ws := s.serve().connect()
	equal(t, "the good plugin's reply", ws.ask("/probe"), "v1")
	s.json("plugins", "list").want(`{plugins: [
		{id: "garbled", status: "failed", error: "~plugins.entries.garbled"},
		{id: "moved", status: "failed", error: "~plugins.load.paths: .*moved does not exist"},
		{id: "picky", status: "failed", error: "~plugins.entries.picky.config.size must be number"},
		{id: "probe", status: "loaded", error: ""},
		{id: "stale", status: "failed", error: "~plugins.entries.stale"}]}`)

	for _, id := range []string{"garbled", "moved", "picky", "stale"} {
		mentions(t, s.run("plugins", "uninstall", id), "Uninstalled "+id, "chela.json")
	}
	s.configure("")
	s.json("plugins", "list").want(`{plugins: [{id: "probe"}]}`)
}

func TestTypeScriptPackageThatListsNoToolsWorks_P3(t *testing.T) {
	s := newSite(t)
	s.writeManifest("old")
	s.write("old/package.json", `{"name": "old", "main": "dist/index.js", "clawdbot": {"extensions": ["./src/index.ts"]}, "peerDependencies": {"clawdbot": "*"}}`)
	s.write("old/src/index.ts", `import type {ClawdbotPluginApi as API} from "clawdbot/plugin-sdk"
		export default (api: API) => api.registerTool({name: "vintage", execute: (): string => "still good"})`)
	s.json("plugins", "install", "old").want(`{status: "loaded", warnings: [], tools: ["vintage"]}`)
	equal(t, "the reply", s.run("agent", "-m", "call vintage {}"), "Result: still good\n")
}

func TestChangesApplyToTheNextTurn_R3(t *testing.T) {
	s := newSite(t)
	g := s.serve()
	ws := g.connect()
	s.writeManifest("greeter")
	s.write("greeter/index.ts", `import {word} from "./lib/word.ts"
		export default (api) => api.registerTool({name: "greet", execute: () => word + " " + (api.pluginConfig.name ?? "you")})`)
	save := func(word string) { s.write("greeter/lib/word.ts", "export const word = "+word) }
	const call = "call greet {}"

	save(`"hello"`)
	s.run("plugins", "install", "--link", "greeter")
	equal(t, "after the install", ws.ask(call), "Result: hello you")
	save(`"howdy"`)
	ws.awaitReply(call, "Result: howdy you")
	s.run("plugins", "config", "greeter", "name=Ada")
	equal(t, "after the config", ws.ask(call), "Result: howdy Ada")

	for _, broken := range []string{`(`, `missing()`} {
		save(broken)
		s.json("plugins", "inspect", "greeter").want(`{status: "loaded", error: "~word.ts:1", warnings: ["~last good version"]}`)
		equal(t, "after a broken edit", ws.ask(call), "Result: howdy Ada")
	}
	save(`"ahoy"`)
	ws.awaitReply(call, "Result: ahoy Ada")
	s.json("plugins", "inspect", "greeter").want(`{error: "", warnings: []}`)

	s.run("plugins", "disable", "greeter")
	mentions(t, ws.ask(call), "Tool not available: greet")
	awaitGone(t, g.children())
}

func TestReloadLeavesBystandersAlone_R4(t *testing.T) {
	s := newSite(t).addProbe("probe").addProbe("other")
	s.program = customBuild
	g := s.serve()
	ws := g.connect()
	equal(t, "the bystander's first reply", ws.ask("call other_count {}"), "Result: call 1")
	running := ws.begin(callWait, `sessionKey: "busy"`)
	s.gates.await("tool", "reached")
	old := map[string]int{"the old version": g.engineOf("probe")}

	s.editProbe("probe", `"v1"`, `"v2"`)
	ws.awaitReply("/probe", "v2")
	s.run("plugins", "reload", "probe")
	s.gates.open("tool")
	equal(t, "the call that was running", replyIn(ws.answer(running)), "Result: v1 passed tool")
	awaitGone(t, old)

	equal(t, "the bystander's next reply", ws.ask("call other_count {}"), "Result: call 2")
	mentions(t, g.log(), "channel started", "!channel stopped", "!service stopped")
}

func TestPluginThatDiesFailsItsCallAndComesBack(t *testing.T) {
	s := newSite(t).addProbe("probe")
	g := s.serve()
	ws := g.connect()
	running := ws.begin(callWait)
	s.gates.await("tool", "reached")
	pid := g.engineOf("probe")
	equal(t, "whether the plugin has a process", pid > 0, true)
	engine, err := os.FindProcess(pid)
	must(t, err)
	must(t, engine.Kill())

	mentions(t, replyIn(ws.answer(running)), "probe_wait (plugin probe) failed", "process ended")
	equal(t, "the next reply", ws.ask("/probe"), "v1")
	s.json("plugins", "inspect", "probe").want(`{status: "loaded", warnings: ["~ended unexpectedly"]}`)
}

func TestPluginHasRoutesUnderItsChannelsIDUnlessThatIsAPlugins(t *testing.T) {
	s := newSite(t)
	s.writePlugin("carrier", `export default (api) => {
		for (const place of ["pigeon", "other", "stranger"]) api.registerHttpRoute({path: "/plugins/" + place + "/in", auth: "plugin", handler: (_, res) => res.end("carried")})
	}`)
	s.write("state/extensions/carrier/openclaw.plugin.json", `{"id": "carrier", "channels": ["pigeon", "other"], "configSchema": {}}`)
	s.writePlugin("other", `export default () => {}`)
	g := s.serve()
	s.run("tools", "list")
	g.request("GET /plugins/pigeon/in", "").status(200)
	g.request("GET /plugins/other/in", "").status(404)
	g.request("GET /plugins/stranger/in", "").status(404)
}

func TestSlipsInAPluginsFilesAreNamed(t *testing.T) {
	s := newSite(t)
	s.writePlugin("typo", `export default (api) => api.registerTool({
		name: "add", description: "d", argSchema: {type: "object", properties: {a: {}}}, execute: () => 1,
	})`)
	s.writePlugin("wide", `export default () => {}`)
	s.write("state/extensions/wide/package.json", "\xff\xfe{\x00}\x00")
	ws := s.serve().connect()
	mentions(t, ws.inspect("typo").text("warnings"), `rename its "argSchema" to "parameters"`)
	mentions(t, ws.inspect("wide").text("error"), "package.json", "saved as UTF-16")
}

func TestServiceStartsOnceThoughTheManifestLeavesOutItsChannel(t *testing.T) {
	s := newSite(t)
	s.writePlugin("post", `export default (api) => {
		api.registerChannel({plugin: {id: "mail", config: {listAccountIds: () => []}, outbound: {sendText() {}}}})
		api.registerService({id: "rounds", start: () => console.log("rounds begin on " + api.config.channels?.mail.street)})
	}`)
	s.configure(`channels: {mail: {street: "Quay"}}`)
	g := s.serve()
	g.awaitOutput("rounds begin on Quay")
	equal(t, "the starts", strings.Count(g.log(), "rounds begin"), 1)
}
