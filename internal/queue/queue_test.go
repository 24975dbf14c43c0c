package queue

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/store/storetest"
)

type call struct {
	name    string
	attempt int
	at      time.Time
}

// A rig is one gateway's queue. Its tasks report each call, and then do as their name says.
type rig struct {
	*Queue
	t     *testing.T
	db    *store.Store
	tasks Kind[string]
	calls chan call
}

func newRig(t *testing.T, location string) *rig {
	db, err := store.Open(location)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{Queue: New(db, slog.New(slog.DiscardHandler)), t: t, db: db, calls: make(chan call, 10)}
	r.tasks = Register(r.Queue, "test", 2, func(ctx context.Context, name string, attempt int) error {
		r.calls <- call{name, attempt, time.Now()}
		if name == "fail once" && attempt == 1 {
			return errors.New("not yet")
		}
		if name == "hang once" && attempt == 1 {
			<-ctx.Done()
		}
		return nil
	})
	t.Cleanup(func() {
		r.Close(t.Context())
		db.Close()
	})
	return r
}

func (r *rig) add(name string, at time.Time) {
	r.t.Helper()
	if err := r.Transact(func(tx Tx) error { return r.tasks.Add(tx, name, at) }); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) expect(name string, attempt int) time.Time {
	r.t.Helper()
	select {
	case got := <-r.calls:
		if got.name != name || got.attempt != attempt {
			r.t.Fatalf("got %v, want attempt %d of %q", got, attempt, name)
		}
		return got.at
	case <-time.After(time.Minute):
		r.t.Fatalf("%q was never done", name)
		return time.Time{}
	}
}

func (r *rig) awaitRest() {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if empty, err := r.tasks.Empty(); empty && r.shifts.Load() == 0 {
			return
		} else if err != nil || time.Now().After(deadline) {
			r.t.Fatal("River never stopped:", err)
		}
	}
}

func TestTasksRunWhenDueAndRiverRestsBetween(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location string) {
		t.Parallel()
		r := newRig(t, location)
		r.Start()
		if exists, err := r.exists(); exists || err != nil {
			t.Fatal("an unused queue made its tables:", err)
		}
		undone := errors.New("undone")
		if err := r.Transact(func(tx Tx) error { return errors.Join(r.tasks.Add(tx, "never", time.Time{}), undone) }); !errors.Is(err, undone) {
			t.Fatal(err)
		}
		r.add("fail once", time.Time{})
		r.expect("fail once", 1)
		r.expect("fail once", 2)
		r.awaitRest()

		due := time.Now().Add(200 * time.Millisecond).Truncate(time.Millisecond)
		r.add("later", due)
		if began := r.expect("later", 1); began.Before(due) {
			t.Fatalf("it began %s early", due.Sub(began))
		}
	})
}

func TestOnlyADeadGatewaysTasksAreTakenOver(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, location string) {
		t.Parallel()
		first := newRig(t, location)
		first.Start()
		first.add("hang once", time.Time{})
		first.expect("hang once", 1)
		first.stopLooking()
		first.looking.Wait()
		first.rest()

		second := newRig(t, location)
		if err := second.tidy(); err != nil {
			t.Fatal(err)
		}
		if next, err := second.nextDue(); !next.IsZero() || err != nil {
			t.Fatal("a living gateway's task was freed:", err)
		}
		if second.db.Shared() {
			second.Start() // It hears of the death.
		}
		first.db.Close()
		if !second.db.Shared() {
			second.Start()
		}
		second.expect("hang once", 2)
	})
}
