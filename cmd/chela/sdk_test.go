package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	admitAnn = `channels: {pigeon: {allowFrom: ["ann"]}}`
	meddle   = `plugins: {entries: {sdk: {config: {meddle: true}}}}`
)

// serveCustom starts the build that has [sdkPlugin], with these config members.
func serveCustom(t *testing.T, members string) (*site, *gateway, *socket) {
	s := newSite(t)
	s.program = customBuild
	s.configure(members)
	g := s.serve()
	return s, g, g.connect()
}

// stopForNotes stops the gateway, and lists what the plugin noted that fits an expression.
func (s *site) stopForNotes(g *gateway, expression string) (notes []string) {
	s.run("gateway", "stop")
	equal(s.t, "the exit code", g.wait(), 0)
	for _, match := range regexp.MustCompile(`msg="note: (`+expression+`)" plugin=sdk`).FindAllStringSubmatch(g.log(), -1) {
		notes = append(notes, match[1])
	}
	return notes
}

// deliver sends a message through the plugin's channel, and returns the reply.
func (s *socket) deliver(from, text string) string {
	s.t.Helper()
	return s.result("pigeon.deliver", fmt.Sprintf(`{from: %q, text: %q}`, from, text)).text("reply")
}

func TestSDKPluginIsListedWithAllThatItRegisters(t *testing.T) {
	bothWays(t, "", func(t *testing.T, s *site, _ *gateway, _ *socket) {
		report := s.json("plugins", "inspect", "sdk").want(`{format: "~^(go|process)$", status: "loaded", warnings: [],
		tools: ["shout", "whoami"], commands: ["warn", "ping"], gatewayMethods: ["sdk.echo", "sdk.refuse", "pigeon.deliver"],
		services: ["ticker"], channels: ["pigeon"], providers: ["parrot"], routes: ["GET /plugins/sdk/items/{name}"]}`)
		equal(t, "the hooks", report.text("hooks"), fmt.Sprint(everyHookEvent))
		if s.program == customBuild {
			mentions(t, s.fail("plugins", "uninstall", "sdk"), "part of this program")
		}
	})
}

func TestSDKToolsAreTypedAndMayPanic(t *testing.T) {
	bothWays(t, "", func(t *testing.T, s *site, _ *gateway, ws *socket) {
		mentions(t, ws.ask(`call shout {"text": "panic"}`), "shout (plugin sdk) failed", "lost its voice")
		mentions(t, ws.ask(`call shout {}`), "args.text is required")
		equal(t, "the reply", ws.ask("call shout {\"text\": \"hi\"}\ncall whoami {}"), "Result: HI\nowner on cli, owner true")
		mentions(t, string(s.model.last().Body), "what to shout")
	})
}

func TestSDKCommandRepliesAndWarns(t *testing.T) {
	bothWays(t, "", func(_ *testing.T, s *site, _ *gateway, ws *socket) {
		ws.turn("/warn ice ahead").want(`{payload: {result: {payloads: [{text: "Noted /warn ice ahead", mediaUrl: "https://example.com/sign.png"}]}}}`)
		s.json("plugins", "inspect", "sdk").want(`{warnings: ["ice ahead"]}`)
	})
}

func TestSDKHooksAllFire(t *testing.T) {
	bothWays(t, "", func(t *testing.T, s *site, g *gateway, ws *socket) {
		ws.ask("call whoami {}")
		ws.ask("/new")
		notes := s.stopForNotes(g, `[a-z]+[:_].*`)
		for i, note := range notes {
			notes[i] = strings.Replace(note, " agent:main:main", " @main", 1)
		}
		// Each observer has its own queue, so there is no order between them.
		equal(t, "the events", slices.Sorted(slices.Values(notes)), []string{
			"after_tool_call @main whoami owner on cli, owner true",
			"before_prompt_build @main call whoami {}",
			"before_tool_call @main whoami",
			"gateway:start",
			"gateway:stop gateway stopping",
			"llm:input @main scripted/stock",
			"llm:input @main scripted/stock",
			"llm:output @main stop",
			"llm:output @main toolUse",
			"message:received @main /new",
			"message:received @main call whoami {}",
			"message:sending @main Result: owner on cli, owner true",
			"message:sending @main Started a new conversation.",
			"message:sent @main Result: owner on cli, owner true",
			"message:sent @main Started a new conversation.",
			"session:end @main",
			"session:start @main",
		})
	})
}

