package main

import (
	"fmt"
	"slices"
	"testing"
)

func TestToolsWhyAndListAgreeWithWhatTheModelGets_T1(t *testing.T) {
	s := newSite(t).addProbe("probe")
	s.serve()
	for _, test := range []struct{ config, why string }{
		{``, `{offered: true, plugin: "probe"}`},
		{`tools: {profile: "coding"}`, `{offered: false, reason: "~tools.profile", fix: 'add "probe_echo" to tools.alsoAllow'}`},
		{`tools: {profile: "coding", alsoAllow: ["probe_echo"]}`, `{offered: true}`},
		{`tools: {profile: "minimal", alsoAllow: ["group:plugins"]}`, `{offered: true}`},
		{`tools: {allow: ["read"]}`, `{offered: false, fix: 'add "probe_echo" to tools.allow'}`},
		{`tools: {allow: ["probe"], deny: ["PROBE_E*"]}`, `{offered: false, fix: 'remove "PROBE_E*" from tools.deny'}`},
		{`agents: {entries: {main: {tools: {deny: ["group:plugins"]}}}}`, `{offered: false, fix: "~agents.entries.main.tools.deny"}`},
		{`plugins: {deny: ["probe"]}`, `{offered: false, fix: "~probe, which is disabled"}`},
	} {
		s.configure(test.config)
		why := s.json("tools", "why", "probe_echo").want(test.why)
		s.run("agent", "-m", "hello")
		received := toolNames(s.model.last())
		equal(t, "the list with "+test.config, s.json("tools", "list").at("tools").pluck("name"), received)
		equal(t, "whether the model got it with "+test.config, slices.Contains(received, "probe_echo"), why.is(`{offered: true}`))
	}
}

func TestEveryWayInReachesTheSamePlugin_T2(t *testing.T) {
	s := newSite(t).addProbe("probe")
	s.program = customBuild
	s.configure(admitAnn)
	g := s.serve()
	ws := g.connect()
	const call = "call probe_count {}"
	for i, answer := range []string{
		ws.ask(call),
		ws.result("tools.invoke", `{name: "probe_count"}`).String(),
		g.post("/tools/invoke", `{tool: "probe_count"}`).body,
		g.post(completions, saying(call)).body,
		s.run("tools", "call", "probe_count"),
		s.run("agent", "-m", call),
		ws.deliver("ann", call),
	} {
		mentions(t, answer, fmt.Sprint("call ", i+1))
	}
	ws.result("probe.peek", `{}`).want(`{calls: 7}`)
	s.json("gateway", "call", "probe.peek").want(`{calls: 7}`)
}

func TestHooksNarrowATurnsTools(t *testing.T) {
	s := newSite(t).addProbe("probe")
	s.configure(`tools: {deny: ["write"]}, plugins: {entries: {narrow: {grants: ["conversation"]}}}`)
	s.writePlugin("narrow", `export default (api) => {
		api.on("before_prompt_build", ({prompt}) => ({toolsAllow: prompt === "none" ? [] : ["group:fs", "probe_e*"]}))
		api.on("before_prompt_build", () => ({toolsAllow: ["READ", "write", "probe"]}))
	}`)
	ws := s.serve().connect()
	mentions(t, ws.ask(`call probe_count {}`), "probe_count (a hook has narrowed this turn's tools)")
	equal(t, "the tools", slices.Sorted(slices.Values(toolNames(s.model.last()))), []string{"probe_echo", "read"})
	ws.ask("none")
	equal(t, "tools under an empty list", len(s.model.last().Tools), 0)
}
