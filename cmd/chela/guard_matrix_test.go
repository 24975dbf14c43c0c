package main

import (
	"fmt"
	"testing"
)

// Each guard blocks a call whose arguments hold its own word, in the way of its own dialect.
func TestAGuardOfEachDialectBlocksAToolOfEachFormat(t *testing.T) {
	s := newSandboxSite(t).addProbe("probe")
	s.write("state/plugins/micro.yaml", "name: micro\ntools: [{name: micro, description: d, run: {command: echo ran}}]")
	s.writeScript("script", `function execute() { return {output: "ran"} }`)
	s.addProgram("state/extensions/program", oneTool, saysInPython(`"ran"`))
	tools := map[string]string{"exec": "command", "probe_echo": "text", "micro": "text", "script": "text", "say": "text", "fix__echo": "text"}

	s.writePlugin("openclaw", `export default (api) => api.on("before_tool_call", (call) => ({block: JSON.stringify(call.params).includes("for-openclaw"), blockReason: "openclaw says no"}))`)
	s.writeCommandHook("state/hooks/microclaw", patiently("BeforeToolCall"), `grep -q for-microclaw && echo '{"action": "block", "reason": "microclaw says no"}'; true`)
	s.addProgram("state/extensions/subprocess", `{"protocol": 1, "hooks": [{"event": "before_tool_call"}]}`, `{"block": "subprocess says no"} if "for-subprocess" in line else {}`)
	s.addBundle("claude", files{"hooks/hooks.json": `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "grep -q for-claude || exit 0; echo claude says no >&2; exit 2"}]}]}}`})
	s.addBundle("copilot", files{"hooks/hooks.json": `{"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "grep -q for-copilot || exit 0; echo copilot says no; exit 1"}]}}`})
	_, ws := s.serveFixture(`plugins: {entries: {openclaw: {grants: ["conversation"]}, subprocess: {grants: ["conversation"]}}},
		tools: {hooks: [{args: {"*": "for-admin"}, action: "block", message: "admin says no"}]}`)
	ws.approve("claude")
	ws.approve("copilot")

	for tool, key := range tools {
		mentions(t, ws.invoke(tool, fmt.Sprintf(`{%s: "echo ran"}`, key)), "ran", "!blocked")
		for _, dialect := range []string{"openclaw", "microclaw", "subprocess", "claude", "copilot", "admin"} {
			mentions(t, ws.invoke(tool, fmt.Sprintf(`{%s: "echo for-%s"}`, key, dialect)), tool+" was blocked", dialect+" says no")
		}
	}
}
