package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var pairingCode = regexp.MustCompile(`approve (\w+)$`)

const tinyPNG = "\x89PNG\r\n\x1a\nnot much of a picture"

func TestChatCarriesTextFilesAndCommands(t *testing.T) {
	onEachService(t, func(t *testing.T, s *site, c *chatService) {
		s.addProbe("probe").configure(c.section(""))
		s.write("state/plugins/manners.yaml", "name: manners\ncommands:\n  - {command: /thanks, response: welcome}\n")
		s.serveChats("connected")
		equal(t, "the Markdown", c.ask(c.bob, "**bold** `a<b` [site](https://example.org/)"), map[string]string{
			"telegram": `Echo: <b>bold</b> <code>a&lt;b</code> <a href="https://example.org/">site</a>`,
			"discord":  "Echo: **bold** `a<b` [site](<https://example.org/>)",
			"slack":    "Echo: *bold* `a&lt;b` <https://example.org/|site>",
		}[c.name])
		equal(t, "a JavaScript command", c.ask(c.bob, "/probe-open"), "hello, "+c.bob)
		equal(t, "a manifest's command", c.ask(c.bob, "/thanks"), "welcome")

		c.say(said{from: c.bob, text: "@everyone <!channel> [all](!channel) <!here|x>"})
		if post := c.next(); post.mention {
			t.Fatalf("this pings everyone: %s", post.text)
		}

		c.say(said{from: c.bob, text: "look", fileName: "list.txt", file: "eggs and milk"})
		mentions(t, c.next().text, "eggs and milk", "!Saved")
		c.say(said{from: c.ann, text: "look", fileName: "cat.png", file: tinyPNG})
		saved := regexp.MustCompile(`received/\S+png`).FindString(c.next().text)
		equal(t, "the saved image", readFile(t, s.path("state/workspace/"+saved)), tinyPNG)
		mentions(t, string(s.model.last().Body), "data:image/png;base64,")

		c.say(said{from: c.ann, text: fmt.Sprintf(`call message {"file": %q, "to": %q}`, saved, c.bob)})
		if post := c.next(); post.file != tinyPNG || post.chat != c.bob {
			t.Fatalf("the image did not reach Bob: %+v", post)
		}
		equal(t, "the tool's result", c.next().text, "Result: Sent.")
		mentions(t, s.fail("channels", "send", c.name, "404", "hi"), "refused")
	})
}

func TestGroupsNeedAMentionAndKeepPeopleApart(t *testing.T) {
	onEachService(t, func(t *testing.T, s *site, c *chatService) {
		s.configure(c.section("") + fmt.Sprintf(`, agents: {entries: {main: {default: true}, helpdesk: {}}}, control_chat_ids: ["%s:%s"],
			bindings: [{agentId: "helpdesk", match: {channel: %[1]q, peer: {kind: "group", id: %[2]q}}}]`, c.name, c.room))
		s.serveChats("connected")
		inRoom := func(from, thread, text string) string {
			t.Helper()
			c.say(said{from: from, chat: c.room, thread: thread, text: text, mention: true})
			post := c.next()
			equal(t, "where the answer went", [2]string{post.chat, post.thread}, [2]string{c.room, thread})
			return post.text
		}
		c.say(said{from: c.bob, chat: c.room, text: "small talk"})
		c.say(said{from: c.cat, chat: c.room, text: "a stranger", mention: true})
		equal(t, "the first answer", inRoom(c.ann, "", "mine"), "Echo: mine")
		inRoom(c.bob, "", "his")
		equal(t, "Bob's conversation", transcript(s.model.last()), "user: his\n")
		inRoom(c.bob, c.thread, "aside")
		equal(t, "the thread's conversation", transcript(s.model.last()), "user: aside\n")
		equal(t, "model requests", len(s.model.requests()), 3)

		mentions(t, inRoom(c.bob, "", "/status"), "Agent: helpdesk")
		mentions(t, c.ask(c.bob, "/status"), "Agent: main")
		mentions(t, inRoom(c.bob, "", "/plugins"), "No plugins")
		mentions(t, c.ask(c.bob, "/plugins"), "only for control chats")
		mentions(t, inRoom(c.ann, "", `call list {}`), "for the owner alone")
		mentions(t, inRoom(c.ann, "", "/approve"), "Only the owner")

		c.say(said{from: c.bob, chat: c.room, thread: c.thread, mention: true, text: `call cron {"action": "add", "at": "1s", "say": "tea"}`})
		if posts := []said{c.next(), c.next()}; !slices.Contains(posts, said{chat: c.room, thread: c.thread, text: "tea"}) {
			t.Fatalf("the job did not answer in its thread: %+v", posts)
		}
		c.until("typing to show", func() bool { return slices.Contains(c.typed, c.room) })
	})
}

