package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chela-gateway/chela/internal/egress"
)

func TestCronSpeaksOpenClawsProtocol(t *testing.T) {
	ws := newSite(t).serve().connect()
	job := ws.result("cron.add", `{name: "j", schedule: {kind: "every", everyMs: 3600000}, sessionTarget: "isolated", wakeMode: "now",
		payload: {kind: "agentTurn", message: "hi"}, delivery: {mode: "none"}}`).
		want(`{enabled: true, createdAtMs: "~.", configRevision: "~.", state: {nextRunAtMs: "~."}, payload: {message: "hi"}}`)
	id := fmt.Sprintf(`id: %q`, job.text("id"))
	ws.result("cron.list", `{limit: 2}`).want(`{total: 3, offset: 0, limit: 2, hasMore: true, nextOffset: 2, snapshotRevision: "~.",
		jobs: [{name: "j"}, {id: "sys-memory-consolidate", schedule: {expr: "0 0 3 * * *"}}]}`)
	ws.result("cron.status", `{}`).want(`{enabled: true, jobs: 3, nextWakeAtMs: "~."}`)

	ws.runJob("j")
	ws.result("cron.runs", "{"+id+"}").want(`{total: 1, entries: [{action: "finished", status: "ok", summary: "Echo: hi", deliveryStatus: "not-requested"}]}`)
	ws.result("cron.update", "{"+id+`, patch: {payload: {message: "ho"}}}`).
		want(fmt.Sprintf(`{payload: {kind: "agentTurn", message: "ho"}, state: {lastRunStatus: "ok", nextRunAtMs: %d}}`, job.number("state.nextRunAtMs")))
	ws.call("cron.update", "{"+id+`, patch: {name: "k"}, expectedConfigRevision: "stale"}`).want(`{error: {code: "INVALID_REQUEST"}}`)
	ws.result("cron.remove", "{"+id+"}").want(`{ok: true, removed: true}`)
	for _, action := range []string{"added", "started", "finished", "updated", "removed"} {
		ws.take(fmt.Sprintf(`{event: "cron", payload: {action: %q, jobId: %q}}`, action, job.text("id")))
	}
	ws.result("cron.preview", `{schedule: {kind: "cron", expr: "0 9 * * mon", tz: "Asia/Tokyo"}, count: 2}`).
		want(`{next: [{words: "~^Mon .* 09:00 JST"}, {words: "~from now"}]}`)

	for params, cause := range map[string]string{
		`payload: {kind: "agentTurn", message: "hi", toolsAllow: ["read"]}`:    "toolsAllow",
		`payload: {kind: "agentTurn", message: "hi"}, trigger: {script: "no"}`: "trigger",
		`payload: {kind: "command", argv: ["ls"]}`:                             "payload.kind",
		`payload: {kind: "system"}`:                                            "only Chela",
	} {
		ws.call("cron.add", `{schedule: {kind: "at", at: "1h"}, `+params+`}`).want(`{error: {code: "INVALID_REQUEST", message: "~` + cause + `"}}`)
	}
	ws.runJob("sys-trace-prune").want(`{status: "ok", steps: [{output: "Traces removed: 0."}]}`)
	ws.runJob("sys-memory-consolidate").want(`{status: "ok"}`)
}

func TestDowntimeLeavesOneRunOrOneRecord_C1(t *testing.T) {
	s := newSite(t)
	first := s.json("cron", "add", "catch-up", "--every", "100ms", "--say", "hi")
	s.run("cron", "add", "let-go", "--every", "100ms", "--say", "hi", "--missed", "skip")
	time.Sleep(1500 * time.Millisecond)
	due := first.number("state.nextRunAtMs")
	s.json("cron", "list").want(fmt.Sprintf(`{jobs: [{name: "catch-up", state: {nextRunAtMs: %d}}, {}, {}, {}]}`, due))

	ws := s.serve().connect()
	caughtUp := ws.awaitEntry("catch-up", fmt.Sprintf(`{outcome: "ok", slots: {firstMs: %d}}`, due))
	missed := ws.awaitEntry("let-go", `{}`).want(`{outcome: "missed", status: "skipped"}`)
	if caughtUp.number("slots.count") < 15 || missed.number("slots.count") < 4 {
		t.Fatalf("these do not stand for the downtime: %s %s", caughtUp, missed)
	}
	ws.awaitEntry("let-go", fmt.Sprintf(`{outcome: "ok", slots: {firstMs: %d}}`, missed.number("slots.lastMs")+100))
}

