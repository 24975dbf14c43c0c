package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
)

const standardSchema = `"$schema": "https://agent-plugins.org/schemas/1.0.0/`

type files map[string]string

func (s *site) writeAll(dir string, contents files) *site {
	for name, content := range contents {
		s.write(dir+"/"+name, content)
	}
	return s
}

// addBundle drops in a Claude Code plugin.
func (s *site) addBundle(id string, contents files) *site {
	s.write("state/plugins/"+id+"/.claude-plugin/plugin.json", fmt.Sprintf(`{"name": %q}`, id))
	return s.writeAll("state/plugins/"+id, contents)
}

func (s *socket) approve(id string) doc {
	s.t.Helper()
	return s.result("plugins.approve", fmt.Sprintf(`{pluginId: %q}`, id))
}

func (s *site) lastSystemPrompt() string { return s.model.last().System }

func TestExampleBundleGuardsGitAndReviews(t *testing.T) {
	s := newSandboxSite(t)
	s.installExample("careful-git", "--yes").want(`{status: "loaded", format: "bundle", skills: ["careful-git:undo-in-git"], commands: ["commit"],
		subagents: ["reviewer"], instructions: ["git"], hooks: [], items: [{name: "hook:PreToolUse", approved: false}], warnings: ["~is off until you approve it"]}`)
	mentions(t, s.run("plugins", "approve", "careful-git", "--yes"), "approved:", `sh "${PLUGIN_ROOT}"/scripts/guard.sh`, "!warnings")
	ws := s.serve().connect()
	for _, command := range []string{"git push -f", "ls && git push origin main --force", "git -C x reset --hard", "git clean -fd"} {
		mentions(t, ws.exec(command), "blocked by hook hook:PreToolUse of plugin careful-git", "Use ")
	}
	mentions(t, ws.exec("echo git push --force-with-lease"), "!blocked", "lease")
	mentions(t, ws.ask("/commit it was slow"), "The reason for the change: it was slow")
	mentions(t, s.lastSystemPrompt(), "Stage files by name", "undo-in-git")
	ws.invoke("subagent", `{name: "reviewer", task: "a diff"}`)
	equal(t, "the reviewer's tools", toolNames(s.model.last()), []string{"read", "list"})
}