func TestChatOutlastsLimitsDropsAndARevokedToken(t *testing.T) {
	onEachService(t, func(t *testing.T, s *site, c *chatService) {
		s.configure(c.section(""))
		g := s.serveChats("connected")
		var code strings.Builder
		for i := range 600 {
			fmt.Fprintf(&code, "行%d😀 = 1\n", i)
		}
		c.locked(func() { c.limitAt = 2 })
		c.say(said{from: c.bob, text: "code\n```\n" + code.String() + "```"})
		whole := ""
		for !strings.Contains(whole, "行599") {
			part := c.next().text
			if strings.Count(part, "```")+strings.Count(part, "pre>") != 2 {
				t.Fatalf("the code is not in one whole block:\n%s", part)
			}
			whole += part
		}
		equal(t, "the lines", strings.Join(regexp.MustCompile(`行\d+😀 = 1`).FindAllString(whole, -1), "\n")+"\n", code.String())
		c.until("the 429", func() bool { return c.limitAt == 0 })

		c.locked(func() { c.hangUp() })
		equal(t, "the answer to what came during the drop", c.ask(c.bob, "still there"), "Echo: still there")

		c.locked(func() { c.revoked = true })
		mentions(t, s.fail("channels", "send", c.name, c.bob, "hi"), "does not accept the credentials")
		g.awaitAccount("unauthorized").want(`{error: "~does not accept the credentials"}`)
		mentions(t, s.run("channels", "status")+g.log(), "unauthorized", "has stopped working", "!-secret")
	})
}

func TestAddChecksTheTokenAndKeepsItInTheVault(t *testing.T) {
	onEachService(t, func(t *testing.T, s *site, c *chatService) {
		add := func(suffix string) *process {
			cmd := exec.Command(s.executable(), "channels", "add", c.name, "apiRoot="+c.url)
			cmd.Env, cmd.Stdin = s.env, strings.NewReader(c.tokens["token"]+c.tokens["botToken"]+suffix+"\r\n"+c.tokens["appToken"])
			p := startProcess(t, cmd)
			p.wait()
			return p
		}
		mentions(t, add("x").stderr.String(), "was not added", "does not accept the credentials")
		s.json("channels", "status").want(`{accounts: []}`)
		s.json("secrets", "list").want(`{secrets: []}`)
		mentions(t, add("").stdout.String(), "chela_bot")
		s.json("channels", "status").want(`{accounts: [{state: "stopped", bot: "~chela_bot", error: null}]}`)

		g := s.serveChats("connected")
		code := pairingCode.FindStringSubmatch(c.ask(c.cat, "hello"))[1]
		c.say(said{from: c.cat, text: "hello again"})
		mentions(t, c.ask(c.bob, "hello"), "does not know you")
		s.run("gateway", "stop")
		g.wait()
		s.json("channels", "approve", strings.ToLower(code), "--owner").want(fmt.Sprintf(`{peerId: %q}`, c.cat))
		mentions(t, s.fail("channels", "approve", code), "nobody is waiting")
		equal(t, "model requests", len(s.model.requests()), 0)

		c.locked(func() { c.acknowledged = len(c.events) })
		s.serveChats("connected")
		s.write("state/workspace/diary.txt", "dear diary")
		mentions(t, c.ask(c.cat, `call read {"path": "diary.txt"}`), "dear diary")
		equal(t, "the files that hold a token", s.filesHolding("-secret"), nil)
		s.run("channels", "remove", c.name)
		s.json("channels", "status").want(`{accounts: []}`)
		s.json("secrets", "list").want(`{secrets: []}`)
	})
}

