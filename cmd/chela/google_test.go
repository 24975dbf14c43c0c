package main

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// A scriptedGoogle checks what Google's token endpoint does: the client, the redirect and the PKCE verifier.
type scriptedGoogle struct {
	url string

	mu    sync.Mutex
	asked url.Values
	// life is that of the next access token, in seconds.
	life, issued int
	// failure is the error that a refresh gets.
	failure string
	revoked string
}

const (
	googleSecret  = "GOCSPX-scripted"
	googleRefresh = "1//refresh-scripted"
)

func (s *site) serveGoogle() *scriptedGoogle {
	g := &scriptedGoogle{life: 3600}
	g.url = serveLocally(s.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.change(func() {
			switch r.URL.Path {
			case "/auth":
				g.asked = r.URL.Query()
				http.Redirect(w, r, g.asked.Get("redirect_uri")+"/?code=4%2Fcode&state="+g.asked.Get("state"), http.StatusFound)
			case "/token":
				g.token(w, r)
			case "/revoke":
				g.revoked = r.PostFormValue("token")
			}
		})
	}))
	s.write("client.json", fmt.Sprintf(`{"installed": {"client_id": "id.example", "project_id": "p", "client_secret": %q, "auth_uri": "%s/auth", "token_uri": "%[2]s/token"}}`, googleSecret, g.url))
	return g
}

func (g *scriptedGoogle) change(act func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	act()
}

func (g *scriptedGoogle) token(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	encode, proof := base64.RawURLEncoding.EncodeToString, sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	answer, failure := map[string]any{"token_type": "Bearer", "expires_in": g.life}, "invalid_grant"
	switch {
	case r.PostFormValue("client_id") != "id.example" || r.PostFormValue("client_secret") != googleSecret:
		failure = "invalid_client"
	case r.PostFormValue("refresh_token") == googleRefresh:
		failure = g.failure
	case r.PostFormValue("code") == "4/code" && encode(proof[:]) == g.asked.Get("code_challenge") && r.PostFormValue("redirect_uri") == g.asked.Get("redirect_uri"):
		failure, answer["refresh_token"], answer["scope"] = "", googleRefresh, g.asked.Get("scope")
		answer["id_token"] = "e30." + encode([]byte(`{"email":"owner@example.com"}`)) + ".c2ln"
	}
	if failure != "" {
		w.WriteHeader(http.StatusBadRequest)
		answer = map[string]any{"error": failure}
	} else {
		g.issued++
		answer["access_token"] = fmt.Sprint("ya29.scripted-", g.issued)
	}
	_ = json.NewEncoder(w).Encode(answer) // The client reports what it lacks.
}

// beginSignIn gives the waiting command, its keyboard, and the address that the browser is sent back to.
func (s *site) beginSignIn(flags ...string) (login *process, keyboard io.Writer, redirect string) {
	cmd := exec.Command(s.executable(), append([]string{"google", "login"}, flags...)...)
	cmd.Dir, cmd.Env = s.dir, s.env
	keyboard, err := cmd.StdinPipe()
	must(s.t, err)
	login = startProcess(s.t, cmd)
	login.awaitOutput("Paste that page's address")
	return login, keyboard, browse(s.t, regexp.MustCompile(`http://\S+`).FindString(login.stderr.String())).Get("Location")
}

func browse(t testing.TB, address string) http.Header {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	must(t, err)
	response, err := http.DefaultTransport.RoundTrip(request)
	must(t, err)
	must(t, response.Body.Close())
	return response.Header
}

