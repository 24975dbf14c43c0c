package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/store/storetest"
	"github.com/chela-gateway/chela/internal/trace"
	"github.com/chela-gateway/chela/plugin"
)

func TestPruningKeepsTheNewestTracesAndEachSourcesLastRuns(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		s, err := store.Open(location)
		check(err)
		defer s.Close()
		now := time.Now()
		for i := range 25 {
			s.TraceSink(check)(trace.Trace{ID: fmt.Sprint(i), StartedAt: now.UnixMilli() + int64(i)})
			check(s.Transact(func(tx *store.Tx) error {
				_, err := tx.AddJobRun(store.JobRunRow{ID: fmt.Sprint(i), Source: "cron:a", Open: i == 0, Body: i})
				return err
			}))
		}
		keys := []string{"agent:main:main", "agent:main:" + store.RunSessionPrefix + "1"}
		for _, key := range keys {
			run := store.Run{ID: key, SessionKey: key, Input: []plugin.Message{{Role: plugin.RoleUser}}}
			_, err := s.Accept(run)
			check(err)
			_, err = s.Begin(run)
			check(err)
		}

		removed, err := s.PruneHistory(10, now.AddDate(0, 1, 0))
		check(err)
		traces, err := s.Traces("", 100)
		check(err)
		runs, _, err := store.JobRuns[int](s, store.JobRunPage{Source: "cron:a", Limit: 100})
		check(err)
		if removed != 15 || len(traces) != 10 || traces[9].ID != "15" || len(runs) != 21 || runs[19] != 5 || runs[20] != 0 {
			t.Fatalf("it removed %d, and left %d traces and the runs %v", removed, len(traces), runs)
		}
		for i, key := range keys {
			if session, err := s.Session(key); err != nil || session.Length != 1-i {
				t.Fatalf("%s has %d messages: %v", key, session.Length, err)
			}
		}
	})
}
