package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestTheUIInstallsFromAMarketplaceAndKeepsItCurrent(t *testing.T) {
	f := newForge(t)
	f.commit("shop", "plugins/near", skillBundle("near"))
	f.commit("shop", "", map[string]string{marketplaceFile: `{"name": "shop", "plugins": [{"name": "near", "source": "./plugins/near", "description": "Reviews pull requests."}]}`})
	f.useMarketplaces(f.url + "/shop")
	f.registry.Publish("teller@1.0.0", "", teller(`"from npm"`))
	b := f.signedIn(f.serve())
	install := func() {
		b.click("#dialog >> " + button("Install"))
		b.see(button("Uninstall"))
	}

	b.visit("install")
	b.fill(textbox("Source"), "teller@latest")
	b.click(button("Fetch and review"))
	install()
	b.click(button("Uninstall"))
	b.click("#confirm >> " + button("Uninstall"))
	b.click(link("Install a plugin"))
	b.fill("[name=query]", "pull requests")
	b.click(button("Search"))
	b.click(button("Review"))
	install()
	b.click(button("Save a copy"))
	b.see("text=The copy is in the workspace")
	mentions(t, readFile(t, f.path("state/workspace/skills/near/SKILL.md")), "Be brief.")

	f.commit("shop", "plugins/near", skillBundle("nearer"))
	b.visit("plugins")
	b.click(button("Export"))
	b.see("#dialog :text('skills/near/SKILL.md')")
	b.click(button("Close"))
	b.click(button("Check for updates"))
	b.click(button("Review"))
	b.see("text=Changed files: 1")
	install()
	b.see("text=near:nearer")

	b.visit("skills")
	b.fill(textbox("Source"), "server-health")
	b.click(button("Review"))
	b.click("#dialog >> " + button("Install"))
	b.see("tr:has-text('server-health') button")
}

func TestTheUISetsCredentialsAndLetsAStrangerIn(t *testing.T) {
	s, telegram := newSite(t), newTelegram(t)
	s.configure(fmt.Sprintf(`channels: {telegram: {apiRoot: %q}}`, telegram.url))
	s.write("state/plugins/mail/plugin.js", `function execute() { return {output: "sent"} }`)
	s.write("state/plugins/mail/plugin.json", `{"id": "mail", "name": "Mail", "version": "1", "tools": [{"name": "mail", "description": "Sends", "parameters": {}}], "credentials": [
		{"key": "service", "label": "Service", "options": ["post", "pigeon"]}, {"key": "word", "label": "Pass phrase", "scopedBy": "service"}]}`)
	b := s.signedIn(s.serve())

	b.visit("plugins/mail?tab=settings")
	b.do("choose", "[name='field.service']", "pigeon")
	b.fill("[type=password][name='field.pigeon_word']", "coo-coo-secret")
	b.click(button("Save"))
	b.see("[placeholder^=Saved]:placeholder-shown")
	// A save leaves alone what it did not edit, even if that has changed meanwhile.
	s.run("plugins", "config", "mail", "service=post")
	b.fill("[name='field.post_word']", "stamp-secret")
	b.click(button("Save"))
	b.see("[name='field.post_word'][placeholder^=Saved]")
	s.json("plugins", "config", "mail").want(`{config: {service: "post", pigeon_word: "[redacted]"}}`)

	b.visit("channels")
	if !b.eval(`document.querySelector("#add-channel").open`).is("true") {
		b.click("text=Add a channel")
	}
	b.fill("[name='telegram.botToken']", telegram.tokens["botToken"])
	b.click(button("Add"))
	b.see(".row:has-text('telegram') .badge:text-is('connected')")
	b.see("code:text-is('" + pairingCode.FindStringSubmatch(strings.TrimSpace(telegram.ask(telegram.cat, "hello")))[1] + "')")
	b.click(button("Let in"))
	b.miss(button("Let in"))
	equal(t, "the reply", telegram.ask(telegram.cat, "again"), "Echo: again")
	mentions(t, b.do("received").String(), "Pass phrase (pigeon)", "!-secret")
}

func TestAKeyAloneAddsAModel(t *testing.T) {
	s := newSite(t)
	s.write("state/chela.json", "{}")
	refuser := serveLocally(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "a-wrong-key is not a key", http.StatusUnauthorized)
	}))
	ws := s.serve().connect()
	ws.result("models.add", `{provider: "anthropic", apiKey: "a-key-for-the-vault"}`).want(`{default: "~^anthropic/"}`)
	ws.result("models.add", `{provider: "ollama", model: "small"}`).want(`{default: "ollama/small"}`)
	ws.call("models.add", `{provider: "mine", model: "small"}`).want(`{error: {message: "~server's address"}}`)
	ws.call("models.add", fmt.Sprintf(`{provider: "mine", model: "small", baseUrl: %q, apiKey: "a-wrong-key", check: true}`, refuser)).
		want(`{error: {message: "~nothing was saved: mine/small: HTTP 401: .redacted. is not a key"}}`)
	ws.result("models.list", `{}`).want(`{default: "ollama/small"}`)
	equal(t, "the files that hold the key", s.filesHolding("a-key-for-the-vault"), nil)
}

func TestAModelsKeyGoesToItsOwnAddressAlone(t *testing.T) {
	s := newSite(t)
	s.write("state/chela.json", fmt.Sprintf(`{models: {providers: {
		scripted: {baseUrl: "%s/v1", apiKey: "openai-key"},
		anthropic: {headers: {"X-Team-Key": "the-teams-key"}},
	}}}`, s.model.url))
	other := serveLocally(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the other server got %q", r.Header.Get("Authorization"))
	}))
	ws := s.serve().connect()
	add := func(provider, address, members string) doc {
		return ws.call("models.add", fmt.Sprintf(`{provider: %q, model: "small", baseUrl: %q, %s}`, provider, address, members))
	}
	add("mine", s.model.url+"/v1", `apiKey: "the-first-key"`).want(`{ok: true}`)
	add("mine", s.model.url+"/v1", `check: true`).want(`{ok: true}`)
	add("mine", other, `check: true`).want(`{error: {message: "~is for another address"}}`)
	add("mine", other, ``).want(`{error: {message: "~is for another address"}}`)
	add("anthropic", other, `apiKey: "its-own-key", check: true`).want(`{error: {message: "~headers that anthropic has"}}`)
	add("scripted", other, `check: true`).want(`{ok: true}`) // The file's address wins.

	// With no address, the provider's usual one comes back.
	add("openai", other, `apiKey: "the-other-key"`).want(`{ok: true}`)
	add("openai", "", `apiKey: "the-real-key", check: true`).want(`{ok: true}`)
}
