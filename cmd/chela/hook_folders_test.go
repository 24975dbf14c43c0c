package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// writeCommandHook makes a folder in MicroClaw's dialect.
func (s *site) writeCommandHook(dir, header, script string) {
	s.write(dir+"/hook.sh", script)
	s.write(dir+"/HOOK.md", "---\ncommand: sh hook.sh\n"+header+"\n---\n")
}

// writeHandlerHook makes a folder in OpenClaw's dialect.
func (s *site) writeHandlerHook(dir, metadata, handler string) {
	s.write(dir+"/handler.ts", handler)
	s.write(dir+"/HOOK.md", "---\ndescription: A hook\nmetadata: {\"openclaw\": {"+metadata+"}}\n---\n")
}

// patiently is a hook's header, with a limit that a busy machine stays within.
func patiently(events string) string { return "timeout_ms: 30000\nevents: [" + events + "]" }

func TestCommandHookBlocksToolsOfEveryKind(t *testing.T) {
	s := newSandboxSite(t)
	s.writeCommandHook("state/hooks/guard", patiently("BeforeToolCall"), `grep -q forbidden && echo 'Checked. {"action": "block", "reason": "not that word"}'; true`)
	s.write("state/plugins/say.yaml", "name: say\ntools: [{name: say, description: d, run: {command: echo ran}}]")
	s.writePlugin("tell", `export default (api) => api.registerTool({name: "tell", description: "d", parameters: {type: "object"}, execute: () => ({content: [{type: "text", text: "ran"}]})})`)
	c := s.serve().connect()
	c.inspect("guard").want(`{format: "microclaw", status: "loaded", warnings: [], grants: ["conversation", "exec"], hooks: ["BeforeToolCall"]}`)
	for _, tool := range []string{"exec", "say", "tell"} {
		equal(t, "an allowed call's result", strings.TrimSpace(c.invoke(tool, `{command: "echo ran"}`)), "ran")
		mentions(t, c.invoke(tool, `{command: "echo forbidden"}`), "blocked", "not that word")
	}
	s.run("plugins", "disable", "guard")
	equal(t, "the result with the guard off", c.invoke("say", `{command: "forbidden"}`), "ran")
}

func TestCommandHookGetsItsOwnDialectsPayloads(t *testing.T) {
	s := newSandboxSite(t)
	s.env = append(s.env, "OWNERS_API_KEY="+canary)
	s.writeCommandHook("state/hooks/log", patiently("BeforeLLMCall, BeforeToolCall, aftertoolcall, AfterTurn, AfterTrun"),
		`echo "$MICROCLAW_HOOK_NAME $MICROCLAW_HOOK_EVENT [$OWNERS_API_KEY] $(cat | tr -d '\n')" | tr -d '\n' >> ~/seen; echo >> ~/seen`)
	c := s.serve().connect()
	mentions(t, c.inspect("log").text("warnings"), `HOOK.md: there is no event "AfterTrun" (did you mean "AfterTurn"?)`)
	c.ask(`call exec {"command": "printf a && true", "timeout": 30}`, `sessionKey: "-42"`)
	var seen string
	eventually(t, "the turn's end", func() bool {
		seen = readFile(t, s.path("state/homes/log/seen"))
		return strings.Contains(seen, "log AfterTurn") && strings.HasSuffix(seen, "\n")
	})
	lines := strings.Split(strings.TrimSpace(seen), "\n")
	equal(t, "the number of runs", len(lines), 5)
	mentions(t, lines[0], "log BeforeLLMCall [] {", `"chat_id":-42`, `"iteration":1`, `"messages_len":1`, `"system_prompt":"You are`)
	mentions(t, lines[1], `"event":"BeforeToolCall","iteration":1,"tool_input":{"command":"printf a && true","timeout_secs":30},"tool_name":"bash"`)
	mentions(t, lines[2], `"result":{"bytes":1,"content":"a"`, `"is_error":false,"status_code":0`)
	mentions(t, lines[3], `"iteration":2`)
	mentions(t, lines[4], `"iterations":2,"response_preview":"Result: a","tools_used":["bash"]`)
}

