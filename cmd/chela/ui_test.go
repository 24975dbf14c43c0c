package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/llm/llmtest"
)

const forecastKey = "fc-kept-in-the-vault"

func button(name string) string  { return named("button", name) }
func textbox(name string) string { return named("textbox", name) }
func link(name string) string    { return named("link", name) }

func (g *gateway) signInLink() string { return parse(g.t, g.stdout.String()).text("signInLink") }

// signedIn opens the link that the gateway printed.
func (s *site) signedIn(g *gateway) *browser {
	b := s.browser()
	b.open(g.signInLink())
	b.see(textbox("Message"))
	return b
}

// visit goes to a page as a link would, and waits for its view.
func (b *browser) visit(path string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`import("/ui/assets/views.ts").then((views) => views.go(%q))`, "/ui/"+path))
}

func (b *browser) say(message string) {
	b.t.Helper()
	b.fill(textbox("Message"), message)
	b.do("press", "Enter")
	b.see("#composer textarea:placeholder-shown")
}

func (s *site) copyFolder(from, to string) { must(s.t, os.CopyFS(s.path(to), os.DirFS(from))) }

// addForecast drops in a plugin with its key set.
func (s *site) addForecast() {
	s.copyFolder("testdata/forecast", "state/extensions/forecast")
	s.run("plugins", "config", "forecast", "apiKey="+forecastKey)
}

func TestTheUIFromFirstSignInToAPairedNode(t *testing.T) {
	s := newSandboxSite(t)
	s.copyFolder("../../examples/careful-git", "state/plugins/careful-git")
	g := s.serve()
	b := s.signedIn(g)
	equal(t, "the address", b.eval("location.href").value, any(g.url+"/ui/"))

	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	must(t, archive.AddFS(os.DirFS("testdata/forecast")))
	must(t, archive.Close())
	s.write("forecast.zip", zipped.String())
	b.click(link("Plugins"))
	b.click(link("Install"))
	b.do("upload", "[name=archive]", s.path("forecast.zip"))
	b.click(button("Upload and review"))
	mentions(t, b.see("#dialog"), "Install Forecast 1.2.0?", "public internet")
	b.audit()
	b.click("#dialog >> " + button("Install"))

	// It lacks a key, so the install ends on its settings. A refusal keeps all that was typed.
	b.fill(textbox("API key (required)"), forecastKey)
	b.fill("[name='field.days']", "40")
	b.fill("[name='field.cities']", "Oslo\n 42 \n")
	b.do("choose", "[name='field.units']", "imperial")
	b.click(named("checkbox", "wind"))
	b.miss("[name='field.endpoint']")
	b.click(button("Save"))
	mentions(t, b.see(".problem:not(:empty)"), "Days ahead", "14")
	equal(t, "the input at fault", b.do("value", "[aria-invalid]:focus").value, "40")
	b.fill("[name='field.days']", "5")
	b.do("press", "Enter")
	b.see(".badge:text-is('loaded')")
	b.see("[placeholder^=Saved]:placeholder-shown")
	s.json("plugins", "config", "forecast").want(`{config: {apiKey: "[redacted]", days: 5, units: "imperial", cities: ["Oslo", "42"], alerts: {kinds: ["wind"], enabled: null}, endpoint: null}}`)

	b.click(link("Chat"))
	b.say(`call forecast {"city": "Oslo"}`)
	mentions(t, b.see(".reply:has-text('Result:')"), `"days":5`)
	b.click(".call summary")
	mentions(t, b.see(".call[open]"), `"city": "Oslo"`, `"units": "imperial"`, "s\nok")

	b.visit("plugins/careful-git?tab=access")
	mentions(t, b.see(".row pre"), "scripts/guard.sh")
	b.click(button("Approve"))
	b.see(button("Withdraw"))
	s.json("plugins", "inspect", "careful-git").want(`{items: [{approved: true}]}`)
	s.write("state/plugins/careful-git/scripts/guard.sh", "exit 0")
	s.run("plugins", "reload", "careful-git")
	b.visit("plugins/careful-git?tab=access")
	mentions(t, b.see("text=Since you approved it"), "guard.sh")

	b.click(link("Automation"))
	b.click(link("New job"))
	b.fill(textbox("Name"), "Briefing")
	b.fill("[name=expr]", "30 7 29 2 *")
	b.see("#slots :text('29 Feb')")
	b.fill("[name=message]", "wait job")
	b.click(button("Create job"))
	b.click(button("Run now"))
	b.see("#runs .badge:text-is('running')")
	s.gates.open("job")
	b.see("#runs :text('Echo: wait job')")
	b.click(link("Edit"))
	b.click(named("radio", "At an interval"))
	b.fill("[name=every]", "6h")
	b.click(button("Save"))
	b.see("text=every 6h")
	b.click(button("Pause"))
	b.see(button("Resume"))

	b.click(link("Channels"))
	b.click(button("Pair a node"))
	command := strings.Fields(b.see("#dialog pre"))
	b.eval(`document.querySelector(".qr").decode()`)
	b.click(button("Done"))
	emptySite(t, t.TempDir()).start(append(command[1:], "--name", "attic")...)
	b.see(".row:has-text('attic') .badge:text-is('connected')")

	mentions(t, b.do("received").String(), "Forecast", "!"+forecastKey, "!"+g.token, "!openai-key")
}

