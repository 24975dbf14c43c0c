package store

import (
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/chela-gateway/chela/internal/store/storetest"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("never happened:", what)
		}
	}
}

func alive(t *testing.T, s *Store, id string) bool {
	t.Helper()
	alive, err := s.Alive(id)
	check(t, err)
	return alive
}

func TestGatewaysThatStartAtOnceKnowWhoIsAlive(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		stores, errs := make([]*Store, 4), make([]error, 4)
		var starting sync.WaitGroup
		for i := range stores {
			starting.Go(func() { stores[i], errs[i] = Open(location) })
		}
		starting.Wait()
		check(t, errs...)
		check(t, stores[3].Close(), stores[2].Close())
		if s := stores[0]; !alive(t, s, s.ID()) || !alive(t, s, stores[1].ID()) || alive(t, s, stores[2].ID()) || alive(t, s, "") {
			t.Error("the living and the dead are mixed up")
		}
		check(t, stores[1].Close(), stores[0].Close())
	})
}

func TestAGatewayThatDiesIsAnnounced(t *testing.T) {
	t.Parallel()
	url := storetest.Postgres(t)
	s, living, dying := open(t, url), open(t, url), open(t, url)
	departed := make(chan string, 4)
	s.OnSignal(Departed, func(id string) { departed <- id })
	dying.cluster.stop()
	if id := <-departed; id != dying.ID() || alive(t, s, id) || !alive(t, s, living.ID()) {
		t.Errorf("%s departed", id)
	}
}

func TestALostConnectionGivesErrorsAndThenHeals(t *testing.T) {
	t.Parallel()
	url := storetest.Postgres(t)
	a, b := open(t, url), open(t, url)
	heard := make(chan string, 4)
	a.OnSignal("news", func(payload string) { heard <- payload })
	check(t, a.Signal("news", "its own"), b.Signal("other", "x"), b.Signal("news", "one two"))
	if got := <-heard; got != "one two" {
		t.Errorf("heard %q", got)
	}
	mend := storetest.Cut(t, url)
	if _, err := a.Settings(); err == nil || strings.Contains(err.Error(), storetest.Password) {
		t.Errorf("got %v", err)
	}
	mend()
	if got := <-heard; got != "" {
		t.Errorf("heard %q", got)
	}
	eventually(t, "a signal is sent", func() bool { return b.Signal("news", "back") == nil })
	if got := <-heard; got != "back" {
		t.Errorf("heard %q", got)
	}
}

func TestMigrationsAreAppliedByNameInAnyOrder(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s, files := open(t, location), fstest.MapFS{}
		paths, _ := fs.Glob(migrations, "migrations/*")
		for _, path := range paths {
			files[path] = &fstest.MapFile{}
		}
		add := func(name, script string) { files["migrations/"+name] = &fstest.MapFile{Data: []byte(script)} }
		add("9_late.sql", `CREATE TABLE notes (body TEXT); INSERT INTO notes VALUES ('late')`)
		check(t, s.migrate(files))
		add("0_early.sql", `INSERT INTO notes VALUES ('plain')`)
		add("0_early.postgres.sql", `INSERT INTO notes VALUES ('postgres')`)
		add("1_only.sqlite.sql", `INSERT INTO notes VALUES ('sqlite')`)
		check(t, s.migrate(files), s.migrate(files))
		add("2_broken.sql", `INSERT INTO notes VALUES ('half'); NONSENSE`)
		if err := s.migrate(files); !strings.Contains(fmt.Sprint(err), "2_broken") {
			t.Errorf("got %v", err)
		}
		notes, err := column[string](conn{s: s, ctx: t.Context()}, `SELECT body FROM notes ORDER BY body`)
		want := map[bool]string{false: "[late plain sqlite]", true: "[late postgres]"}[s.Shared()]
		if check(t, err); fmt.Sprint(notes) != want {
			t.Errorf("got %v, want %s", notes, want)
		}
	})
}

func TestADatabaseOfTheFirstLayoutOpensWhole(t *testing.T) {
	const first = "migrations/0001_start.sql"
	path, old := storetest.SQLite(t), &Store{}
	script, err := migrations.ReadFile(first)
	check(t, err, old.connectSQLite(path), old.migrate(fstest.MapFS{first: {Data: script}}))
	_, err = old.db.Exec(`INSERT INTO runs (id, session_key, accepted_at, input) VALUES ('run', 'key', 1, '[{"role": "user"}]');
		INSERT INTO settings VALUES ('config', '{"kept": true}')`)
	check(t, err, old.db.Close())

	s := open(t, path)
	settings, settingsErr := s.Settings()
	runs, err := s.Unfinished()
	if check(t, err, settingsErr); settings["kept"] != true || len(runs) != 1 || alive(t, s, runs[0].Gateway) {
		t.Errorf("got %v and %+v", settings, runs)
	}
}
