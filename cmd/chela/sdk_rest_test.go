package main

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const theRest = `plugins: {entries: {sdk: {config: {rest: true}}}}`

// bothWays runs a test with [sdkPlugin] compiled in, and again as a program in the sandbox.
func bothWays(t *testing.T, members string, test func(t *testing.T, s *site, g *gateway, ws *socket)) {
	t.Parallel()
	for way, serve := range map[string]func(*testing.T, string) (*site, *gateway, *socket){"compiled": serveCustom, "program": serveSDKProgram} {
		t.Run(way, func(t *testing.T) {
			s, g, ws := serve(t, members)
			test(t, s, g, ws)
		})
	}
}

func serveSDKProgram(t *testing.T, members string) (*site, *gateway, *socket) {
	s := newSandboxSite(t)
	program, err := exec.LookPath(sdkProgram)
	must(t, err)
	s.configure(members)
	s.write("state/extensions/sdk/plugin.json", fmt.Sprintf(`{"id": "sdk", "command": [%q], "grants": ["exec", "workspace"]}`, program))
	s.run("plugins", "grant", "sdk", "conversation", "agent", "read:"+filepath.Dir(program))
	g := s.serve()
	return s, g, g.connect()
}

func (s *socket) reach(way, to, text string) string {
	s.t.Helper()
	return s.invoke("reach", fmt.Sprintf(`{way: %q, to: %q, text: %q}`, way, to, text))
}

func TestSDKReachesOutOnlyByItsGrants(t *testing.T) {
	bothWays(t, theRest, func(t *testing.T, s *site, _ *gateway, ws *socket) {
		echo := serveLocally(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if r.URL.Path == "/moved" {
				http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
				return
			}
			w.Header().Set("X-Bird", "dove")
			_, _ = w.Write(body)
		}))
		mentions(t, ws.reach("post", echo, "seed"), "plugin sdk may not connect to", "chela plugins grant sdk net:")
		ws.grant("sdk", netGrant(echo))
		equal(t, "the response", ws.reach("post", echo+"/moved", "seed"), "200 OK dove 50000")

		s.write("state/workspace/nest.txt", "twigs\n")
		equal(t, "the output", ws.reach("exec", "", "cat; cat nest.txt >&2; echo last; exit 3"), "fed\ntwigs\nlast\n[3]")
		s.run("plugins", "revoke", "sdk", "exec")
		mentions(t, ws.reach("exec", "", "true"), "chela plugins grant sdk exec")
	})
}

func TestSDKAsksTheGateway(t *testing.T) {
	bothWays(t, theRest, func(t *testing.T, s *site, g *gateway, ws *socket) {
		mentions(t, ws.reach("complete", "", "one question"), "one question")
		equal(t, "the turn", ws.reach("converse", "aside", `call shout {"text": "hi"}`), "Result: HI!")
		mentions(t, ws.reach("delegate", "far", "an errand"), "an errand")
		mentions(t, ws.reach("speak", "", "hello"), "error: ", "messages.tts")
		equal(t, "sending", ws.reach("send", "ann", "a letter"), "sent")
		g.awaitOutput("note: sent ann a letter")
		equal(t, "notifying", ws.reach("notify", "", "storm coming"), "told")
		g.awaitOutput("storm coming")
		equal(t, "reminding", ws.reach("remind", "", "mind the hawk"), "noted")
		ws.ask("hello")
		mentions(t, transcript(s.model.last()), "mind the hawk")
		ws.reach("log", "", "the wind")
		g.awaitOutput(`level=WARN msg=ruffled plugin=sdk`)
		mentions(t, g.log(), `by="the wind"`, "feathers=3")
		equal(t, "saving", ws.reach("save", "", `{"label": "remembered"}`), "saved")
		s.run("plugins", "reload", "sdk")
		g.awaitOutput("note: registered remembered")
	})
}

func TestSDKRegistersTheRarerThings(t *testing.T) {
	bothWays(t, theRest, func(t *testing.T, s *site, g *gateway, ws *socket) {
		ws.inspect("sdk").want(`{skills: ["homing"], cli: ["loft"], providers: ["parrot", "aviary"], warnings: ["~tool hollow was dropped: it needs"]}`)
		equal(t, "the webhook's answer", g.request("POST /coo/in?q=who", "there", "Authorization:").status(202).body, "who there")
		g.request("POST /coo/other", "").status(404)
		mentions(t, ws.ask(`call skill {"name": "homing"}`), "Follow the river.")
		editor := newEditor(t, g.overHTTP(g.token), withSessions)
		editor.call("climb", "").want(`{content: [{text: "up"}]}`)
		editor.awaitProgress("1/2 half")
		ws.ask("quietly")
		equal(t, "the tools", toolNames(s.model.last()), []string{"whoami"})
		mentions(t, s.run("models", "login", "aviary"), "Welcome in.")

		cmd := exec.Command(s.executable(), "loft", "north")
		cmd.Env, cmd.Stdin = s.env, strings.NewReader("crumbs\n")
		loft := startProcess(t, cmd)
		equal(t, "the command's end", fmt.Sprint(loft.wait(), " ", &loft.stdout, " ", &loft.stderr), `1 [north] read "crumbs\n" flap`)
	})
}

func TestSDKProgramBorrowsNoRights(t *testing.T) {
	s, g, ws := serveSDKProgram(t, theRest)
	s.write("home/diary.txt", canary)
	mentions(t, ws.reach("exec", s.path("home"), "cat diary.txt"), "is no agent's workspace", "!"+canary)
	equal(t, "printing", ws.reach("print", "", "not a message"), "printed")
	g.awaitOutput(`msg="not a message" plugin=sdk`)
	s.run("plugins", "revoke", "sdk", "agent", "conversation")
	mentions(t, ws.reach("complete", "", "hi"), "chela plugins grant sdk agent")
	ws.ask("tides")
	mentions(t, s.model.last().System, "!almanac")
}

func TestSDKProgramStopsItsServicesAndCloses(t *testing.T) {
	s, g, _ := serveSDKProgram(t, "")
	s.run("plugins", "config", "sdk", "label=second")
	s.json("plugins", "config", "sdk", "label=third", "broken=true").want(`{plugin: {status: "loaded", error: "told to break"}}`)
	life := s.stopForNotes(g, `(?:service|channel|closed).*`)
	equal(t, "its services", slices.DeleteFunc(slices.Clone(life), func(note string) bool { return note == "closed" }), []string{
		"service started", "channel started", "channel stopped", "service stopped",
		"service started second", "channel started", "channel stopped", "service stopped second",
	})
	equal(t, "its closings", strings.Count(fmt.Sprint(life), "closed"), 2)
}

func TestSDKProgramRunByHandSaysWhatItIs(t *testing.T) {
	s := newSite(t)
	s.program = sdkProgram
	mentions(t, s.fail(), `sdk-program is the Chela plugin "sdk"`, `"command": ["./sdk-program"]`, "chela plugins install")
}
