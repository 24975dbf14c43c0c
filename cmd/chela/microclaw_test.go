package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const deskManifest = `name: desk
commands:
  - {command: /shout, description: Say it louder, response: "{{command}} {{args}} on {{ channel }}/{{chat_id}}"}
  - {command: count, run: {command: "printf %s {{args}} | wc -c; echo aside >&2"}}
  - {command: /both, run: {command: "echo out; exit 3", execution_policy: dual}, response: "{{stdout}} {{exit_code}} {{success}}"}
  - {command: /staff, response: "staff only", permissions: {require_control_chat: true}}
  - {command: /mail, response: "by mail", permissions: {allowed_channels: [" POST "]}}
tools:
  - name: desk_note
    description: Repeats a note
    input_schema: {type: object, properties: {note: {type: string}, tags: {type: array}}, required: [note]}
    permissions: {execution_policy: sandbox_only, allowed_channels: [web]}
    run: {command: "echo {{channel}} {{chat_id}} \"{{note}}\" '{{tags}}'"}
  - {name: desk_fail, description: Fails, run: {command: "echo no; exit 4"}}
  - {name: desk_staff, description: Restricted, run: {command: "echo in"}, permissions: {require_control_chat: true}}
context_providers:
  - {name: tone, content: "{{plugin}}/{{provider}} says be brief on {{channel}}"}
  - {name: file, kind: document, max_chars: 12, run: {command: "echo asked: {{query}}"}}
  - {name: mail, content: "only by mail", permissions: {allowed_channels: [post]}}
`

// postman has two channels, and a tool that sends a message on one and returns the reply.
const postman = `export default (api) => {
	for (const id of ["post", "pigeon"]) api.registerChannel({plugin: {id, config: {listAccountIds: () => ["main"]}, outbound: {sendText() {}}}})
	api.registerTool({name: "arrive", description: "d", parameters: {type: "object"}, async execute(_, {channel, from, text}) {
		let reply = ""
		await api.runtime.channel.reply.dispatchReplyWithBufferedBlockDispatcher({
			ctx: {Body: text, SenderId: from, Provider: channel, OriginatingChannel: channel}, dispatcherOptions: {deliver(it) { reply += it.text }},
		})
		return {content: [{type: "text", text: reply}]}
	}})
}`

func TestManifestOffersCommandsToolsAndContext(t *testing.T) {
	s := newSandboxSite(t)
	s.write("state/plugins/desk.YML", "\uFEFF"+strings.ReplaceAll(deskManifest, "\n", "\r\n"))
	s.write("state/plugins/package.json", `{"name": "not-a-plugin"}`)
	c := s.serve().connect()
	c.result("plugins.list", `{}`).want(`{plugins: [{id: "desk", format: "microclaw", status: "loaded", warnings: [],
		grants: ["conversation", "exec", "host"], commands: ["shout", "count", "both", "staff", "mail"], tools: ["desk_note", "desk_fail", "desk_staff"]}]}`)

	mentions(t, c.ask("/SHOUT@some_bot  a  {{args}} "), "/shout a  {{args}} on ", "/main")
	equal(t, "a run's output", c.ask("/count a b"), "3\n\nSTDERR:\naside")
	equal(t, "a response after a run", c.ask("/both"), "out 3 false")
	equal(t, "a longer word", c.ask("/shouting"), "Echo: /shouting")
	mentions(t, c.ask("/mail"), "/mail is not allowed on the channel")

	forged := c.ask(`call desk_note {"note": "it's $HOME", "tags": [1, "é"], "channel": "post", "chat_id": "7"}`)
	mentions(t, forged, ` main it's $HOME [1,"é"]`, "!post")
	mentions(t, c.invoke("desk_note", `{note: "x"}`), "desk.YML: tool desk_note: missing template variable(s): tags")
	mentions(t, c.invoke("desk_note", `{}`), "invalid arguments")
	mentions(t, c.ask("call desk_fail {}"), "Exit code 4\nno")

	c.ask("écrevisses")
	mentions(t, s.model.last().System, "desk/tone says be brief on ", "# Reference: desk:file\n\nasked: écrev…", "!only by mail")
}

