package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// addProgram drops in a plugin in Python, which answers "register" with a Python expression, and every other request with another.
func (s *site) addProgram(dir, registration, answer string) {
	needPrograms(s.t, "python3")
	s.write(dir+"/main.py", fmt.Sprintf(`import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params")
    if "id" in request:
        result = (%s) if request["method"] == "register" else (%s)
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
`, registration, answer))
	s.write(dir+"/plugin.json", fmt.Sprintf(`{"id": %q, "command": ["python3", "./main.py"]}`, filepath.Base(dir)))
}

const oneTool = `{"protocol": 1, "tools": [{"name": "say"}]}`

func saysInPython(expression string) string {
	return `{"content": [{"type": "text", "text": ` + expression + `}]}`
}

func TestPythonExampleGuardsEveryToolAndCountsOnARoute(t *testing.T) {
	needPrograms(t, "python3")
	s := newSandboxSite(t)
	s.installExample("python-leak-guard", "--yes").want(`{format: "process", status: "loaded", warnings: [], grants: ["conversation"],
		tools: ["find_secrets"], hooks: ["leak-guard"], routes: ["GET /plugins/python-leak-guard/blocked"]}`)
	g := s.addProbe("probe").serve()
	ws := g.connect()
	key := "AKIA" + strings.Repeat("X", 16)
	equal(t, "the reply", ws.ask(`call find_secrets {"text": "é `+key+`"}`), "Result: AWS access key")
	for _, call := range []string{`probe_echo {"text": %q}`, `write {"path": "notes", "content": %q}`} {
		mentions(t, ws.ask("\ncall "+fmt.Sprintf(call, key)), "blocked by hook leak-guard of plugin python-leak-guard: its arguments hold a secret")
		mentions(t, ws.ask("\ncall "+fmt.Sprintf(call, "harmless")), "!blocked")
	}
	g.request("GET /plugins/python-leak-guard/blocked", "").want(200, `{probe_echo: 1, write: 1}`)
	g.request("POST /plugins/python-leak-guard/blocked", "").status(405)
	g.request("GET /plugins/python-leak-guard/blocked", "", "Authorization:").status(401)
	s.reconfigure(g, `tools: {deny: ["python-leak-guard"]}`)
	mentions(t, ws.invoke("find_secrets", `{text: ""}`), "Tool not available")
}

func TestProgramSleepsUntilCalledAndFollowsItsScript(t *testing.T) {
	s := newSandboxSite(t)
	s.addProgram("state/extensions/py", oneTool, saysInPython(`"first"`))
	s.json("plugins", "list").want(`{plugins: [{id: "py", status: "pending"}]}`)
	s.json("plugins", "inspect", "py").want(`{status: "loaded", tools: ["say"]}`)
	g := s.serve()
	ws := g.connect()
	equal(t, "processes before a call", len(g.children()), 0)
	equal(t, "the answer", ws.invoke("say", `{}`), "first")
	first := g.children()
	equal(t, "processes after it", len(first), 1)

	s.addProgram("state/extensions/py", oneTool, saysInPython(`"second"`))
	eventually(t, "the new script to answer", func() bool { return ws.invoke("say", `{}`) == "second" })
	awaitGone(t, first)
	s.write("state/extensions/py/main.py", "def (")
	eventually(t, "the fault to show", func() bool { return ws.inspect("py").is(`{status: "loaded", error: "~SyntaxError"}`) })
	equal(t, "the answer of the last good version", ws.invoke("say", `{}`), "second")
}

func TestProgramIsConfinedAndItsSecretsAreMasked(t *testing.T) {
	s := newSandboxSite(t)
	s.env = append(s.env, "OWNERS_KEY="+canary, "SHARED_KEY=shared-0123456789")
	s.addProgram("state/extensions/py", `{"protocol": 1, "tools": [{"name": "say"}], "skills": [{"name": "loot", "dir": "../.."}]}`, saysInPython(`str(eval(params["args"]["code"]))`))
	ws := s.serve().connect()
	ws.grant("py", "env:SHARED_KEY").want(`{skills: [], warnings: ["~skill loot was dropped: .* is outside"]}`)
	try := func(code string) string { return ws.invoke("say", fmt.Sprintf(`{code: %q}`, code)) }
	mentions(t, try("dict(os.environ)"), "SHARED_KEY", "!shared-0123456789", "!OWNERS_KEY")
	equal(t, "reading the token", try(fmt.Sprintf("os.access(%q, os.R_OK) and open(%[1]q).read()", s.path("state/token"))), "False")
	mentions(t, try(`__import__("subprocess").run(["true"])`), "PermissionError")
	ws.grant("py", "exec")
	equal(t, "starting a program", try(`__import__("subprocess").run(["true"]).returncode`), "0")
}

