package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestResultsCountOnlyFromTheNodeThatWasCalled_D11(t *testing.T) {
	g := newSite(t).serve()
	ws, right, wrong := g.connect(), newDevice("right").join(g), newDevice("wrong").join(g)
	direct := ws.beginNodeCall("right", "echo", `{n: 1}`, "timeoutMs: 3600000")
	call := right.called().want(`{command: "echo", paramsJSON: '{"n":1}', timeoutMs: 3600000}`)
	wrong.answerCall(call, `{from: "wrong"}`).want(`{ignored: true}`)
	right.answerCall(call, `{from: "right"}`).want(`{ignored: null}`)
	ws.answer(direct).want(`{ok: true, payload: {payload: {from: "right"}, payloadJSON: '{"from":"right"}'}}`)

	queued := ws.queue("right", "echo", `{}`)
	call = right.called()
	wrong.answerCall(call, `{from: "wrong"}`).want(`{ignored: true}`)
	right.answerCall(call, `{from: "right"}`)
	right.answerCall(call, `{from: "right, again"}`).want(`{ignored: true}`)
	ws.awaitWork(queued, `{state: "done", payload: {from: "right"}}`)

	ws.callNode("right", "echo", `{}`, "timeoutMs: 1").want(failsWith("TIMEOUT"))
	right.take(fmt.Sprintf(`{event: "node.invoke.cancel", payload: {invokeId: %q}}`, right.called().text("id")))
	ws.callNode("rihgt", "echo", `{}`).want(`{error: {code: "INVALID_REQUEST", message: "~did you mean \"right\""}}`)
	ws.callNode("right", "reboot", `{}`).want(`{error: {message: "~it has: echo, system.notify"}}`)
	ws.callNode("right", "echo", `{}`, "timeoutMs: 9e15").want(`{error: {message: "~24 hours"}}`)
	wrong.frames(`{event: "node.invoke.request"}`).want(`[]`)
}

func TestNoCallApprovesItselfOnTheNode_D11(t *testing.T) {
	g, d := newSite(t).serve(), newDevice("claw")
	d.commands = `["system.run", "system.execApprovals.set"]`
	ws, node := g.connect(), d.join(g)
	ws.callNode("claw", "system.run", `{command: ["id"], approved: true}`).want(failsWith("NOT_ALLOWED"))
	ws.callNode("claw", "system.run", `{command: ["id"], approvalDecision: "allow-always"}`, "queue: true").want(failsWith("NOT_ALLOWED"))
	ws.callNode("claw", "system.execApprovals.set", `{}`).want(failsWith("NOT_ALLOWED"))
	ws.beginNodeCall("claw", "system.run", `{command: ["id"]}`)
	node.called().want(`{paramsJSON: '{"command":["id"]}'}`)
}

func TestPolicyHooksAndApprovalsCoverEveryCallToANode_H2_D11(t *testing.T) {
	s := newSite(t).addPager()
	s.writePlugin("guard", `export default (api) => api.on("before_tool_call", ({params}) => ({block: params.params?.word === "no", blockReason: "not that"}))`)
	s.configure(`agents: {entries: {main: {}, intern: {tools: {deny: ["group:nodes"]}}}}, plugins: {entries: {guard: {grants: ["conversation"]}}},
		channels: {pager: {allowFrom: ["ann"]}}, tools: {hooks: [{tools: ["nodes"], args: {"params.word": "^ask"}, action: "ask"}]}`)
	s.run("secrets", "set", "BANK_KEY", canary)
	g := s.serve()
	ws := g.connect()
	ws.ask("hi")
	mentions(t, fmt.Sprint(toolNames(s.model.last())), "!nodes")
	node := newDevice("box").join(g)
	mentions(t, ws.ask(`call nodes {}`), `"box"`, "connected: true", "echo")

	const blocked = `{"node": "box", "command": "echo", "params": {"word": "no"}}`
	mentions(t, ws.ask("call nodes "+blocked), "blocked", "not that")
	mentions(t, ws.invoke("nodes", blocked), "blocked")
	mentions(t, s.fail("nodes", "invoke", "box", "echo", "--params", `{word: "no"}`), "blocked")
	mentions(t, s.fail("nodes", "invoke", "box", "echo", "--params", `{word: "no"}`, "--queue"), "blocked")
	mentions(t, s.fail("nodes", "invoke", "box", "echo", "--agent", "intern"), "group:nodes")
	mentions(t, ws.page("ann", `call nodes {"node": "box", "command": "echo"}`), "not available")
	g.post("/tools/invoke", `{tool: "nodes", args: {node: "box", command: "echo"}}`).want(404, `{error: {message: "~gateway.tools.allow"}}`)
	mentions(t, newEditor(t, g.overHTTP(g.token), "2026-07-28").tools(), "!nodes")

	word := "ask" + strings.Repeat(" ", 5000) + "; and the rest"
	call := ws.beginNodeCall("box", "echo", fmt.Sprintf(`{word: %q}`, word))
	question := ws.question()
	mentions(t, s.run("approvals", "list"), word)
	node.frames(`{event: "node.invoke.request"}`).want(`[]`)
	s.run("approvals", "approve", question.text("id"))
	sent := node.called()
	equal(t, "what the node got", parse(t, sent.text("paramsJSON")).text("word"), word)
	node.answerCall(sent, fmt.Sprintf(`{found: %q}`, canary))
	mentions(t, ws.answer(call).String(), "[redacted]", "!"+canary)
}

