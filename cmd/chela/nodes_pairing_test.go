package main

import (
	"encoding/base64"
	"fmt"
	"image/png"
	"strings"
	"testing"
)

func TestCodePairsOneNodeOnce(t *testing.T) {
	s := newSite(t)
	mentions(t, s.fail("nodes", "pair"), "no gateway is running")
	g := s.serve()
	pairing := s.json("nodes", "pair").want(`{code: "~.", url: "~^ws://127.0.0.1:", page: "~/node/#.", warning: "~Only this machine"}`)
	_, err := png.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(strings.TrimPrefix(pairing.text("qrDataUrl"), "data:image/png;base64,"))))
	must(t, err)

	first, second := newDevice("first"), newDevice("second")
	_, hello := first.tryJoin(g, "bootstrapToken", pairing.text("code"))
	hello.want(`{ok: true, payload: {auth: {role: "node", scopes: [], deviceToken: "~^chela_node_"}}}`)
	_, hello = second.tryJoin(g, "bootstrapToken", pairing.text("code"))
	hello.want(failsWith("AUTH_BOOTSTRAP_TOKEN_INVALID"))
	_, hello = second.tryJoin(g, "deviceToken", first.token)
	hello.want(failsWith("AUTH_DEVICE_TOKEN_MISMATCH"))

	_, hello = first.tryJoin(g, "bootstrapToken", pairing.text("code"))
	hello.want(`{ok: true}`) // Its token may never have arrived.
	first.join(g)
	_, hello = first.tryJoin(g, "token", "")
	hello.want(failsWith("AUTH_DEVICE_TOKEN_MISMATCH"))
	s.json("nodes", "list").want(`{nodes: [{displayName: "first", paired: true, connected: true, commands: ["echo", "system.notify"]}]}`)
	_, secret, _ := strings.Cut(pairing.text("page"), "#")
	equal(t, "the files with the token or the code", len(s.filesHolding(first.token))+len(s.filesHolding(secret)), 0)
}

func TestNodeMustProveItsKey(t *testing.T) {
	g := newSite(t).serve()
	d := newDevice("one")
	d.join(g)
	for member, code := range map[string]string{
		`device: null`: "DEVICE_IDENTITY_REQUIRED",
		`scopes: []`:   "DEVICE_AUTH_SIGNATURE_INVALID",
	} {
		ws, hello := d.tryJoin(g, "deviceToken", d.token, member)
		hello.want(failsWith(code))
		equal(t, "the close code", ws.closeCode(), 1008)
	}
	other := newDevice("other")
	other.id = d.id
	_, hello := other.tryJoin(g, "deviceToken", d.token)
	hello.want(failsWith("DEVICE_AUTH_DEVICE_ID_MISMATCH"))
}

func TestRefusedNodeWaitsUnderOneRequestAndJoinsOnceApproved_N1(t *testing.T) {
	s := newSite(t)
	g := s.serve()
	ws, machine := g.connect(), s.otherMachine()
	node := machine.start("node", "start", "--url", g.url, "--name", "lab\x1b[2J\nbox")
	request := ws.take(`{event: "node.pair.requested"}`).text("payload.requestId")
	node.awaitOutput("chela nodes approve " + request)
	asked := ws.awaitNodes(`[{displayName: "lab [2J box", paired: false, approvalState: "pending-approval"}]`).text("0.lastSeenAtMs")
	eventually(t, "a retry", func() bool { return ws.result("node.list", `{}`).text("nodes.0.lastSeenAtMs") != asked })
	mentions(t, s.run("nodes", "list"), "pending", "chela nodes approve "+request, "system.run")
	mentions(t, g.log(), "chela nodes approve "+request)
	mentions(t, s.fail("nodes", "approve", "lab [2J box"), "no request")

	mentions(t, s.run("nodes", "approve", request), "approved")
	node.awaitOutput("msg=connected")
	equal(t, "the requests", len(ws.frames(`{event: "node.pair.requested"}`).pluck("event")), 1)
	mentions(t, machine.fail("node", "start"), "already running")
	s.run("nodes", "revoke", "LAB [2j BOX")
	equal(t, "the revoked node's exit code", node.wait(), 1)
	mentions(t, node.stderr.String(), "revoked", "chela nodes pair")
}

