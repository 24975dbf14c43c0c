package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chela-gateway/chela/internal/llm/llmtest"
	"github.com/chela-gateway/chela/internal/store/storetest"
)

var (
	faultKills = flag.Int("fault.kills", 5, "how often the fault test kills a gateway")
	faultSeed  = flag.Uint64("fault.seed", 1, "the seed of the moments at which it does")
)

const (
	faultSOP = `
steps:
  - {id: a, prompt: "a {{ run.id }}", repeatable: true, rollback: {prompt: "u {{ run.id }}", repeatable: true}}
  - {id: b, prompt: "b {{ run.id }}"}
  - {id: c, prompt: "c {{ run.id }}", repeatable: true}
`
	faultHook     = `hooks: {inbound: {in: {secret: "` + hookSecret + `", sop: "chain", perMinute: 100000}}}`
	faultInterval = 250
)

var (
	faultPolicies = []string{`{overlap: "allow"}`, `{overlap: "queue", missed: "skip"}`, `{overlap: "skip"}`}
	faultPrompt   = regexp.MustCompile(`^(\w) <data-\w+>(.*)</`)
)

// A storm is work of every kind, sent to a gateway that keeps being killed. The model is the witness of what ran.
type storm struct {
	t      *testing.T
	target atomic.Pointer[gateway]

	mu sync.Mutex
	// started has, for each run, the letters of its steps in the order in which they reached the model.
	started map[string]string
	// acknowledged lists the runs that the gateway said it had stored.
	acknowledged []string
}

func (st *storm) witness(request llmtest.Request) llmtest.Reply {
	if step := faultPrompt.FindStringSubmatch(request.Last().Text); step != nil {
		st.mu.Lock()
		st.started[step[2]] += step[1]
		st.mu.Unlock()
		time.Sleep(20 * time.Millisecond)
	}
	return llmtest.Reply{Text: "done"}
}

// send posts until ctx ends. As a real sender does, it repeats a request that got no answer, with the same key.
func (st *storm) send(ctx context.Context, path, body, idField string, secret func(*gateway) string) {
	for key := 0; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		g := st.target.Load()
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, g.url+path, strings.NewReader(body))
		request.Header = headerOf([]string{"Authorization: Bearer " + secret(g), "Content-Type: application/json", fmt.Sprint("Idempotency-Key: ", key)})
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			continue
		}
		answer := doc{t: st.t}
		if json.NewDecoder(response.Body).Decode(&answer.value) == nil && answer.at(idField).value != nil {
			st.mu.Lock()
			st.acknowledged, key = append(st.acknowledged, answer.text(idField)), key+1
			st.mu.Unlock()
		}
		response.Body.Close()
	}
}

// awaitEarlierRuns waits until the runs from before a moment are over, and returns how long after it the last step that was cut off was resumed or marked.
func awaitEarlierRuns(ws *socket, moment time.Time) (longest time.Duration) {
	for _, value := range ws.result("sop.runs", `{name: "chain"}`).at("entries").value.([]any) {
		entry := doc{ws.t, value}
		if entry.number("runAtMs") > moment.UnixMilli() || entry.is(`{action: "finished"}`) && entry.number("ts") < moment.UnixMilli() {
			continue
		}
		for _, value := range ws.awaitRun(entry.text("runId")).at("steps").value.([]any) {
			step, takenUp := doc{ws.t, value}, "startedAtMs"
			if step.is(`{status: "interrupted"}`) {
				takenUp = "endedAtMs"
			}
			if step.number("interruptions") > 0 {
				longest = max(longest, time.UnixMilli(step.number(takenUp)).Sub(moment))
			}
		}
	}
	return longest
}

func TestKillsLoseAndRepeatNothing(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) {
		s := newSite(t)
		s.configure(faultHook)
		weather(t, s, nil)
	})
	t.Run("postgres", func(t *testing.T) {
		s, database := newSite(t), storetest.Postgres(t)
		victim, survivor := s.onPostgres(database), s.onPostgres(database)
		victim.configure(`store: {url: "${DATABASE}"}, ` + faultHook)
		survivor.write("state/sops/chain.yaml", faultSOP)
		weather(t, victim, survivor)
	})
}

