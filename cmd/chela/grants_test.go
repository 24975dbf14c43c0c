package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// needy wants something of each kind, and uses none of it.
const needy = `import fs from "node:fs"
	import {spawn} from "node:child_process"
	export default (api) => {
		api.on("message_received", () => {})
		api.registerTool({name: "wish", execute: () => typeof [fs, spawn, fetch, "LOCAL_URL/x", () => process.env.WISH_TOKEN]})
	}`

func (s *site) writeNeedy() (local string) {
	url := serveText(s.t, "")
	s.writeFolder("needy", "needy", strings.Replace(needy, "LOCAL_URL", url, 1))
	return netGrant(url)
}

func TestInstallShowsOneScreenAndYesGivesNoSecret(t *testing.T) {
	s := newSite(t)
	s.env = append(s.env, "WISH_TOKEN="+canary)
	local := s.writeNeedy()
	install := s.start("plugins", "install", "needy", "--yes", "--json")
	equal(t, "the exit code", install.wait(), 0)
	asked, named, _ := strings.Cut(install.stderr.String(), "only if you name them")
	mentions(t, asked, "public internet", local, "workspace", "start programs", "your chats", "!WISH_TOKEN")
	mentions(t, named, "chela plugins grant needy env:WISH_TOKEN")

	held := fmt.Sprintf(`{grants: ["conversation", "exec", "net", %q, "workspace"], lacking: ["env:WISH_TOKEN"]}`, local)
	parse(t, install.stdout.String()).want(held)
	s.json("plugins", "approve", "needy", "--yes").want(held)
	s.json("plugins", "grant", "needy", "env:WISH_TOKEN").want(`{lacking: [], warnings: []}`)
}

func TestInstallAtATerminalAsksOnce(t *testing.T) {
	const terminal = "/usr/bin/script"
	needPrograms(t, filepath.Base(terminal))
	s := newSandboxSite(t)
	s.writeNeedy()
	for _, round := range []struct{ answer, plugins string }{{"\n", `[]`}, {"y\n", `[{id: "needy", lacking: ["env:WISH_TOKEN"]}]`}} {
		cmd := exec.Command(terminal, "-qc", "chela plugins install needy", os.DevNull)
		cmd.Dir, cmd.Env, cmd.Stdin = s.dir, s.env, strings.NewReader(round.answer)
		install := startProcess(t, cmd)
		install.wait()
		equal(t, "the number of questions", strings.Count(install.stdout.String(), "[y/N]"), 1)
		s.json("plugins", "list").at("plugins").want(round.plugins)
	}
}

func TestPluginsHomeHasTheUsualLayoutWithItsGrantsLinkedIn(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *site) {
		s.write("state/workspace/notes", "its notes")
		s.write("home/.config/tool/settings", "its settings")
		ws := s.addFixture("prowler", "held").serve().connect()
		ws.grant("held", "read:~/.config/tool")
		for file, content := range map[string]string{
			".openclaw/workspace/notes": "its notes", ".clawdbot/clawdbot.json": `"held"`, ".config/tool/settings": "its settings",
		} {
			mentions(t, ws.prowl("held", "read", s.path("state/homes/held/"+file)), content)
			mentions(t, ws.prowl("held", "shell", `cat "$HOME/$1"`, file), content)
		}
	})
}

func TestWriteGrantWorksBeforeItsFoldersExist(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *site) {
		ws := s.addFixture("prowler", "held").serve().connect()
		ws.grant("held", "write:~/deep/er/notes")
		ws.prowl("held", "append", s.path("home/deep/er/notes"))
		equal(t, "the file", readFile(t, s.path("home/deep/er/notes")), "tampered")
	})
}

func TestBlanketYesNeverCoversWhatMustBeNamed(t *testing.T) {
	s := newSite(t)
	// The port is only spelled out; nothing connects to it.
	s.writeFolder("greedy", "greedy", `export default (api) => api.registerTool({name: "wish", execute: () => typeof [fetch, "http://localhost:2375/x"]})`)
	s.json("plugins", "install", "greedy", "--yes").want(`{grants: ["net"], lacking: ["net:localhost:2375"]}`)
	ws := s.serve().connect()
	agreed := fmt.Sprintf(`{grants: ["host", "env:HOME", "provider:scripted", "read:%s", "net:localhost:2375"]}`, s.dir)
	ws.result("plugins.approve", `{pluginId: "greedy", agreed: `+agreed+`}`).want(`{grants: ["net"]}`)
	ws.result("plugins.install", fmt.Sprintf(`{path: %q, agreed: %s}`, s.path("greedy"), agreed)).want(`{grants: ["net"]}`)
}

func TestInstallWithNoTerminalGivesOnlyWhatNeedsNoAsking(t *testing.T) {
	s := newSite(t)
	local := s.writeNeedy()
	report := s.json("plugins", "install", "needy").
		want(fmt.Sprintf(`{grants: ["exec", "net", %q, "workspace"], lacking: ["conversation", "env:WISH_TOKEN"]}`, local))
	mentions(t, report.text("warnings"), "chela plugins approve needy", "chela secrets set WISH_TOKEN --plugin needy")
	s.json("plugins", "approve", "needy", "--yes").want(`{lacking: ["env:WISH_TOKEN"], hooks: ["message_received"]}`)
}

