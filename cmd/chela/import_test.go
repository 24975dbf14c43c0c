package main

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// snapshotOf describes every file and folder, with its content and the time of its last change.
func snapshotOf(t testing.TB, dir string) (lines string) {
	t.Helper()
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path)
			lines += fmt.Sprintf("%s %v %v %.6x\n", path, info.Mode(), info.ModTime(), sha256.Sum256(content))
		}
		return err
	}))
	return lines
}

// layOut writes testdata/import/NAME.txtar into the home. X.sql becomes the database X, which is left open as a gateway would have it.
func (s *site) layOut(name string, replacements ...string) {
	s.t.Helper()
	content := strings.NewReplacer(append(replacements, "HOME_DIR", s.path("home"), "MODEL_URL", s.model.url)...).Replace(readFile(s.t, "testdata/import/"+name+".txtar"))
	for _, file := range txtar.Parse([]byte(content)).Files {
		database, isSQL := strings.CutSuffix("home/"+file.Name, ".sql")
		if !isSQL {
			s.write(database, string(file.Data))
			continue
		}
		s.write(database, "")
		db, err := sql.Open("sqlite", s.path(database))
		must(s.t, err)
		s.t.Cleanup(func() { db.Close() })
		_, err = db.Exec("PRAGMA journal_mode = WAL;" + string(file.Data))
		must(s.t, err)
	}
}

// outcomes gives "status kind name: notes" for each item of an import.
func outcomes(result doc) (lines string) {
	for i := range result.at("items").pluck("name") {
		item := result.at(fmt.Sprint("items.", i))
		lines += fmt.Sprintf("%s %s %s: %s\n", item.text("status"), item.text("kind"), item.text("name"), item.text("notes"))
	}
	return lines
}