// weather kills the victim again and again. If there is a survivor, the victim's last death is for good.
func weather(t *testing.T, victim, survivor *site) {
	st := &storm{t: t, started: map[string]string{}}
	victim.model.follow(st.witness)
	victim.write("state/sops/chain.yaml", faultSOP)
	g := victim.serve()
	ws := g.connect()
	// Whatever the seed, one run is cut off.
	held := ws.result("cron.run", fmt.Sprintf(`{id: %q}`, ws.addJob(`payload: {kind: "agentTurn", message: "wait ever"}`))).text("runId")
	victim.gates.await("ever", "reached")
	var jobs []doc
	for _, policy := range faultPolicies {
		jobs = append(jobs, ws.result("cron.add", fmt.Sprintf(`{schedule: {kind: "every", everyMs: %d}, payload: {kind: "sop", sop: "chain"}, policy: %s}`, faultInterval, policy)))
	}
	if survivor != nil {
		ws = survivor.serve().connect()
	}
	st.target.Store(g)
	ctx, calm := context.WithCancel(t.Context())
	var senders sync.WaitGroup
	senders.Go(func() { st.send(ctx, "/hooks/in", "{}", "runId", func(*gateway) string { return hookSecret }) })
	senders.Go(func() {
		st.send(ctx, "/api/sop.run", `{"name": "chain"}`, "id", func(g *gateway) string { return g.token })
	})

	random := rand.New(rand.NewPCG(*faultSeed, 0))
	var recoveries []time.Duration
	for kill := 1; kill <= *faultKills; kill++ {
		time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
		g.kill()
		last := kill == *faultKills
		if !last && random.IntN(5) == 0 { // It dies again while it starts.
			starting := victim.start("gateway", "--port", "0")
			time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
			starting.kill()
		}
		began := time.Now()
		if !last || survivor == nil {
			g = victim.serve()
			st.target.Store(g)
		}
		if last || kill%10 == 0 {
			if survivor == nil {
				ws = g.connect()
			}
			recoveries = append(recoveries, awaitEarlierRuns(ws, began).Round(time.Millisecond))
		}
	}
	calm()
	senders.Wait()
	stopped := time.Now()
	for _, job := range jobs {
		ws.awaitEntry(job.text("id"), `{}`)
		eventually(t, "a slot after the storm", func() bool {
			return ws.result("cron.get", fmt.Sprintf(`{id: %q}`, job.text("id"))).number("state.nextRunAtMs") > stopped.UnixMilli()
		})
		ws.result("cron.update", fmt.Sprintf(`{id: %q, patch: {enabled: false}}`, job.text("id")))
	}
	ws.awaitRun(held).want(`{status: "interrupted"}`)
	slots := 0
	for _, job := range jobs {
		slots += checkSlots(ws, job, stopped)
	}
	outcomes := st.checkRuns(ws)
	t.Logf("%d kills; %d slots; %d requests acknowledged; runs: %v; steps that were cut off were taken up within %s",
		*faultKills, slots, len(st.acknowledged), outcomes, recoveries)
}

// checkSlots wants each slot up to a moment in exactly one entry of the job's history.
func checkSlots(ws *socket, job doc, through time.Time) (count int) {
	next := job.number("state.nextRunAtMs")
	for _, entry := range slices.Backward(ws.history("cron.runs", fmt.Sprintf(`id: %q, includeOpen: true`, job.text("id")))) {
		equal(ws.t, "the first slot of "+entry.String(), entry.number("slots.firstMs"), next)
		next += faultInterval * entry.number("slots.count")
		count += int(entry.number("slots.count"))
	}
	if next <= through.UnixMilli() {
		ws.t.Fatalf("the slot at %d has no record", next)
	}
	return count
}

// checkRuns holds what is stored against what the model saw.
func (st *storm) checkRuns(ws *socket) map[string]int {
	// A step follows only the one before it or, if it is safe to repeat, a try of itself. A kill may come before the model hears of b.
	orders := map[string]*regexp.Regexp{"ok": regexp.MustCompile(`^a+bc+$`), "interrupted": regexp.MustCompile(`^(a*|a+b?u*|a+bc*u*)$`)}
	outcomes, runs := map[string]int{}, map[string]doc{}
	for _, entry := range ws.history("sop.runs", `name: "chain"`) {
		runs[entry.text("runId")] = ws.awaitRun(entry.text("runId"))
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	for id, run := range runs {
		status, seen := run.text("status"), st.started[id]
		if outcomes[status]++; orders[status] == nil || !orders[status].MatchString(seen) {
			st.t.Fatalf("the model saw %q of %s", seen, run)
		}
		for i, letter := range []string{"a", "b", "c"} {
			step := run.at(fmt.Sprint("steps.", i))
			if outcomes["steps cut off"] += int(step.number("interruptions")); strings.Count(seen, letter) > 1+int(step.number("interruptions")) {
				st.t.Fatalf("the model saw %q of %s", seen, run)
			}
		}
	}
	for _, id := range slices.Concat(st.acknowledged, slices.Collect(maps.Keys(st.started))) {
		if runs[id].value == nil {
			st.t.Fatalf("the run %s has no record", id)
		}
	}
	return outcomes
}
