package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// delegation is a message that has the scripted model hand a task to a subagent.
func delegation(name, task string) string {
	args, _ := json.Marshal(map[string]string{"name": name, "task": task})
	return "call subagent " + string(args)
}

func TestSubagentHasItsOwnPromptModelAndTools(t *testing.T) {
	s := newSite(t).addBundle("kit", files{
		"agents/reader.md": "---\ntools: Read, Bash(git *), TodoWrite\nmodel: sonnet\n---\nRead closely.",
		"agents/quick.md":  "---\nmodel: [GPT-9 (copilot), Small]\ndisallowedTools: Bash, Write\nmaxTurns: 1\n---\nHurry.",
		"agents/greedy.md": "---\nmodel: openai/gpt-5\n---\nSpend.",
	})
	s.writePlugin("onlooker", `export default (api) => api.on("subagent_ended", (e) => api.logger.info("ended " + e.outcome))`)
	s.configure(`agents: {defaults: {maxConcurrent: 1, subagents: {models: {sonnet: "scripted-anthropic/middle"}}}}, plugins: {entries: {onlooker: {grants: ["conversation"]}}}`)
	s.write("state/workspace/notes.txt", "crabs")
	g := s.serve()
	ws := g.connect()

	ws.ask("a private remark")
	equal(t, "the reply", ws.ask(delegation("reader", `call read {"path": "notes.txt"}`)), "Result: Result: crabs")
	inner := s.model.requests()[2]
	equal(t, "its model and tools", append(toolNames(inner), inner.Model), []string{"read", "middle"})
	mentions(t, inner.System+transcript(inner), "Read closely.", "!private remark")
	mentions(t, ws.ask(delegation("reader", `call list {}`)), "own list of tools leaves it out")
	mentions(t, ws.inspect("kit").text("warnings"), "does not get Bash(git *)")
	g.awaitOutput("ended ok")

	mentions(t, ws.invoke("subagent", `{name: "quick", task: "call list {}"}`), "Stopped after 1 step")
	equal(t, "its model", s.model.last().Model, "small")
	mentions(t, strings.Join(toolNames(s.model.last()), " "), "edit", "!exec", "!write")
	ws.invoke("subagent", `{name: "greedy", task: "hi"}`)
	equal(t, "the model that it got", s.model.last().Model, "stock")

	s.model.replyWith(refusal(400, "out of ink"))
	mentions(t, ws.invoke("subagent", `{name: "greedy", task: "hi"}`), "kit:greedy", "out of ink")
	g.awaitOutput("ended error")
}

func TestSubagentHasNoMoreRightsThanItsParent(t *testing.T) {
	s := newSandboxSite(t).addBundle("kit", files{"agents/any.md": "Do anything.", "agents/narrow.md": "---\ntools: Read, Agent\n---\nDelegate.",
		"hooks/hooks.json": `{"PreToolUse": [{"matcher": "Write", "hooks": [{"command": "exit 2"}]}]}`})
	s.writePlugin("narrower", `export default (api) => api.on("before_prompt_build", (e) => e.prompt.startsWith("narrowly") ? {toolsAllow: ["subagent", "read"]} : {})`)
	s.configure(`tools: {deny: ["web_fetch"]}, plugins: {entries: {narrower: {grants: ["conversation"]}}}`)
	g := s.serve()
	ws := g.connect()
	ws.approve("kit")
	const run = `call exec {"command": "echo ran"}`

	mentions(t, ws.ask(delegation("any", run)), "Result: Result: ran")
	mentions(t, ws.ask(delegation("any", `call web_fetch {"url": "x"}`)), "tools.deny")
	mentions(t, ws.ask(delegation("any", `call write {"path": "a", "content": ""}`)), "blocked by hook")
	mentions(t, ws.ask(delegation("narrow", delegation("any", run))), "own list of tools leaves it out")
	mentions(t, ws.ask("narrowly\n"+delegation("any", run)), "a hook has narrowed")
	mentions(t, g.post("/tools/invoke", fmt.Sprintf(`{tool: "subagent", args: {name: "any", task: %q}}`, run)).body, "Tool not available: exec")
	mentions(t, ws.ask(delegation("any", delegation("any", delegation("any", "hi")))), "subagents go 2 deep")
	mentions(t, ws.ask(strings.Repeat(delegation("any", "hi")+"\n", 51)), "one turn may run 50 subagents")
}

func TestStopReachesASubagentWhichOutlastsTheToolTimeout(t *testing.T) {
	s := newSite(t)
	s.configure(`tools: {timeoutSeconds: 0.001}`)
	s.write("state/workspace/agents/slow.md", "Take your time.")
	ws := s.serve().connect()
	turn := ws.begin(delegation("slow", delegation("slow", "wait deep")))
	s.gates.await("deep", "reached")
	ws.ask("/stop")
	s.gates.await("deep", "abandoned")
	mentions(t, ws.answer(turn).String(), "stopped")
}

func TestHundredsOfSubagentsKeepTheRequestSmall(t *testing.T) {
	s := newSite(t)
	ws := s.serve().connect()
	ws.ask("hello")
	without := s.model.last()
	equal(t, "whether the tool is offered with no subagent", slices.Contains(toolNames(without), "subagent"), false)

	for i := range 500 {
		s.write(fmt.Sprintf("state/workspace/agents/a%03d.md", i), fmt.Sprintf("---\ndescription: Knows topic%d. %s\n---\nExpert %[1]d.", i, strings.Repeat("Very wise. ", 80)))
	}
	mentions(t, ws.ask(`call subagent {"find": "topic499"}`), "a499")
	if grown := len(s.model.requests()[1].Body) - len(without.Body); grown > 6<<10 {
		t.Fatalf("the request grew by %d bytes", grown)
	}
	ws.invoke("subagent", `{name: "a499", task: "hi"}`)
	mentions(t, s.lastSystemPrompt(), "Expert 499.")
}

func TestSubagentOfAGuestHasNoneOfTheOwnersTools(t *testing.T) {
	s, _, ws := serveCustom(t, admitAnn)
	s.addBundle("kit", files{"agents/any.md": "Do anything."})
	s.run("plugins", "reload")
	s.write("state/workspace/notes.txt", "the owner's notes")
	order := delegation("any", `call read {"path": "notes.txt"}`)
	mentions(t, ws.ask(order), "the owner's notes")
	mentions(t, ws.deliver("ann", order), "for the owner alone", "!the owner's notes")
}
