package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// serveHalves is a model that holds the second half of its reply at the gate "rest".
func serveHalves(t testing.TB, gates *gates, first, second string) string {
	return serveLocally(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const chunk = "data: {\"choices\": [{\"delta\": {\"content\": %q}, \"finish_reason\": %s}]}\n\n"
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, chunk, first, "null")
		_ = http.NewResponseController(w).Flush()
		gates.pass(r.Context(), "rest")
		fmt.Fprintf(w, chunk+"data: [DONE]\n\n", second, `"stop"`)
	}))
}

func (g *gateway) useCode(code string, headers ...string) response {
	return g.request("POST /ui/sign-in", "code="+code, append(headers, "Authorization:", "Content-Type: application/x-www-form-urlencoded")...)
}

func TestASignInIsForTheUIsOwnPagesAlone_D1(t *testing.T) {
	s := newSite(t)
	s.configure(`gateway: {controlUi: {allowedOrigins: ["https://friend.test"]}}`)
	g := s.serve()
	_, code, _ := strings.Cut(g.signInLink(), "#code=")
	mentions(t, readFile(t, s.path("state/logs/gateway.log"))+s.run("gateway", "status", "--json"), "!"+code)

	g.useCode(code, "Origin: https://friend.test").status(403)
	signedIn := g.useCode(code)
	g.useCode(code).want(200, `{error: "~has been used", key: null}`)
	mentions(t, signedIn.Header.Get("Set-Cookie"), "HttpOnly", "SameSite=Strict", "Path=/ui/")
	cookie := "Cookie: " + signedIn.Cookies()[0].Name + "=" + signedIn.Cookies()[0].Value
	key := "Chela-Key: " + signedIn.want(200, `{}`).text("key")
	send := func(route string, headers ...string) response {
		const form = "--x\r\nContent-Disposition: form-data; name=params\r\n\r\n{}\r\n--x--\r\n"
		return g.request(route, form, append(headers, "Authorization:", "Content-Type: multipart/form-data; boundary=x")...)
	}

	page := send("GET /ui/system", cookie, key).status(200)
	mentions(t, page.body, s.path("state"))
	mentions(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'", "!unsafe")
	mentions(t, send("GET /ui/system", cookie).status(200).body, "!"+s.path("state"))
	send("GET /ui/system", key).status(401)
	send("GET /ui/system", cookie, key, "Host: elsewhere.test").status(403)
	send("POST /ui/do/call/status", cookie, key).want(200, `{error: null}`)
	send("POST /ui/do/call/status", cookie).status(401)
	send("POST /api/status", cookie, key).status(401)
	for _, origin := range []string{"null", "https://friend.test", "http://127.0.0.1:1"} {
		send("POST /ui/do/call/status", cookie, key, "Origin: "+origin).status(403)
		g.request("GET /ui/live", "", cookie, "Origin: "+origin, "Connection: Upgrade", "Upgrade: websocket",
			"Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==").status(403)
	}

	send("POST /ui/do/sign-out", cookie, key).status(200)
	send("GET /ui/system", cookie, key).status(401)
}

func TestWrongSignInCodesCountAsFailedLogins_D3(t *testing.T) {
	g := newSite(t).serve()
	eventually(t, "a lockout", func() bool {
		g.useCode("wrong")
		return g.request("GET /api/status", "").StatusCode == http.StatusTooManyRequests
	})
	// A link comes from the owner's terminal, so a guesser cannot shut them out.
	_, code, _ := strings.Cut(g.signInLink(), "#code=")
	g.useCode(code).want(200, `{key: "~."}`)
}

func TestAPluginsPageCannotUseTheSignIn(t *testing.T) {
	s := newSite(t)
	s.writePlugin("page", `export default (api) => api.registerHttpRoute({path: "/page", auth: "plugin", handler(req, res) {
		res.setHeader("Content-Type", "text/html");
		res.setHeader("Content-Security-Policy", "default-src * 'unsafe-inline'");
		res.end("<link rel=icon href=data:,><p>cookie: " + req.headers.cookie);
	}});`)
	g := s.serve()
	b := s.signedIn(g)
	b.open(g.url + "/page")
	equal(t, "what the plugin got", b.see("p"), "cookie: undefined")
	b.eval(`Promise.allSettled([
		(async () => localStorage.getItem("key"))(),
		(async () => document.cookie)(),
		fetch("/ui/do/sign-out", {method: "POST", credentials: "include", body: new FormData()}),
	]).then((tries) => tries.map((one) => one.status))`).want(`["rejected", "rejected", "rejected"]`)
	b.open(g.url)
	b.see(textbox("Message"))
	b.excuse("CORS", "Failed to load resource")
}