func TestChatsGetPolicyHooksAndNoBorrowedRights(t *testing.T) {
	s, c := newSite(t), newTelegram(t)
	s.addProbe("probe").writePlugin("guard", `export default (api) => {
		api.on("before_tool_call", ({params}) => params.path === "keep" ? {block: true, blockReason: "not that one"} : undefined)
		api.on("message_sending", ({content}) => ({cancel: content === "rude"}))
	}`)
	s.configure(c.section("") + `, tools: {deny: ["probe_fail"], ask: ["write"]}, plugins: {entries: {guard: {grants: ["conversation"]}}}`)
	s.write("state/workspace/keys.txt", "the key is "+canary)
	s.run("secrets", "set", "BANK_KEY", canary)
	g := s.serveChats("connected")

	for _, call := range []string{`exec {"command": "id"}`, `read {"path": "keys.txt"}`, `write {"path": "x", "content": "x"}`} {
		mentions(t, c.ask(c.bob, "call "+call), "for the owner alone")
	}
	mentions(t, c.ask(c.ann, `call probe_fail {}`), "tools.deny")
	mentions(t, c.ask(c.ann, `call read {"path": "keep"}`), "not that one")
	mentions(t, c.ask(c.ann, `call message {"text": "rude"}`), "held the message back")
	mentions(t, c.ask(c.bob, `call message {"text": "hi", "to": "`+c.ann+`"}`), "only the owner")
	mentions(t, c.ask(c.bob, `call message {"file": "keys.txt"}`), "has the tool read")
	mentions(t, c.ask(c.ann, `call message {"file": "../token"}`), "escapes")
	equal(t, "the message to this chat", c.ask(c.bob, `call message {"text": "one moment"}`), "one moment")
	c.next()
	c.say(said{from: c.ann, text: `call message {"file": "keys.txt"}`})
	equal(t, "the file", c.next().file, "the key is [redacted]")
	c.next()

	question := c.ask(c.ann, `call write {"path": "note", "content": "**x**"}`)
	mentions(t, question, "wants to call write", "**x**")
	approve := regexp.MustCompile(`/approve [\w-]+`).FindString(question)
	mentions(t, c.ask(c.bob, approve), "Only the owner")
	mentions(t, c.ask(c.ann, approve)+c.next().text, "Approved", "Result:")
	equal(t, "the file", readFile(t, s.path("state/workspace/note")), "**x**")

	// A job keeps the owner's rights only while its maker has them.
	c.ask(c.ann, `call cron {"action": "add", "name": "peek", "every": "1d", "prompt": "call list {}"}`)
	s.reconfigure(g, strings.NewReplacer("ownerIds: [", "ownerIds: [1], paired: [").Replace(c.section("")))
	c.ask(c.ann, "what did I write?")
	mentions(t, transcript(s.model.last()), "what did I write?", "!**x**")
	mentions(t, s.run("channels", "list"), "1 is the owner", c.ann+" is a guest")
	g.connect().runJob("peek").want(`{steps: [{output: "~for the owner alone"}]}`)
}

func TestOwnerHearsOfAReplyThatWasRefused_C4(t *testing.T) {
	s, c := newSite(t), newTelegram(t)
	s.configure(c.section(`dmPolicy: "open"`))
	ws := s.serveChats("connected").connect()
	c.say(said{from: "404", text: "I have blocked the bot"})
	notice := c.next()
	equal(t, "who was told", notice.chat, c.ann)
	mentions(t, notice.text, "A reply was not delivered", "404")

	job := `payload: {kind: "say", text: "tea"}, policy: {retryDelay: "1ms"}, delivery: {mode: "announce", channel: "telegram", to: %q}`
	ws.runJob(ws.addJob(fmt.Sprintf(job, "404"))).want(`{status: "ok", delivery: {status: "error", error: "~refused"}}`)
	ws.runJob(ws.addJob(fmt.Sprintf(job, c.bob))).want(`{status: "ok", delivery: {status: "ok"}}`)
}

