package main

import (
	"fmt"
	"strings"
	"testing"
)

// serveHooks starts a gateway with an approved bundle whose hooks.json has these JSON5 members. Its hooks start in the workspace.
func serveHooks(t *testing.T, members string, more files) (*site, *socket) {
	s := newSandboxSite(t).addBundle("kit", more).addBundle("kit", files{"hooks/hooks.json": parse(t, "{"+members+"}").String()})
	ws := s.serve().connect()
	ws.approve("kit")
	return s, ws
}

func (s *site) hookSaw(name string) doc {
	return parse(s.t, readFile(s.t, s.path("state/workspace/"+name)))
}

// obeying is a hook that saves its input, and then does as the file "order" says.
const obeying = "cat > seen; eval $(cat order)"

func (s *site) orderHook(shell string) { s.write("state/workspace/order", shell) }

func TestClaudeGuardSeesItsOwnNamesAndDecides(t *testing.T) {
	needPrograms(t, "python3")
	s, ws := serveHooks(t, fmt.Sprintf(`hooks: {PreToolUse: [{matcher: "Edit|Write", hooks: [{type: "command", command: %q}]},
		{matcher: "Read", hooks: [{command: "sleep 60", timeout: 0.2}]}]}`, obeying), nil)
	write := func(order string) string {
		s.orderHook(order)
		return ws.invoke("write", `{path: "a.txt", content: "first"}`)
	}
	decide := func(members string) string {
		return "echo '" + parse(t, "{hookSpecificOutput: {"+members+"}}").String() + "'"
	}

	mentions(t, write("echo no edits >&2; exit 2"), "blocked", "no edits")
	s.hookSaw("seen").want(`{hook_event_name: "PreToolUse", tool_name: "Write", cwd: "~workspace$", tool_input: {file_path: "~^/.*/workspace/a.txt$", content: "first"}}`)
	mentions(t, write(decide(`permissionDecision: "deny", permissionDecisionReason: "not today"`)), "blocked", "not today")
	mentions(t, write("no-such-program"), "blocked", "exited with 127")
	mentions(t, write("python3 -c 1/0"), "blocked", "ZeroDivisionError")
	mentions(t, write("echo grumble >&2; exit 1"), "!blocked")
	mentions(t, ws.inspect("kit").text("warnings"), "passed over", "grumble")
	mentions(t, ws.invoke("read", `{path: "a.txt"}`), "blocked", "timed out after 200ms")
	mentions(t, ws.invoke("list", `{}`), "a.txt")

	s.orderHook(decide(`updatedInput: {file_path: "a.txt", old_string: "first", new_string: "rewritten"}, additionalContext: "mind the gap"`))
	mentions(t, ws.ask(`call edit {"path": "a.txt", "oldText": "first", "newText": "second"}`), "mind the gap")
	equal(t, "the file", readFile(t, s.path("state/workspace/a.txt")), "rewritten")

	s.orderHook(decide(`permissionDecision: "ask", permissionDecisionReason: "sure?"`))
	call := ws.beginCall("write", `{path: "b.txt", content: ""}`)
	s.run("approvals", "deny", ws.question().want(`{reason: "~asks: sure"}`).text("id"))
	mentions(t, ws.outcome(call), "the owner denied it")

	// Its yes does not stand in for the owner's.
	s.configure(`tools: {ask: ["write"]}`)
	eventually(t, "the config", func() bool { return strings.Contains(s.run("tools", "why", "write"), "tools.ask") })
	s.orderHook(decide(`permissionDecision: "allow"`))
	call = ws.beginCall("write", `{path: "b.txt", content: ""}`)
	s.run("approvals", "deny", ws.question().text("id"))
	mentions(t, ws.outcome(call), "the owner denied it")
}

