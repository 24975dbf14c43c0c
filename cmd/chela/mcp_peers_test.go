package main

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// mcpPackage is the folder of one of the MCP project's own packages.
func mcpPackage(t testing.TB, name string) string {
	dir, err := filepath.Abs("../../node_modules/@modelcontextprotocol/" + name)
	must(t, err)
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		t.Skip("the MCP packages are not installed; run npm ci")
	}
	return dir
}

func (s *site) startNode(args ...string) *process {
	cmd := exec.Command(nodeProgram(s.t), args...)
	cmd.Env = s.env
	return startProcess(s.t, cmd)
}

func TestTheAgentUsesTheReferenceMCPServers(t *testing.T) {
	everything, filesystem := mcpPackage(t, "server-everything"), mcpPackage(t, "server-filesystem")
	s := newSandboxSite(t).withNode()
	s.write("notes/todo.txt", "buy milk")
	s.configure(fmt.Sprintf(`mcp: {servers: {everything: {command: "node", args: [%q]}, files: {command: %q, args: [%q]}}}`,
		everything+"/dist/index.js", filesystem+"/../../.bin/mcp-server-filesystem", s.path("notes")))
	ws := s.serve().connect()
	ws.awaitStatus("mcp-everything", "loaded").want(`{warnings: [], grants: ["exec"]}`)
	ws.awaitStatus("mcp-files", "loaded").want(`{warnings: [], grants: ["exec", "~^write:.*notes$"]}`)

	mentions(t, ws.ask(`call everything__get-sum {"a": 2, "b": 3}`), "is 5")
	ws.result("tools.invoke", `{name: "everything__get-tiny-image"}`).at("result.content.1").want(`{type: "image", mimeType: "image/png", data: "~^iVBOR"}`)
	ws.result("tools.invoke", `{name: "everything__get-structured-content", args: {location: "Chicago"}}`).want(`{result: {details: {temperature: "~^\\d"}}}`)
	equal(t, "the reply", ws.ask(fmt.Sprintf(`call files__read_text_file {"path": %q}`, s.path("notes/todo.txt"))), "Result: buy milk")
	ws.ask(fmt.Sprintf(`call files__write_file {"path": %q, "content": "milk"}`, s.path("notes/bought.txt")))
	equal(t, "the file", readFile(t, s.path("notes/bought.txt")), "milk")
}

func TestAnMCPServerOnNodeConnectsThroughTheGateway(t *testing.T) {
	s := newSandboxSite(t).withNode()
	s.write("server/main.js", `for (const url of process.argv.slice(2))
		await fetch(url).then((answer) => answer.text(), (error) => error.cause.message).then(console.error)`)
	s.write("server/package.json", `{"type": "module"}`)
	s.configure(fmt.Sprintf(`mcp: {servers: {api: {command: "node", args: [%q, %q, "http://service.invalid"]}}}`, s.path("server/main.js"), byName(serveText(t, "it answered"))))
	report := s.serve().connect().awaitStatus("mcp-api", "failed")
	mentions(t, report.text("error"), "it answered")
	mentions(t, report.text("warnings"), "may not connect to service.invalid:80", "chela plugins grant mcp-api net")
}

func TestTheTypeScriptMCPClientCallsAnOpenClawPlugin(t *testing.T) {
	mcpPackage(t, "sdk")
	s := newSandboxSite(t).withNode().addAssorted()
	check := func(args ...string) {
		p := s.startNode(append([]string{"testdata/mcp-client.mjs"}, args...)...)
		equal(t, "the exit code", p.wait(), 0)
		printed := parse(t, p.stdout.String()).want(`{prompts: [{name: "greet"}], result: {content: [{type: "text", text: "v1 hi"}]}}`)
		mentions(t, strings.Join(printed.at("tools").pluck("name"), " "), "steps", "probe_echo", "!exec")
	}
	check()
	g := s.serve()
	check(g.url+"/mcp", s.json("mcp", "token", "create", "editor").text("token"))
}

// advertised are the suite's scenarios for tools and prompts. The rest need logging, completion,
// resources, sampling, elicitation, or kinds of content that no plugin or skill can give.
var advertised = []string{
	"server-initialize", "ping", "dns-rebinding-protection", "server-sse-multiple-streams",
	"tools-list", "tools-call-simple-text", "tools-call-image", "tools-call-error", "tools-call-with-progress", "json-schema-2020-12",
	"prompts-list", "prompts-get-simple", "prompts-get-with-args",
}

func TestTheMCPConformanceSuitePassesForWhatIsAdvertised(t *testing.T) {
	suite := mcpPackage(t, "conformance")
	s := newSandboxSite(t).withNode().addFixture("mcp-conformance", "fixtures")
	s.write("state/skills/simple/SKILL.md", "---\nname: test_simple_prompt\ndescription: Takes nothing\n---\nSay something.")
	s.write("state/skills/two/SKILL.md", "---\nname: test_prompt_with_arguments\ndescription: Takes two\narguments: [arg1, arg2]\n---\nCompare $arg1 with $arg2.")
	g := s.serve()
	target, err := url.Parse(g.url)
	must(t, err)
	// The suite cannot send a token. This adds one, and passes on Host and Origin as they are.
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = bearer(g.token)
	front := serveLocally(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise an early answer closes the request's body under the proxy, which then cuts the answer off.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	}))

	s.startNode(suite+"/dist/index.js", "server", "--url", front+"/mcp", "--suite", "all", "--output-dir", s.path("results")).wait()
	for _, scenario := range advertised {
		files, _ := filepath.Glob(s.path("results/server-" + scenario + "-2*/checks.json"))
		equal(t, "the reports of "+scenario, len(files), 1)
		checks := parse(t, readFile(t, files[0]))
		if outcomes := strings.Join(checks.pluck("status"), " "); !strings.Contains(outcomes, "SUCCESS") || strings.Contains(outcomes, "FAILURE") {
			t.Errorf("%s: %s", scenario, checks)
		}
	}
}
