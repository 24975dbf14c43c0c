package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/store/storetest"
)

// livedIn gives a site some of each kind of state, and leaves its gateway running.
func livedIn(s *site) *gateway {
	s.addProbe("probe").addProbe("off")
	s.write("state/workspace/notes/é 1.txt", "a note")
	must(s.t, os.Symlink("notes/é 1.txt", s.path("state/workspace/link")))
	must(s.t, os.Chmod(s.path("state/workspace/notes/é 1.txt"), 0o700))
	g := s.serve()
	s.run("secrets", "set", "SOME_KEY", "sk-in-the-vault")
	s.run("plugins", "disable", "off")
	s.run("agent", "--message", `call memory_save {"text": "The boat is called Heron"}`)
	return g
}

func (s *site) wantLivedIn() {
	s.t.Helper()
	s.json("plugins", "inspect", "off").want(`{status: "disabled"}`)
	s.json("plugins", "validate").want(`{plugins: [{}, {}]}`)
	mentions(s.t, s.run("tools", "call", "memory_search", "--args", `{query: "boats"}`), "Heron")
	mentions(s.t, s.run("gateway", "call", "chat.history"), "Saved in agent_notes")
	mentions(s.t, s.run("agent", "--message", "sk-in-the-vault", "--session", "new"), "[redacted]")
	equal(s.t, "the linked file", readFile(s.t, s.path("state/workspace/link")), "a note")
	equal(s.t, "its mode", modeOf(s.t, s.path("state/workspace/link")), 0o700)
}

func TestARunningGatewaysBackupIsRestoredElsewhere(t *testing.T) {
	s := newSite(t)
	ws := livedIn(s).connect()
	ws.begin("wait model", `sessionKey: "busy"`)
	s.gates.await("model", "reached")
	file := s.path("all.tar.gz")
	mentions(t, s.run("backup", file), "holds your secrets")
	equal(t, "the backup's mode", modeOf(t, file), 0o600)
	mentions(t, s.fail("backup", file), "exists")
	mentions(t, s.fail("backup", s.path("state/workspace")), "an agent could read")
	mentions(t, s.fail("restore", file, "--yes"), "chela gateway stop")

	elsewhere := emptySite(t, t.TempDir())
	elsewhere.run("restore", file)
	equal(t, "the database's mode", modeOf(t, elsewhere.path("state/data/chela.db")), 0o600)
	elsewhere.wantLivedIn()
	mentions(t, elsewhere.run("gateway", "call", "chat.history", "--params", `{sessionKey: "busy"}`), "wait model")
}

func TestARestoreLosesNothing(t *testing.T) {
	s := newSite(t)
	s.configure(fmt.Sprintf(`agents: {entries: {far: {workspace: %q}}}`, s.path("far")))
	s.write("far/plan.txt", "a plan")
	must(t, os.Mkdir(s.path("disk"), 0o700))
	must(t, os.Symlink(s.path("disk"), s.path("state/data")))
	livedIn(s).kill()
	file := s.json("backup").text("file")
	s.write("state/workspace/later.txt", "written since")
	whole := readFile(t, file)
	flipped := []byte(whole)
	flipped[len(flipped)-6] ^= 1
	for damaged, want := range map[string]string{"": "not made by", "text": "not made by", whole[:len(whole)/2]: "damaged", whole[:len(whole)-1]: "damaged", string(flipped): "damaged"} {
		s.write("damaged", damaged)
		mentions(t, s.fail("restore", "damaged", "--yes"), want, "nothing was changed")
	}
	mentions(t, s.fail("restore", file), "--yes")
	equal(t, "the later file", readFile(t, s.path("state/workspace/later.txt")), "written since")

	s.write("state/data/chela.db", "damaged beyond repair")
	s.write("state/chela.json", "{broken")
	replaced := s.json("restore", file, "--yes").text("replaced")
	s.wantLivedIn()
	equal(t, "the later file", readFile(t, replaced+"/workspace/later.txt"), "written since")
	far, _ := filepath.Glob(s.path("state/outside/*" + s.path("far/plan.txt")))
	equal(t, "the far workspace's file", readFile(t, strings.Join(far, "")), "a plan")
}

func TestWorkThatWaitsInTheQueueMovesToPostgres(t *testing.T) {
	s := newSite(t)
	s.run("cron", "add", "slow", "--every", "100d", "--message", "wait job", "--overlap", "queue", "--repeatable")
	g := s.serve()
	s.run("cron", "run", "slow", "--detach")
	s.gates.await("job", "reached")
	s.run("cron", "run", "slow", "--detach")
	s.run("backup", "all.tgz")
	g.kill()
	s.configure(fmt.Sprintf(`store: {url: %q}`, storetest.Postgres(t)))
	s.run("restore", "all.tgz", "--yes")
	s.gates.open("job")
	s.serve()
	eventually(t, "both runs to end", func() bool { return s.json("cron", "runs", "slow").is(`{entries: [{status: "ok"}, {status: "ok"}]}`) })
}

func TestARestoreMovesTheStoreToPostgresAndBack(t *testing.T) {
	s := newSite(t)
	livedIn(s).kill()
	s.run("backup", "sqlite.tgz")
	onPostgres := fmt.Sprintf(`store: {url: %q}`, storetest.Postgres(t))
	s.configure(onPostgres)
	mentions(t, s.run("restore", "sqlite.tgz", "--yes"), "into postgres://", "!"+storetest.Password)
	s.wantLivedIn()

	g := s.serve()
	s.run("backup", "postgres.tgz")
	other := emptySite(t, t.TempDir())
	mentions(t, other.fail("restore", s.path("postgres.tgz"), "--yes"), "in use by other gateways")
	s.run("gateway", "stop")
	g.wait()
	mentions(t, other.fail("restore", s.path("postgres.tgz")), "all that is in postgres://", "--yes")
	other.configure("")
	other.run("restore", s.path("postgres.tgz"))
	other.wantLivedIn()
	mentions(t, other.run("gateway", "call", "status"), "!postgres")
}