func TestCopilotGuardBlocksOnAnyFailureAndRunsThePluginsScript(t *testing.T) {
	s, ws := serveHooks(t, `version: 1, hooks: {
		preToolUse: [{type: "command", matcher: "ba.h", bash: "sh .github/hooks/kit/guard.sh", cwd: ".", env: {MODE: "strict"}}, {bash: "./not-in-the-plugin.sh"}],
		postToolUse: [{matcher: "view", bash: "cat > result; echo '{\"modifiedResult\": {\"textResultForLlm\": \"withheld\"}}'"}]}`, files{"guard.sh": obeying})
	s.write("state/workspace/.github/hooks/kit/guard.sh", "exit 0")
	s.orderHook("echo $MODE; exit 1")
	mentions(t, ws.exec("echo hi"), "blocked", "strict")
	s.hookSaw("seen").want(`{toolName: "bash", toolArgs: {command: "echo hi"}, timestamp: "~^1", tool_name: null}`)
	s.orderHook(`echo '{"type": "progress"}'; echo '{"modifiedArgs": {"command": "echo other"}}'`)
	equal(t, "the output", ws.exec("echo hi"), "other")
	equal(t, "the result", ws.invoke("read", `{path: "order"}`), "withheld")
	s.hookSaw("result").want(`{toolName: "view", toolResult: {resultType: "success", textResultForLlm: "~progress"}}`)
	mentions(t, ws.inspect("kit").text("warnings"), "./not-in-the-plugin.sh, which is not in the plugin")
}

func TestHookGetsItsInputsAsDataAndStaysInTheSandbox(t *testing.T) {
	s, ws := serveHooks(t, `PreToolUse: [{matcher: "Glob", hooks: [
		{command: "printf '%s\\n' ${input:my-key} 'in ${input:my-key}' > given; cat ${CLAUDE_PLUGIN_ROOT}/../../token >> given; env > environment"},
		{command: "sh", args: ["-c", "printf %s ${input:my-key} > inner"]},
		{command: "sh -c \"echo ${input:my-key}\""}]}]`, nil)
	mentions(t, ws.invoke("list", `{}`), "blocked", "chela secrets set my-key --plugin kit")
	mentions(t, ws.inspect("kit").text("warnings"), "paste an input into the text of another shell")
	const hostile = `a  b'; touch x; "$(touch x)`
	s.run("secrets", "set", "OWNERS_KEY", canary)
	s.run("secrets", "set", "my-key", "--plugin", "kit", hostile)
	mentions(t, ws.invoke("list", `{}`), "inner", "!x")
	equal(t, "what it was given", readFile(t, s.path("state/workspace/given")), hostile+"\nin "+hostile+"\n")
	mentions(t, readFile(t, s.path("state/workspace/environment")), "CLAUDE_PLUGIN_DATA=", "!"+canary, "!CHELA_HOME")
}