func TestRequestsFromOneAddressAreBoundedButACodeStillPairs(t *testing.T) {
	g := newSite(t).serve()
	for i := range 5 {
		_, hello := newDevice("asks").tryJoin(g, "token", "")
		hello.want(failsWith(map[bool]string{true: "PAIRING_REQUIRED", false: "UNAVAILABLE"}[i < 4]))
	}
	newDevice("has a code").join(g)
}

func TestServerAssignsScopesAndRevokingIsForGood_D4(t *testing.T) {
	s := newSite(t)
	g := s.serve()
	ws, d := g.connect(), newDevice("box")
	node := d.join(g)
	for _, method := range []string{"health", "node.list", "node.pair.code", "node.pair.approve", "node.invoke", "agent"} {
		node.call(method, `{}`).want(failsWith("MISSING_SCOPE"))
	}
	_, hello := g.tryConnect(fmt.Sprintf(`auth: {token: %q}`, d.token))
	hello.want(failsWith("AUTH_TOKEN_MISMATCH"))
	g.request("GET /api/node", "", "Authorization: Bearer "+d.token).status(401)
	g.connect(`scopes: ["node"]`).call("node.invoke.result", `{}`).want(`{error: {code: "FORBIDDEN"}}`)

	// A node cannot widen its own offer, nor change it under a request that the owner has read.
	d.commands = `["echo", "camera.snap"]`
	d.join(g)
	stale := ws.take(`{event: "node.pair.requested"}`).text("payload.requestId")
	ws.callNode("box", "camera.snap", `{}`).want(failsWith("NOT_ALLOWED"))
	d.commands = `["echo", "system.run"]`
	node = d.join(g)
	mentions(t, s.fail("nodes", "approve", stale), "no request")
	approval := fmt.Sprintf(`{requestId: %q}`, ws.take(`{event: "node.pair.requested"}`).text("payload.requestId"))
	g.connect(`scopes: ["operator.pairing"]`).call("node.pair.approve", approval).want(failsWith("MISSING_SCOPE"))
	ws.result("node.pair.approve", approval).want(`{node: {commands: ["echo", "system.run"]}}`)

	open, queued := ws.beginNodeCall("box", "echo", `{}`), ws.queue("box", "echo", `{}`)
	node.called()
	node.called()
	s.run("nodes", "revoke", d.id[:8])
	equal(t, "the close code", node.closeCode(), 1008)
	ws.answer(open).want(failsWith("DISCONNECTED"))
	ws.awaitWork(queued, `{state: "failed", error: "~revoked"}`)
	g.kill()
	g = s.serve()
	_, hello = d.tryJoin(g, "deviceToken", d.token)
	hello.want(failsWith("AUTH_DEVICE_TOKEN_MISMATCH"))
	_, hello = d.tryJoin(g, "token", g.token)
	hello.want(failsWith("PAIRING_REQUIRED"))
	mentions(t, s.run("audit"), `a code paired "box"`, `revoked "box"`)
}

func TestGatewaysOnOneStoreShareTheirNodes(t *testing.T) {
	a, b, _ := newPair(t)
	here, there := a.serve(), b.serve().connect()
	node := newDevice("box").join(here)
	there.awaitNodes(`[{paired: true}]`)
	id := there.queue("box", "echo", `{n: 1}`)
	node.answerCall(node.called().want(`{paramsJSON: '{"n":1}'}`), `{n: 2}`)
	b.json("nodes", "work", id).want(`{state: "done", payload: {n: 2}}`)
	b.run("nodes", "revoke", "box")
	equal(t, "the close code", node.closeCode(), 1008)
}
