package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestPluginsNewRefusesWhatWouldNotWork(t *testing.T) {
	s := newSite(t)
	s.write("taken/notes.txt", "mine")
	mentions(t, s.fail("plugins", "new", "taken"), "is not empty")
	mentions(t, s.fail("plugins", "new", "Tide Table"), "cannot be a plugin's name")
	mentions(t, s.fail("plugins", "new", "tide", "--format", "pyton"), `did you mean "python"`)
	mentions(t, s.fail("plugins", "new", "tide", "--format", "JS"), `did you mean "openclaw"`)
}

func (s *site) newPlugin(format string) doc {
	if format == "python" {
		needPrograms(s.t, "python3")
	}
	return s.json("plugins", "new", "tide", "--format", format)
}

func TestANewPluginInstallsAsItsNextStepsSay(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"oneclaw", "microclaw", "bundle", "python"} {
		t.Run(format, func(t *testing.T) {
			s := newSandboxSite(t)
			made := s.newPlugin(format)
			s.dir = s.path("tide")
			for _, step := range made.at("next").value.([]any)[1:] {
				s.run(append(strings.Fields(step.(string))[1:], "--yes")...)
			}
			s.json("plugins", "inspect", "tide").want(`{status: "loaded", warnings: []}`)
		})
	}
}

func TestValidateGivesEachMistakeItsFileAndLine(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ format, file, right, wrong, fault string }{
		{"openclaw", "openclaw.plugin.json", `"string"`, `"strng"`, "openclaw.plugin.json:9: the manifest's configSchema"},
		{"openclaw", "openclaw.plugin.json", `"Hello"`, "5", "openclaw.plugin.json:9: configSchema.properties.greeting.default"},
		{"openclaw", "index.ts", "api.registerCommand", "api.addCommand", "index.ts:18: TypeError"},
		{"openclaw", "index.ts", "async execute", "async run", "index.ts:9: tool tide_greet was dropped"},
		{"openclaw", "index.ts", "before_tool_call", "before_toolcall", "index.ts:26: the hook"},
		{"openclaw", "index.ts", "api.registerCommand", "api.registerComand", `index.ts:18: the api has no "registerComand" (did you mean "registerCommand"?)`},
		{"openclaw", "index.ts", "api.registerTool", "api.registerTolo", `index.ts:8: the api has no "registerTolo"`},
		{"oneclaw", "plugin.json", `"string"`, `"text"`, "plugin.json:10: tool tide_greet is not offered"},
		{"microclaw", "tide.yaml", " run:", " rnu:", "tide.yaml:16: unknown key tools.0.rnu"},
		{"microclaw", "tide.yaml", "{{name}}", "{{nme}}", "tide.yaml:9: tool tide_greet: missing template variable"},
		{"bundle", "hooks/hooks.json", `"Bash",`, `"Bash"`, "hooks/hooks.json:6: "},
		{"bundle", "hooks/hooks.json", "guard.sh", "gaurd.sh", "hooks/hooks.json:6: hook:PreToolUse uses"},
		{"bundle", ".claude-plugin/plugin.json", `"name"`, `"agents": "./crew", "name"`, ".claude-plugin/plugin.json:2: agents lists ./crew"},
		{"python", "main.py", "import sys", "import sys, nothere", "main.py:4: "},
		{"python", "main.py", "schema = {", "schema = undefined or {", "main.py:16: "},
		{"python", "main.py", "before_tool_call", "before_toolcall", "main.py:22: the hook"},
		{"python", "plugin.json", "./main.py", "./man.py", "plugin.json:5: "},
		{"python", "plugin.json", "./main.py", "main.py", `plugin.json:5: command has "main.py"`},
	} {
		t.Run(c.format+" "+c.wrong, func(t *testing.T) {
			s := newSandboxSite(t)
			s.newPlugin(c.format)
			s.write("tide/"+c.file, strings.Replace(readFile(t, s.path("tide/"+c.file)), c.right, c.wrong, 1))
			mentions(t, s.fail("plugins", "validate", "tide"), "\ntide/"+c.fault)
		})
	}
}

