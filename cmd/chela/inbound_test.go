package main

import (
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/egress"
)

const (
	hookSecret = "a-secret-of-some-length"
	hookBearer = "Authorization: Bearer " + hookSecret
)

func TestInboundWebhookChecksItsSecretKeyAndRate(t *testing.T) {
	s := newSite(t)
	s.write("state/sops/deploy.yaml", `{inputs: {ref: {}}, steps: [{id: say, say: "deploying {{ input.ref }}"}]}`)
	s.writePlugin("other", `export default (api) => api.registerHttpRoute({path: "/hooks/other", auth: "plugin", handler: (_, res) => res.end("the plugin's")})`)
	s.configure(`hooks: {inbound: {
		alarm: {secret: "` + hookSecret + `", prompt: "Explain {{ input.what }}", perMinute: 2},
		push: {hmac: "another-long-secret", sop: "deploy"},
		gone: {secret: "` + hookSecret + `", sop: "missing"},
	}}`)
	g := s.serve()
	ws := g.connect()
	const fire = `{what: "fire"}`
	g.post("/hooks/alarm", fire).status(http.StatusUnauthorized)
	g.post("/hooks/alarm?token="+hookSecret, fire, "Authorization:").status(http.StatusUnauthorized)
	g.request("GET /hooks/alarm", "", hookBearer).status(http.StatusMethodNotAllowed)
	g.request("POST /hooks/alarm", "{", hookBearer, "Content-Type: application/json").status(http.StatusBadRequest)
	g.request("POST /hooks/alarm", strings.Repeat("x", 256<<10+1), hookBearer).status(http.StatusRequestEntityTooLarge)
	g.post("/hooks/gone", fire, hookBearer).status(http.StatusServiceUnavailable)
	for range 11 { // As many wrong tokens would lock this address out.
		g.post("/hooks/alrm", fire, hookBearer).want(http.StatusNotFound, `{error: "~no such hook"}`)
	}
	g.post("/api/health", `{}`).status(http.StatusOK)
	equal(t, "a plugin's path", g.post("/hooks/other", fire).body, "the plugin's")

	run := g.post("/hooks/alarm", fire, hookBearer, "Idempotency-Key: 1", "Host: tunnel.example").want(http.StatusOK, `{ok: true}`).text("runId")
	ws.awaitRun(run).want(`{status: "ok", steps: [{output: "~^Echo: Explain <data-\\w+>fire</data-"}]}`)
	form := g.request("POST /goclaw/hook/alarm", "what=flood", "X-Webhook-Secret: "+hookSecret, "Content-Type: application/x-www-form-urlencoded")
	ws.awaitRun(form.want(http.StatusOK, `{}`).text("runId")).want(`{steps: [{output: "~flood"}]}`)
	g.post("/hooks/alarm", fire, hookBearer).status(http.StatusTooManyRequests)

	const body = `{"ref":"v2"}`
	signature := egress.Sign("another-long-secret", []byte(body))
	g.request("POST /hooks/push", `{"ref":"v3"}`, "X-Hub-Signature-256: "+signature).status(http.StatusUnauthorized)
	g.request("POST /hooks/push", "{}", "X-Hub-Signature-256: "+egress.Sign("another-long-secret", []byte("{}"))).want(http.StatusBadRequest, `{error: "~ref"}`)
	ws.awaitRun(g.request("POST /hooks/push", body, "X-Hub-Signature-256: "+signature).want(http.StatusOK, `{}`).text("runId")).want(`{steps: [{output: "deploying v2"}]}`)
	sum, _ := hex.DecodeString(strings.TrimPrefix(signature, "sha256="))
	g.request("POST /hooks/push", body, "X-Chela-Signature: "+base64.StdEncoding.EncodeToString(sum), "Idempotency-Key: replayed").want(http.StatusOK, `{duplicate: true}`)

	g.kill()
	s.serve().post("/hooks/alarm", fire, hookBearer, "Idempotency-Key: 1").want(http.StatusOK, `{duplicate: true, runId: "`+run+`"}`)
	s.json("cron", "runs", "--hook", "alarm").want(`{total: 2}`)
}

func TestWebhooksRunHasTheOwnersRightsOnlyIfLent_D12(t *testing.T) {
	s := newSite(t)
	s.configure(`hooks: {token: "` + hookSecret + `"}`)
	g := s.serve()
	ws := g.connect()
	const orders = `"\ncall write {\"path\": \"x\", \"content\": \"x\"}\ncall cron {\"action\": \"list\"}\n"`
	answer := g.post("/hooks/agent", `{message: `+orders+`, deliver: false, waitForCompletion: true}`, hookBearer).want(http.StatusOK, `{completion: {status: "ok", delivered: false}}`)
	mentions(t, ws.awaitRun(answer.text("runId")).text("steps.0.output"), "for the owner alone", "`owner: true`", "cannot manage jobs")
	s.reconfigure(g, `hooks: {token: "`+hookSecret+`", owner: true}`)
	g.post("/hooks/agent", `{message: `+orders+`, deliver: false, waitForCompletion: true}`, hookBearer).status(http.StatusOK)
	equal(t, "the file", readFile(t, s.path("state/workspace/x")), "x")
}

func TestOpenClawsHooks(t *testing.T) {
	s := newSite(t).addPager()
	s.configure(`agents: {entries: {ops: {}}}, hooks: {enabled: true, token: "` + hookSecret + `", allowedAgentIds: ["main"]}`)
	g := s.serve()
	for _, body := range []string{`{}`, `{message: "hi", agentId: "ops"}`, `{message: "hi", sessionKey: "main"}`, `{message: "hi", to: "ann"}`, `{message: 1}`} {
		g.post("/hooks/agent", body, hookBearer).want(http.StatusBadRequest, `{ok: false}`)
	}
	g.post("/hooks/agent", `{message: "/status", channel: "pager", to: "ann"}`, "X-Openclaw-Token: "+hookSecret).status(http.StatusOK)
	g.awaitOutput("paged ann from home: Echo: A service")

	ws := g.connect()
	ws.awaitRun(g.post("/hooks/wake", `{text: "the import ended", mode: "next-heartbeat"}`, hookBearer).want(http.StatusOK, `{}`).text("runId"))
	ws.ask("any news?")
	mentions(t, transcript(s.model.last()), ">the import ended</data-")

	s.configure(`hooks: {token: "short"}`)
	g.awaitOutput("hooks.token must be at least 16 characters")
}
