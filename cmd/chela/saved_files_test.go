package main

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestFilesAreReadHoweverTheyWereSaved(t *testing.T) {
	s := newSite(t)
	s.configure(`plugin_marketplaces: ["../market"]`)
	market, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`{"name": "ours", "plugins": [{"name": "tides", "source": "./tides"}]}`)
	must(t, err)
	s.write("market/marketplace.json", market)
	mentions(t, s.run("plugins", "search"), "tides")

	s.write("state/workspace/AGENTS.md", "Be brief.\rBe kind.\r")
	s.run("agent", "-m", "hello")
	mentions(t, s.model.last().System, "Be brief.\nBe kind.")

	s.write("old/openclaw.json", "{}")
	s.write("old/.env", "FIRST_API_KEY=canary-first\rSECOND_API_KEY=canary-second\r")
	mentions(t, s.run("import", "old", "--dry-run"), "FIRST_API_KEY", "SECOND_API_KEY")

	s.write("tides/.mcp.json", `{"mcpServers": {"db": {"type": " STDIO ", "command": "db"}}}`)
	s.json("plugins", "validate", "tides").want(`{faults: [], plugins: [{items: [{name: "mcp:db"}]}]}`)
}

func TestAFileThatWouldBeMisreadIsNamedWithItsCause(t *testing.T) {
	const hooks = `{"PreToolUse": [{"hooks": [{"command": "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh"}]}]}`
	for want, files := range map[string][]string{
		"guard.sh has lines that end in CR":                     {"plugins/b/hooks.json", hooks, "plugins/b/guard.sh", "exit 0\r\n"},
		"guard starts with a byte order mark":                   {"hooks/h/HOOK.md", "---\nevents: [AfterTurn]\ncommand: ./guard\n---\n", "hooks/h/guard", "\uFEFF#!/bin/sh\n"},
		"Hooks.json is not read; rename it to hooks/hooks.json": {"plugins/b/commands/go.md", "Go.", "plugins/b/hooks/Hooks.json", hooks},
		"m.yaml: it is inside a Markdown fence":                 {"plugins/m.yaml", "```yaml\nname: m\n```\n"},
	} {
		t.Run(strings.Fields(want)[0], func(t *testing.T) {
			s := newSandboxSite(t)
			for i := 0; i < len(files); i += 2 {
				s.write("state/"+files[i], files[i+1])
			}
			mentions(t, s.fail("plugins", "validate"), want)
		})
	}
}

func TestAMisnamedConfigIsNotPassedOver(t *testing.T) {
	s := newSite(t)
	s.serve()
	must(t, os.Rename(s.path("state/chela.json"), s.path("state/chela.json.txt")))
	mentions(t, s.fail("gateway", "restart"), "not restarting", "chela.json.txt is not read")
	s.run("gateway", "stop")
	mentions(t, s.fail("tools", "list"), "chela.json.txt is not read; rename it to chela.json")
	s.write("home/.openclaw/OpenClaw.json", "{}")
	must(t, os.Remove(s.path("state/chela.json.txt")))
	for _, backup := range []string{"chela.json.bak", "chela.json~", ".chela.json.swp", "chela.json.orig", "chela.txt"} {
		s.write("state/"+backup, "{}")
	}
	s.run("tools", "list")
	mentions(t, s.fail("import", "--yes"), "OpenClaw.json is not the name that OpenClaw reads")
}

func TestDoctorNamesMarkdownThatTheModelDoesNotGetAsWritten(t *testing.T) {
	s := newSite(t)
	s.write("state/workspace/AGENTS.md", "Greet Zo\xeb.")
	s.write("state/workspace/MEMORY.md", "#\x00 \x00")
	s.write("state/workspace/commands/go.md", "---\ndescription: Go\nGo.")
	s.write("state/workspace/commands/stay.md", "Stay, Zoë.")
	s.write("state/skills/cafe/SKILL.md", "Find a caf\xe9.")
	mentions(t, s.run("doctor"), "AGENTS.md is not UTF-8", "MEMORY.md is left out", "commands/go.md:1: the header is never closed", "cafe/SKILL.md is not UTF-8", "!stay.md")
}