func TestCommandHooksPatchesChainFromTheLowestPriority(t *testing.T) {
	s := newSandboxSite(t)
	s.write("state/workspace/a.txt", "old")
	s.writeCommandHook("state/hooks/a-judge", patiently("BeforeToolCall")+"\npriority: 90", `grep -q '"new_string":"patched"' || echo '{"action":"block"}'`)
	s.writeCommandHook("state/hooks/b-patch", patiently("BeforeToolCall")+"\npriority: 10",
		`echo '{"action":"modify","patch":{"tool_input":{"path":"a.txt","old_string":"old","new_string":"patched"}}}'`)
	s.writeCommandHook("state/hooks/result", patiently("AfterToolCall"), `echo '{"action":"modify","patch":{"content":"withheld","is_error":false}}'`)
	s.writeCommandHook("state/hooks/prompt", patiently("BeforeLLMCall"),
		`grep -q '"chat_id":"closed"' && echo '{"action":"block","reason":"We are closed."}' || echo '{"action":"modify","patch":{"system_prompt":"Be terse."}}'`)
	c := s.serve().connect()

	equal(t, "the reply", c.ask(`call edit {"path": "a.txt", "oldText": "old", "newText": "asked"}`), "Result: withheld")
	equal(t, "the file", readFile(t, s.path("state/workspace/a.txt")), "patched")
	equal(t, "the system prompt", s.model.last().System, "Be terse.")
	equal(t, "a blocked turn's reply", c.ask("hello", `sessionKey: "closed"`), "We are closed.")
	equal(t, "the calls to the model", len(s.model.requests()), 2)
}

func TestCommandHookFailsClosed(t *testing.T) {
	s := newSandboxSite(t)
	s.write("state/plugins/say.yaml", "name: say\ntools: [{name: say, description: d, run: {command: echo ran}}]")
	s.writeCommandHook("state/hooks/guard", patiently("BeforeToolCall"), `case $(cat) in
		*crash*) echo broken >&2; exit 3;; *babble*) echo fine;; *deny*) echo '{"action":"deny"}';; *flood*) yes | head -c 70000;; *escape*) cat ../../token;; esac`)
	s.writeCommandHook("state/hooks/slow", "events: [AfterToolCall]\ntimeout_ms: 10\nenabled: false", "sleep 60")
	c := s.serve().connect()
	for word, message := range map[string]string{
		"crash": "exit code 3: broken", "babble": "and printed: fine", "deny": "allow, block or modify", "flood": "output is over 65536 bytes", "escape": "exit code 1",
		strings.Repeat("x", 140_000): "chela plugins config guard max_input_bytes=N",
	} {
		mentions(t, c.invoke("say", fmt.Sprintf(`{word: %q}`, word)), "blocked", "guard/HOOK.md", message)
	}
	s.run("plugins", "config", "guard", "max_input_bytes=200000")
	equal(t, "the result under a higher limit", c.invoke("say", fmt.Sprintf(`{word: %q}`, strings.Repeat("x", 140_000))), "ran")

	c.inspect("slow").want(`{status: "disabled"}`)
	s.run("plugins", "enable", "slow")
	mentions(t, c.invoke("say", "{}"), "withheld", "slow/HOOK.md: its command timed out after 10ms")
}

func TestHandlerHookHearsEventsAndEditsTheBootstrap(t *testing.T) {
	s := newSite(t)
	s.write("state/workspace/AGENTS.md", "Be kind.")
	handler := `export default async (event) => {
		console.log("heard " + event.type + ":" + event.action)
		if (event.action === "new") event.messages.push("Welcome")
		event.context.bootstrapFiles?.push({name: "EXTRA.md", content: "Mind the tide."})
	}`
	s.writeHandlerHook("state/hooks/listener", `"events": ["command:new", "agent:bootstrap", "message", "gateway"], "requires": {"config": ["workspace.dir"]}`, handler)
	g := s.serve()
	c := g.connect()
	c.inspect("listener").want(`{format: "openclaw", status: "loaded", warnings: [], grants: ["conversation"]}`)
	equal(t, "the answer", c.ask("/new"), "Started a new conversation.\n\nWelcome")
	c.inspect("listener").want(`{warnings: []}`)
	c.ask("/new hello")
	mentions(t, s.model.last().System, "Be kind.\n\nMind the tide.")
	for _, event := range []string{"gateway:startup", "command:new", "message:received", "message:preprocessed", "message:sent"} {
		g.awaitOutput("heard " + event)
	}
	eventually(t, "the warning", func() bool { return c.inspect("listener").is(`{warnings: ["~event.messages is not sent"]}`) })
	s.write("state/hooks/listener/handler.ts", strings.Replace(handler, "tide", "gap", 1))
	eventually(t, "the edit", func() bool { c.ask("hello"); return strings.Contains(s.model.last().System, "Mind the gap.") })
	s.run("gateway", "restart")
	g.awaitOutput("heard gateway:pre-restart")
	s.run("gateway", "stop")
	g.wait()
	equal(t, "the shutdowns and restarts heard", [2]int{strings.Count(g.log(), "heard gateway:shutdown"), strings.Count(g.log(), "heard gateway:pre-restart")}, [2]int{2, 1})
}

