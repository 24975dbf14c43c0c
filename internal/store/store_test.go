package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chela-gateway/chela/internal/store/storetest"
	"github.com/chela-gateway/chela/internal/trace"
	"github.com/chela-gateway/chela/plugin"
)

func open(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(path)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func say(text string) []plugin.Message {
	return []plugin.Message{{Role: plugin.RoleUser, Content: plugin.Text(text)}}
}

func begin(t *testing.T, s *Store, key, text string) Session {
	t.Helper()
	session, err := s.Begin(Run{SessionKey: key, Input: say(text)})
	check(t, err)
	return session
}

func TestAConversationIsStoredAsItWas_M5(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s := open(t, location)
		id := begin(t, s, "key", "Hello").ID
		later := append(say("\x00 ' 😀"), plugin.Message{
			Role: plugin.RoleAssistant, Opaque: json.RawMessage(`{"n":123456789012345678}`),
			Calls: []plugin.ModelCall{{ID: "1", Name: "search", Args: "{broken", Opaque: json.RawMessage(`"c2lnbmVk"`)}},
		})
		check(t, s.Append("", id, later...), s.Summarize(id, "They met.", 1))

		again := open(t, location) // The first is not closed, as after a crash.
		session, sessionErr := again.Session("key")
		messages, err := again.Messages(id, session.Summarized)
		if check(t, sessionErr, err); session != (Session{id, "They met.", 1, 3}) || !reflect.DeepEqual(messages, later) {
			t.Errorf("got %+v with %+v", session, messages)
		}
	})
}

func TestEndingASessionStartsAfreshAndDeletesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s := open(t, location)
		old, other := begin(t, s, "key", "Hello"), begin(t, s, "other", "Hello")
		check(t, s.EndSession(old.ID))
		fresh := begin(t, s, "key", "Again")
		kept, err := s.Messages(old.ID, 0)
		if check(t, err); fresh.ID == old.ID || fresh.Length != 0 || len(kept) != 1 || begin(t, s, "other", "More").ID != other.ID {
			t.Errorf("%+v follows %+v, which keeps %v", fresh, old, kept)
		}
	})
}

func TestARunIsAcceptedOnceAndWaitsUntilItIsFinished(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s := open(t, location)
		runs := []Run{{ID: "c", SessionKey: "key", Input: say("done")}, {ID: "b", SessionKey: "key", Input: say("begun")}, {ID: "a", SessionKey: "key", Input: say("waiting")}}
		for _, run := range runs {
			if earlier, err := s.Accept(run); earlier != nil || err != nil {
				t.Fatalf("got %v, %v", earlier, err)
			}
		}
		_, beginErr := s.Begin(runs[1])
		check(t, s.Finish("c", "ok"), beginErr)
		unfinished, err := s.Unfinished()
		if check(t, err); !reflect.DeepEqual(unfinished, []Run{{ID: "b", SessionKey: "key", Gateway: s.ID()}, {ID: "a", SessionKey: "key", Gateway: s.ID()}}) {
			t.Errorf("unfinished are %+v", unfinished)
		}
		for id, outcome := range map[string]string{"c": `"ok"`, "a": ""} {
			if earlier, err := s.Accept(Run{ID: id, SessionKey: "other"}); err != nil || earlier == nil || earlier.SessionKey != "key" || string(earlier.Outcome) != outcome {
				t.Errorf("%s again: got %+v, %v", id, earlier, err)
			}
		}
	})
}

func TestAFailedWriteLeavesNothingBehind(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s := open(t, location)
		id := begin(t, s, "key", "Hello").ID
		if err := s.Append("", id, say("fine")[0], plugin.Message{Opaque: json.RawMessage("{")}); err == nil {
			t.Error("a message that is not JSON was stored")
		}
		if session := begin(t, s, "key", "Again"); session.Length != 1 {
			t.Errorf("the session has %d messages", session.Length)
		}
	})
}

func TestTwoProcessesLoseNoneOfEachOthersSettings(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		stores := []*Store{open(t, location), open(t, location)}
		var writers sync.WaitGroup
		errs := make([]error, 20)
		for i := range errs {
			writers.Go(func() {
				errs[i] = stores[i%2].ChangeSettings(func(settings map[string]any) (map[string]any, error) {
					settings[fmt.Sprint(i)] = 123456789012345678
					return settings, nil
				})
			})
		}
		writers.Wait()
		refused := stores[0].ChangeSettings(func(map[string]any) (map[string]any, error) { return nil, os.ErrInvalid })
		settings, err := stores[0].Settings()
		if check(t, append(errs, err)...); len(settings) != len(errs) || settings["7"] != json.Number("123456789012345678") || !errors.Is(refused, os.ErrInvalid) {
			t.Errorf("got %v, and %v", settings, refused)
		}
	})
}

func TestTracesSurviveClosingAndComeNewestFirst(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s := open(t, location)
		sink := s.TraceSink(func(err error) { t.Error(err) })
		for i, key := range []string{"a", "b", "a", "a"} {
			sink(trace.Trace{ID: fmt.Sprint(i), SessionKey: key, StartedAt: time.Now().UnixMilli() + int64(i)})
		}
		sink(trace.Trace{ID: "too old to keep", SessionKey: "c", StartedAt: time.Now().AddDate(0, 0, -8).UnixMilli()})
		check(t, s.Close())
		s = open(t, location)
		for key, want := range map[string]string{"": "321", "a": "320", "c": ""} {
			traces, err := s.Traces(key, 3)
			var ids strings.Builder
			for _, found := range traces {
				ids.WriteString(found.ID)
			}
			if check(t, err); ids.String() != want {
				t.Errorf("%q: got %q, want %q", key, &ids, want)
			}
		}
	})
}

func TestAnUnusableDatabaseIsRefusedByName(t *testing.T) {
	newer, garbage := storetest.SQLite(t), storetest.SQLite(t)
	_, err := open(t, newer).db.Exec(`INSERT INTO migrations (name) VALUES ('from the future')`)
	check(t, err, os.WriteFile(garbage, []byte(strings.Repeat("garbage", 100)), 0o600))
	for path, want := range map[string]string{newer: "a newer Chela", garbage: "not a database"} {
		if _, err := Open(path); !strings.Contains(fmt.Sprint(err), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheDatabaseFileIsPrivate(t *testing.T) {
	path := storetest.SQLite(t)
	open(t, path)
	info, err := os.Stat(path)
	if check(t, err); info.Size() == 0 || info.Mode() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the file has %d bytes and the mode %v", info.Size(), info.Mode())
	}
}
