package main

import (
	"database/sql"
	"net/http"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// limitFiles makes each write past a size fail, as on a full disk, with no need to be root.
func (g *gateway) limitFiles(size uint64) {
	var limit unix.Rlimit
	must(g.t, unix.Prlimit(g.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &limit))
	limit.Cur = min(size, limit.Max)
	must(g.t, unix.Prlimit(g.cmd.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil))
}

func TestFullDiskRefusesNewWorkAndLosesNone(t *testing.T) {
	s := newSite(t).addProbe("probe")
	s.write("state/sops/two.yaml", `steps: [{id: first, tool: probe_wait, args: {gate: first}}, {id: second, say: done}]`)
	s.configure(`hooks: {token: "` + hookSecret + `"}`)
	g := s.serve()
	ws := g.connect()
	run := ws.result("sop.run", `{name: "two"}`).text("id")
	s.gates.await("first", "reached")
	job := ws.result("cron.add", `{name: "tick", schedule: {kind: "every", everyMs: 250}, payload: {kind: "say", text: "tick"}}`)

	g.limitFiles(0)
	ws.call("cron.add", `{schedule: {kind: "at", at: "1h"}, payload: {kind: "say", text: "refused"}}`).want(`{error: {code: "UNAVAILABLE", message: "~disk"}}`)
	g.post("/hooks/wake", `{text: "refused"}`, hookBearer).status(http.StatusServiceUnavailable)
	s.gates.open("first")
	g.awaitOutput("could not store a step's result")
	g.awaitOutput("scheduled work is held up")

	g.limitFiles(unix.RLIM_INFINITY)
	mended := time.Now()
	ws.awaitRun(run).want(`{status: "ok", steps: [{attempts: 1}, {attempts: 1}]}`)
	eventually(t, "the job to go on", func() bool {
		return ws.result("cron.get", `{id: "tick"}`).number("state.lastRunAtMs") > mended.UnixMilli()
	})
	ws.result("cron.update", `{id: "tick", patch: {enabled: false}}`)
	checkSlots(ws, job, mended)
	ws.result("cron.status", `{}`).want(`{jobs: 3}`)

	db, err := sql.Open("sqlite", s.path("state/data/chela.db"))
	must(t, err)
	defer db.Close()
	var verdict string
	must(t, db.QueryRow(`PRAGMA integrity_check`).Scan(&verdict))
	equal(t, "the database", verdict, "ok")
}