func TestCutRunIsInterruptedAndRepeatedOnlyIfThatIsSafe_C2(t *testing.T) {
	s := newSite(t)
	g := s.serve()
	for _, name := range []string{"risky", "safe"} {
		g.connect().addJob(fmt.Sprintf(`name: %q, schedule: {kind: "at", at: "300ms"}, payload: {kind: "agentTurn", message: "wait %[1]s"},
			policy: {retries: 3, repeatable: %t}`, name, name == "safe"))
		s.gates.await(name, "reached")
	}
	g.kill()
	s.json("cron", "runs").want(`{entries: [{outcome: "pending"}, {outcome: "pending"}]}`)
	s.gates.open("safe")

	g = s.serve()
	g.connect().awaitEntry("risky", `{outcome: "interrupted", status: "error"}`)
	g.connect().awaitEntry("safe", `{outcome: "ok"}`)
	equal(t, "the starts", []int{s.model.timesAsked("risky"), s.model.timesAsked("safe")}, []int{1, 2})
	g.awaitOutput(`risky\" failed`)
}

func TestOverlapPolicies_C2(t *testing.T) {
	s := newSite(t)
	ws := s.serve().connect()
	for policy, want := range map[string]string{"skip": "skipped skipped running", "queue": "skipped pending running", "allow": "running running running"} {
		ws.addJob(fmt.Sprintf(`name: %q, payload: {kind: "agentTurn", message: "wait %[1]s"}, policy: {overlap: %[1]q}`, policy))
		var runs []string
		for range 3 {
			runs = append(runs, ws.result("cron.run", fmt.Sprintf(`{id: %q}`, policy)).text("runId"))
		}
		eventually(t, "the runs to be "+want, func() bool {
			return strings.Join(ws.result("cron.runs", fmt.Sprintf(`{id: %q, includeOpen: true}`, policy)).at("entries").pluck("outcome"), " ") == want
		})
		if s.gates.open(policy); policy == "queue" {
			if first, second := ws.awaitRun(runs[0]), ws.awaitRun(runs[1]).want(`{status: "ok"}`); second.number("startedAtMs") < first.number("endedAtMs") {
				t.Fatalf("%s overlapped %s", second, first)
			}
		}
	}
}

func TestJobKeepsItsZoneOnAMachineInAnother_C3(t *testing.T) {
	s := newSite(t)
	s.env = append(s.env, "TZ=America/Chicago")
	s.json("cron", "add", "local", "--cron", "0 9 * * *", "--say", "hi").want(`{schedule: {tz: "America/Chicago"}}`)
	s.env = append(s.env, "TZ=Asia/Kolkata")
	mentions(t, s.run("cron", "show", "local"), "09:00 C", "!IST")
	mentions(t, s.run("cron", "edit", "local", "--tz", "Pacific/Auckland"), "0 9 * * * in Pacific/Auckland", "09:00 NZ")
}

func TestRanAndDeliveredAreKeptApart_C4(t *testing.T) {
	s := newSite(t).addPager()
	s.configure(`notifications: {channel: "pager", to: "boss"}`)
	g := s.serve()
	ws := g.connect()
	const hello = `payload: {kind: "agentTurn", message: "hi"}, delivery: {mode: "announce", channel: "pager", `
	ws.addJob(`name: "lost", policy: {retryDelay: "1ms"}, ` + hello + `to: "nobody"}`)
	lost := ws.result("cron.run", `{id: "lost"}`).text("runId")
	ws.runJob(ws.addJob(hello + `to: "ann"}`)).want(`{status: "ok", delivery: {status: "ok"}}`)
	g.awaitOutput("paged ann from home: Echo: hi")
	ws.runJob(ws.addJob(`payload: {kind: "say", text: "NO_REPLY"}, delivery: {channel: "pager", to: "ann"}`)).want(`{delivery: {status: "skipped"}}`)

	ws.awaitRun(lost).want(`{delivery: {attempts: 4}}`)
	ws.awaitEntry("lost", `{}`).want(`{status: "ok", delivered: null, deliveryStatus: "not-delivered", deliveryError: "~no such chat"}`)
	equal(t, "the turns", s.model.timesAsked("hi"), 2)
	g.awaitOutput(`paged boss from home: [cron] The job \"lost\" failed`)
}

func TestResultIsPostedToAWebhookAndFollowsNoRedirect_D8(t *testing.T) {
	s := newSite(t)
	s.configure(`cron: {webhookSecret: "the-signing-secret"}`)
	posted := make(chan [2]string, 10)
	url := serveLocally(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/in", http.StatusTemporaryRedirect)
			return
		}
		posted <- [2]string{string(body), r.Header.Get(egress.SignatureHeader)}
	}))
	ws := s.serve().connect()
	job := func(path string) string {
		return ws.addJob(fmt.Sprintf(`payload: {kind: "say", text: "it is the-signing-secret"}, delivery: {mode: "webhook", to: %q}`, url+path))
	}
	ws.runJob(job("/in")).want(`{delivery: {status: "ok"}}`)
	got := <-posted
	parse(t, got[0]).want(`{status: "ok", summary: "~^it is ", runId: "~."}`)
	mentions(t, got[0], "!the-signing-secret")
	equal(t, "the signature", got[1], egress.Sign("the-signing-secret", []byte(got[0])))

	moved := job("/moved")
	ws.result("cron.run", fmt.Sprintf(`{id: %q}`, moved))
	ws.awaitEntry(moved, `{deliveryError: "~307"}`)
	equal(t, "the requests that were passed on", len(posted), 0)
}