func TestImportFromOpenClaw(t *testing.T) {
	s, registry := newRegistrySite(t)
	registry.Publish("@acme/teller@1.0.0", "", teller(`"the version that was installed"`))
	registry.Publish("@acme/teller@2.0.0", "", teller(`"a later one"`))
	telegram := newTelegram(t)
	s.layOut("openclaw", "TELEGRAM_URL", telegram.url, "TELEGRAM_TOKEN", telegram.tokens["botToken"])
	s.configure(`tools: {timeoutSeconds: 77}`)
	s.write("state/workspace/USER.md", "Mine.")
	source, config := snapshotOf(t, s.path("home")), readFile(t, s.path("state/chela.json"))

	shown := s.fail("import") + s.run("import", "--dry-run")
	mentions(t, shown, "add --yes", "To bring:", "may use conversation")
	s.json("plugins", "list").want(`{plugins: []}`)
	s.json("secrets", "list").want(`{secrets: []}`)
	equal(t, "the stagings left", len(s.stagings()), 0)

	g := s.serve()
	result := outcomes(s.json("import", "--yes"))
	mentions(t, result,
		"brought secret ANTHROPIC_API_KEY", "brought secret BRAVE_API_KEY", "brought model local", "brought agent work", "brought mcp notes",
		"brought mcp inside: [node", "`chela plugins enable mcp-inside`", "brought channel telegram", "brought plugin note-new", "brought skill cocoa",
		"without config.cache", "yours are kept of USER.md", "files of keys are not copied: .env", "present setting tools.timeoutSeconds: [yours is kept]",
		"left model openai-codex:me", "left model vaulted", "left mcp unset: [", "${NOT_SET_ANYWHERE}", "left plugin broken", "left skill sly", "left skill wily",
		"left job Dreaming", "left job Long ago", "left secret NODE_ENV", "agents.defaults.heartbeat", "voice-call", "canvasHost", "!failed ", "!env:TIDE_TOKEN")
	mentions(t, result, "brought setting tools.ask", "left setting tools.exec.notifyOnExit", "!tools.exec,", "!tools.exec]", "USER.md is not in the prompt",
		"left job Pulse: [Chela has no heartbeat", "its secrets go to the vault")
	mentions(t, g.log(), "!could not load")

	equal(t, "the reply", s.run("agent", "-m", "call tide {}"), "Result: Brest 22 17\n")
	equal(t, "the model", s.model.last().Model, "stock")
	mentions(t, s.model.last().System, "Be brief.", "Have opinions.", "Name: Pinch", "!Mine.", "cocoa", "!sly", "!wily")
	s.tells("the version that was installed")
	s.json("plugins", "inspect", "tide").want(`{status: "loaded", grants: ["conversation"]}`)
	s.json("plugins", "inspect", "resting").want(`{status: "disabled"}`)
	mentions(t, s.run("tools", "why", "exec"), "needs your approval")
	equal(t, "the owner's file", readFile(t, s.path("state/workspace/USER.md")), "Mine.")
	equal(t, "the other agent's file", readFile(t, s.path("state/workspace-work/notes/plan.md")), "Ship.\n")
	jobs := s.json("gateway", "call", "cron.list", "--params", `{enabled: "disabled", sortBy: "name"}`)
	jobs.want(`{jobs: [{name: "Brief", agentId: "work", schedule: {tz: "Europe/Berlin"}, delivery: {to: "101"}}, {name: "Brief (2)"}]}`)

	again := outcomes(s.json("import", "--yes"))
	mentions(t, again, "!brought ", "!failed ", "present job Brief (2)", "present plugin teller", "present channel telegram: []")
	for _, secret := range []string{"canary", telegram.tokens["botToken"]} {
		mentions(t, shown+result+again+g.log(), "!"+secret)
		equal(t, "the files that hold a secret", fmt.Sprint(s.filesHolding(secret)), "[]")
	}
	equal(t, "the source", snapshotOf(t, s.path("home")), source)
	equal(t, "the config file", readFile(t, s.path("state/chela.json")), config)

	// What was said while the channel was paused is still there to be answered.
	telegram.say(said{chat: telegram.ann, from: telegram.ann, text: "/help"})
	mentions(t, s.run("channels", "status", "--json"), "!connect")
	mentions(t, s.run("channels", "status"), "channels.telegram.enabled is false")
	mentions(t, s.run("channels", "list"), "telegram is off", "!No channel")
	telegram.locked(func() { telegram.revoked = true })
	mentions(t, s.fail("channels", "add", "telegram"), "does not accept the credentials", "!needs its botToken")
	telegram.locked(func() { telegram.revoked = false })
	s.run("channels", "add", "telegram", "ownerIds="+telegram.ann)
	mentions(t, s.run("channels", "list"), telegram.ann+" is the owner", "!is off")
	mentions(t, telegram.next().text, "/new")
}

func TestAnImportedSecretGoesWithItsSetting(t *testing.T) {
	s := newSite(t)
	s.write("old/openclaw.json", `{channels: {matrix: {accessToken: "canary-matrix"}}, models: {providers: {far: {baseUrl: "`+s.model.url+`/v1", apiKey: "canary-old-key"}}}}`)
	s.run("import", "old", "--yes")
	mentions(t, s.run("secrets", "list"), "channels.matrix.accessToken", "far.apiKey")
	s.run("channels", "remove", "matrix")
	mentions(t, s.run("secrets", "list"), "!matrix", "far.apiKey")

	s.run("gateway", "call", "models.add", "--params", `{provider: "far", model: "m", apiKey: "canary-new-key", baseUrl: "`+s.model.url+`/v1"}`)
	mentions(t, s.run("secrets", "list"), "!far.apiKey")
}

func TestImportFromClawdbotSendsItsKeyToItsModel(t *testing.T) {
	s := newSite(t)
	s.layOut("clawdbot")
	s.run("import", "--yes")
	s.run("agent", "-m", "hello")
	mentions(t, fmt.Sprint(s.model.last()), "canary-profile-key", "Be kind.")
	s.json("gateway", "call", "cron.get", "--params", `{id: "Call"}`).want(`{enabled: false, schedule: {at: "2100-01-01T00:00:00.000Z"}, delivery: {channel: "telegram", to: "7"}}`)
	mentions(t, s.run("cron", "show", "Call"), "once, at 2100-01-01T00:00:00Z")
}

