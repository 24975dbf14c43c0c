package main

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf16"

	"github.com/chela-gateway/chela/internal/llm/llmtest"
)

// scriptManifest has one tool, named after the plugin. JSON5 members are added to it.
func scriptManifest(id string, members ...string) string {
	return fmt.Sprintf(`{id: %q, name: "The %[1]s plugin", version: "1.2.0", description: "About %[1]s", author: "a", entryPoint: "E",
		tools: [{name: %[1]q, description: "d", parameters: {type: "object"}}], %s}`, id, strings.Join(members, ","))
}

// writeScript drops a OneClaw plugin into plugins/.
func (s *site) writeScript(id, source string, members ...string) {
	s.write("state/plugins/"+id+"/plugin.js", source)
	s.write("state/plugins/"+id+"/plugin.json", parse(s.t, scriptManifest(id, members...)).String())
}

// evaluator answers with the JSON of an expression, or with what it threw.
const evaluator = `const { fs, http, credentials } = oneclaw
async function execute(toolName, args) {
	try { return { output: JSON.stringify(await eval(args.code)) ?? "undefined" } }
	catch (e) { return { output: "threw " + e.message } }
}`

func (s *socket) evaluate(id, code string, members ...string) string {
	s.t.Helper()
	params := fmt.Sprintf(`{name: %q, args: {code: %q}, %s}`, id, code, strings.Join(members, ","))
	return s.result("tools.invoke", params).want(`{ok: true}`).text("result.content.0.text")
}

// expectOf takes pairs of an expression and its JSON, or "threw " and a part of the message.
func (s *socket) expectOf(id string, pairs ...string) {
	s.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := s.evaluate(id, pair[0]); strings.HasPrefix(pair[1], "threw ") {
			mentions(s.t, got, "threw ", strings.TrimPrefix(pair[1], "threw "))
		} else {
			equal(s.t, pair[0], got, pair[1])
		}
	}
}

func TestOneClawScriptIsSloppyKeepsItsGlobalsAndSleeps(t *testing.T) {
	s := newSite(t)
	s.writeScript("tally", `count = 010
		const execute = (toolName, args) => {
			oneclaw.log.warn("100%d", count, null, {a: 1})
			oneclaw.env.pluginId = "other"
			with (oneclaw.env) return { output: [toolName, ++count, pluginId, pluginName, pluginVersion, atob(btoa("ok")), typeof require, !!args._conversation_id].join() }
		}`)
	s.serve().kill()
	g := s.serve()
	ws := g.connect()
	ws.inspect("tally").want(`{format: "oneclaw", engine: "embedded", status: "loaded", tools: ["tally"], grants: [], warnings: []}`)
	equal(t, "its process before a call", g.engineOf("tally"), 0)
	equal(t, "the first call", ws.invoke("tally", `{}`), "tally,9,tally,The tally plugin,1.2.0,ok,undefined,true")
	mentions(t, ws.ask("call tally {}"), "tally,10,")
	g.awaitOutput(`level=WARN msg="100%d 8 null { a: 1 }" plugin=tally`)

	s.writeScript("tally", "function execute() { return {output: 'edited'} }", `category: "core"`)
	eventually(t, "the edit", func() bool { return ws.invoke("tally", `{}`) == "edited" })
	s.write("state/plugins/tally/plugin.json", strings.Replace(scriptManifest("tally"), `name: "tally"`, `name: "renamed"`, 1))
	eventually(t, "the new manifest", func() bool { return ws.inspect("tally").is(`{tools: ["renamed"]}`) })
	s.write("state/plugins/tally/plugin.js", "\nfunction execute( {")
	eventually(t, "the error", func() bool { return ws.inspect("tally").is(`{status: "loaded", error: "~plugin.js:2:"}`) })
	equal(t, "the last good version", ws.invoke("renamed", `{}`), "edited")
}

