package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
)

func TestOneClawFileSystem(t *testing.T) {
	s := newSite(t)
	s.configure(`agents: {entries: {main: {}, other: {workspace: "other"}}}`)
	s.write("state/workspace2/private", canary)
	s.write("state/workspace/big", strings.Repeat("x", 8<<20+1))
	must(t, os.Symlink("../workspace2", s.path("state/workspace/out")))
	s.writeScript("ev", evaluator)
	ws := s.serve().connect()
	ws.expectOf("ev",
		`fs.writeFile("d/b/é.txt", "é a a")`, `6`,
		`fs.appendFile("d/b/é.txt", "!")`, `1`,
		`fs.appendFile("d/new/log", "")`, `0`,
		`fs.editFile("d/b/é.txt", "a", "$&")`, `"ok"`,
		`fs.readFile("d/b/é.txt")`, `"é $& a!"`,
		`fs.readFileBase64("./d/b/../b/é.txt")`, `"w6kgJCYgYSE="`,
		`fs.writeFile("d/C", ""), fs.writeFile("d/a", ""), fs.listFiles("d")`, `"a\nb/\nC\nnew/"`,
		`fs.readDir("d")`, `"C\na\nb/\nb/é.txt\nnew/\nnew/log"`,
		`fs.listFiles("").includes("d/")`, `true`,
		`["d", "d/a", "d/z", "d/a/z"].map(fs.exists)`, `[true,true,false,false]`,
		`["d/new", "d/new/log", "d/new", "d/new"].map(fs.deleteFile)`, `[false,true,true,false]`,

		`fs.editFile("d/a", "z", "y")`, `threw not in d/a`,
		`fs.readFile("d/z")`, `threw d/z: no such file`,
		`fs.readFile("d")`, `threw not a regular file`,
		`fs.readFile("big")`, `threw over 8 MiB`,
		`fs.listFiles("d/a")`, `threw not a folder`,
		`fs.readDir("z")`, `threw no such file`,
		`fs.writeFile("n", 1)`, `threw content must be a string`,
		`fs.exists("/d")`, `threw outside the workspace`,
		`fs.readFile("../workspace2/private")`, `threw outside the workspace`,
		`fs.readFile("out/private")`, `threw escapes`,
		`fs.writeFile("out/private", "")`, `threw out/private`,
		`__chela.builtin("fs").readFileSync("d/a")`, `threw unknown method`,
	)
	equal(t, "the file outside", readFile(t, s.path("state/workspace2/private")), canary)

	// A call from another workspace must not move the files of one that is under way.
	ws.grant("ev", netGrant(s.gates.url))
	slow := ws.beginCall("ev", fmt.Sprintf(`{code: 'http.get("%s/slow").then(() => fs.writeFile("whose", "main"))'}`, s.gates.url))
	s.gates.await("slow", "reached")
	other := ws.send("tools.invoke", `{name: "ev", agentId: "other", args: {code: 'fs.writeFile("whose", "other")'}}`)
	ws.inspect("ev")
	s.gates.open("slow")
	ws.outcome(slow)
	ws.answer(other)
	equal(t, "the two files", readFile(t, s.path("state/workspace/whose"))+" "+readFile(t, s.path("state/other/whose")), "main other")

	s.run("plugins", "revoke", "ev", "workspace")
	ws.expectOf("ev", `fs.exists("d")`, "threw chela plugins grant ev workspace")
}

func serveMirror(t *testing.T, elsewhere string) string {
	routes := http.NewServeMux()
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s|%s|%s|%s", r.Method, r.Header.Get("Content-Type"), r.Header.Get("X-Key"), body)
	})
	routes.HandleFunc("/odd", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=iso-8859-1")
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, "\xe9\x01\\\"")
	})
	routes.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "half")
	})
	routes.HandleFunc("/form", func(w http.ResponseWriter, r *http.Request) {
		var parts []string
		form, _ := r.MultipartReader()
		for part, err := form.NextPart(); err == nil; part, err = form.NextPart() {
			body, _ := io.ReadAll(part)
			parts = append(parts, strings.Join([]string{part.FormName(), part.FileName(), part.Header.Get("Content-Type"), string(body)}, "|"))
		}
		_ = json.NewEncoder(w).Encode(parts) // The test sees what is missing.
	})
	routes.Handle("/moved", http.RedirectHandler("/", http.StatusTemporaryRedirect))
	routes.Handle("/away", http.RedirectHandler(elsewhere, http.StatusFound))
	return serveLocally(t, routes)
}

