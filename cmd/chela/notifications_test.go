package main

import (
	"strings"
	"testing"
)

func TestNotificationReachesTheOwnerEverywhereAndIsLimited(t *testing.T) {
	s := newSite(t)
	s.configure(`notifications: {channel: "post", to: 9007199254740993}`)
	s.writePlugin("courier", courier)
	s.writeScript("ev", evaluator)
	s.run("secrets", "set", "BANK_KEY", canary)
	g := s.serve()
	ws, idle, blind := g.connect(), g.connect(`scopes: ["operator.read"]`), g.connect(`scopes: ["operator.approvals"]`)

	turn := s.start("agent", "-m", `call ev {"code": "oneclaw.notifications.show('Door', 'It is open')"}`)
	equal(t, "the exit code", turn.wait(), 0)
	mentions(t, turn.stderr.String(), "[ev] Door\nIt is open")
	idle.take(`{event: "notification", payload: {source: "ev", title: "Door", text: "It is open"}}`)
	g.awaitOutput(`msg=notification source=ev title=Door text="It is open"`)
	g.awaitOutput(`to 9007199254740993: [ev] Door\nIt is open`)

	ws.expectOf("ev", `oneclaw.notifications.show("Key", "`+canary+`" + "x".repeat(5000))`, `"ok"`)
	if text := idle.take(`{payload: {title: "Key"}}`).text("payload.text"); !strings.HasPrefix(text, "[redacted]x") || len(text) > 2000 {
		t.Fatalf("the text is not masked and cut: %.100s", text)
	}
	ws.evaluate("ev", `for (let i = 0; i < 100; i++) oneclaw.notifications.show("Flood", i)`)
	ws.inspect("ev").want(`{warnings: ["~a notification was dropped"]}`)
	if flood := ws.frames(`{payload: {title: "Flood"}}`).pluck("event"); len(flood) < 8 || len(flood) > 20 {
		t.Fatalf("%d of 100 notifications came", len(flood))
	}
	blind.call("approvals.list", `{}`)
	blind.frames(`{event: "notification"}`).want(`[]`)
}

func TestNotificationsNeedBothChannelAndRecipient(t *testing.T) {
	s := newSite(t)
	s.configure(`notifications: {channel: "post"}`)
	mentions(t, s.fail("gateway", "--port", "0"), "notifications needs both channel and to")
}