func TestValidateShowsWhatAnInstallWouldAskFor(t *testing.T) {
	s := newSandboxSite(t)
	s.run("plugins", "new", "plain", "--format", "oneclaw")
	mentions(t, s.run("plugins", "validate", "plain"), "!grants:", "!asks for:")
	s.run("plugins", "new", "kit", "--format", "bundle")
	s.json("plugins", "validate", "kit").want(`{plugins: [{grants: [], lacking: ["conversation", "exec", "workspace"], warnings: ["~until you approve it"]}]}`)
}

func TestValidateIsNotSwayedByTheWordsOfAWarning(t *testing.T) {
	s := newSandboxSite(t)
	s.write("state/plugins/wordy.yaml", "name: wordy\nnothing was dropped: true\n")
	s.json("plugins", "validate").want(`{faults: [], plugins: [{warnings: ["~was dropped"]}]}`)
}

const testedPlugin = `import fs from "node:fs";
export default (api) => {
	const tool = (name, run) => api.registerTool({name, description: name, parameters: {type: "object"}, execute: async (_, args) => run(args)});
	tool("peek", ({path}) => fs.readFileSync(path ?? api.config.agents.defaults.workspace + "/notes.txt", "utf8"));
	tool("get", async () => (await fetch(api.pluginConfig.url)).text());
	tool("key", () => process.env.TIDE_KEY.length + " " + process.env.TIDE_KEY);
	api.on("message_received", () => { throw new Error("deaf"); });
	api.on("message_sending", ({content}) => ({content: content.toUpperCase()}));
}`

func TestPluginsTestShowsEachDifference(t *testing.T) {
	s := newSandboxSite(t)
	s.writeFolder("tide", "tide", testedPlugin)
	mentions(t, s.fail("plugins", "test", "tide"), "has no tests; create")
	s.write("tide/a.test.json5", `{files: {"notes.txt": "high\nlow"}, secrets: {TIDE_KEY: "twelve-chars"}, tests: [
		{tool: "key", expect: {text: "12 [redacted]"}},
		{hook: "message:sending", event: {text: "hi"}, expect: {text: "HI"}},
		{tool: "peek", expect: {text: "high\nslack"}},
		{tool: "pek", expect: {error: {$contains: ""}}},
		{hook: "message:received"},
		{hook: "agent:end"},
		{command: "/tide"},
	]}`)
	p := s.start("plugins", "test", "tide")
	equal(t, "the exit code", p.wait(), 1)
	mentions(t, p.stdout.String(), "ok    key", "FAIL  peek (tide/a.test.json5:4)", "-slack", "+low", `did you mean "peek"`, "deaf", "no hook", "no command /tide", "2 passed, 5 failed")
}

func TestPluginsTestTouchesNothingOfTheOwners(t *testing.T) {
	s := newSandboxSite(t)
	url := serveText(t, "the mock")
	s.env = append(s.env, "TMPDIR="+s.path("temp"))
	must(t, os.Mkdir(s.path("temp"), 0o700))
	s.write("private/diary", "dear diary")
	s.writeFolder("tide", "tide", testedPlugin)
	s.write("tide/a.test.json5", fmt.Sprintf(`{config: {url: %q, dir: %q}, tests: [
		{tool: "get", expect: {text: "the mock"}}, {tool: "peek", args: {path: %q}}, {tool: "exec", args: {command: "true"}},
	]}`, url, s.path("private"), s.path("private/diary")))
	before := snapshotOf(t, s.path("state"))
	verdicts := func(flags ...string) doc {
		p := s.start(append([]string{"plugins", "test", "tide", "--json"}, flags...)...)
		equal(t, "the exit code", p.wait(), 1)
		return parse(t, p.stdout.String())
	}
	verdicts().want(`{passed: 0, files: [{tests: [{differences: ["~failed"]}, {differences: ["~diary"]}, {differences: ["~only its plugin's own tools"]}]}]}`)
	verdicts("--grant", "net:"+strings.TrimPrefix(url, "http://"), "--grant", "read:private").want(`{passed: 2, failed: 1}`)
	equal(t, "the owner's state", snapshotOf(t, s.path("state")), before)
	left, err := os.ReadDir(s.path("temp"))
	must(t, err)
	equal(t, "the temporary folders left", len(left), 0)
}