func TestImportedAgentGainsNoWayIntoItsWorkspace(t *testing.T) {
	s := newSite(t)
	s.write("home/.openclaw/openclaw.json", `{agents: {list: [{id: "main"}, {id: "reader", sandbox: {mode: "all", workspaceAccess: "ro"}}, {id: "blind", sandbox: {mode: "All"}}]}}`)
	s.run("import", "--yes")
	for agent, want := range map[string]string{"main": "read write exec", "reader": "read", "blind": ""} {
		var has []string
		for _, name := range s.json("tools", "list", "--agent", agent).at("tools").pluck("name") {
			if name == "read" || name == "write" || name == "exec" {
				has = append(has, name)
			}
		}
		equal(t, "the tools of "+agent, strings.Join(has, " "), want)
	}
}

func TestImportFromMicroClaw(t *testing.T) {
	s := newSandboxSite(t)
	s.layOut("microclaw")
	source := snapshotOf(t, s.path("home"))
	mentions(t, outcomes(s.json("import", "home/bot", "--yes")), "brought mcp remote", "brought channel telegram", "left channel feishu", "left job MicroClaw task 2", "!task 3", "max_tokens", "!canary")
	s.run("agent", "-m", "hello")
	mentions(t, fmt.Sprint(s.model.last()), "canary-model-key", "You are Crab.", "cocoa")
	equal(t, "the command's reply", s.run("agent", "-m", "/ping"), "pong\n")
	mentions(t, s.run("tools", "why", "exec"), "is not offered")
	s.json("gateway", "call", "cron.get", "--params", `{id: "MicroClaw task 1"}`).want(`{enabled: false, schedule: {expr: "0 0 9 * * 1-5", tz: "Asia/Tokyo"}, delivery: {channel: "telegram", to: "555"}}`)
	equal(t, "the files that hold a secret", fmt.Sprint(s.filesHolding("canary")), "[]")
	equal(t, "the source", snapshotOf(t, s.path("home")), source)
}

func TestImportFromGoClaw(t *testing.T) {
	s := newSite(t)
	must(t, os.CopyFS(s.path("home/.goclaw/plugins/careful-git"), os.DirFS("../../examples/careful-git")))
	s.write("home/.goclaw/config.yaml", "plugins:\n  careful-git: [main]\nproviders:\n  key: canary\n")
	mentions(t, outcomes(s.json("import", "--yes")), "`chela plugins approve careful-git`", "by hand: providers", "!canary")
	s.json("plugins", "inspect", "careful-git").want(`{status: "loaded", agents: ["main"], items: [{approved: false}]}`)
}

func TestImportExplainsASourceThatWillNotDo(t *testing.T) {
	s := newSite(t)
	mentions(t, s.fail("import"), "there is no ~/.openclaw")
	mentions(t, s.fail("import", "."), "has no openclaw.json")
	mentions(t, s.fail("import", "state/chela.json"), "Chela's own state folder")
	s.write("home/.goclaw/config.yaml", "")
	s.write("outside.json", "{}")
	for config, advice := range map[string]string{
		"{\n,}": "openclaw.json:2", `{$include: "openclaw.json"}`: "over 10 levels", `{$include: "../../outside.json"}`: "outside its folder",
	} {
		s.write("home/.openclaw/openclaw.json", config)
		mentions(t, s.fail("import", "home/.openclaw"), advice)
	}
	mentions(t, s.fail("import"), "there are several", "chela import "+s.path("home/.goclaw"))
	s.write("home/.openclaw/openclaw.json", `{agents: {defaults: {workspace: "~"}}, tools: {deny: 5}}`)
	s.write("home/.openclaw/state/openclaw.sqlite", "This is no database, though it is long enough to have the header of one. And then some more text follows.")
	mentions(t, outcomes(s.json("import", "home/.openclaw")), "holds a gateway's own state", "tools.deny must be a list", "it could not be read")
}