func TestOneClawResults(t *testing.T) {
	s := newSite(t)
	s.writeScript("give", "async function execute(toolName, args) {\n  if (args.fail) throw new Error('broke')\n  if (args.late) await oneclaw.http.downloadToFile('x', '/x')\n  return args.result\n}")
	ws := s.serve().connect()
	for args, want := range map[string]string{
		`{result: {output: "text"}}`:              `{result: {content: [{text: "text"}], isError: null}}`,
		`{result: {output: 0, error: null}}`:      `{result: {content: [{text: "0"}], isError: null}}`,
		`{result: {output: [1]}}`:                 `{result: {content: [{text: "[1]"}]}}`,
		`{result: {count: 2}}`:                    `{result: {content: [{text: '{"count":2}'}]}}`,
		`{result: {output: "text", error: "no"}}`: `{result: {content: [{text: "no"}], isError: true}}`,
		`{result: "text"}`:                        `{error: {message: "~execute in plugin.js returned text; return"}}`,
		`{}`:                                      `{error: {message: "~returned nothing"}}`,
		`{fail: true}`:                            `{error: {message: "~(?s)broke.*plugin.js:2:"}}`,
		`{late: true}`:                            `{error: {message: "~(?s)outside the workspace.*plugin.js:3:"}}`,
	} {
		ws.call("tools.invoke", `{name: "give", args: `+args+`}`).at("payload").want(want)
	}
}

func TestOneClawImagesReachTheModelOnlyFromTheWorkspace(t *testing.T) {
	s := newSite(t)
	s.write("state/workspace/charts/a.png", "\x89PNG\r\n\x1a\nmine")
	s.write("state/workspace/notes.txt", "words")
	s.write("state/workspace2/b.png", "\x89PNG\r\n\x1a\nnot mine")
	must(t, os.Symlink("../workspace2/b.png", s.path("state/workspace/link.png")))
	s.writeScript("draw", `function execute() { return {output: "drawn", imagePaths: ["charts/a.png", "../workspace2/b.png", "link.png", "notes.txt", "gone.png"]} }`)
	s.run("agent", "-m", "call draw {}")
	sent := string(s.model.last().Body)
	mentions(t, sent, "data:image/png;base64,iVBORw0KGgptaW5l", "b.png is outside the workspace", "link.png: path escapes", "notes.txt is not a PNG", "gone.png: no such file")
	equal(t, "the images sent", strings.Count(sent, "base64,"), 1)
}

func TestOneClawCategoryIsOfferedOnceActivated(t *testing.T) {
	s := newSite(t)
	s.writeScript("lamp", `function execute() { return {output: "lit"} }`, `category: "smart_home"`)
	s.model.replyWith(llmtest.Reply{Calls: []llmtest.Call{{Name: "activate_tools", Args: `{"categories": ["smart_home"]}`}}}, llmtest.Reply{Calls: []llmtest.Call{{Name: "lamp", Args: `{}`}}})
	mentions(t, s.run("agent", "-m", "light it"), "Result: lit")
	requests := s.model.requests()
	equal(t, "whether it is offered before and after", []bool{slices.Contains(toolNames(requests[0]), "lamp"), slices.Contains(toolNames(requests[1]), "lamp")}, []bool{false, true})
	mentions(t, string(requests[0].Body), "About lamp")
}

func TestOneClawToolsObeyPolicyAndHooks(t *testing.T) {
	s := newSite(t)
	s.configure(`tools: {deny: ["denied"]}, plugins: {entries: {guard: {grants: ["conversation"]}}}`)
	for _, id := range []string{"denied", "guarded"} {
		s.writeScript(id, `function execute() { return {output: "it ran"} }`)
	}
	s.writePlugin("guard", `export default (api) => api.on("before_tool_call", () => ({block: true, blockReason: "not today"}))`)
	mentions(t, s.run("agent", "-m", "call denied {}\ncall guarded {}"), "Tool not available: denied", "not today", "!it ran")
}