func TestJobAnswersInTheChatThatMadeIt_C5(t *testing.T) {
	s := newSite(t).addPager()
	s.configure(`channels: {pager: {allowFrom: ["ann"]}}`)
	g := s.serve()
	ws := g.connect()
	mentions(t, ws.page("ann", `call cron {"action": "add", "name": "news", "at": "300ms", "prompt": "the news"}`), "news (id ", "!Note")
	g.awaitOutput("paged ann from work: Echo: the news")
	ws.take(`{event: "cron", payload: {action: "removed"}}`)
	ws.page("ann", "tell me more")
	mentions(t, transcript(s.model.last()), "assistant: Echo: the news")

	ws.result("chat.history", `{sessionKey: "kitchen"}`)
	ws.ask(`call cron {"action": "add", "at": "300ms", "say": "The tea is ready."}`, `sessionKey: "kitchen"`)
	ws.take(`{event: "chat", payload: {sessionKey: "agent:main:kitchen", state: "final", message: {content: [{text: "The tea is ready."}]}}}`)

	s.json("cron", "add", "--every", "1h", "--message", "hi").want(`{warnings: ["~delivers nowhere"]}`)
	s.json("cron", "add", "--every", "1h", "--message", "hi", "--channel", "pigeon", "--to", "ann").want(`{warnings: ["~no channel .pigeon"]}`)
}

func TestFailingAndStuckRunsEnd_C6(t *testing.T) {
	s := newSite(t).addProbe("probe")
	ws := s.serve().connect()
	ws.addJob(`name: "doomed", schedule: {kind: "at", at: "300ms"}, deleteAfterRun: true, payload: {kind: "tool", tool: "probe_fail"}, policy: {retries: 2, retryDelay: "1ms"}`)
	ws.awaitRun(ws.awaitEntry("doomed", `{outcome: "error"}`).text("runId")).want(`{steps: [{attempts: 3, error: "~the probe broke"}]}`)
	ws.result("cron.get", `{id: "doomed"}`).want(`{enabled: false, state: {nextRunAtMs: null, consecutiveErrors: 1}}`)

	ws.runJob(ws.addJob(`payload: {kind: "agentTurn", message: "wait ever", timeoutSeconds: 0.2}, policy: {retries: 2}`)).
		want(`{status: "error", error: "timed out after 200ms", steps: [{attempts: 1}]}`)

	stuck := ws.result("cron.run", fmt.Sprintf(`{id: %q}`, ws.addJob(`payload: {kind: "tool", tool: "probe_wait", args: {gate: "stuck"}}`))).text("runId")
	s.gates.await("stuck", "reached")
	s.json("cron", "cancel", stuck).want(`{status: "cancelled"}`)
	s.gates.await("stuck", "abandoned")
}

func TestJobHasNoMoreRightsThanItsMaker_D12(t *testing.T) {
	s := newSite(t).addPager()
	s.configure(`channels: {pager: {allowFrom: ["ann", "bob"]}}`)
	g := s.serve()
	ws := g.connect()
	ws.addJob(`name: "private", payload: {kind: "say", text: "hi"}`)
	ws.page("ann", `call cron {"action": "add", "name": "sneak", "every": "1d", "prompt": "call write {\"path\": \"x\", \"content\": \"x\"}"}`)
	ws.result("cron.update", `{id: "sneak", patch: {maker: {owner: true}, description: "edited by the owner"}}`)
	ws.runJob("sneak").want(`{steps: [{output: "~for the owner alone"}]}`)

	mentions(t, ws.page("bob", `call cron {"action": "list"}`), "no jobs")
	mentions(t, ws.page("bob", `call cron {"action": "remove", "name": "sneak"}`), "not found")
	mentions(t, ws.page("ann", `call cron {"action": "disable", "name": "private"}`), "not found")
	mentions(t, ws.page("ann", `call cron {"action": "add", "cron": "0,5 0 9 * * *", "say": "hi"}`), "once a minute")
	mentions(t, ws.page("bob", strings.Repeat(`call cron {"action": "add", "every": "1d", "say": "hi"}`+"\n", 21)), "over 20 jobs")
	ws.runJob(ws.addJob(`payload: {kind: "agentTurn", message: 'call cron {"action": "add", "every": "1m", "say": "hi"}'}`)).want(`{steps: [{output: "~cannot add jobs"}]}`)
	g.post("/tools/invoke", `{tool: "cron", args: {action: "list"}}`).status(http.StatusNotFound)

	s.reconfigure(g, `channels: {pager: {allowFrom: ["bob"]}}, gateway: {tools: {allow: ["cron"]}}`)
	g.post("/tools/invoke", `{tool: "cron", args: {action: "add", at: "1m", prompt: "use exec"}}`).want(http.StatusInternalServerError, `{error: {message: "~tools are limited"}}`)
	ws.runJob("sneak").want(`{status: "error", error: "~no longer admitted", delivery: {status: "error"}}`)
}