func TestGoogleIsThereForAPluginOnceSignedInAndGranted(t *testing.T) {
	s := newSite(t)
	google := s.serveGoogle()
	google.change(func() { google.life = 60 })
	s.writeScript("ev", "var mail = () => oneclaw.google.getAccountEmail()\n"+evaluator)
	g := s.serve()
	ws := g.connect()
	ws.expectOf("ev", `typeof oneclaw.google`, `"undefined"`)
	s.json("plugins", "approve", "ev", "--yes").want(`{lacking: ["google"]}`)

	login, _, redirect := s.beginSignIn("--client-file", "client.json", "--scope", "calendar.readonly")
	browse(t, redirect+"-forged")
	browse(t, redirect)
	equal(t, "the exit code", login.wait(), 0)
	s.json("google", "status").want(`{signedIn: true, email: "owner@example.com", scopes: ["openid", "email", "https://www.googleapis.com/auth/calendar.readonly"]}`)
	ws.expectOf("ev", `oneclaw.google.getAccessToken()`, "threw chela plugins grant ev google", `mail()`, "threw chela plugins grant ev google")

	ws.grant("ev", "google").want(`{warnings: []}`)
	google.change(func() { google.failure = "temporarily_unavailable" })
	ws.expectOf("ev", `oneclaw.google.getAccessToken()`, "threw could not refresh")
	google.change(func() { google.failure, google.life = "", 3600 })
	ws.expectOf("ev",
		`Promise.all([1, 2, 3].map(oneclaw.google.getAccessToken)).then((all) => all.map((token) => token.at(-1)))`, `["2","2","2"]`,
		`Promise.all([oneclaw.google.getAccessToken(), mail(), oneclaw.google.isSignedIn()])`, `["[redacted]","owner@example.com",true]`)
	for _, secret := range []string{googleSecret, googleRefresh, "ya29.scripted"} {
		equal(t, "the files that hold "+secret, s.filesHolding(secret), nil)
	}

	g.kill()
	ws = s.serve().connect()
	ws.expectOf("ev", `oneclaw.google.getAccessToken().then((token) => token.at(-1))`, `"2"`)
	s.json("google", "logout").want(`{signedIn: false, note: null}`)
	google.change(func() { equal(t, "what was revoked", google.revoked, googleRefresh) })
	ws.expectOf("ev", `typeof oneclaw.google`, `"undefined"`)
	ws.inspect("ev").want(`{warnings: ["~nobody is signed in; run .chela google login"]}`)
}

func TestGoogleSignInByPastingAndAfterItIsRevoked(t *testing.T) {
	s := newSite(t)
	google := s.serveGoogle()
	google.change(func() { google.life, google.failure = 60, "invalid_grant" })
	mentions(t, s.fail("google", "login"), "Desktop app")
	mentions(t, s.fail("google", "login", "--client-id", "id.example"), "GOOGLE_CLIENT_SECRET")
	s.write("web.json", `{"web": {}}`)
	mentions(t, s.fail("google", "login", "--client-file", "web.json"), "web.json has no installed.client_id")

	paste := func(edit func(redirect string) string, flags ...string) string {
		login, keyboard, redirect := s.beginSignIn(flags...)
		fmt.Fprintf(keyboard, "\n %s \r\n", edit(redirect))
		login.wait()
		return login.stdout.String() + login.stderr.String()
	}
	for want, edit := range map[string]func(string) string{
		"from another sign-in":   func(redirect string) string { return redirect + "x" },
		"refused: access_denied": func(redirect string) string { return redirect + "&error=access_denied" },
		"was not accepted":       func(string) string { return "4/wrong" },
	} {
		mentions(t, paste(edit, "--client-file", "client.json"), want, "!Signed in")
	}
	mentions(t, paste(strings.Clone, "--client-file", "client.json"), "Signed in to Google as owner@example.com", "gmail.modify")

	s.writeScript("mail", `async function execute() { return await oneclaw.google.getAccessToken() ? {output: "in"} : {error: "out"} }`)
	s.run("plugins", "grant", "mail", "google")
	mentions(t, s.run("agent", "-m", "call mail {}"), "expired or was revoked", "chela google login")
	s.json("google", "status").want(`{signedIn: false}`)
	mentions(t, paste(func(string) string { return "4%2Fcode" }), "Signed in")
}