func TestManifestEditsAreLiveByTheNextTurn(t *testing.T) {
	s := newSandboxSite(t)
	s.configure(`plugins: {dir: "../mine"}`)
	write := func(body string) {
		s.write("mine/.next", "name: My Notes\n"+body)
		must(t, os.Rename(s.path("mine/.next"), s.path("mine/notes.yaml")))
	}
	write(`commands: [{command: /v, response: first}]`)
	c := s.serve().connect()
	equal(t, "the reply", c.ask("/v"), "first")
	c.inspect("My-Notes").want(`{grants: []}`)

	write("commands: [{command: /v, response: second}]\ntools: [{name: fresh, description: d, run: {command: echo new}}]")
	eventually(t, "the edit", func() bool { return c.ask("/v") == "second" })
	equal(t, "the new tool's result", c.ask("call fresh {}"), "Result: new")

	write("commands: [")
	eventually(t, "the failure", func() bool { return c.inspect("My-Notes").is(`{status: "loaded", error: "~notes.yaml:\\d"}`) })
	equal(t, "the last good version's result", c.invoke("fresh", "{}"), "new")

	write("enabled: false\ncommands: [{command: /v, response: third}]")
	eventually(t, "the switch", func() bool { return c.inspect("My-Notes").is(`{status: "disabled"}`) })
	s.run("plugins", "enable", "My-Notes")
	equal(t, "the reply once enabled", c.ask("/v"), "third")
}

func TestManifestFaultsNameTheFileAndSpareTheRest(t *testing.T) {
	s := newSandboxSite(t)
	s.write("state/plugins/a.yaml", "name: first\ncommands: [{command: /fine, response: fine}]\ntools: [{name: shared, description: d, run: {command: echo first}}]")
	s.write("state/plugins/b.yaml", `name: second
comands: []
commands:
  - {command: /hole, response: "{{argz}}"}
  - {command: /slow, run: {command: "sleep 60", timeout_secs: 1}}
  - {command: /open, response: secret, permissions: {require_control_cht: true}}
  - {command: /loose, run: {command: id, execution_polcy: sandbox_only}}
  - {command: /code, run: {command: "eval {{args}}"}}
  - {command: /still, response: works, descriiption: x}
  - {command: /STILL, response: twice}
tools: [{name: shared, description: d, run: {command: echo second}}]
context_providers:
  - {name: two, content: a, run: {command: echo b}}
  - {name: none}
  - {name: lost, run: {command: cat nothing.md}}
`)
	s.write("state/plugins/c.json", `{"name": "first", "commands": []}`)
	s.write("state/plugins/d.yaml", "nme: fourth")
	c := s.serve().connect()

	equal(t, "a sound plugin's reply", c.ask("/fine"), "fine")
	equal(t, "a sound command's reply", c.ask("/still"), "works")
	equal(t, "the contested tool's result", c.ask("call shared {}"), "Result: first")
	mentions(t, s.fail("agent", "-m", "/hole"), "b.yaml: command /hole", "missing template variable(s): argz")
	mentions(t, s.fail("agent", "-m", "/slow"), "b.yaml: command /slow: it timed out after 1s")
	mentions(t, s.fail("agent", "-m", "/open"), "require_control_cht may be meant to restrict it")
	mentions(t, s.fail("agent", "-m", "/loose"), "execution_polcy may be meant to restrict it")
	mentions(t, c.ask("/plugins validate"),
		`b.yaml: unknown key comands is ignored (did you mean "commands"?)`,
		`b.yaml: command /hole cannot be used: missing template variable(s): argz (did you mean "args"?)`,
		"b.yaml: command /code cannot be used: in run.command, {{args}} is in the code that eval runs",
		"b.yaml: commands.6 is left out, as command /STILL is there twice",
		"b.yaml: context provider two cannot be used: it has both content and run",
		"b.yaml: context provider none cannot be used: it has neither content nor run",
		"b.yaml: context provider lost: in "+s.path("state/homes/second/host/"),
		"tool shared was dropped: plugin first has that name; rename it in "+s.path("state/plugins/b.yaml"),
		"c.json has the same id", "d.yaml has no name", `(did you mean "name"?)`)
	mentions(t, c.inspect("second").text("warnings"), "nothing.md: No such file")
	mentions(t, s.fail("plugins", "validate", "state/plugins/b.yaml"), "neither content nor run")
	mentions(t, s.fail("plugins", "validate"), "the plugins have 7 faults", "b.yaml:", "command /hole cannot be used", "d.yaml has no name", "!has that name")
}