func TestBuiltInChannelGivesWayToAnInstalledOne(t *testing.T) {
	s, c := newSite(t), newTelegram(t)
	s.configure(c.section(""))
	g := s.serveChats("connected")
	s.writePlugin("pager", strings.Replace(pager, `id: "pager"`, `id: "telegram"`, 1))
	s.write("state/extensions/pager/openclaw.plugin.json", `{"id": "pager", "channels": ["telegram"], "configSchema": {}}`)
	s.run("plugins", "reload")
	g.awaitAccount("running").want(`{plugin: "pager"}`)
	ws := g.connect()
	mentions(t, ws.page(c.ann, `call list {}`), "for the owner alone")
	mentions(t, s.fail("channels", "approve", pairingCode.FindStringSubmatch(ws.page("eve", "hi"))[1], "--owner"), "could pose as you")

	s.run("plugins", "disable", "pager")
	g.awaitAccount("connected").want(`{plugin: "chela-telegram"}`)
}

func TestJavaScriptChannelGetsGroupsAndIDs(t *testing.T) {
	s := newSite(t).addPager()
	s.writePlugin("pager", strings.Replace(pager, `AccountId: "work"`, `AccountId: "work", ...params.more`, 1))
	s.write("state/extensions/pager/openclaw.plugin.json", `{"id": "pager", "channels": ["pager"], "configSchema": {}}`)
	s.configure(`channels: {pager: {allowFrom: ["ann"]}}`)
	ws := s.serve().connect()
	arrive := func(text, more string) string {
		return ws.result("pager.arrive", fmt.Sprintf(`{from: "ann", text: %q, more: {%s}}`, text, more)).text("reply")
	}
	equal(t, "the reply", arrive("private", `MessageSid: "1"`), "Echo: private")
	equal(t, "the reply to a repeat", arrive("private", `MessageSid: "1"`), "")
	equal(t, "the reply to small talk", arrive("chat", `ChatType: "group", To: "room", WasMentioned: false`), "")
	arrive("public", `ChatType: "group", To: "room"`)
	equal(t, "the group's conversation", transcript(s.model.last()), "user: public\n")
}

func TestAccountsOfAChannelKeepTheirOwnTokens(t *testing.T) {
	s, home, work := newSite(t), newTelegram(t), newTelegram(t)
	work.locked(func() { work.tokens["botToken"] = "42:another-secret-token" })
	for name, c := range map[string]*chatService{"home": home, "work": work} {
		s.run("channels", "add", "telegram", "--account", name, "botToken="+c.tokens["botToken"], "apiRoot="+c.url, "allowFrom=["+c.bob+"]", "enabled="+fmt.Sprint(c == home))
	}
	s.json("channels", "status").want(`{accounts: [{accountId: "home", error: null}]}`)
	mentions(t, s.fail("channels", "add", "telegram", "--account", "work", "botToken=unused", "groupPolcy=disabled"), `did you mean "groupPolicy"`)
	s.json("channels", "add", "telegram", "--account", "work").want(`{bot: "@chela_bot"}`)
	s.serveChats("connected")
	home.ask(home.bob, "at home")
	work.ask(work.bob, "at work")
	equal(t, "the conversation at work", transcript(s.model.last()), "user: at work\n")
	s.run("channels", "remove", "telegram", "--account", "home")
	s.json("channels", "status").want(`{accounts: [{accountId: "work", error: null}]}`)
}

func TestSlackAsksForApprovalInItsOwnForm(t *testing.T) {
	s, c := newSite(t), newSlack(t)
	s.configure(c.section(`groupAllowFrom: ["@bob"]`) + `, tools: {ask: ["list"]}`)
	s.serveChats("connected")
	mentions(t, s.run("channels", "status"), `"@bob" matches nobody`)
	question := c.ask(c.ann, "call list {}")
	mentions(t, question, "`/chela approve ", "`/chela deny ")
	// The service gives the app what follows its command.
	mentions(t, c.ask(c.ann, "/"+regexp.MustCompile(`approve [\w-]+`).FindString(question))+c.next().text, "Approved", "Result:")
}
