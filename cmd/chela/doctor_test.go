package main

import (
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/chela-gateway/chela/internal/llm/llmtest"
)

// doctor checks the exit code, and gives the first finding of each area.
func (s *site) doctor(code int) doc {
	s.t.Helper()
	p := s.start("doctor", "--json")
	equal(s.t, "the exit code of doctor", p.wait(), code)
	findings, first := parse(s.t, p.stdout.String()).at("findings"), map[string]any{}
	for i, area := range findings.pluck("area") {
		if first[area] == nil {
			first[area] = findings.value.([]any)[i]
		}
	}
	return doc{s.t, first}
}

func TestDoctorPassesAHealthySite(t *testing.T) {
	s := newSandboxSite(t).addProbe("probe")
	s.env = append(s.env, "CHELA_SANDBOX=no-namespaces")
	const healthy = `{config: {level: "ok"}, "plugin probe": {level: "ok", message: "loaded"}, model: {level: "ok", message: "~scripted/stock answered"},
		files: {level: "ok"}, sandbox: {level: "ok", message: "~no-namespaces"}}`
	s.doctor(0).want(healthy)
	s.serve()
	s.doctor(0).want(healthy)
	mentions(t, s.run("doctor"), "ok    model")
}

func TestDoctorNamesEachFaultWithItsFix(t *testing.T) {
	s := newSandboxSite(t)
	s.configure(`gatway: {}`)
	s.writePlugin("broken", `throw new Error("no good")`)
	s.writePlugin("wanting", `export default (api) => api.on("message_received", () => {})`)
	s.model.follow(func(llmtest.Request) llmtest.Reply { return refusal(http.StatusUnauthorized, "wrong key") })
	s.serve()
	must(t, os.Chmod(s.path("state/token"), 0o644))
	findings := s.doctor(1).want(`{
		config: {level: "warn", message: "~gatway", fix: "~chela.json"},
		"plugin broken": {level: "fail", message: "~no good", fix: "~chela plugins disable broken"},
		"plugin wanting": {level: "warn", message: "~chela plugins grant wanting conversation"},
		model: {level: "fail", message: "~wrong key", fix: "~scripted/stock"},
		files: {level: "fail", message: "~token is open to other users"}}`)

	must(t, exec.Command("sh", "-c", findings.text("files.fix")).Run())
	s.doctor(1).want(`{files: {level: "ok"}}`)
}

func TestDoctorWorksWhenTheConfigDoesNotParse(t *testing.T) {
	s := newSite(t)
	s.write("state/chela.json", "{models: ")
	s.doctor(1).want(`{config: {level: "fail", message: "~chela.json"}, files: {}, sandbox: {}}`)
}

func TestDoctorNamesAConfigWithAnotherEnding(t *testing.T) {
	s := newSandboxSite(t)
	must(t, os.Remove(s.path("state/chela.json")))
	s.write("state/chela.json5", `{tools: {deny: ["exec"]}}`)
	s.doctor(0).want(`{config: {level: "warn", message: "~chela.json5 is not read"}}`)
}