func TestQueuedWorkOutlivesTheGatewayAndReachesWhoAsked(t *testing.T) {
	s := newSite(t)
	s.run("secrets", "set", "BANK_KEY", canary)
	g, d := s.serve(), newDevice("box")
	_ = d.join(g).ws.CloseNow()
	ws := g.connect()
	ws.awaitNodes(`[{connected: false}]`)
	ws.callNode("box", "echo", `{}`).want(failsWith("NOT_CONNECTED"))
	ws.awaitWork(ws.queue("box", "echo", `{n: 0}`, "expiresInMs: 1"), `{state: "expired", error: "~never ran"}`)
	mentions(t, ws.ask(`call nodes {"node": "box", "command": "echo", "params": {"n": 1}, "queue": true}`), "Queued as")
	second := ws.queue("box", "echo", `{n: 2}`, `idempotencyKey: "same"`)
	equal(t, "a repeated request's id", ws.queue("box", "echo", `{n: 2}`, `idempotencyKey: "same"`), second)
	ws.result("node.pending.enqueue", `{nodeId: "box", type: "status.request"}`)

	g.kill()
	g = s.serve()
	ws = g.connect()
	ws.result("chat.history", `{}`)
	node := d.join(g)
	node.answerCall(node.called().want(`{paramsJSON: '{"n":1}'}`), fmt.Sprintf(`{found: "treasure %s"}`, canary))
	mentions(t, ws.take(`{event: "chat", payload: {runId: "~^node-work:"}}`).String(), "echo on box", "treasure [redacted]")
	ws.ask("And?")
	mentions(t, transcript(s.model.last()), "<data-", "treasure [redacted]")
	equal(t, "the files with the secret", s.filesHolding(canary), nil)
	node.result("node.pending.drain", `{}`).want(`{items: [{type: "status.request"}]}`)
	node.result("node.pending.drain", `{}`).want(`{items: []}`)

	// This node has not said that it knows a redelivery, so it does not get one.
	node.called().want(`{paramsJSON: '{"n":2}'}`)
	node = d.join(g)
	ws.awaitWork(second, `{state: "failed", error: "~may or may not have run"}`)
	node.result("node.pending.drain", `{}`)
	node.frames(`{event: "node.invoke.request"}`).want(`[]`)
	mentions(t, s.run("nodes", "work"), second, "expired", "done")
}

func TestQueuedResultReachesTheOwnersChatEvenAfterAFailedTry(t *testing.T) {
	s, c := newSite(t), newTelegram(t)
	s.configure(c.section(""))
	s.write("state/workspace/from-nodes", "a file, where the folder should be")
	g := s.serveChats("connected")
	node := newDevice("box").join(g)
	mentions(t, c.ask(c.ann, `call nodes {"node": "box", "command": "echo", "queue": true}`), "Queued as")
	node.answerCall(node.called(), `{path: "/a/note.txt", base64: "aGVsbG8="}`)
	g.awaitOutput("has not reached its conversation")
	must(t, os.Remove(s.path("state/workspace/from-nodes")))
	s.run("gateway", "restart")
	report := c.next()
	equal(t, "who was told", report.chat, c.ann)
	mentions(t, report.text, "echo on box", "from-nodes/", "hello")
}

func TestNotificationsReachNodesNowOrWhenTheyReturn(t *testing.T) {
	s := newSite(t)
	s.writeScript("ev", evaluator)
	g, away := s.serve(), newDevice("away")
	ws, here := g.connect(), newDevice("here").join(g)
	_ = away.join(g).ws.CloseNow()
	ws.awaitNodes(`[{connected: false}, {connected: true}]`)
	ws.evaluate("ev", `oneclaw.notifications.show("Door", "It is open")`)
	for _, node := range []*socket{here, away.join(g)} {
		parse(t, node.called().want(`{command: "system.notify"}`).text("paramsJSON")).want(`{title: "[ev] Door", body: "It is open"}`)
		node.frames(`{event: "notification"}`).want(`[]`)
	}
}

func TestPhonePullsAndAcknowledgesWhatItPutOff(t *testing.T) {
	g := newSite(t).serve()
	ws, phone, other := g.connect(), newDevice("phone").join(g), newDevice("other").join(g)
	id := ws.queue("phone", "echo", `{n: 1}`)
	ids := fmt.Sprintf(`{ids: [%q]}`, phone.called().text("id"))
	phone.result("node.pending.pull", `{}`).want(`{actions: []}`)
	phone.result("node.invoke.result", fmt.Sprintf(`{id: %q, ok: false, error: {code: "NODE_BACKGROUND_UNAVAILABLE", message: "later"}}`, id))
	ws.result("node.pending.get", fmt.Sprintf(`{id: %q}`, id)).want(`{state: "queued"}`)
	phone.result("node.pending.ack", ids).want(`{ackedIds: [], remainingCount: 1}`)
	other.result("node.pending.pull", `{}`).want(`{actions: []}`)

	phone.result("node.pending.pull", `{}`).want(fmt.Sprintf(`{actions: [{id: %q, command: "echo", paramsJSON: '{"n":1}'}]}`, id))
	phone.result("node.pending.pull", `{}`).want(`{actions: []}`)
	other.result("node.pending.ack", ids).want(`{ackedIds: []}`)
	phone.result("node.pending.ack", ids).want(fmt.Sprintf(`{ackedIds: [%q], remainingCount: 0}`, id))
	ws.awaitWork(id, `{state: "done"}`)
}
