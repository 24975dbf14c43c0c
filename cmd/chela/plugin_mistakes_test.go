package main

import (
	"fmt"
	"os"
	"testing"
)

func TestGuardWhoseDenialIsMisspeltStillDenies(t *testing.T) {
	s, ws := serveHooks(t, `PreToolUse: [{matcher: "Bash(echo guarded *)", hooks: [{command: "eval \"$(cat order)\""}]}]`, nil)
	for order, want := range map[string]string{
		`echo checking; echo '{"hookSpecificOutput": {"permissionDecision": "deny"}}'`: "one JSON object and nothing else",
		`echo "{'decision': 'block'}"`:                                   "one JSON object and nothing else",
		`echo '{"hookSpecificOutput": {"permissionDecision": "block"}}'`: "must be allow, deny or ask",
		`echo '{"decision": "Block", "reason": "not today"}'`:            "not today",
		`echo checking; echo '{"decision": "approve"}'`:                  "!blocked",
	} {
		s.orderHook(order)
		mentions(t, ws.exec("echo guarded call"), want)
		equal(t, "a call outside the rule", ws.exec("echo free"), "free")
	}
	s.orderHook("command=$(no-such-parser); true")
	ws.exec("echo guarded call")
	mentions(t, ws.inspect("kit").text("warnings"), "passed over", "no-such-parser")
}

func TestProgramIsToldOfItsMistakes(t *testing.T) {
	s := newSandboxSite(t)
	s.addProgram("state/plugins/guard", `{"protocol": 1, "tools": [{"name": "say", "inputSchema": {}}], "command": [],
		"hooks": [{"event": "before_tool_call"}, {"event": "after_tool_cal", "name": "late"}]}`, `{"action": "block"} if "index" in params else {}`)
	mentions(t, s.fail("tools", "call", "say"), "blocked", `{"block": "why"}`, "unknown key action")
	mentions(t, s.run("plugins", "inspect", "guard"), "unknown key tools.0.inputSchema", `did you mean "commands"`, `on "after_tool_cal" will never run`, `did you mean "after_tool_call"`)

	s.write("state/plugins/guard/plugin.json", `{"id": "guard", "command": ["python3", "main.py"]}`)
	mentions(t, s.fail("plugins", "validate", "state/plugins/guard"), `write "./main.py"`)
}

func TestWhatIsNotAPluginsFolderIsNotInstalled(t *testing.T) {
	s := newSite(t).writeAll("kit", files{".claude-plugin/plugin.json": `{"name": "kit"}`, "skills/pdf/SKILL.md": "Read PDFs."})
	s.run("plugins", "install", "kit")
	mentions(t, s.fail("plugins", "install", "kit/.claude-plugin/plugin.json"), "name the plugin's folder")
	s.json("plugins", "inspect", "kit").want(`{skills: ["kit:pdf"]}`)

	mentions(t, s.fail("plugins", "install", "kit/skills/pdf"), "chela skills install")
	s.write("shop/.claude-plugin/marketplace.json", `{"name": "shop", "plugins": []}`)
	mentions(t, s.fail("plugins", "install", "shop"), "plugin_marketplaces")
	s.run("plugins", "new", "tide", "--format", "microclaw")
	mentions(t, s.fail("plugins", "install", "--link", "tide"), "name the file", "tide/tide.yaml")
	s.writeAll("misnamed", files{"plugin.json": `{"id": "a", "name": "a", "version": "1", "tools": [{"name": "t"}]}`, "main.js": ""})
	mentions(t, s.run("plugins", "install", "misnamed"), "must be in a plugin.js")

	s.run("plugins", "disable", "kit", "--agent", "main")
	mentions(t, s.run("plugins", "enable", "kit"), "on for no agent", "--all-agents")
}

func TestManifestEntryThatIsOffOrMalformedDoesNotRun(t *testing.T) {
	s := newSite(t)
	s.write("state/plugins/ops.yaml", "name: ops\ncommands:\n- {command: /off, enabled: false, response: ran}\n- {command: /short, run: uptime}\n")
	s.json("plugins", "inspect", "ops").want(`{commands: ["short"], warnings: ["~commands.1.run must be an object"]}`)
	mentions(t, s.fail("agent", "-m", "/short"), "ops.yaml", "commands.1.run must be an object")
}

func TestDoctorNamesAnAdminHooksMistypedArgument(t *testing.T) {
	s := newSite(t)
	s.configure(`tools: {hooks: [{tools: ["write"], args: {file_path: "env"}, action: "block"}, {tools: ["write", "list"], args: {Content: "x", "*": "y"}, action: "block"}]}`)
	doctor := s.start("doctor")
	doctor.wait()
	mentions(t, doctor.stdout.String(), `tools.hooks[0] never matches, as its tools have no argument "file_path"; they have: content, path`, "!hooks[1]")
}

func TestMCPServersAsPeopleWriteThem(t *testing.T) {
	needPrograms(t, "python3")
	s := newSandboxSite(t)
	s.write("shims/python3", "#!/bin/sh\nexec ~/.pyenv/libexec/pyenv exec python3")
	must(t, os.Chmod(s.path("shims/python3"), 0o755))
	s.env = append(s.env, "PATH="+s.path("shims")+":/usr/bin:/bin")
	s.configure(`mcp: {servers: {off: {command: "sh", disabled: true}, line: {command: "npx -y @acme/server"},
		shimmed: {command: "python3", args: ["-c", "exit('from ' + 'the system')"]}}}`)
	s.json("plugins", "inspect", "mcp-off").want(`{status: "disabled"}`)
	s.json("plugins", "inspect", "mcp-line").want(`{status: "failed", error: "~put the other words of command in args"}`)
	s.json("plugins", "inspect", "mcp-shimmed").want(`{error: "~from the system"}`)
}

func TestExportKeepsAPortAndTakesOutAWholePassword(t *testing.T) {
	s := newSite(t)
	s.write("state/workspace/own/mcp.json", fmt.Sprintf(`{"mcpServers": {"a": {"url": "http://localhost:8080/mcp"}, "b": {"command": "db", "args": [%q]}}}`, "redis://:open&sesame@db:6379/0"))
	s.run("plugins", "export", "out.zip")
	mentions(t, s.run("plugins", "install", "out.zip", "--yes"), "http://localhost:8080/mcp", "redis://:${input:ARGS}@db:6379/0", "!sesame")
}
