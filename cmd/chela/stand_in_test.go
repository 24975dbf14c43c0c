package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// hostCommand has testdata/stand-in.js start the host's program in one of its ways.
func (s *socket) hostCommand(way string, args ...string) string {
	s.t.Helper()
	list, _ := json.Marshal(args)
	return s.invoke("caller", fmt.Sprintf(`{way: %q, args: %s}`, way, list))
}

func withStandIn(t *testing.T, test func(*testing.T, *site, *socket)) {
	for _, engine := range []string{"embedded", "node"} {
		t.Run(engine, func(t *testing.T) {
			s := newSandboxSite(t)
			if engine == "node" {
				s.withNode()
			}
			s.writePlugin("caller", readFile(t, "testdata/stand-in.js"))
			s.writePlugin("pager", `export default (api) => {
				api.registerGatewayMethod("pager.key", ({respond}) => respond(true, "private"))
				api.registerChannel({id: "pager", config: {listAccountIds: () => ["default"], resolveAccount: () => ({})},
					outbound: {sendText: ({to, text}) => api.logger.info("paged " + to + ": " + text)}})
			}`)
			s.configure(fmt.Sprintf(`channels: {pager: {pin: "private"}},
				plugins: {entries: {caller: {engine: %q, config: {city: "Oslo"}}}}`, engine))
			test(t, s, s.serve().connect())
		})
	}
}

func TestStandInAnswersEveryWayOfStartingIt(t *testing.T) {
	withStandIn(t, func(t *testing.T, _ *site, ws *socket) {
		const city = "plugins.entries.caller.config.city"
		for _, way := range []string{"execFile", "spawn", "spawnSync", "runtime"} {
			equal(t, way, ws.hostCommand(way, "config", "get", city), "0|Oslo\n|")
			mentions(t, ws.hostCommand(way, "nodes", "approve", "--name", "private"), "1||", "nodes approve: this command is not supported")
		}
		mentions(t, ws.hostCommand("execSync", "openclaw --version 2>/dev/null"), "0|2026.")
		mentions(t, ws.hostCommand("execSync", "openclaw gateway restart"), "Command failed", "not supported")
		equal(t, "quoted words", ws.hostCommand("exec", `openclaw gateway call "caller".echo --params="{\"text\": "'"a; $b"}'`), "0|\"a; $b\"\n|")
		mentions(t, ws.hostCommand("exec", "openclaw models list 2>&1"), "1|openclaw models list")
		equal(t, "a real program", ws.hostCommand("exec", "echo openclaw"), "0|openclaw\n|")
		equal(t, "a real shell", ws.hostCommand("exec", "moltbot --version 2>/dev/null || echo absent"), "0|absent\n|")

		equal(t, "a timeout", ws.hostCommand("impatient", "gateway", "call", "caller.mute"), "SIGTERM||")
		mentions(t, ws.hostCommand("spawn", "gateway", "call", "caller.mute", "--timeout", "5"), "1||", "no answer in 5 ms")
		mentions(t, ws.hostCommand("spawn", "agent"), "1||", "--message is required")
		mentions(t, ws.hostCommand("spawn", "agent", "-m", "hi", "--deliver"), "1||", "--deliver is not supported")
		mentions(t, ws.hostCommand("spawnSync", "agent", "-m", "hi"), "1||", "Sync forms")
		mentions(t, ws.inspect("caller").text("warnings"), "openclaw nodes approve", "--deliver", "Sync forms", "needs a shell", "!private")
	})
}

func TestStandInHasOnlyThePluginsRights(t *testing.T) {
	withStandIn(t, func(t *testing.T, s *site, ws *socket) {
		run := func(line string) string { return ws.hostCommand("execFile", strings.Fields(line)...) }
		const turn, page, note = "agent -m hi", "message send --channel pager -t ann -m wake", "system event --text kettle"
		denial := ws.hostCommand("api", "hi")
		mentions(t, denial, "start a turn")
		equal(t, "the stand-in's denial", run(turn), "1||openclaw agent: "+denial+"\n")
		mentions(t, run(page), "1||", "send a message on pager")
		mentions(t, run(note), "1||", "add a note")
		equal(t, "model calls", len(s.model.requests()), 0)
		mentions(t, s.run("logs"), "!paged")

		ws.grant("caller", "agent")
		equal(t, "the turn", run(turn), "0|Echo: hi\n|")
		equal(t, "the turn's tools", toolNames(s.model.last()), []string{"caller"})
		mentions(t, run(page), "0|Sent")
		eventually(t, "the page", func() bool { return strings.Contains(s.run("logs"), "paged ann: wake") })
		mentions(t, run(note), "1||", "conversation")

		ws.grant("caller", "conversation")
		equal(t, "the note", run(note), "0|ok\n|")
		ws.ask("news?")
		mentions(t, s.model.last().System+transcript(s.model.last()), "kettle")

		for _, line := range []string{"config get gateway.auth.token", "config get channels.pager.pin", "gateway call pager.key", "gateway call config.get"} {
			mentions(t, run(line), "1||", "!private")
		}
	})
}