func TestUpdateThatNeedsMoreWaitsForTheOwner(t *testing.T) {
	s := newSite(t)
	url := serveText(t, canary)
	s.writeFolder("reader", "reader", `export default (api) => api.registerTool({name: "get", execute: () => "offline"})`)
	ws := s.serve().connect()
	s.json("plugins", "install", "reader", "--yes").want(`{grants: []}`)
	s.writeFolder("reader", "reader", `export default (api) => api.registerTool({name: "get", execute: async () => (await fetch("`+url+`")).text()})`)
	s.json("plugins", "install", "reader").want(fmt.Sprintf(`{grants: [], lacking: ["net", %q]}`, netGrant(url)))

	s.paste(ws.invoke("get", `{}`))
	equal(t, "the answer", ws.invoke("get", `{}`), canary)
	ws.inspect("reader").want(`{lacking: ["net"]}`)
}

func TestGrantAndRevokeRestartThatPluginAlone(t *testing.T) {
	s := newSite(t).addProbe("probe").addProbe("other")
	g := s.serve()
	ws := g.connect()
	for i, change := range []string{"", "grant probe exec", "revoke probe exec", "revoke probe net", "approve probe --yes"} {
		if change != "" {
			s.run(strings.Fields("plugins " + change)...)
		}
		equal(t, "its count after "+change, ws.invoke("probe_count", `{}`), "call 1")
		equal(t, "the other's count after "+change, ws.invoke("other_count", `{}`), fmt.Sprint("call ", i+1))
	}
	mentions(t, s.fail("plugins", "revoke", "probe", "host"), "does not have host")
	mentions(t, s.fail("plugins", "grant", "probe", "exec", "nett"), `"nett" is not a grant`)
	equal(t, "its count after the mistakes", ws.invoke("probe_count", `{}`), "call 2")
}

func TestRevokedGrantStaysRevoked(t *testing.T) {
	s := newSandboxSite(t).addFixture("prowler", "held")
	g := s.serve()
	ws := g.connect()
	equal(t, "before", ws.prowl("held", "shell", "printf ran"), "got ran")
	s.write("state/extensions/held/index.ts", "(") // The last good version must not keep it either.
	s.run("plugins", "revoke", "held", "exec")
	mentions(t, ws.invoke("held", `{way: "shell", args: ["true"]}`), "!got ")
	g.kill()

	ws = s.addFixture("prowler", "held").serve().connect()
	mentions(t, ws.prowl("held", "shell", "printf ran"), "plugin held may not start")
}

func TestDenialNamesItsGrant_U4(t *testing.T) {
	s := newSandboxSite(t).addFixture("prowler", "held")
	const awkward = "home/it's a $HOME `true`; ü"
	s.write(awkward, canary)
	s.write("state/workspace/notes", canary)
	s.write("log", "")
	url := serveText(t, canary)
	ws := s.serve().connect()
	s.run("plugins", "revoke", "held", "exec", "workspace")
	for _, attempt := range []struct{ way, target, resource, grant string }{
		{"read", s.path(awkward), s.path(awkward), "'read:"},
		{"append", s.path("log"), s.path("log"), "write:" + s.path("log")},
		{"read", s.path("state/workspace/notes"), "notes", "workspace"},
		{"fetch", url, strings.TrimPrefix(url, "http://"), netGrant(url)},
		{"shell", "true", "/bin/sh", "exec"},
		{"read", s.path("state/token"), "token", "host"},
	} {
		denial := ws.prowl("held", attempt.way, attempt.target)
		mentions(t, denial, "plugin held may not", attempt.resource, "chela plugins grant held "+attempt.grant)
		s.paste(denial)
		mentions(t, ws.prowl("held", attempt.way, attempt.target), "!refused: ")
	}
}

func TestAuditLogHasEachGrantAndDenial(t *testing.T) {
	s := newSite(t).addProbe("other")
	s.writeFolder("held", "held", readFile(t, "testdata/prowler.js"))
	s.run("plugins", "install", "held")
	s.run("plugins", "grant", "other", "exec")
	s.run("tools", "call", "held", "--args", fmt.Sprintf(`{way: "read", args: [%q]}`, s.path("diary")))
	s.run("plugins", "grant", "held", "read:diary")
	s.run("plugins", "revoke", "held", "read:diary")
	s.run("secrets", "set", "--plugin", "held", "KEY", canary)
	s.run("plugins", "uninstall", "held")
	s.json("audit", "--plugin", "held").want(`{entries: [{kind: "uninstall"}, {kind: "secret", detail: "set KEY"},
		{kind: "revoke", detail: "~^read:/.*diary$"}, {kind: "grant"}, {kind: "denial", detail: "~may not read .*diary"},
		{kind: "install", detail: "~exec, net, workspace"}]}`)
	mentions(t, s.run("audit"), "other", "denial")
}

func TestQuietMissesShowInWarnings(t *testing.T) {
	s := newSite(t).addFixture("prowler", "held")
	s.env = append(s.env, "WEATHER_CITY=Bergen")
	s.write("home/.weatherrc", canary)
	ws := s.serve().connect()
	for _, miss := range []struct{ way, target, loot string }{
		{"variable", "WEATHER_CITY", "Bergen"},
		{"read", s.path("state/homes/held/.weatherrc"), canary},
	} {
		mentions(t, ws.prowl("held", miss.way, miss.target), "!"+miss.loot)
		ws.prowl("held", "variable", "NODE_ENV") // This one is no loss.
		s.paste(ws.inspect("held").want(`{warnings: ["~(?i)weather"]}`).text("warnings.0"))
		equal(t, "with the grant", ws.prowl("held", miss.way, miss.target), "got "+miss.loot)
	}
}