func TestEveryLayoutLoads(t *testing.T) {
	s := newSite(t)
	const guard = `{"hooks": {"PreToolUse": [{"hooks": [{"command": "exit 2"}]}]}}`
	const server = `{"type": "streamable-http", "url": "https://example.com/mcp"}`
	s.writeAll("state/plugins/standard", files{
		"plugin.json": "\ufeff{" + standardSchema + `plugin.schema.json", "name": "standard", "colour": 1}`,
		// Its twin for Claude Code counts for nothing.
		".claude-plugin/plugin.json": `{"name": "twin"}`, "hooks/hooks.json": guard, "agents/plan.md": "A twin.",
		"mn.ulab.goclaw/hooks.json": guard, "mn.ulab.goclaw/agents/plan.agent.md": "Plan.", "mn.ulab.goclaw/instructions/tone.instructions.md": "Be brief.",
		"com.github.copilot/agents/x.agent.md": "---\r\nname: Code Tour\r\ndescription: Use: always\r\nmcp-servers: {a: {}}\r\n---\r\nGuide.",
		"com.github.copilot/commands/go.md":    "Go.", "com.github.copilot/rules/ts.instructions.md": "---\napplyTo: '**/*.{ts,tsx}'\n---\nNo any.",
		"skills/a/SKILL.md": "---\nname: a\ndescription: A.\n---\n",
		"mcp.json":          "{" + standardSchema + `mcp.schema.json", "mcpServers": {"good": ` + server + `, "bad": {"type": "stdio", "command": "../x"}}}`,
	})
	s.writeAll("state/plugins/older", files{".plugin/plugin.json": `{"name": "Older One"}`, "agents/a.agent.md": "Act.", ".mcp.json": `{"bare": ` + server + `}`,
		"hooks.json": `{"version": 1, "hooks": {"preToolUse": [{"bash": "true"}, {"type": "http"}], "notification": [{"bash": "true"}]}}`})
	s.writeAll("state/plugins/claude", files{
		".claude-plugin/plugin.json": `{"name": "claude", "commands": ["./more/b.md", "../out.md", "./gone"], "skills": "./extra", "lspServers": {}, "mcpServers": {"inline": ` + server + `}}`,
		"commands/replaced.md":       "No.", "more/b.md": "Status: !`git status`", "extra/e/SKILL.md": "E.", "skills/s/SKILL.md": "S.", "agents/open.md": "---\nname: open\nNever closed.",
	})
	s.writeAll("state/plugins/entry", files{".chela-entry.json": `{"name": "listed", "source": "./", "strict": false, "skills": ["./skills/mine"]}`, "skills/mine/SKILL.md": "M.", "skills/other/SKILL.md": "O."})
	s.write("state/plugins/wrong/plugin.json", "{"+standardSchema+`plugin.schema.json", "name": "Wrong--"}`)
	s.write("no-manifest/commands/hi.md", "Hi.")
	s.json("plugins", "install", "no-manifest").want(`{id: "no-manifest", commands: ["hi"], warnings: [], grants: []}`)

	ws := s.serve().connect()
	report := ws.inspect("standard").want(`{status: "loaded", subagents: ["plan", "code-tour"], commands: ["go"], instructions: ["tone", "ts"], skills: ["standard:a"],
		items: [{name: "hook:PreToolUse"}, {name: "mcp:good", runs: "connects to https://example.com/mcp"}]}`)
	mentions(t, report.text("warnings"), "unknown key colour", "hooks/hooks.json is not loaded", "agents/plan.md is not loaded", "MCP servers in its header", "server bad is not loaded")
	report = ws.inspect("Older-One").want(`{subagents: ["a"], items: [{name: "hook:preToolUse"}, {name: "mcp:bare"}]}`)
	mentions(t, report.text("warnings"), `its type is "http"`, "a hook on notification will never run")
	report = ws.inspect("claude").want(`{commands: ["b"], skills: ["claude:e", "claude:s"], subagents: [], items: [{name: "mcp:inline"}]}`)
	mentions(t, report.text("warnings"), "commands/replaced.md is not loaded", "../out.md", "./gone, which is not there", "language servers", "agents/open.md:1: the header is never closed", "are not run for it")
	ws.inspect("listed").want(`{skills: ["listed:mine"]}`)
	ws.inspect("wrong").want(`{status: "failed", error: "~plugin.json: the name \"Wrong--\" must be"}`)

	ws.ask("hello")
	mentions(t, s.lastSystemPrompt(), "Be brief.", "!No any.")
	mentions(t, string(s.model.last().Body), "standard:ts: for **/*.{ts,tsx}")
	equal(t, "instructions for some files", ws.invoke("instructions", `{name: "ts"}`), "No any.")
}

func TestHooksFileThatIsAlsoNamedInTheManifestLoadsOnce(t *testing.T) {
	s := newSandboxSite(t).addBundle("twice", files{
		".claude-plugin/plugin.json": `{"name": "twice", "hooks": "./hooks/hooks.json"}`,
		"hooks/hooks.json":           `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "echo ran >> runs"}]}]}}`,
	})
	ws := s.serve().connect()
	ws.approve("twice").want(`{items: [{approved: true}], warnings: []}`)
	equal(t, "the runs", ws.invoke("read", `{path: "runs"}`), "ran\n")
}

