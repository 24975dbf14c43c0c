package main

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/store/storetest"
)

const sharedVaultKey = "CHELA_VAULT_KEY=KEY7OF2THE5GATEWAYS4ON3ONE6POSTGRES"

// onPostgres makes a machine that has this site's model and gates, and keeps its state in that database.
func (s *site) onPostgres(database string) *site {
	other := emptySite(s.t, s.t.TempDir())
	other.model, other.gates = s.model, s.gates
	other.env = append(other.env, "DATABASE="+database, sharedVaultKey)
	other.configure(`store: {url: "${DATABASE}"}`)
	return other
}

func newPair(t *testing.T) (a, b *site, database string) {
	s, database := newSite(t), storetest.Postgres(t)
	return s.onPostgres(database), s.onPostgres(database), database
}

func (s *socket) beginKeyed(message, key string) string {
	s.t.Helper()
	id := s.send("agent", fmt.Sprintf(`{message: %q, idempotencyKey: %q}`, message, key))
	s.answer(id).want(`{ok: true}`)
	return id
}

func TestGatewaysTakeAConversationsTurnsInOrderAndEachOnce(t *testing.T) {
	a, b, _ := newPair(t)
	first := a.serve().connect()
	held := first.beginKeyed("wait model", "once")
	a.gates.await("model", "reached")

	second := b.serve().connect() // It starts during the turn, and must leave it alone.
	repeated := second.beginKeyed("wait model", "once")
	two, three, four := second.begin("two"), first.begin("three"), second.begin("four")
	equal(t, "another conversation", second.ask("aside", `sessionKey: "other"`), "Echo: aside")
	a.gates.open("model")
	equal(t, "the replies", []string{
		replyIn(first.answer(held)), replyIn(second.answer(repeated)), replyIn(second.answer(two)), replyIn(first.answer(three)), replyIn(second.answer(four)),
	}, []string{"Echo: wait model", "Echo: wait model", "Echo: two", "Echo: three", "Echo: four"})
	mentions(t, transcript(a.model.last()), "user: wait model\nassistant: Echo: wait model\nuser: two\nassistant: Echo: two\nuser: three\nassistant: Echo: three\nuser: four\n")
	equal(t, "the calls to the model", len(a.model.requests()), 5)

	first.begin("wait ever")
	a.gates.await("ever", "reached")
	equal(t, "the reply", second.ask("/stop"), "Stopped.")
	a.gates.await("ever", "abandoned")
}

func TestADeadGatewaysMessagesJoinTheConversationInTheirTurn(t *testing.T) {
	a, b, _ := newPair(t)
	dying, living := a.serve(), b.serve().connect()
	ws := dying.connect()
	living.begin("wait busy")
	ws.begin("behind the living")
	ws.begin("wait cut", `sessionKey: "other"`)
	a.gates.await("cut", "reached")
	behindDead, last := living.begin("behind the dead", `sessionKey: "other"`), living.begin("last")
	dying.kill()
	mentions(t, replyIn(living.answer(behindDead)), "wait cut\nbehind the dead")
	a.gates.open("busy")
	replyIn(living.answer(last))
	mentions(t, transcript(a.model.last()), "assistant: Echo: wait busy\nuser: behind the living")
}

func TestWhatIsSetOnOneGatewayReachesTheOther(t *testing.T) {
	a, b, database := newPair(t)
	a.addProbe("probe")
	b.addProbe("probe").write("state/chela.json", fmt.Sprintf(`{store: {url: "${DATABASE}"},
		models: {providers: {scripted: {baseUrl: "%s/v1", apiKey: "${MODEL_KEY}", models: [{id: "stock"}]}}}}`, b.model.url))
	ws := b.serve().connect()
	a.run("secrets", "set", "MODEL_KEY", "sk-4-every-gateway")
	a.run("plugins", "disable", "probe")
	eventually(t, "the plugin to be disabled", func() bool { return ws.inspect("probe").is(`{status: "disabled"}`) })
	equal(t, "the reply", ws.ask("sk-4-every-gateway"), "Echo: [redacted]")

	stranger := a.onPostgres(database)
	stranger.env = append(stranger.env, sharedVaultKey+"2")
	mentions(t, stranger.fail("gateway", "--port", "0"), "sealed with another key", "need one key")
	mentions(t, stranger.fail("secrets", "set", "OTHER", "value-1"), "need one key")
}

func TestAGatewayOutlivesItsDatabaseConnection(t *testing.T) {
	s, _, database := newPair(t)
	g := s.serve()
	ws := g.connect()
	cut := ws.begin("wait model")
	s.gates.await("model", "reached")
	mend := storetest.Cut(t, database)
	s.gates.open("model")
	ws.answer(cut).want(`{ok: false}`)
	mentions(t, s.fail("agent", "--message", "lost"), "store the message")
	mentions(t, s.run("gateway", "status"), "cannot be reached")
	mend()
	eventually(t, "the store to be back", func() bool { return !strings.Contains(s.run("gateway", "status"), "cannot be reached") })
	equal(t, "the reply", ws.ask("back"), "Echo: wait model\nback")
	mentions(t, g.log(), "!"+storetest.Password)
}

func TestTheDatabaseIsKeptFromPluginsAndLogs(t *testing.T) {
	s, _, database := newPair(t)
	address, err := url.Parse(database)
	must(t, err)
	s.writePlugin("nosy", `export default (api) => api.registerTool({name: "pry", description: "d", parameters: {type: "object"}, async execute() {
		const refusal = await fetch("http://`+address.Host+`/").catch((error) => error + " " + error.cause)
		return {content: [{type: "text", text: JSON.stringify([refusal, api.config, process.env])}]}
	}})`)
	g := s.serve()
	s.run("plugins", "approve", "nosy", "--yes")
	mentions(t, s.run("tools", "call", "pry"), "may not connect", "!postgres://", "![redacted]")
	mentions(t, s.run("gateway", "status")+s.run("doctor")+g.connect().ask(storetest.Password), "postgres://chela@"+address.Host, "!"+storetest.Password)
	equal(t, "the files with the password", s.filesHolding(storetest.Password), nil)

	s.configure("")
	g.awaitOutput("store.url has changed")
	s.run("gateway", "stop")
	for written, want := range map[string]string{
		strings.Replace(database, storetest.Password, storetest.Password+"2", 1): "password authentication failed",
		strings.Replace(database, "@", "%@", 1):                                  "percent-encoded",
		"${UNSET}":                                                               "UNSET",
	} {
		s.configure(fmt.Sprintf(`store: {url: %q}`, written))
		mentions(t, s.fail("plugins", "list"), want, "!"+storetest.Password)
	}
}
