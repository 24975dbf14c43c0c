package main

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
)

// otherMachine has a home of its own, and the system's programs.
func (s *site) otherMachine() *site {
	other := emptySite(s.t, s.t.TempDir())
	other.env = append(other.env, "PATH="+other.path("bin")+":/usr/bin:/bin")
	other.write("home/.keep", "")
	return other
}

// joinAs starts `chela node start` on a machine, pairs it by a code and waits until it is connected.
func (s *site) joinAs(name string, machine *site, flags ...string) *process {
	s.t.Helper()
	pairing := s.json("nodes", "pair")
	node := machine.start(append([]string{"node", "start", "--name", name, "--url", pairing.text("url"), "--code", pairing.text("code")}, flags...)...)
	node.awaitOutput("msg=connected")
	return node
}

// callNode calls node.invoke with JSON5 params, and returns the response. JSON5 members are added to the call.
func (s *socket) callNode(name, command, params string, members ...string) doc {
	s.t.Helper()
	return s.answer(s.beginNodeCall(name, command, params, members...))
}

func (s *socket) beginNodeCall(name, command, params string, members ...string) string {
	s.t.Helper()
	return s.send("node.invoke", fmt.Sprintf(`{nodeId: %q, command: %q, params: %s, %s}`, name, command, params, strings.Join(members, ",")))
}

// queue returns the id of the work.
func (s *socket) queue(name, command, params string, members ...string) string {
	s.t.Helper()
	return s.callNode(name, command, params, append(members, "queue: true")...).want(`{ok: true}`).text("payload.queued.id")
}

func (s *socket) awaitNodes(pattern string) doc {
	s.t.Helper()
	var nodes doc
	eventually(s.t, "the nodes to be "+pattern, func() bool { nodes = s.result("node.list", `{}`).at("nodes"); return nodes.is(pattern) })
	return nodes
}

func (s *socket) awaitWork(id, pattern string) {
	s.t.Helper()
	s.take(fmt.Sprintf(`{event: "node.pending.finished", payload: {id: %q}}`, id))
	s.result("node.pending.get", fmt.Sprintf(`{id: %q}`, id)).want(pattern)
}

// A device is a node that speaks raw frames, and shares no code with ours.
type device struct {
	name, id, token string
	key             ed25519.PrivateKey
	commands        string
}

func newDevice(name string) *device {
	public, key, _ := ed25519.GenerateKey(nil)
	return &device{name: name, id: fmt.Sprintf("%x", sha256.Sum256(public)), key: key, commands: `["echo", "system.notify"]`}
}

// tryJoin logs in with a credential under a key of auth. It asks for more than it may have. JSON5 members replace the params after they are signed.
func (d *device) tryJoin(g *gateway, kind, credential string, members ...string) (*socket, doc) {
	g.t.Helper()
	s := g.dial()
	nonce := s.take(`{event: "connect.challenge"}`).text("payload.nonce")
	signed := strings.Join([]string{"v3", d.id, "node-host", "node", "node", "operator.admin", "7", credential, nonce, "linux", ""}, "|")
	encode := base64.RawURLEncoding.EncodeToString
	params := parse(g.t, fmt.Sprintf(`{minProtocol: 3, maxProtocol: 4, role: "node", scopes: ["operator.admin"], commands: %s, auth: {%s: %q},
		client: {id: "node-host", mode: "node", platform: "Linux", displayName: %q}, device: {id: %q, publicKey: %q, signedAt: 7, nonce: %q, signature: %q}}`,
		d.commands, kind, credential, d.name, d.id, encode(d.key.Public().(ed25519.PublicKey)), nonce, encode(ed25519.Sign(d.key, []byte(signed)))))
	for _, member := range members {
		maps.Copy(params.value.(map[string]any), parse(g.t, "{"+member+"}").value.(map[string]any))
	}
	hello := s.call("connect", params.String())
	if hello.is(`{payload: {auth: {deviceToken: "~."}}}`) {
		d.token = hello.text("payload.auth.deviceToken")
	}
	return s, hello
}

// join pairs the device if it has no token.
func (d *device) join(g *gateway) *socket {
	g.t.Helper()
	kind, credential := "deviceToken", d.token
	if credential == "" {
		kind, credential = "bootstrapToken", g.post("/api/node.pair.code", `{}`).want(200, `{}`).text("code")
	}
	s, hello := d.tryJoin(g, kind, credential)
	hello.want(`{ok: true}`)
	return s
}

// called waits for a call to reach a device.
func (s *socket) called() doc {
	s.t.Helper()
	return s.take(`{event: "node.invoke.request"}`).at("payload")
}

func (s *socket) answerCall(call doc, payload string) doc {
	s.t.Helper()
	return s.result("node.invoke.result", fmt.Sprintf(`{id: %q, nodeId: %q, ok: true, payloadJSON: %q}`, call.text("id"), call.text("nodeId"), parse(s.t, payload)))
}

func failsWith(code string) string {
	return fmt.Sprintf(`{ok: false, error: {details: {code: %q}}}`, code)
}
