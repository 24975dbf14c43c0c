// Package queue runs stored tasks in the background, each at least once, on River.
//
// River polls for as long as it runs. So it runs only while there is work: a timer starts it when a
// task is due, and it is stopped when none is. Its tables are made when the first task is added.
package queue

import (
	"context"
	"database/sql"
	"encoding/json"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/chela-gateway/chela/internal/store"
)

const (
	maxAttempts = 1000
	maxBackoff  = 5 * time.Minute
)

// A Queue holds tasks of the kinds that were registered with it.
type Queue struct {
	store *store.Store
	log   *slog.Logger
	kinds map[string]kind
	alarm Alarm
	bell  bell

	opening sync.Mutex
	adder   atomic.Pointer[client]

	// A shift is a River client from its start until its last task ends. Only the one on duty fetches.
	onDuty atomic.Pointer[client]
	shifts atomic.Int64
	// working counts the tasks under way, and worked is set as each ends.
	working atomic.Int64
	worked  atomic.Bool
	// expectedUntil is in Unix milliseconds.
	expectedUntil atomic.Int64

	stopLooking, stopWork context.CancelFunc
	looking, leaving      sync.WaitGroup
}

type client = river.Client[*sql.Tx]

type kind struct {
	workers int
	work    func(ctx context.Context, args json.RawMessage, attempt int) error
}

// New makes a queue. Until [Queue.Start] it only stores tasks.
func New(db *store.Store, log *slog.Logger) *Queue {
	return &Queue{store: db, log: log, kinds: map[string]kind{}, alarm: NewAlarm(), bell: make(bell, 256)}
}

// A Kind adds tasks for one function.
type Kind[Args any] struct {
	queue *Queue
	name  string
}

// Register names the function that does a kind of task, so many at a time. Call it before the queue is used.
//
// A task is done when work returns nil. After an error it is tried again, later each time, and after the death of
// its gateway at once; attempt counts from 1, for work that wants to give up. The context ends when the gateway must stop.
func Register[Args any](q *Queue, name string, workers int, work func(ctx context.Context, args Args, attempt int) error) Kind[Args] {
	q.kinds[name] = kind{workers, func(ctx context.Context, encoded json.RawMessage, attempt int) error {
		var args Args
		if err := json.Unmarshal(encoded, &args); err != nil {
			return err
		}
		return work(ctx, args, attempt)
	}}
	return Kind[Args]{q, name}
}

// Later is what work returns to be called again after a wait, with no attempt used up.
func Later(wait time.Duration) error { return river.JobSnooze(wait) }

// A Tx is a transaction in which tasks can be added.
type Tx struct {
	*store.Tx
	added *[]river.InsertManyParams
}

// Transact commits changes to the store together with the tasks that follow from them.
func (q *Queue) Transact(work func(Tx) error) error {
	adder, err := q.open()
	if err != nil {
		return err
	}
	return q.store.Transact(func(tx *store.Tx) error {
		var added []river.InsertManyParams
		err := work(Tx{tx, &added})
		if err == nil && len(added) > 0 {
			_, err = adder.InsertManyTx(context.Background(), tx.SQL(), added) // River's cost is mostly for each call.
		}
		return err
	})
}

// Add stores a task that is due at a time, or at once if that is zero.
func (k Kind[Args]) Add(tx Tx, args Args, at time.Time) error {
	encoded, err := json.Marshal(args)
	if err != nil {
		return err
	}
	*tx.added = append(*tx.added, river.InsertManyParams{Args: task{encoded}, InsertOpts: &river.InsertOpts{Queue: k.name, ScheduledAt: at}})
	tx.AfterCommit(func() {
		if at.IsZero() && k.queue.onDuty.Load() != nil {
			k.queue.bell.ring(k.name)
		} else {
			k.queue.alarm.Wake()
		}
	})
	return nil
}

// Empty reports whether no task of this kind is left, as after a restore: a backup holds no tasks.
func (k Kind[Args]) Empty() (bool, error) {
	if exists, err := k.queue.exists(); !exists {
		return true, err
	}
	var empty bool
	err := k.queue.store.DB().QueryRow(`SELECT NOT EXISTS (SELECT 1 FROM river_job
		WHERE state IN ('available', 'running', 'scheduled', 'retryable') AND queue = $1)`, k.name).Scan(&empty)
	return empty, err
}

// Start has the tasks done from now on, beginning with those that a dead gateway left.
func (q *Queue) Start() {
	var looking, working context.Context
	looking, q.stopLooking = context.WithCancel(context.Background())
	working, q.stopWork = context.WithCancel(context.Background())
	q.store.OnSignal(store.Departed, func(string) { q.Wake() })
	q.looking.Go(func() { q.alarm.Run(looking, q.log, func() (time.Time, error) { return q.look(working) }) })
}

// Wake makes the queue look for tasks that another process added.
func (q *Queue) Wake() { q.alarm.Wake() }

// Expect makes the queue keep looking for a moment, for a task that another process is about to hand back.
func (q *Queue) Expect() {
	q.expectedUntil.Store(time.Now().Add(linger).UnixMilli())
	q.Wake()
}

// Close starts no more tasks, lets the running ones finish until ctx ends, and stops the rest.
func (q *Queue) Close(ctx context.Context) {
	if q.stopLooking == nil {
		return
	}
	q.stopLooking()
	q.looking.Wait()
	q.rest()
	defer context.AfterFunc(ctx, q.stopWork)()
	q.leaving.Wait()
}