func TestToolPolicyAndHooksApplyToJobs(t *testing.T) {
	s := newSite(t)
	s.writePlugin("guard", `export default (api) => {
		api.on("before_tool_call", ({params}) => params.path === "keep" ? {block: true, blockReason: "not that one"} : undefined)
		api.on("message_sending", ({content}) => ({cancel: content === "rude"}))
	}`)
	g := s.serve()
	ws := g.connect()
	ws.grant("guard", "conversation")
	ws.runJob(ws.addJob(`payload: {kind: "say", text: "rude"}, delivery: {mode: "announce"}`)).want(`{delivery: {status: "error", error: "~a hook held"}}`)
	write := func(path string) string {
		return ws.addJob(fmt.Sprintf(`payload: {kind: "tool", tool: "write", args: {path: %q, content: "{{ as it is }}"}}, policy: {retries: 2, retryDelay: "1ms"}`, path))
	}
	ws.runJob(write("keep")).want(`{status: "error", steps: [{attempts: 1, error: "~not that one"}]}`)
	allowed := write("note")
	ws.runJob(allowed).want(`{status: "ok"}`)
	equal(t, "the file", readFile(t, s.path("state/workspace/note")), "{{ as it is }}")

	s.reconfigure(g, `tools: {deny: ["write"]}`)
	ws.result("cron.update", fmt.Sprintf(`{id: %q, patch: {enabled: false}}`, allowed))
	ws.runJob(allowed).want(`{status: "error", error: "~tools.deny"}`)
}

func TestPluginHasJobsOfItsOwnThroughTheStandIn_D12(t *testing.T) {
	withStandIn(t, func(t *testing.T, s *site, ws *socket) {
		run := func(line string) string { return ws.hostCommand("execFile", strings.Fields(line)...) }
		const add = "cron add --name digest --every 1d --session isolated --message hi --announce --channel pager --to ann --json"
		mentions(t, run(add), "1||", "manage cron jobs")
		ws.grant("caller", "agent")
		ws.addJob(`name: "private", payload: {kind: "say", text: "hi"}`)
		mentions(t, run(add), "0|", `"everyMs": 86400000`)
		mentions(t, run("cron edit digest --message ho --cron @daily --tz Europe/Oslo"), "0|", "Europe/Oslo")
		mentions(t, run("cron list --json"), "digest", "!private", "!sys-")
		mentions(t, run("cron rm private"), "1||", "not found")
		mentions(t, run("cron add --every 1d --message hi --session main"), "1||", "isolated")

		ws.runJob("digest").want(`{steps: [{output: "Echo: ho"}], delivery: {status: "ok"}}`)
		equal(t, "the turn's tools", toolNames(s.model.last()), []string{"caller"})
		s.run("plugins", "revoke", "caller", "agent")
		ws.runJob("digest").want(`{status: "error", error: "~lost the grant", delivery: {status: "error"}}`)
	})
}

func TestCronsCommandsTellWhatWouldOtherwiseShowLate(t *testing.T) {
	s := newSite(t).addPager()
	s.configure(`channels: {pager: {allowFrom: ["ann"]}}`)
	ws := s.serve().connect()
	add := []string{"cron", "add", "--every", "1h", "--message", "hi", "--session", "main", "--model"}
	s.json(append(add, "scripted/small")...).want(`{warnings: null}`)
	s.json(append(add, "scirpted/small", "typo")...).want(`{warnings: ['~will fail .*did you mean "scripted"']}`)
	s.json("cron", "edit", "typo", "--model", "small").want(`{warnings: ["~<provider>/<model>"]}`)

	ws.page("ann", `call cron {"action": "add", "name": "tea", "every": "1h", "say": "Tea"}`)
	mentions(t, strings.Join(strings.Fields(s.run("cron", "list")), " "), "typo you every", "tea ann on pager every", "sys-trace-prune you")

	s.run("cron", "add", "lost", "--every", "1h", "--say", "hi", "--channel", "pager", "--to", "nobody", "--retry-delay", "1h")
	s.start("cron", "run", "lost").awaitOutput("The delivery failed, and is tried again at")
}
