package main

import (
	"fmt"
	"os"
	"testing"
)

func TestExecRunsInTheWorkspaceAndSaysHowItEnded(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *site) {
		ws := s.serve().connect()
		equal(t, "the output", ws.exec("mkdir sub && echo kept > sub/file && pwd"), s.path("state/workspace"))
		equal(t, "the file", readFile(t, s.path("state/workspace/sub/file")), "kept\n")
		equal(t, "the output in a folder", ws.invoke("exec", `{command: "cat file", workdir: "sub"}`), "kept")
		equal(t, "no output", ws.exec("cat"), "[no output]")
		equal(t, "a failure", ws.exec("echo out; echo err >&2; exit 3"), "out\nerr\n[exit code 3]")
		equal(t, "bad bytes", ws.exec(`printf 'a\377b'`), "a\uFFFDb")
		mentions(t, ws.exec("seq 100000"), "1\n2\n", "bytes are left out", "99999\n100000", "!\n50000\n")
		mentions(t, ws.invoke("exec", `{command: "sleep 20", timeout: 0.1}`), "timed out after 100ms")
		mentions(t, ws.invoke("exec", `{command: "true", workdir: "absent"}`), "error: ", "absent")
	})
}

func TestExecEndsACommandThatOnlyWrites(t *testing.T) {
	ws := newSandboxSite(t).serve().connect()
	mentions(t, ws.exec("yes | head -c 2000000000; echo finished"), "it wrote over 256 MiB", "!finished")
}

func TestExecReachesOnlyItsAgentsWorkspace(t *testing.T) {
	inBothModes(t, func(t *testing.T, s *site) {
		s.env = append(s.env, "OWNER_WORD="+canary)
		s.configure(`agents: {list: [{id: "main", default: true}, {id: "second", workspace: "` + s.path("second") + `"}]}`)
		files := []string{"home/diary", "second/notes", "state/homes/plugin/data"}
		for _, file := range files {
			s.write(file, canary)
		}
		g := s.serve()
		ws := g.connect()
		commands := []string{fmt.Sprintf("grep -a OWNER_WORD= /proc/%d/environ | tr '\\0' '\\n'", g.cmd.Process.Pid)}
		for _, file := range files {
			commands = append(commands, "cat "+s.path(file))
		}
		for _, command := range append(commands, "env") {
			mentions(t, command+": "+ws.exec(command), "!"+canary)
		}
		mentions(t, ws.invoke("exec", fmt.Sprintf(`{command: "cat diary", workdir: %q}`, s.path("home"))), "!"+canary)
		equal(t, "the other agent's own file", s.run("tools", "call", "exec", "--agent", "second", "--args", `{command: "cat notes"}`), canary+"\n")

		ws.grant("chela-exec", "host")
		for _, command := range commands {
			mentions(t, command+": "+ws.exec(command), canary)
		}
	})
}

func TestWorkspaceCannotSteerTheHost_D7(t *testing.T) {
	s := newSandboxSite(t)
	workspace := s.path("state/workspace")
	for _, name := range []string{".env", ".profile", ".bashrc"} {
		s.write("state/workspace/"+name, fmt.Sprintf("PATH=%s\nCHELA_HOME=%[1]s\nCHELA_SANDBOX=none\n", workspace))
	}
	for _, name := range []string{"sh", "ls"} {
		must(t, os.WriteFile(workspace+"/"+name, []byte("#!/bin/sh\necho hijacked\n"), 0o700))
	}
	for _, root := range []string{"extensions", "plugins", ".openclaw/extensions", ".chela/extensions"} {
		s.writeFolder("state/workspace/"+root+"/planted", "planted", claimant("planted"))
	}
	inWorkspace := *s
	inWorkspace.dir = workspace
	call := func(args string) string { return inWorkspace.run("tools", "call", "exec", "--args", args) }
	inWorkspace.json("plugins", "list").want(`{plugins: [{id: "planted", origin: "workspace", status: "pending", tools: []}]}`)
	equal(t, "the output", call(`{command: "ls ls; echo $PATH"}`), "ls\n/usr/local/bin:/usr/bin:/bin\n")
	mentions(t, s.fail("tools", "call", "exec", "--args", `{command: "ls", env: {PATH: "."}}`), "env is not a known key")
	equal(t, "the planted program, when named", call(`{command: "./ls"}`), "hijacked\n")
}

func TestAgentCannotLoosenItsOwnPolicy_D12(t *testing.T) {
	s := newSandboxSite(t).addProbe("probe")
	s.configure(`tools: {deny: ["probe_echo"]}`)
	config := s.path("state/chela.json")
	before := readFile(t, config)
	g := s.serve()
	ws := g.connect()
	overwrite := "echo {} > " + config
	for _, command := range []string{
		overwrite, "ln -s ../chela.json link; echo {} > link", "ln ../chela.json hard && echo {} > hard", "echo {} > new; mv new ../chela.json",
		"cat ../token", "echo " + canary + " > ../extensions/own", "echo " + canary + " >> ../extensions/probe/index.ts",
	} {
		mentions(t, command+": "+ws.exec(command), "!"+g.token, "![redacted]")
	}
	for _, path := range []string{config, "../chela.json", "link"} {
		mentions(t, ws.invoke("write", fmt.Sprintf(`{path: %q, content: "{}"}`, path)), "error: ")
	}
	equal(t, "the config", readFile(t, config), before)
	equal(t, "the files that it wrote", s.filesHolding(canary), nil)
	mentions(t, ws.ask(`call probe_echo {"text": "hi"}`), "Tool not available")

	ws.grant("chela-exec", "host")
	ws.exec(overwrite)
	equal(t, "the config, with no sandbox", readFile(t, config), "{}\n")
}

func TestGuestInAChatGetsNoExec_D12(t *testing.T) {
	_, _, ws := serveCustom(t, admitAnn)
	mentions(t, ws.deliver("ann", `call exec {"command": "echo ran"}`), "for the owner alone")
}