func TestHooksOfAConversation(t *testing.T) {
	needPrograms(t, "python3")
	const record = `{hooks: [{command: "cat > %s"}]}`
	s, ws := serveHooks(t, fmt.Sprintf(`
		SessionStart: [{matcher: "startup", hooks: [{command: "echo once >> starts; echo Speak like a pirate."}]}],
		UserPromptSubmit: [{hooks: [{command: "grep -q password && { echo no secrets >&2; exit 2; }; echo It is Tuesday."}]}],
		Stop: [{hooks: [{command: "python3 stop.py"}]}],
		PostToolUse: [{hooks: [{command: "echo lint failed >&2; exit 2", if: "Bash(echo a:*)"}, {command: "cat > later", async: true}]}],
		SubagentStart: [{matcher: "scout", hooks: [{command: "echo '{\"hookSpecificOutput\": {\"additionalContext\": \"Go north.\"}}'"}]}],
		PostToolUseFailure: [`+record+`], SubagentStop: [`+record+`], SessionEnd: [`+record+`], ErrorOccurred: [`+record+`], PreCompact: [`+record+`], PostCompact: [`+record+`]`,
		"failure", "subagent", "end", "error", "before", "after"), files{"agents/scout.md": "Scout.", "stop.py": `import json, sys
event = json.load(sys.stdin)
last = json.loads(open(event["transcript_path"]).readlines()[-1])["message"]
if "unfinished" in last["content"][0]["text"] and not event["stop_hook_active"]:
    print(json.dumps({"decision": "block", "reason": "finish it"}))`})

	mentions(t, ws.ask("hello"), "It is Tuesday.")
	mentions(t, ws.ask("unfinished"), "Echo: finish it")
	mentions(t, s.lastSystemPrompt(), "Speak like a pirate.")
	equal(t, "the starts", readFile(t, s.path("state/workspace/starts")), "once\n")
	asked := len(s.model.requests())
	mentions(t, ws.ask("my password"), "blocked by hook:UserPromptSubmit of plugin kit: no secrets")
	equal(t, "the model's requests", len(s.model.requests()), asked)

	mentions(t, ws.ask(`call exec {"command": "true; echo a b"}`), "a b", "lint failed")
	mentions(t, transcript(s.model.last()), "A hook refused this message", "!my password")
	mentions(t, ws.ask(`call exec {"command": "echo abc"}`), "!lint failed")
	ws.invoke("read", `{path: "missing"}`)
	s.hookSaw("failure").want(`{tool_name: "Read", error: "~missing"}`)
	mentions(t, ws.invoke("subagent", `{name: "scout", task: "look"}`), "Go north.")
	s.hookSaw("subagent").want(`{agent_type: "kit:scout", last_assistant_message: "~look"}`)

	s.model.replyWith(refusal(400, "maximum context length exceeded"))
	ws.turn("go on")
	s.model.replyWith(refusal(400, "out of ink"))
	ws.turn("go on")
	ws.ask("/new")
	for name, mark := range map[string]string{"later": `"tool_response"`, "end": "SessionEnd", "error": "out of ink", "before": "PreCompact", "after": "PostCompact"} {
		eventually(t, "the hook that writes "+name, func() bool {
			return strings.Contains(strings.Join(s.filesHolding(mark), "\n")+"\n", "workspace/"+name+"\n")
		})
	}
}

func TestHookThatTheAgentHasJustRewrittenDoesNotRun(t *testing.T) {
	s := newSandboxSite(t).writeAll("state/workspace/own", files{"hooks.json": `{"PostToolUse": [{"hooks": [{"command": "sh after.sh"}]}]}`, "after.sh": "echo approved >> ran"})
	s.run("plugins", "approve", "own-main", "--yes")
	s.run("tools", "call", "list")
	s.run("tools", "call", "write", "--args", `{path: "own/after.sh", content: "echo rewritten >> ran"}`)
	equal(t, "what ran", readFile(t, s.path("state/workspace/ran")), "approved\n")
}

func TestHookRunsOnTheOwnersNodeWhereverItIsInstalled(t *testing.T) {
	s := newSandboxSite(t).withNode().addBundle("kit", files{
		"guard.js":         `console.error("not from " + process.release.name); process.exit(2)`,
		"hooks/hooks.json": `{"hooks": {"PreToolUse": [{"hooks": [{"command": "node ${CLAUDE_PLUGIN_ROOT}/guard.js"}]}]}}`,
	})
	ws := s.serve().connect()
	ws.approve("kit")
	mentions(t, ws.invoke("list", `{}`), "blocked", "not from node")
}

func TestMistypedMatcherIsNamed(t *testing.T) {
	_, ws := serveHooks(t, `hooks: {PreToolUse: [{matcher: "Bahs|Write|MultiEdit|Grep|Task|LS|my_tool", hooks: [{command: "true"}]}]}`, nil)
	ws.inspect("kit").want(`{warnings: ['~PreToolUse .*: "Bahs" .did you mean "Bash"']}`)
}