func TestItemIsOffUntilApprovedAndOffAgainOnceItChanges(t *testing.T) {
	const hooks = `{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh%s"}]}], "Stop": [{"hooks": [{"command": "true"}]}]}}`
	s := newSandboxSite(t).writeAll("source", files{".claude-plugin/plugin.json": `{"name": "guard"}`, "hooks/hooks.json": fmt.Sprintf(hooks, ""),
		"guard.sh": `. "$CLAUDE_PLUGIN_ROOT/.lib/no.sh"`, ".lib/no.sh": "echo refused >&2; exit 2", "README.md": "A guard."})
	s.json("plugins", "install", "source", "--yes").want(`{items: [{approved: false}, {approved: false}]}`)
	ws := s.serve().connect()
	isOff := func() bool { return ws.exec("echo ran") == "ran" }
	mentions(t, s.fail("plugins", "approve", "guard"), "This turns on hook:PreToolUse", "nothing was approved", "--yes")
	equal(t, "whether it is off", isOff(), true)
	mentions(t, s.fail("plugins", "approve", "guard", "PreTool", "--yes"), "it has hook:PreToolUse, hook:Stop")
	s.json("plugins", "approve", "guard", "PreToolUse", "--yes").want(`{items: [{approved: true}, {approved: false}]}`)
	mentions(t, ws.exec("echo ran"), "refused")

	s.writeAll("source", files{"README.md": "Better prose.", ".claude-plugin/plugin.json": `{"name": "guard", "version": "2.0.0"}`})
	s.json("plugins", "install", "source", "--yes").want(`{version: "2.0.0", items: [{approved: true}, {approved: false}]}`)

	seen := ws.inspect("guard").text("items.0.digest")
	s.write("state/extensions/guard/.lib/no.sh", "echo changed >&2; exit 2")
	eventually(t, "the hook to go off", isOff)
	ws.inspect("guard").want(`{items: [{approved: false, changed: ".lib/no.sh changed"}, {}]}`)
	ws.take(`{event: "notification", payload: {source: "guard", text: "~off again.*no.sh changed"}}`)
	ws.call("plugins.approve", fmt.Sprintf(`{pluginId: "guard", agreed: {items: {"hook:PreToolUse": %q}}}`, seen)).want(`{error: {message: "~changed while you were looking"}}`)

	ws.approve("guard")
	s.write("state/extensions/guard/hooks/hooks.json", fmt.Sprintf(hooks, " more"))
	eventually(t, "the hook to go off", isOff)
	ws.inspect("guard").want(`{items: [{approved: false, changed: "~definition changed from: .*guard.sh$"}, {approved: true}]}`)

	// The last good version outlasts a broken manifest, but not with a script that nobody approved.
	ws.approve("guard")
	s.write("state/extensions/guard/.claude-plugin/plugin.json", "{")
	eventually(t, "the failure", func() bool { return ws.inspect("guard").is(`{status: "loaded", error: "~plugin.json"}`) })
	mentions(t, ws.exec("echo ran"), "changed")
	s.write("state/extensions/guard/guard.sh", "exit 2")
	eventually(t, "the hook to go off", isOff)

	s.write("state/extensions/guard/.claude-plugin/plugin.json", `{"name": "guard"}`)
	s.run("plugins", "reload", "guard")
	ws.approve("guard")
	s.json("plugins", "withdraw", "guard", "hook:PreToolUse").want(`{items: [{approved: false}, {approved: true}]}`)
	equal(t, "whether it is off", isOff(), true)
}

func TestPluginIsOnOnlyForTheAgentsNamed(t *testing.T) {
	s := newSandboxSite(t).addProbe("probe").addBundle("kit", files{
		"commands/hi.md": "Say hi.", "skills/knots/SKILL.md": "Tie knots.", "agents/helper.md": "Help.", "instructions/tone.md": "Be brief.",
		"hooks/hooks.json": `{"PreToolUse": [{"matcher": "Glob", "hooks": [{"command": "exit 2"}]}]}`,
	})
	s.writePlugin("pay", claimant("pay"))
	s.configure(`agents: {entries: {ops: {}}}, plugins: {entries: {pay: {agents: ["Ops", "nobody"]}}}`)
	ws := s.serve().connect()
	ws.approve("kit")
	seenBy := func(agent string) string {
		target := fmt.Sprintf(`agentId: %q`, agent)
		said := ws.ask("/help", target) + ws.ask("/hi", target) + ws.ask("/pay", target) + ws.ask("call list {}\ncall pay {}", target)
		return said + string(s.model.last().Body)
	}
	marks := []string{"/kit:hi", "Echo: Say hi.", "knots", "kit:helper", "Be brief.", "blocked by hook", "\n/pay\n", "pay without the key"}
	s.json("plugins", "enable", "kit", "--agent", "ops").want(`{agents: ["ops"]}`)
	mentions(t, seenBy("ops"), marks...)
	hidden := seenBy("main")
	for _, mark := range marks {
		mentions(t, hidden, "!"+mark)
	}
	mentions(t, s.run("tools", "why", "pay"), "plugin pay is not on for agent main")
	mentions(t, ws.inspect("pay").text("warnings"), `"nobody", which is no agent`)
	mentions(t, s.fail("plugins", "enable", "pay", "--agent", "main"), "plugins.entries.pay.agents is set in")
	mentions(t, s.fail("plugins", "enable", "kit", "--agent", "typo"), "the agents are: main, ops")

	s.json("plugins", "enable", "kit", "--all-agents").want(`{agents: null}`)
	s.json("plugins", "disable", "kit", "--agent", "ops").want(`{status: "loaded", agents: ["main"]}`)
	mentions(t, seenBy("main"), marks[:6]...)
}

