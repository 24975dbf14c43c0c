package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// guessesAllowed is how many wrong tokens lock an address out.
const guessesAllowed = 10

var (
	guardedRoutes = []string{"POST /tools/invoke", "POST " + completions, "GET /v1/models", "GET /plugins/any/path"}
	upgrade       = []string{"Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg=="}
)

func TestOtherSitesPagesAreRefused_D1(t *testing.T) {
	s := newSite(t)
	s.configure(`gateway: {allowedHosts: ["chela.test"], controlUi: {allowedOrigins: ["https://friend.test"]}}`)
	g := s.serve()
	for header, advice := range map[string]string{
		"Origin: https://stranger.test":             "allowedOrigins",
		"Origin: https://friend.test.stranger.test": "allowedOrigins",
		"Origin: http://127.0.0.1:1":                "allowedOrigins",
		"Origin: null":                              "allowedOrigins",
		"Host: stranger.test":                       "allowedHosts",
	} {
		refused := fmt.Sprintf(`{error: {type: "forbidden", message: "~%s"}}`, advice)
		g.request("GET /", "", append(slices.Clone(upgrade), header)...).want(403, refused)
		g.post("/tools/invoke", `{tool: "list"}`, header).want(403, refused)
	}
	for _, header := range []string{"Origin: " + g.url, "Origin: https://friend.test", "Host: chela.test", "Host: localhost"} {
		g.post("/tools/invoke", `{tool: "list"}`, header).status(200)
	}
	mentions(t, statusLine(t, g.sendRaw("GET /", "", append(slices.Clone(upgrade), "Origin: https://friend.test")...)), "101")
}

func TestLoopbackNeedsTheTokenFromTheFirstStart_D2(t *testing.T) {
	s := newSite(t)
	g := s.serve()
	for _, route := range guardedRoutes {
		g.request(route, "{}", "Authorization:", "X-Forwarded-For: 127.0.0.1").want(401, `{error: {type: "unauthorized", message: "Unauthorized"}}`)
	}
	g.request("GET /v1/models?token="+g.token, "", "Authorization:").status(401)
	g.request("GET /healthz", "", "Authorization:").want(200, `{ok: true, status: "live"}`)
	g.request("GET /readyz", "", "Authorization:").want(200, `{ready: true, failing: []}`)

	mentions(t, g.log()+g.stdout.String(), "!"+g.token)
	info, err := os.Stat(s.path("state/token"))
	if must(t, err); runtime.GOOS != "windows" {
		equal(t, "the token file's mode", info.Mode().Perm(), 0o600)
	}
	s.run("gateway", "stop")
	s.configure(`gateway: {auth: {mode: "none"}}`)
	mentions(t, s.fail("gateway", "--port", "0"), "always needs a token")
}

func TestForwardedAddressCountsOnlyFromANamedProxy_D2(t *testing.T) {
	s := newSite(t)
	s.configure(`gateway: {trustedProxies: ["127.0.0.1"]}`)
	g := s.serve()
	for i := range guessesAllowed {
		g.request("GET /v1/models", "", "Authorization: Bearer wrong", fmt.Sprintf("X-Forwarded-For: 198.51.100.%d, 192.0.2.1", i)).status(401)
	}
	g.request("GET /v1/models", "", "X-Forwarded-For: ::ffff:192.0.2.1").status(429)
	g.request("GET /v1/models", "", "X-Forwarded-For: 192.0.2.2").status(200)
}

func TestFailedLoginsCountAcrossAllRoutes_D3(t *testing.T) {
	s := newSite(t)
	g := s.serve()
	for i := range guessesAllowed / 2 {
		g.request(guardedRoutes[i%len(guardedRoutes)], "{}", "Authorization: Bearer wrong", fmt.Sprint("X-Forwarded-For: 192.0.2.", i)).status(401)
		g.request("GET /v1/models", "").status(200) // A good login in between clears nothing.
		_, answer := g.tryConnect(`auth: {token: "wrong"}`)
		answer.want(`{error: {details: {code: "AUTH_TOKEN_MISMATCH"}}}`)
	}
	locked := g.request("GET /v1/models", "").status(429)
	equal(t, "whether it says when to retry", locked.Header.Get("Retry-After") != "", true)
	_, answer := g.tryConnect()
	answer.want(`{ok: false, error: {details: {code: "AUTH_RATE_LIMITED"}}}`)
	s.json("gateway", "status").want(`{running: true}`)
}

func TestChangingTheTokenDropsItsClients(t *testing.T) {
	s := newSite(t)
	g := s.serve()
	ws := g.connect()
	s.configure(`gateway: {auth: {token: "a-new-token"}}`)
	ws.closeCode()
	g.request("GET /v1/models", "").status(401)
	g.token = "a-new-token"
	g.connect().result("health", `{}`)
}

func statusLine(t *testing.T, conn io.Reader) string {
	t.Helper()
	line, err := bufio.NewReader(conn).ReadString('\n')
	must(t, err)
	return line
}

func TestBodiesAndFramesHaveSizeCaps_D10(t *testing.T) {
	g := newSite(t).addProbe("probe").serve()
	token := "Authorization: Bearer " + g.token
	const huge, overInvoke = "Content-Length: 1000000000", 2<<20 + 1
	// None of these bodies is ever finished, so an answer shows that the gateway did not wait for it.
	mentions(t, statusLine(t, g.sendRaw("POST /tools/invoke", "", huge)), "401")
	mentions(t, statusLine(t, g.sendRaw("POST /tools/invoke", "", huge, token)), "413")
	mentions(t, statusLine(t, g.sendRaw("POST "+completions, "", huge, token)), "413")
	chunk := fmt.Sprintf("%x\r\n%s\r\n", overInvoke, strings.Repeat(" ", overInvoke))
	mentions(t, statusLine(t, g.sendRaw("POST /tools/invoke", chunk, "Transfer-Encoding: chunked", token)), "413")
	mentions(t, statusLine(t, g.sendRaw("GET /healthz", "", "Padding: "+strings.Repeat("x", 80<<10))), "431")

	padded := fmt.Sprintf(`{padding: %q}`, strings.Repeat("x", 64<<10))
	stranger := g.dial()
	stranger.send("connect", padded)
	equal(t, "the close code before login", stranger.closeCode(), 1009)
	g.connect().result("probe.echo", padded).want(padded)
}

func TestAShortTokenIsForThisMachineAlone(t *testing.T) {
	s := newSite(t)
	for _, reach := range []string{`bind: "lan"`, `publicUrl: "https://chela.example"`, `trustedProxies: ["127.0.0.1"]`} {
		s.configure(`gateway: {auth: {token: "hunter2"}, ` + reach + `}`)
		mentions(t, s.fail("gateway", "--port", "0"), "gateway.auth.token in the config has under 16 characters", "!hunter2")
	}
	s.configure(`gateway: {auth: {token: "hunter2"}}`)
	p := s.start("gateway", "--port", "0")
	p.awaitOutput("has under 24 characters")
	s.run("gateway", "status")
}