func TestOneClawFaultsNameTheFileAndSpareTheRest(t *testing.T) {
	s := newSite(t)
	const sound = `function execute() { return {output: "fine"} }`
	s.writeScript("a-first", sound)
	s.writeScript("typo", sound, `categoory: "web"`)
	s.writeScript("spin", `function execute() { for (;;); }`)
	faults := []struct{ id, manifest, source, want string }{
		{"tols", strings.Replace(scriptManifest("tols"), "tools:", "tols:", 1), sound, `tols/plugin.json: tools must list .*unknown key tols .*did you mean .tools`},
		{"torn", "{\n id: ", sound, `torn/plugin.json:2:`},
		{"climb", scriptManifest("../climb"), sound, `the id .* must be`},
		{"empty", scriptManifest("empty"), "", `plugin.js defines no execute`},
		{"syntax", scriptManifest("syntax"), "\n\nlet = = 1", `plugin.js:3:`},
		{"module", scriptManifest("module"), "\nexport function execute() {}", `(?s)no import, export.*plugin.js:2:`},
		{"throws", scriptManifest("throws"), "// one\nmissing()", `(?s)missing.* not defined.*plugin.js:2:`},
	}
	for _, fault := range faults {
		s.write("state/plugins/"+fault.id+"/plugin.js", fault.source)
		s.write("state/plugins/"+fault.id+"/plugin.json", fault.manifest)
	}
	s.write("state/plugins/bare/plugin.json", scriptManifest("bare"))
	s.write("state/plugins/twin/plugin.js", sound)
	s.write("state/plugins/twin/plugin.json", strings.Replace(scriptManifest("twin"), `name: "twin"`, `name: "read"`, 1))
	g := s.serve()
	ws := g.connect()
	for _, fault := range faults {
		ws.inspect(fault.id).want(fmt.Sprintf(`{status: "failed", format: "oneclaw", error: %q}`, "~"+fault.want))
	}
	ws.inspect("bare").want(`{status: "failed", error: "~bare/plugin.js is missing"}`)
	ws.inspect("typo").want(`{status: "loaded", warnings: ["~typo/plugin.json: unknown key categoory .*category"]}`)
	ws.inspect("twin").want(`{warnings: ["~tool read was dropped: plugin chela-files has that name; rename it in .*twin/plugin.json"]}`)
	equal(t, "another plugin's answer", ws.invoke("a-first", `{}`), "fine")
	s.reconfigure(g, `tools: {timeoutSeconds: 0.2}`)
	mentions(t, ws.invoke("spin", `{}`), "spin/plugin.js", "tools.timeoutSeconds")
}

func TestOneClawFilesReadAsPeopleSaveThem(t *testing.T) {
	s := newSite(t)
	script := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune("#!/bin/js\r\nfunction execute() {\r\n return {output: 'déjà'} }\r\n")) {
		script = append(script, byte(unit), byte(unit>>8))
	}
	s.write("state/plugins/saved/Plugin.JS", string(script))
	s.write("state/plugins/saved/PLUGIN.json", "\ufeff"+strings.NewReplacer("\n", "\r\n", "tools:", "Tools:", `"saved"`, `" saved "`).Replace(scriptManifest("saved")))
	equal(t, "its answer", s.run("tools", "call", "saved"), "déjà\n")
}

func TestPageWatchExampleTellsWhatChanged(t *testing.T) {
	s := newSite(t)
	var price atomic.Int32
	url := serveLocally(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<h1>Kettle</h1><script>var n = %d</script><p>€%[1]d</p>", 30-price.Load())
	}))
	s.installExample("page-watch").want(`{status: "loaded", grants: ["net", "workspace"], warnings: []}`)
	check := []string{"tools", "call", "check_page", "--args", fmt.Sprintf(`{url: %q}`, url)}
	s.paste(s.run("agent", "-m", fmt.Sprintf(`call check_page {"url": %q}`, url)))
	mentions(t, s.run(check...), "Now watching")
	equal(t, "the second look", s.run(check...), "Nothing has changed.\n")
	price.Store(5)
	changed := s.start(check...)
	equal(t, "the exit code", changed.wait(), 0)
	equal(t, "the third look", changed.stdout.String(), "- €30\n+ €25\n")
	mentions(t, changed.stderr.String(), "[page-watch] "+url+" has changed")
}