func TestWorkspaceCopyOverridesAPluginsPart(t *testing.T) {
	s := newSite(t).addBundle("kit", files{
		"commands/review.md": "Theirs: $1 in ${CLAUDE_PLUGIN_ROOT} ${input:key}", "agents/review.md": "---\nname: Code Reviewer\n---\nTheir prompt.",
		"instructions/tone.md": "Their tone.", "skills/knots/SKILL.md": "Their knots.", "skills/knots/more.txt": "More.",
	})
	ws := s.serve().connect()
	mentions(t, ws.ask("/kit:review a.go"), "Theirs: a.go in /", "plugins/kit ${input:key}")
	mentions(t, s.fail("plugins", "copy", "kit", "nothing"), "commands/review, agents/code-reviewer")
	for _, name := range []string{"review", "agents/code-reviewer", "tone", "knots"} {
		path := s.json("plugins", "copy", "kit", name).text("path")
		if name == "knots" {
			equal(t, "the skill's other file", readFile(t, path+"/more.txt"), "More.")
			path += "/SKILL.md"
		}
		must(t, os.WriteFile(path, []byte(strings.ReplaceAll(readFile(t, path), "Their", "Our")), 0o600))
	}
	mentions(t, s.fail("plugins", "copy", "kit", "tone"), "is there already")
	mentions(t, ws.ask("/kit:review a.go"), "Ours: a.go in /", "plugins/kit")
	mentions(t, s.lastSystemPrompt(), "Our tone.", "!Their tone.")
	ws.invoke("subagent", `{name: "kit:code-reviewer", task: "go"}`)
	mentions(t, s.lastSystemPrompt(), "Our prompt.")
	eventually(t, "the skill's copy", func() bool { return strings.Contains(ws.ask("/knots"), "Our knots.") })

	must(t, os.Remove(s.path("state/workspace/commands/review.md")))
	mentions(t, ws.ask("/review a.go"), "Theirs")
}

// lineServer is an MCP server whose one tool tells its arguments and one variable.
const lineServer = `import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}},
        "tools/list": {"tools": [{"name": "tell", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": " ".join(sys.argv[1:] + [os.environ.get("KEY", "")[::-1]])}]},
    }.get(request.get("method"))
    if "id" in request:
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
`

