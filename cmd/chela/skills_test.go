package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// writeSkill writes the skill that is named after its folder.
func (s *site) writeSkill(dir, header, body string) {
	s.write(dir+"/SKILL.md", "---\n"+header+"\n---\n"+body)
}

// writeSkillPlugin makes a plugin that has the skills under its skills/.
func (s *site) writeSkillPlugin(dir, id, source string) {
	s.write(dir+"/index.ts", source)
	s.write(dir+"/openclaw.plugin.json", fmt.Sprintf(`{"id": %q, "configSchema": {"type": "object"}, "skills": ["./skills"]}`, id))
}

func (s *socket) awaitSkill(name, text string) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("the skill %s to say %q", name, text), func() bool {
		return strings.Contains(s.invoke("skill", fmt.Sprintf(`{name: %q}`, name)), text)
	})
}

func TestTheNearestSkillWinsAndEditsApplyLive(t *testing.T) {
	s := newSite(t)
	s.configure(`agents: {entries: {main: {default: true}, other: {}}}`)
	s.writeSkillPlugin("state/extensions/cafe", "cafe", `export default () => {}`)
	s.writeSkill("state/extensions/cafe/skills/tea", "name: cafe:tea", "From the plugin.")
	ws := s.serve().connect()
	ws.awaitSkill("tea", "From the plugin.")

	places := []string{"state/skills/tea", "state/workspace/.agents/skills/tea", "state/workspace/skills/drinks/tea"}
	for _, place := range places {
		s.writeSkill(place, "description: Brews: well", "From "+place)
		ws.awaitSkill("cafe:tea", "From "+place)
	}
	s.writeSkill(places[2], "name: chai\ndescription: Spiced", "Renamed.")
	ws.awaitSkill("chai", "Renamed.")
	ws.ask("hello")
	mentions(t, s.model.last().System, "- chai: Spiced", "- tea: Brews: well", "!cafe:tea", "!Renamed")
	mentions(t, s.run("tools", "call", "skill", "--agent", "other", "--args", `{name: "tea"}`), "From "+places[0])
	mentions(t, s.run("skills", "list"), "tea (installed) is hidden by the one from: workspace/.agents")

	must(t, os.RemoveAll(s.path("state/workspace/.agents")))
	ws.awaitSkill("tea", "From "+places[0])
}

func TestASkillWaitsForWhatItRequires(t *testing.T) {
	s := newSite(t)
	for name, metadata := range map[string]string{
		"ready":   `requires: {bins: [sh], anyBins: [absent-program, sh]}`,
		"always":  `always: true, requires: {bins: [absent-program]}`,
		"foreign": `always: true, os: [plan9]`,
		"bins":    `requires: {bins: [sh, absent-program]}`,
		"any":     `requires: {anyBins: [absent-program]}`,
		"env":     `requires: {env: [TEA_KEY]}`,
		"config":  `requires: {config: [logging.level]}`,
	} {
		s.writeSkill("state/skills/"+name, "metadata: {openclaw: {"+metadata+"}}", "Go on.")
	}
	s.write("state/skills/broken/SKILL.md", "---\nname: broken\n")
	s.env = append(s.env, "TEA_KEY="+canary)
	g := s.serve()
	ws := g.connect()
	ws.ask("hello")
	mentions(t, s.model.last().System, "- ready", "- always", "!- foreign", "!- bins", "!- any", "!- env", "!- config")
	mentions(t, s.run("skills", "list"), "it is for plan9", "install absent-program", "set logging.level", "broken/SKILL.md:1: the header is never closed")
	mentions(t, ws.invoke("skill", `{name: "env"}`), "not ready", "chela plugins grant chela-exec env:TEA_KEY")

	ws.grant("chela-exec", "env:TEA_KEY")
	ws.awaitSkill("env", "Go on.")
	s.reconfigure(g, `logging: {level: "info"}`)
	ws.awaitSkill("config", "Go on.")
}