func TestSDKHooksChainByPriorityAndSkipAFailure(t *testing.T) {
	bothWays(t, meddle, func(t *testing.T, s *site, g *gateway, ws *socket) {
		const marks = "+high+tied+low"
		equal(t, "the reply", ws.ask("\n"+`call shout {"text": "hi"}`), "Result: HI"+strings.ToUpper(marks)+marks)
		mentions(t, s.model.last().System, marks)
		mentions(t, transcript(s.model.last()), "user: [for this turn]")
		mentions(t, ws.result("chat.history", `{}`).String(), "![for this turn]")
		s.json("plugins", "inspect", "sdk").want(`{warnings: ["hook clumsy failed: tripped"]}`)

		// No way out shows the reply as it was before the hooks.
		ws.frames(`{payload: {state: "delta"}}`).want(`[]`)
		mentions(t, s.run("agent", "-m", "hi"), "hi"+marks+"\n")
		mentions(t, g.post(completions, saying("hi", `stream: true`)).chunks().text("1.choices.0.delta.content"), "hi"+marks)
	})
}

func TestSDKGuardDeniesEveryKindOfTool(t *testing.T) {
	bothWays(t, meddle, func(t *testing.T, s *site, g *gateway, ws *socket) {
		s.addProbe("probe").run("plugins", "reload")
		const denial = "was blocked by hook censor of plugin sdk: that word is not allowed"
		for _, call := range []string{`shout {"text": "taboo"}`, `probe_echo {"text": "taboo"}`, `write {"path": "taboo", "content": ""}`} {
			mentions(t, ws.ask("\ncall "+call), denial)
		}
		g.post("/tools/invoke", `{tool: "shout", args: {text: "taboo"}}`).want(403, `{error: {type: "tool_call_blocked"}}`)
		equal(t, "the calls that ran", s.stopForNotes(g, "after_tool_call.*"), nil)
	})
}

func TestSDKRouteNeedsTheTokenAndNeverSeesIt(t *testing.T) {
	bothWays(t, "", func(_ *testing.T, _ *site, g *gateway, _ *socket) {
		g.request("GET /plugins/sdk/items/shell", "", "Cookie: id=1", "X-Note: kept").
			want(200, `{name: "shell", headers: {Authorization: null, Cookie: null, "X-Note": ["kept"]}}`)
		g.request("GET /plugins/sdk/items/shell", "", "Authorization:").status(401)
		g.request("POST /plugins/sdk/items/shell", "").status(405)
		g.request("GET /plugins/sdk/other", "").status(404)
		g.request("GET /plugins/absent/items/shell", "").status(404)
	})
}

func TestSDKMethodsHaveScopesAndShapedErrors(t *testing.T) {
	bothWays(t, "", func(_ *testing.T, _ *site, g *gateway, ws *socket) {
		ws.call("sdk.refuse", `{}`).want(`{ok: false, error: {code: "SOLD_OUT", message: "none left", details: {stock: 0}}}`)
		reader := g.connect(`scopes: ["operator.read"]`)
		reader.result("sdk.echo", `{n: 1}`).want(`{n: 1}`)
		reader.call("sdk.refuse", `{}`).want(`{error: {code: "FORBIDDEN"}}`)
	})
}