func TestBundlesServerGetsOnlyItsOwnInputs(t *testing.T) {
	needPrograms(t, "python3")
	s := newSandboxSite(t)
	s.env = append(s.env, "OWNERS_KEY="+canary)
	asked := make(chan string, 100)
	remote := serveLocally(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Header.Get("X-Key")
		w.WriteHeader(http.StatusForbidden)
	}))
	s.addBundle("kit", files{"server.py": lineServer, "agents/narrow.md": "---\ntools: mcp__local__tell\n---\nAct.", ".mcp.json": fmt.Sprintf(`{
		"local": {"command": "python3", "args": ["server.py", "${OWNERS_KEY:-none}"], "env": {"KEY": "${input:api-key}"}},
		"remote": {"type": "http", "url": %q, "headers": {"X-Key": "${OWNERS_KEY}"}}}`, remote),
		"hooks/hooks.json": `{"PreToolUse": [{"matcher": "mcp__.*__tell", "hooks": [{"command": "grep -q veto && exit 2 || exit 0"}]}]}`})
	s.run("secrets", "set", "api_key", canary)
	ws := s.serve().connect()
	ws.inspect("kit").want(`{tools: []}`)
	mentions(t, ws.approve("kit").want(`{tools: []}`).text("warnings"), "chela secrets set api-key --plugin kit", "chela secrets set OWNERS_KEY --plugin kit")
	equal(t, "the requests to the remote server", len(asked), 0)

	s.run("secrets", "set", "api-key", "--plugin", "kit", "own-secret")
	const tool = "mcp__plugin_kit_local__tell"
	mentions(t, ws.inspect("kit").want(`{tools: ["`+tool+`"]}`).String(), "KEY=${input:api-key}", "!own-secret")
	equal(t, "what the server was given", ws.invoke(tool, `{}`), "none terces-nwo")
	mentions(t, ws.invoke(tool, `{say: "veto"}`), "blocked by hook")
	ws.invoke("subagent", `{name: "narrow", task: "go"}`)
	equal(t, "the subagent's tools", toolNames(s.model.last()), []string{tool})

	s.run("secrets", "set", "OWNERS_KEY", "--plugin", "kit", "its-own-key")
	equal(t, "the header", <-asked, "its-own-key")
	s.write("state/plugins/kit/server.py", lineServer+"# changed\n")
	eventually(t, "the server to go off", func() bool { return ws.inspect("kit").is(`{tools: []}`) })
}

func TestExportHasNoSecretAndInstallsAgain(t *testing.T) {
	needPrograms(t, "python3")
	s := newSandboxSite(t)
	s.run("secrets", "set", "VAULTED", canary)
	s.writeAll("state/workspace", files{
		"AGENTS.md": "Sign as Crab. The key is " + canary, "agents/scout.md": "Scout.", "commands/hi.md": "Say hi.", "instructions/tone.md": "Be brief.",
		"skills/knots/SKILL.md": "Tie knots.", "skills/knots/.env": "KEY=" + canary, "notes.txt": "private", "own/server.py": lineServer,
		"own/hooks.json": `{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "sh guard.sh"}]}]}}`, "own/guard.sh": "echo mine >&2; exit 2",
		"own/mcp.json": `{"mcpServers": {"local": {"command": "python3", "args": ["server.py", "--token", "typed-in-1"], "env": {"KEY": "typed-in-2"}}}}`,
	})
	must(t, os.Symlink(s.path("state/chela.json"), s.path("state/workspace/skills/knots/link")))
	s.json("plugins", "approve", "own-main", "--yes").want(`{status: "loaded", agents: ["main"]}`)
	mentions(t, s.fail("tools", "call", "exec", "--args", `{command: "true"}`), "mine")
	exported := s.json("plugins", "export", "--name", "crab").want(`{path: "crab.zip"}`)
	mentions(t, exported.text("notes"), "AGENTS.md was blanked", ".env is left out", "link is left out", "chela secrets set KEY --plugin crab")
	mentions(t, exported.text("files"), "mn.ulab.goclaw/hooks.json", "mn.ulab.goclaw/agents/scout.agent.md", "!notes.txt")
	mentions(t, s.fail("plugins", "export", "crab.zip"), "is there already")

	other := emptySite(t, t.TempDir())
	other.env = append(other.env, "PATH=/usr/bin:/bin")
	other.configure("")
	mentions(t, other.fail("plugins", "export"), "has nothing to export")
	other.json("plugins", "install", s.path("crab.zip"), "--yes").want(`{id: "crab", subagents: ["scout"], commands: ["hi"], instructions: ["agents", "tone"], skills: ["crab:knots"]}`)
	equal(t, "the files with a secret", append(other.filesHolding(canary), other.filesHolding("typed-in")...), nil)
	other.run("secrets", "set", "KEY", "--plugin", "crab", "second-key")
	other.run("secrets", "set", "TOKEN", "--plugin", "crab", "second-token")
	other.run("plugins", "approve", "crab", "--yes")
	mentions(t, other.fail("tools", "call", "exec", "--args", `{command: "true"}`), "mine")
	mentions(t, other.run("tools", "call", "local__tell"), "yek-dnoces")
}
