package main

import "testing"

func TestClientsListAndResetConversations(t *testing.T) {
	s := newSite(t)
	s.configure(`agents: {entries: {main: {}, intern: {}}}`)
	ws := s.serve().connect()
	mentions(t, ws.result("agents.list", `{}`).want(`{defaultId: "main"}`).String(), `"id":"intern"`)
	ws.ask("one", `agentId: "intern"`)
	ws.result("chat.send", `{sessionKey: "main", message: "two"}`).want(`{runId: "~."}`)
	ws.take(`{event: "chat", payload: {state: "final", sessionKey: "agent:main:main"}}`)
	ws.result("sessions.list", `{}`).want(`{count: 1, sessions: [{key: "agent:main:main"}]}`)
	ws.result("sessions.list", `{agentId: "intern"}`).want(`{sessions: [{key: "agent:intern:main", sessionId: "~.", derivedTitle: "one"}]}`)
	ws.result("sessions.reset", `{key: "agent:intern:main"}`)
	ws.result("sessions.list", `{agentId: "intern"}`).want(`{sessions: []}`)
	ws.result("chat.history", `{agentId: "intern"}`).want(`{messages: []}`)
	ws.result("chat.history", `{}`).want(`{messages: [{}, {}]}`)
}