func TestSDKServicesStopBeforeTheyStartAgain(t *testing.T) {
	s, g, _ := serveCustom(t, "")
	s.run("plugins", "config", "sdk", "label=second")
	s.json("plugins", "config", "sdk", "label=third", "broken=true").want(`{plugin: {status: "loaded", error: "told to break"}}`)
	s.run("plugins", "disable", "sdk")
	g.request("GET /plugins/sdk/items/shell", "").status(404)
	s.run("plugins", "config", "sdk", "--unset", "broken")
	s.run("plugins", "enable", "sdk")
	equal(t, "its life", s.stopForNotes(g, `(?:registered|service|channel|closed).*`), []string{
		"registered", "service started", "channel started",
		"registered second", "channel stopped", "service stopped", "service started second", "channel started",
		"registered third",
		"channel stopped", "service stopped second", "closed",
		"registered third", "service started third", "channel started",
		"channel stopped", "service stopped third", "closed",
	})
}

func TestSDKServicesDoNotRunForALoneCommand(t *testing.T) {
	s := newSite(t)
	s.program = customBuild
	equal(t, "the result", s.run("tools", "call", "shout", "--args", `{text: "hi"}`), "HI\n")
	mentions(t, s.run("logs"), "note: registered", "note: closed", "!started", "!gateway:start")
}

func TestSDKChannelAnswersOnlyAdmittedSenders(t *testing.T) {
	bothWays(t, admitAnn, func(t *testing.T, s *site, g *gateway, ws *socket) {
		for _, stranger := range []string{"bob", "anna", "ANN"} {
			mentions(t, ws.deliver(stranger, "hi"), "chela channels approve")
			equal(t, "the second reply to "+stranger, ws.deliver(stranger, "/ping"), "")
		}
		equal(t, "the reply to nobody", ws.deliver("", "hi"), "")
		g.awaitOutput("a stranger wrote")
		equal(t, "model requests", len(s.model.requests()), 0)

		ws.ask("the owner's business")
		equal(t, "the reply", ws.deliver("ann", "call whoami {}"), "Result: ann on pigeon, owner false")
		mentions(t, transcript(s.model.last()), "!business")
	})
}

func TestSDKChannelSenderIsNotTheOwner(t *testing.T) {
	bothWays(t, admitAnn, func(t *testing.T, s *site, _ *gateway, ws *socket) {
		s.addProbe("probe").run("plugins", "reload")
		s.write("state/workspace/diary.txt", "dear diary")
		mentions(t, ws.deliver("ann", `call read {"path": "diary.txt"}`), "for the owner alone", "!dear diary")
		mentions(t, fmt.Sprintf("%q", toolNames(s.model.last())), `"shout"`, `!"read"`, `!"write"`, `!"edit"`, `!"list"`)

		for message, reply := range map[string]string{
			"/warn x": "Only the owner may use /warn.", "/ping": "pong",
			"/probe": "Only the owner may use /probe.", "/probe-open": "hello, ann",
		} {
			equal(t, "the reply to "+message, ws.deliver("ann", message), reply)
		}
		mentions(t, ws.deliver("ann", "/help"), "/ping", "!/warn")
	})
}

func TestSDKProviderAnswersAndFallsBack(t *testing.T) {
	bothWays(t, `agents: {defaults: {model: {primary: "parrot/absent", fallbacks: ["parrot/polly"]}}}`, func(_ *testing.T, _ *site, _ *gateway, ws *socket) {
		ws.turn("hi").want(`{payload: {result: {payloads: [{text: "polly says hi"}], meta: {agentMeta: {provider: "parrot", model: "polly", usage: {total: 7}}}}}}`)
	})
}

func TestSDKContextReachesTheSystemPrompt(t *testing.T) {
	bothWays(t, "", func(t *testing.T, s *site, _ *gateway, ws *socket) {
		ws.ask("tides")
		mentions(t, s.model.last().System, "# Reference: almanac\n\nFacts for main about \"tides\".")
	})
}