func TestChatInTheUIByKeyboard(t *testing.T) {
	s := newSite(t)
	s.configure(`tools: {ask: ["list"]}, agents: {list: [{id: "main"}, {id: "scout"}]}`)
	s.addForecast()
	g := s.serve()
	b := s.signedIn(g)
	keys := func(keys ...string) {
		for _, key := range keys {
			b.do("press", key)
		}
	}

	b.do("type", "/umb")
	b.see("[role=option][aria-selected=true]:has-text('/umbrella')")
	keys("Tab", "Enter")
	b.see(".reply:has-text('Take it.')")

	b.say("call list {}")
	b.see(button("Deny"))
	keys("Shift+Tab", "Shift+Tab", "Shift+Tab")
	equal(t, "the focus", b.see(":focus"), "Allow")
	keys("Enter")
	b.see(".call .badge:text-is('ok')")
	b.miss(button("Stop"))

	b.say("wait long")
	s.gates.await("long", "reached")
	b.click(button("Stop"))
	s.gates.await("long", "abandoned")
	b.miss(button("Stop"))
	b.see("text=before there was a reply")
	b.miss("text=I will take it up")

	b.do("screenshot", s.path("picture.png"))
	b.do("upload", "[name=images]", s.path("picture.png"))
	b.say("look")
	b.see(".reply:has-text('Echo: look')")
	b.eval(`document.querySelector(".mine .picture").decode()`)

	b.say("/new")
	b.miss(".picture")
	b.click(".conversation:has-text('call list')")
	b.see("text=This conversation has ended")
	b.see(".picture")

	b.do("choose", named("combobox", "Agent"), "scout")
	b.say("/status")
	b.see(".reply:has-text('scout')")
}

func TestAReplyShowsAsItIsWritten(t *testing.T) {
	s := newSite(t)
	model := serveHalves(t, s.gates, "A **bold** start", ", and the end.")
	s.write("state/chela.json", "{}")
	b := s.signedIn(s.serve())

	// With no model, the chat asks for one.
	b.click(named("radio", "Other"))
	b.fill("[name='custom.url']", serveLocally(t, http.NotFoundHandler()))
	b.click(button("Use this model"))
	b.see("text=Name the model")
	b.do("type", "halves")
	b.do("press", "Enter")
	b.see("text=nothing was saved: custom/halves: HTTP 404")
	b.fill("[name='custom.url']", model)
	b.click(button("Use this model"))
	b.see(".talk header :text('custom/halves')")

	b.say("hello")
	b.see("#draft strong:text-is('bold')")
	s.gates.open("rest")
	b.miss("#draft")
	b.see(".reply:has-text('the end')")
	b.eval(`[...document.querySelectorAll(".reply")].map((reply) => reply.innerText)`).want(`["A bold start, and the end."]`)
}