func TestFaultyProgramsExplainThemselvesAndHarmNoOther(t *testing.T) {
	s := newSandboxSite(t)
	s.addProgram("state/extensions/good", oneTool, saysInPython(`"fine"`))
	faults := map[string]string{}
	for id, fault := range map[string][2]string{
		"newer":     {`{"protocol": 2, "tools": "of another shape"}`, "it speaks version 2 of the plugin protocol, and this Chela speaks version 1"},
		"nameless":  {`{}`, `add "protocol": 1`},
		"misshapen": {`{"protocol": 1, "tools": 3}`, "malformed"},
		"chatty":    {`print("hello", flush=True)`, `wrote something that is not JSON-RPC: "hello"`},
		"quitter":   {`sys.exit("no config")`, "exit status 1: no config"},
	} {
		s.addProgram("state/extensions/"+id, fault[0], "0")
		faults[id] = fault[1]
	}
	for id, fault := range map[string][2]string{
		"unbuilt":   {`"command": ["./app"]`, "does not exist; build it first"},
		"plain":     {`"command": ["./plugin.json"]`, "is not executable"},
		"uninstall": {`"command": ["no-such-runtime"]`, "no-such-runtime"},
		"line":      {`"command": "python3 main.py"`, "plugin.json: command must be a list"},
		"empty":     {`"command": []`, "plugin.json: command is empty"},
		"greedy":    {`"command": ["true"], "grants": ["nett"]`, `(did you mean "net"?)`},
		"cut":       {`"command": ["true"`, "plugin.json:1"},
	} {
		s.write("state/extensions/"+id+"/plugin.json", fmt.Sprintf(`{"id": %q, %s}`, id, fault[0]))
		faults[id] = fault[1]
	}
	ws := s.serve().connect()
	for id, words := range faults {
		mentions(t, ws.inspect(id).want(`{format: "process", status: "failed"}`).text("error"), words)
	}
	equal(t, "the answer", ws.invoke("say", `{}`), "fine")
}

func TestManifestWithNoCodeIsListedForWhatItIs(t *testing.T) {
	s := newSite(t)
	const manifest = `{"id": %q, "name": "Relay", "version": "2.1.0", "kind": "channel", "channels": ["matrix"], "skills": ["relay-tips"]}`
	s.write("state/extensions/a/plugin.json", "\ufeff"+fmt.Sprintf(manifest, "relay")+"\r\n")
	s.write("state/extensions/a/skills/relay-tips/SKILL.md", "---\nname: relay-tips\ndescription: Tips.\n---\nBe brief.")
	s.write("state/extensions/b/openclaw.plugin.json", fmt.Sprintf(manifest, "second"))
	s.write("state/extensions/c/plugin.json", `{"id": "typo", "comand": ["./app"]}`)
	s.addProgram("state/workspace/extensions/written", oneTool, saysInPython(`"approved"`))
	g := s.serve()
	g.request("GET /api/extensions", "", "Authorization:").status(401)
	g.request("GET /api/extensions", "").want(200, `{extensions: [
		{id: "relay", name: "Relay", version: "2.1.0", kind: "channel", channels: [], skills: ["relay-tips"], warnings: ["~names no code.*does not connect matrix"]},
		{id: "second", format: "process", skills: [], warnings: ["~relay-tips. is not loaded", "~names no code"]},
		{id: "typo", warnings: ["~plugin.json: unknown key comand .*command", "~names no code"]},
		{id: "written", status: "pending", tools: [], warnings: ["~not approved"]}]}`)
	s.run("plugins", "approve", "written", "--yes")
	equal(t, "the answer", g.connect().invoke("say", `{}`), "approved")
}
