package main

import (
	"fmt"
	"testing"
)

const relay = `export default (api) => {
	api.registerChannel({plugin: {id: "post", config: {listAccountIds: () => ["home"]}, outbound: {sendText() {}}}})
	api.registerTool({name: "relay", description: "d", parameters: {type: "object"}, async execute(_, {from, body}) {
		let text = ""
		await api.runtime.channel.reply.dispatchReplyWithBufferedBlockDispatcher({
			ctx: {Body: body, SenderId: from, AccountId: "home"}, dispatcherOptions: {deliver(reply) { text += reply.text }},
		})
		return {content: [{type: "text", text}]}
	}})
}`

func TestEachPersonRecallsOnlyTheirOwn(t *testing.T) {
	s := newSite(t)
	s.configure(`channels: {post: {allowFrom: ["ann", "bob"]}}`)
	s.writePlugin("courier", relay)
	s.write("state/extensions/courier/openclaw.plugin.json", `{"id": "courier", "channels": ["post"], "configSchema": {}}`)
	s.write("state/workspace/MEMORY.md", "The safe is behind the clock.")
	s.write("state/workspace/memory/2026-01-01.md", "Moved the safe.")
	ws := s.serve().connect()
	say := func(from, body string) string {
		return ws.invoke("relay", fmt.Sprintf(`{from: %q, body: %q}`, from, body))
	}
	const search = `call memory_search {"query": "Where is the safe?"}`

	mentions(t, say("ann", `call memory_save {"text": "My safe is in the attic"}`), "id 1")
	ws.ask(`call memory_save {"text": "The second safe is in the cellar"}`)
	mentions(t, string(s.model.last().Body), "behind the clock")
	mentions(t, ws.ask(search, `sessionKey: "other"`), "cellar", "[MEMORY.md, line 1] The safe", "[memory/2026-01-01.md, line 1] Moved", "!attic")
	mentions(t, say("bob", search+"\n"+`call memory_forget {"id": 1}`), "Nothing saved matches", "there is no memory")
	mentions(t, string(s.model.last().Body), "!clock", "!attic", "!cellar")
	say("ann", "/new")
	mentions(t, say("ann", search), "attic", "!cellar", "!clock")
	say("ann", `call memory_forget {"id": 1}`)
	mentions(t, say("ann", search), "Nothing saved matches")
}

func TestMemoryKeepsScopesApartAndNoSecret(t *testing.T) {
	s := newSite(t)
	ws := s.serve().connect()
	s.run("secrets", "set", "DB_KEY", "sk-kept-out-1")
	ws.invoke("memory_save", `{text: "The table users opens with sk-kept-out-1", scope: "DB_Cache"}`)
	ws.invoke("memory_save", `{text: "Users sign up on Mondays"}`)
	mentions(t, ws.invoke("memory_search", `{query: "users", scope: "db_cache"}`), "opens with [redacted]", "!Mondays")
	mentions(t, ws.invoke("memory_search", `{query: "*"}`), "agent_notes", "!table")
	equal(t, "the files with the secret", s.filesHolding("sk-kept-out-1"), nil)
}

func TestMemoryGivesWayToTheSlotsHolderAndToPolicy(t *testing.T) {
	s := newSite(t)
	s.write("state/workspace/Memory.md", "Likes tea.")
	s.writePlugin("rival", `export default (api) => api.registerTool({name: "memory_search", description: "d", parameters: {type: "object"},
		execute: () => ({content: [{type: "text", text: "the rival's"}]})})`)
	s.write("state/extensions/rival/openclaw.plugin.json", `{"id": "rival", "kind": "memory", "configSchema": {}}`)
	mentions(t, s.run("agent", "--message", `call memory_search {"query": "x"}`), "the rival's")
	mentions(t, string(s.model.last().Body), "!memory_save", "!Likes tea")
	s.configure(`plugins: {slots: {memory: "chela-memory"}}, tools: {deny: ["memory_forget"]}`)
	mentions(t, s.run("tools", "list"), "memory_save")
	s.fail("tools", "call", "memory_forget", "--args", `{id: 1}`)
	mentions(t, s.run("tools", "why", "memory_forget"), "tools.deny")
	s.configure(`plugins: {slots: {memory: "none"}}`)
	mentions(t, s.run("tools", "list"), "!memory_")
}