func TestOneClawHTTP(t *testing.T) {
	s := newSite(t)
	elsewhere := serveText(t, canary)
	s.writeScript("ev", fmt.Sprintf("var url = %q\n%s", serveMirror(t, elsewhere), evaluator))
	s.serve().connect().expectOf("ev",
		`http.get(url)`, `"GET|||"`,
		`http.delete(url)`, `"DELETE|||"`,
		`http.post(url + "/moved", "{}")`, `"POST|application/json||{}"`,
		`http.put(url, "a", "text/plain")`, `"PUT|text/plain||a"`,
		`http.patch(url, "é")`, `"PATCH|application/json||é"`,
		`http.post(url, {})`, `threw body must be a string`,
		`http.request("get", url, "", "application/json", {"x-key": 7})`, `"GET||7|"`,
		`http.request("post", url, "a=1", null, {"content-type": "text/csv"})`, `"POST|text/csv||a=1"`,
		`http.get(url + "/odd")`, `"é\u0001\\\""`,
		`http.fetch("GET", url + "/odd").then(JSON.parse).then((r) => [r.status, r.headers["content-length"], r.body, "error" in r])`, `[404,"4","é\u0001\\\"",false]`,
		`http.get("nonsense").then((body) => body.startsWith("Error: "))`, `true`,
		`http.fetch("GET", url + "/away").then(JSON.parse).then((r) => [r.status, r.body, r.error.includes("chela plugins grant ev net:")])`, `[0,"",true]`,
		`Promise.all(Array.from({length: 600}, () => http.get(url))).then((all) => new Set(all).size)`, `1`,

		`http.downloadToFile(url, "in/a.txt", {"X-Key": "k"}).then(JSON.parse)`, `{"contentType":"text/plain; charset=utf-8","path":"in/a.txt","size":7}`,
		`http.downloadToFile(url + "/odd", "in/a.txt")`, `threw 404`,
		`http.downloadToFile(url + "/cut", "in/a.txt")`, `threw unexpected EOF`,
		`http.downloadToFile(url, "../a.txt")`, `threw outside the workspace`,
		`[fs.listFiles("in"), fs.readFile("in/a.txt")]`, `["a.txt","GET||k|"]`,
		`http.uploadFile(url, "in/a.txt")`, `"POST|application/octet-stream||GET||k|"`,
		`http.uploadFile(url, "../chela.json")`, `threw outside the workspace`,
		`http.uploadMultipart(url + "/form", [{name: "f", filePath: "in/a.txt", body: "no"}, {name: "none"}, {name: "m\r\n", body: "{}", contentType: "application/json"}]).then(JSON.parse)`,
		`["f|a.txt|application/octet-stream|GET||k|","m%0D%0A||application/json|{}"]`,
	)
}

func TestOneClawCredentialsAreItsOwn(t *testing.T) {
	s := newSite(t)
	lan := serveText(t, "reached")
	s.writeScript("ev", evaluator, `credentials: [{key: "pin", label: "PIN"}, {key: "base_url", label: "URL"},
		{key: "service", label: "Service", options: ["alpha", "beta"]}, {key: "code", label: "Code", scopedBy: "service"}]`)
	s.writeScript("other", evaluator)
	g := s.serve()
	ws := g.connect()
	mentions(t, s.fail("plugins", "config", "ev", "service=gamma"), "alpha")
	s.json("plugins", "config", "ev", "pin=0123", "service=beta", "beta_code="+canary).want(`{config: {pin: "[redacted]", service: "beta", beta_code: "[redacted]"}}`)
	ws.expectOf("ev",
		`Promise.all(["pin", "service", "beta_code", "unset"].map(credentials.get))`, `["0123","beta","[redacted]",null]`,
		`credentials.save("pin", "4567")`, `undefined`,
		`credentials.save("a.b", "kept")`, `undefined`,
		`credentials.save("gone", "x").then(() => credentials.delete("gone")).then(() => credentials.delete("service"))`, `undefined`,
		`credentials.save("refresh_token", "R0tated-" + "t0ken")`, `undefined`,
		`credentials.save("big", "x".repeat(70000))`, `threw 64 KiB`,
		fmt.Sprintf(`credentials.save("base_url", %q)`, lan), `undefined`,
	)
	ws.expectOf("other", `Promise.all(["pin", "a.b", "ev.pin"].map(credentials.get))`, `[null,null,null]`)
	equal(t, "the files that hold a secret", append(s.filesHolding(canary), s.filesHolding("R0tated-t0ken")...), nil)

	g.kill()
	ws = s.serve().connect()
	ws.expectOf("ev", `Promise.all(["pin", "a.b", "gone", "service", "refresh_token"].map(credentials.get))`, `["4567","kept",null,null,"[redacted]"]`)
	const visit = `credentials.get("base_url").then(http.get)`
	mentions(t, ws.evaluate("ev", visit), "may not connect")
	s.run("plugins", "config", "ev", "pin=8888", "base_url="+lan)
	ws.expectOf("ev", `credentials.get("pin")`, `"8888"`, visit, `"reached"`)
}

func TestOneClawProviderKeyNeedsItsGrant(t *testing.T) {
	s := newSite(t)
	s.writeScript("ev", evaluator)
	s.writeScript("maps", `async function execute() {
		const key = await oneclaw.credentials.getProviderKey("GoogleMaps")
		return key ? {output: key.length + " " + key} : {error: "See Settings."}
	}`)
	s.run("secrets", "set", "GOOGLEMAPS_API_KEY", canary)
	ws := s.serve().connect()
	ws.inspect("maps").want(`{lacking: ["provider:googlemaps"]}`)
	s.run("plugins", "approve", "maps", "--yes")
	mentions(t, ws.invoke("maps", `{}`), "See Settings.", "chela plugins grant maps provider:googlemaps")
	for _, g := range []string{"provider:googlemaps", "provider:GoogleMaps", "env:GOOGLEMAPS_API_KEY"} {
		ws.grant("maps", g).want(`{lacking: []}`)
		equal(t, "its answer with "+g, ws.invoke("maps", `{}`), fmt.Sprint(len(canary), " [redacted]"))
		s.run("plugins", "revoke", "maps", g)
	}
	const keys = `Promise.all(["Scripted", "GoogleMaps", "GOOGLEMAPS_API_KEY", "plugin.maps.key", "?"].map(credentials.getProviderKey)).then((all) => all.map(Boolean))`
	ws.expectOf("ev", keys, `[false,false,false,false,false]`)
	ws.grant("ev", "provider:scripted")
	ws.expectOf("ev", keys, `[true,false,false,false,false]`)
}
