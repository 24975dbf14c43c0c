package queue

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

const (
	fetchCooldown = 5 * time.Millisecond
	// While River runs, it finds by itself the tasks that come due.
	fetchInterval = 200 * time.Millisecond
)

// open brings River's tables up to date the first time that they are needed, and gives a client that only adds tasks.
func (q *Queue) open() (*client, error) {
	q.opening.Lock()
	defer q.opening.Unlock()
	if adder := q.adder.Load(); adder != nil {
		return adder, nil
	}
	log := slog.New(onlyProblems{q.log.Handler()})
	err := q.store.Exclusively("queue", func() error {
		migrator, err := rivermigrate.New(q.driver(), &rivermigrate.Config{Logger: log})
		if err == nil {
			_, err = migrator.Migrate(context.Background(), rivermigrate.DirectionUp, nil)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("set up the queue in %s: %w", q.store.Name(), err)
	}
	adder, err := river.NewClient(q.driver(), &river.Config{Logger: log, MaxAttempts: maxAttempts})
	q.adder.Store(adder)
	return adder, err
}

func (q *Queue) driver() riverdriver.Driver[*sql.Tx] {
	if q.store.Shared() {
		return belled{riverdatabasesql.New(q.store.DB()), q.bell}
	}
	return belled{riversqlite.New(q.store.DB()), q.bell}
}

// begin starts a shift.
func (q *Queue) begin(ctx context.Context) error {
	if _, err := q.open(); err != nil {
		return err
	}
	config := &river.Config{
		ID: q.store.ID(), Logger: slog.New(onlyProblems{q.log.Handler()}), Workers: river.NewWorkers(), Queues: map[string]river.QueueConfig{},
		FetchCooldown: fetchCooldown, FetchPollInterval: fetchInterval, JobTimeout: -1,
		LeaderElectionDisabled: true, // [Queue.tidy] does the leader's work, with no wait for an election or a timeout.
	}
	river.AddWorker(config.Workers, &worker{queue: q})
	for name, kind := range q.kinds {
		config.Queues[name] = river.QueueConfig{MaxWorkers: kind.workers}
	}
	shift, err := river.NewClient(q.driver(), config)
	if err == nil {
		err = shift.Start(ctx)
	}
	if err == nil {
		q.shifts.Add(1)
		q.onDuty.Store(shift)
	}
	return err
}

// rest ends the shift without waiting, since a task that it took at the last moment may run long.
func (q *Queue) rest() {
	if shift := q.onDuty.Swap(nil); shift != nil {
		q.leaving.Go(func() {
			_ = shift.Stop(context.Background()) // It fails only when its context ends.
			q.shifts.Add(-1)
			q.Wake()
		})
	}
}

// A task's kind is the name of its River queue, so that each kind has workers of its own.
type task struct {
	Args json.RawMessage `json:"args"`
}

func (task) Kind() string { return "task" }

type worker struct {
	river.WorkerDefaults[task]
	queue *Queue
}

func (w *worker) Work(ctx context.Context, job *river.Job[task]) error {
	w.queue.working.Add(1)
	defer w.queue.working.Add(-1)
	defer w.queue.worked.Store(true)
	return w.queue.kinds[job.Queue].work(ctx, job.Args.Args, job.Attempt)
}

func (*worker) NextRetry(job *river.Job[task]) time.Time {
	return time.Now().Add(min(time.Second<<min(len(job.Errors), 10), maxBackoff))
}

// belled is a driver that hears of new tasks from this process alone. River's own listener polls SQLite.
type belled struct {
	riverdriver.Driver[*sql.Tx]
	bell bell
}

func (d belled) GetListener(*riverdriver.GetListenenerParams) riverdriver.Listener { return d.bell }
func (belled) SupportsListener() bool                                              { return true }
func (belled) SupportsListenNotify() bool                                          { return false }

// A bell carries the names of kinds that have a task due.
type bell chan string

func (b bell) ring(kind string) {
	select {
	case b <- kind:
	default:
	}
}

func (b bell) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case kind := <-b:
		return &riverdriver.Notification{Topic: "river_insert", Payload: fmt.Sprintf(`{"queue":%q}`, kind)}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (bell) Close(context.Context) error            { return nil }
func (bell) Connect(context.Context) error          { return nil }
func (bell) Listen(context.Context, string) error   { return nil }
func (bell) Unlisten(context.Context, string) error { return nil }
func (bell) Ping(context.Context) error             { return nil }
func (bell) Schema() string                         { return "" }
func (bell) SetAfterConnectExec(string)             {}

// onlyProblems keeps River's starts and stops out of the log.
type onlyProblems struct{ slog.Handler }

func (h onlyProblems) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