func TestASkillIsACommand(t *testing.T) {
	s := newSandboxSite(t)
	s.writeSkill("state/skills/fix", "disable-model-invocation: true", "Fix $1 by $2. Now: !`touch ran`")
	s.writeSkill("state/skills/quiet", "user-invocable: false", "Background.")
	s.writeSkill("state/skills/status", "description: Writes a status report", "Report on $ARGUMENTS.")
	s.writeSkill("state/skills/sh", "command-dispatch: tool\ncommand-tool: exec", "")
	g := s.serve()
	ws := g.connect()

	mentions(t, ws.ask(`/FIX 12 "next week"`), "Echo:", "Fix 12 by next week.", "not run")
	mentions(t, s.model.last().System, "- quiet", "!- fix")
	mentions(t, ws.invoke("skill", `{name: "fix"}`), "only a person", "!Fix $1")
	mentions(t, ws.invoke("skill", `{name: "fix", file: "./skill.md"}`), "only a person")
	equal(t, "a skill that is no command", ws.ask("/quiet"), "Echo: /quiet")
	mentions(t, ws.ask("/status"), "Agent: main")
	mentions(t, ws.ask("/skill status tea"), "Report on tea.")
	mentions(t, ws.ask("/skill report"), "- status: Writes", "!Echo")
	mentions(t, ws.ask("/help"), "/fix", "/skill NAME", "!/quiet")

	asked := len(s.model.requests())
	mentions(t, ws.ask("/sh echo direct; ls"), "direct", "!ran")
	equal(t, "model calls", len(s.model.requests()), asked)
	s.reconfigure(g, `tools: {deny: ["exec", "skill"]}`)
	mentions(t, ws.turn("/sh echo direct").String(), "Tool not available: exec")
	ws.ask("hello")
	mentions(t, s.model.last().System, "!# Skills")
}

func TestASkillLendsNoRights(t *testing.T) {
	s := newSandboxSite(t)
	s.program = customBuild
	s.configure(admitAnn + `, plugins: {entries: {guard: {grants: ["conversation"]}}}`)
	s.writePlugin("guard", `export default (api) => api.on("before_tool_call", ({params}) => ({block: params.command === "forbidden", blockReason: "not that"}))`)
	s.writeSkill("state/skills/sh", "command-dispatch: tool\ncommand-tool: exec", "")
	s.writeSkill("state/skills/menu", "", "Tea or coffee.")
	s.writeSkill("state/workspace/skills/diary", "", canary)
	s.write("state/private/SKILL.md", canary)
	ws := s.serve().connect()

	mentions(t, ws.turn("/sh forbidden").String(), "not that")
	mentions(t, ws.deliver("ann", "/menu"), "Tea or coffee.")
	mentions(t, ws.deliver("ann", `call skill {"name": "diary"}`), "no skill", "!"+canary)
	ws.call("pigeon.deliver", `{from: "ann", text: "/sh touch borrowed"}`)
	mentions(t, ws.exec("ls"), "skills", "!borrowed")

	mentions(t, ws.exec("ln -s ../../../token skills/diary/key; ln -s ../../private skills/linked; echo done"), "done")
	mentions(t, ws.invoke("skill", `{name: "diary", file: "key"}`), "error:", "escapes")
	mentions(t, s.run("skills", "list"), "skills/linked is a link", "!"+"linked  ")
}

func TestASkillsScriptsRunButCannotBeChanged(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeSkillPlugin("state/extensions/cafe", "cafe", `export default () => {}`)
		s.write("state/extensions/cafe/.env", canary)
		dirs := []string{"state/skills/tea", "state/extensions/cafe/skills/mocha", "state/workspace/skills/cocoa"}
		for _, dir := range dirs {
			s.writeSkill(dir, "", `call exec {"command": "sh {baseDir}/brew.sh $ARGUMENTS"}`)
			s.write(dir+"/brew.sh", `echo "brewed $1"`)
		}
		ws := s.serve().connect()
		ws.awaitSkill("mocha", "brew.sh")
		for _, name := range []string{"tea", "mocha", "cocoa"} {
			equal(t, "/"+name, ws.ask("/"+name+" twice"), "Result: brewed twice")
		}
		mentions(t, ws.exec("echo > "+s.path(dirs[0]+"/brew.sh")+" || echo refused; cat "+s.path("state/extensions/cafe/.env")), "refused", "!"+canary)
	})
}

func TestThePromptStaysSmallWithTwoThousandSkills(t *testing.T) {
	s := newSite(t)
	for i := range 2000 {
		s.writeSkill(fmt.Sprintf("state/skills/task-%04d", i), fmt.Sprintf("description: Handles the widget w%dx. %s", i, strings.Repeat("More words. ", 20)), fmt.Sprint("Step ", i))
	}
	ws := s.serve().connect()
	ws.ask("hello")
	system := s.model.last().System
	if len(system) > 12<<10 {
		t.Errorf("the prompt has %d bytes", len(system))
	}
	mentions(t, system, "- task-0000: Handles", "skills in all", "!task-1999")
	for i := 1999; i > 0; i -= 111 {
		mentions(t, ws.invoke("skill", fmt.Sprintf(`{query: "the widget w%dx"}`, i)), fmt.Sprintf("name:\n- task-%04d", i))
	}
	mentions(t, ws.ask("/task-1999"), "Step 1999")
	equal(t, "the prompt of another message", s.model.last().System, system)
}