func TestOthersMarkupStaysTextInTheUI(t *testing.T) {
	const markup = `<img class=planted src=/planted onerror=alert(1)>`
	s := newSite(t)
	s.addForecast()
	manifest := "state/extensions/forecast/openclaw.plugin.json"
	s.write(manifest, strings.Replace(readFile(t, s.path(manifest)), `"Forecast"`, `"`+markup+`"`, 1))
	elsewhere := serveText(t, "")
	s.model.replyWith(
		llmtest.Reply{Calls: []llmtest.Call{{Name: "forecast", Args: `{"city": "` + markup + `"}`}}},
		llmtest.Reply{Text: markup + "\n\n![chart](" + elsewhere + "/planted.png) ![](/planted) [run](javascript:alert(1))"},
	)
	b := s.signedIn(s.serve())
	staysText := func(selector string) {
		t.Helper()
		mentions(t, b.see(selector+":has-text('planted')"), markup)
		b.eval(`document.querySelectorAll("main img[src*=planted], .planted, [href^=javascript]").length`).want("0")
	}

	b.say("hello")
	b.see(link("Image: chart"))
	b.miss("#draft")
	staysText(".reply")
	b.click(".call summary")
	staysText(".call pre:last-child")
	b.visit("plugins")
	staysText("td")
	b.visit("plugins/forecast?tab=logs")
	staysText("h1")
	staysText(".log")
	b.visit("tools/forecast")
	b.fill(textbox("City (required)"), markup)
	b.click(button("Run"))
	staysText("#result")
	mentions(t, b.do("requests").String(), "!planted")
}

func TestTheUIGrantsWhatWasDenied(t *testing.T) {
	s := newSite(t)
	s.addForecast()
	service := serveText(t, "sunny")
	b := s.signedIn(s.serve())
	try := func() {
		b.visit("tools/forecast")
		b.fill(textbox("City (required)"), "Oslo")
		b.fill(textbox("Url"), service)
		b.click(button("Run"))
	}
	try()
	b.see("text=may not")
	b.visit("plugins/forecast?tab=access")
	b.click("button:has-text('Grant net:')")
	b.see("text=granted since")
	try()
	b.see("#result .badge:text-is('ok')")

	b.visit("plugins/forecast?tab=access")
	b.click(named("switch", "On for main"))
	b.see("[aria-label='On for main'][aria-checked=false]")
	mentions(t, s.run("tools", "list"), "!forecast")
}

func TestTheUIOutlivesARestartAndNotANewToken(t *testing.T) {
	s := newSite(t)
	s.addForecast()
	g := s.serve()
	b := s.signedIn(g)
	b.visit("plugins/forecast?tab=settings")
	b.fill("[name='field.days']", "7")

	s.run("gateway", "stop")
	b.see("#offline")
	b.click(button("Save"))
	b.see("text=nothing was sent")
	g = s.serve("--port", g.url[strings.LastIndex(g.url, ":")+1:])
	b.miss("#offline")
	b.excuse("WebSocket connection to", "ERR_CONNECTION_REFUSED")
	b.click(button("Save"))
	b.see("#toasts :text('Saved.')")
	s.json("plugins", "config", "forecast").want(`{config: {days: 7}}`)

	const token = "a-new-token-of-good-length"
	s.reconfigure(g, `gateway: {auth: {token: "`+token+`"}}`)
	b.click(link("Traces"))
	b.fill(textbox("Gateway token"), g.token)
	b.do("press", "Enter")
	b.see("text=token is wrong")
	b.audit()
	b.fill(textbox("Gateway token"), token)
	b.do("press", "Enter")
	b.see("text=No traces yet")

	b.click(button("Sign out"))
	b.see(textbox("Gateway token"))
	b.open(s.json("ui").text("url"))
	b.see(textbox("Message"))
	b.excuse("401")
}