func TestHookFolderSaysWhatItLacks(t *testing.T) {
	s := newSite(t)
	const handler = "export default () => {}"
	s.writeHandlerHook("state/hooks/picky", `"events": ["command"], "os": ["plan9"], "requires": {"bins": ["no-such-program"], "config": ["channels.post"]}`, handler)
	s.writeHandlerHook("state/hooks/keyed", `"events": ["command"], "requires": {"env": ["TIDE_KEY"]}`, handler)
	s.writeHandlerHook("state/hooks/deaf", ``, handler)
	s.writeHandlerHook("state/hooks/empty", `"events": ["command"]`, "export const other = 1")
	s.write("state/hooks/typo/HOOK.md", "---\ncomand: sh x\nevents: [AfterTurn]\n---\n")
	s.env = append(s.env, "TIDE_KEY="+canary)
	c := s.serve().connect()

	mentions(t, c.inspect("picky").want(`{status: "disabled"}`).text("warnings"), "it is for plan9", "install no-such-program", "set channels.post")
	mentions(t, c.inspect("keyed").want(`{status: "disabled"}`).text("warnings"), "chela plugins grant keyed env:TIDE_KEY")
	c.grant("keyed", "env:TIDE_KEY").want(`{status: "loaded", hooks: ["command"]}`)
	c.inspect("deaf").want(`{status: "failed", error: "~deaf/HOOK.md: .*names no events"}`)
	mentions(t, c.inspect("empty").text("warnings"), "needs a handler function")
	c.inspect("typo").want(`{status: "failed", error: "~typo/HOOK.md: unknown key comand .*did you mean"}`)
}

func TestWorkspaceHooksWaitForApprovalAndReplaceNothing(t *testing.T) {
	s := newSandboxSite(t)
	block := func(reason string) string { return `echo '{"action":"block","reason":"` + reason + `"}'` }
	s.writeCommandHook("state/hooks/owners", patiently("AfterTurn"), "true")
	s.writeCommandHook("state/workspace/hooks/owners", patiently("BeforeLLMCall"), block("replaced"))
	s.writeCommandHook("elsewhere/linked", patiently("BeforeLLMCall"), block("linked"))
	must(t, os.Symlink(s.path("elsewhere/linked"), s.path("state/workspace/hooks/linked")))
	s.write("state/workspace/hooks/useThing/index.ts", "export default () => {}")
	c := s.serve().connect()
	s.writeCommandHook("state/workspace/hooks/agents", patiently("BeforeLLMCall"), block("first"))
	eventually(t, "the new folder", func() bool {
		return c.result("plugins.list", `{}`).is(`{plugins: [{id: "agents", origin: "workspace", status: "pending"}, {id: "owners", origin: "home", hooks: ["AfterTurn"]}]}`)
	})
	equal(t, "the reply before approval", c.ask("hi"), "Echo: hi")

	s.run("plugins", "approve", "agents", "--yes")
	equal(t, "the reply once approved", c.ask("hi"), "first")
	s.write("state/workspace/hooks/agents/hook.sh", block("second"))
	eventually(t, "the approval to lapse", func() bool { return c.inspect("agents").is(`{status: "pending"}`) })
	equal(t, "the reply after an edit", c.ask("hi"), "Echo: hi")
}