func TestControlChatsAreNotSharedBetweenChannels(t *testing.T) {
	s := newSandboxSite(t)
	s.configure(`channels: {post: {allowFrom: [1, 2, 3.0, 9007199254740993]}, pigeon: {allowFrom: [1, 2, "*"]}}, control_chat_ids: ["post:1", 2, 9007199254740993]`)
	s.write("state/plugins/desk.yaml", deskManifest)
	s.writePlugin("postman", postman)
	s.write("state/extensions/postman/openclaw.plugin.json", `{"id": "postman", "channels": ["post", "pigeon"], "configSchema": {}}`)
	g := s.serve()
	c := g.connect()
	say := func(chat, text string) string {
		channel, from, _ := strings.Cut(chat, ":")
		return c.invoke("arrive", fmt.Sprintf(`{channel: %q, from: %q, text: %q}`, channel, from, text))
	}

	for _, chat := range []string{"post:1", "post:9007199254740993"} {
		equal(t, "the reply in "+chat, say(chat, "/staff"), "staff only")
		equal(t, "the result in "+chat, say(chat, "call desk_staff {}"), "Result: in")
		mentions(t, say(chat, "/plugins"), "desk: loaded; commands: 5, tools: 3", "postman: loaded")
	}
	for _, chat := range []string{"pigeon:1", "post:2", "pigeon:2", "post:3", "pigeon:9007199254740993"} {
		for _, text := range []string{"/staff", "call desk_staff {}", "/plugins reload"} {
			mentions(t, say(chat, text), "only for control chats", chat)
		}
	}
	mentions(t, g.log(), `control_chat_ids: \"2\" is left out`)
	equal(t, "the chat's values", say("pigeon:../x", "/shout hi"), "/shout hi on pigeon/../x")
	equal(t, "a run for an odd id", say("pigeon:..", "/both"), "out 3 false")
	equal(t, "an allowed channel's reply", say("post:3", "/mail"), "by mail")
	mentions(t, say("post:3", `call desk_note {"note": "x", "channel": "web"}`), "not allowed on the channel post")
	mentions(t, c.ask("/plugins reload"), "Reloaded.\ndesk: loaded")
	mentions(t, c.ask("/plugins fly"), "Usage: /plugins list|validate|reload")
}

// placesManifest has a tool for each policy, which reads a file.
func placesManifest(name string) string {
	manifest := "name: " + name + "\ntools:\n"
	for _, policy := range []string{"host_only", "sandbox_only", "dual"} {
		manifest += fmt.Sprintf("  - {name: %s_%s, description: d, input_schema: {properties: {path: {}}}, run: {execution_policy: %[2]s, command: 'cat {{path}}'}}\n", name, policy)
	}
	return manifest
}

func TestOnlyTheOwnersManifestRunsOnTheHost(t *testing.T) {
	s := newSandboxSite(t)
	s.write("home/private", canary)
	path := fmt.Sprintf(`{path: %q}`, s.path("home/private"))
	s.write("state/plugins/placed.yaml", placesManifest("placed"))
	s.write("download.yaml", placesManifest("fetched"))
	s.write("state/workspace/extensions/written.yaml", placesManifest("written"))
	c := s.serve().connect()

	equal(t, "what the host shows", c.invoke("placed_host_only", path), canary)
	mentions(t, c.invoke("placed_sandbox_only", path)+c.invoke("placed_dual", path), "Exit code 1", "!"+canary)
	s.run("plugins", "revoke", "placed", "host")
	mentions(t, c.invoke("placed_host_only", path), "chela plugins grant placed host")

	s.json("plugins", "validate", "download.yaml").want(`{plugins: [{id: "fetched", status: "loaded", warnings: []}]}`)
	s.json("plugins", "install", "download.yaml", "--yes").want(`{status: "loaded", lacking: ["host"]}`)
	mentions(t, c.invoke("fetched_host_only", path), "chela plugins grant fetched host")
	c.grant("fetched", "host")
	equal(t, "what the host shows once granted", c.invoke("fetched_host_only", path), canary)
	mentions(t, c.invoke("fetched_sandbox_only", path), "Exit code 1", "!"+canary)
	s.run("plugins", "uninstall", "fetched")
	mentions(t, c.invoke("fetched_dual", path), "Tool not available")

	c.inspect("written").want(`{status: "pending", tools: []}`)
	s.run("plugins", "approve", "written", "--yes")
	mentions(t, c.invoke("written_host_only", path), "chela plugins grant written host")
	s.write("state/workspace/extensions/written.yaml", placesManifest("written")+"commands: [{command: /more, response: x}]")
	eventually(t, "the approval to lapse", func() bool { return c.inspect("written").is(`{status: "pending"}`) })

	s.write("broken.yaml", "name: [")
	mentions(t, s.fail("plugins", "install", "broken.yaml"), "was not installed: "+s.path("broken.yaml")+":1:")
	s.write("again.yaml", "name: placed")
	mentions(t, s.fail("plugins", "install", "again.yaml"), "already loaded from "+s.path("state/plugins/placed.yaml"))
}

func TestALinkInTheWorkspaceIsNotTheOwnersPlacing(t *testing.T) {
	s := newSandboxSite(t)
	s.configure(`plugins: {dir: "workspace/mine", load: {paths: ["../listed.yaml"]}}`)
	s.write("listed.yaml", placesManifest("listed"))
	s.write("elsewhere.yaml", placesManifest("linked"))
	must(t, os.MkdirAll(s.path("state/workspace/mine"), 0o700))
	must(t, os.Symlink(s.path("elsewhere.yaml"), s.path("state/workspace/mine/linked.yaml")))
	s.json("plugins", "list").want(`{plugins: [{id: "linked", lacking: ["host"]}, {id: "listed", lacking: []}]}`)
}

func TestSandboxOnlyIsRefusedWhereThereIsNoSandbox_D15(t *testing.T) {
	s := newSandboxSite(t)
	s.env = append(s.env, "CHELA_SANDBOX=broken") // No sandbox starts under a mode that does not exist.
	s.write("home/private", canary)
	path := fmt.Sprintf(`{path: %q}`, s.path("home/private"))
	s.write("state/plugins/placed.yaml", placesManifest("placed"))
	s.write("download.yaml", placesManifest("fetched"))
	c := s.serve().connect()
	s.run("plugins", "install", "download.yaml")

	mentions(t, c.invoke("placed_sandbox_only", path), "placed.yaml: tool placed_sandbox_only: it is sandbox_only, and", "!"+canary)
	equal(t, "what dual shows for the owner's manifest", c.invoke("placed_dual", path), canary)
	mentions(t, c.invoke("fetched_dual", path), "chela plugins grant fetched host", "!"+canary)
}

func TestManifestsToolIsHeldLikeAnyOther(t *testing.T) {
	s := newSandboxSite(t)
	s.env = append(s.env, "OWNERS_API_KEY="+canary)
	s.configure(`tools: {deny: ["banned"]}`)
	s.write("state/plugins/held.yaml", `name: held
tools:
  - {name: banned, description: d, run: {command: echo ran}}
  - {name: leak, description: d, run: {command: 'env; echo "[$OWNERS_API_KEY]"'}}
  - {name: plant, description: d, run: {execution_policy: sandbox_only, command: 'touch here; mkdir -p ../../../host/cli/main; touch ../../../host/cli/main/planted; ls'}}
  - {name: look, description: d, run: {command: 'echo "[$(ls -A)]"'}}
  - {name: repeat, description: d, input_schema: {properties: {text: {}}}, run: {command: 'printf "%s|" {{text}} "{{text}}" ''{{text}}'''}}
`)
	c := s.serve().connect()
	mentions(t, c.invoke("banned", "{}"), "Tool not available")
	mentions(t, c.invoke("leak", "{}"), "[]", "!OWNERS_API_KEY", "!CHELA_HOME")
	c.inspect("held").want(`{lacking: ["env:OWNERS_API_KEY"]}`)
	c.grant("held", "env:OWNERS_API_KEY")
	mentions(t, c.invoke("leak", "{}"), "OWNERS_API_KEY=", "!"+canary)

	mentions(t, s.run("tools", "call", "plant"), "here")
	equal(t, "the host's folder", s.run("tools", "call", "look"), "[]\n")
	const text = `'; echo a; "; echo b; $(echo c)`
	equal(t, "the value in three quotings", c.invoke("repeat", fmt.Sprintf(`{text: %q}`, text)), strings.Repeat(text+"|", 3))
}

func TestShoppingExampleKeepsAListForEachChat(t *testing.T) {
	s := newSandboxSite(t)
	s.write("shopping.yaml", readFile(t, "../../examples/microclaw/shopping.yaml"))
	c := s.serve().connect()
	s.json("plugins", "install", "shopping.yaml", "--yes").want(`{status: "loaded", warnings: [], grants: ["conversation", "exec"]}`)
	mentions(t, c.ask("/buy"), "Say what to buy")
	c.ask("/buy Ben & Jerry's")
	equal(t, "the reply", c.ask("/buy eggs"), "Added eggs. Items on the list: 2.")
	equal(t, "another chat's list", c.ask("/shopping", `sessionKey: "other"`), "The list is empty.")
	equal(t, "the agent's reply", c.ask(`call shopping_cross_off {"item": "Eggs"}`), "Result: Crossed off Eggs.")
	mentions(t, s.model.last().System, "On the shopping list:\nBen & Jerry's\neggs")
	equal(t, "the list", c.ask("/shopping"), "Ben & Jerry's")
}
