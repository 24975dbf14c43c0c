package store

import (
	"context"
	"database/sql"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chela-gateway/chela/internal/pause"
)

// The store's own topics.
const (
	// SettingsChanged and SecretsChanged say that another gateway has written them.
	SettingsChanged = "settings"
	SecretsChanged  = "secrets"
	// Departed says that [Store.Alive] has turned false for some gateway.
	Departed = "departed"

	joined = "joined"
)

const (
	reconnectDelay = 200 * time.Millisecond
	// A gateway is dead once its lock has been free for absence, so that one which reconnects at once keeps its work.
	absence      = 2 * time.Second
	rollInterval = 500 * time.Millisecond
)

// A cluster is this gateway's place among those on one Postgres. Each has a row in the table gateways, and
// one connection that holds an advisory lock on its id and hears signals. Those left remove the row of one whose lock is free.
type cluster struct {
	s            *Store
	config       *pgx.ConnConfig
	stop         context.CancelFunc
	working      sync.WaitGroup
	peersChanged chan struct{}
	// ends rings when a run that was awaited may be over.
	ends bell

	mu       sync.Mutex
	handlers map[string][]func(payload string)
}

// Signal tells the other gateways something, in under 7 KB. On SQLite there are none.
func (s *Store) Signal(topic, payload string) error {
	return s.use(func(c conn) error { return c.signal(topic, payload) })
}

// signal is sent when the transaction commits.
func (c conn) signal(topic, payload string) error {
	if !c.s.Shared() {
		return nil
	}
	return c.exec(`SELECT pg_notify('chela', $1)`, c.s.id+" "+topic+" "+payload)
}

// OnSignal calls handle, in a goroutine of its own, for each signal from another gateway.
// Signals are lost while the connection is, so it is also called with "" when that is back.
func (s *Store) OnSignal(topic string, handle func(payload string)) {
	if !s.Shared() {
		return
	}
	s.cluster.mu.Lock()
	defer s.cluster.mu.Unlock()
	s.cluster.handlers[topic] = append(s.cluster.handlers[topic], handle)
}

// deliver takes "" for every topic.
func (c *cluster) deliver(topic, payload string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, handlers := range c.handlers {
		if topic != name && topic != "" {
			continue
		}
		for _, handle := range handlers {
			c.working.Go(func() { handle(payload) })
		}
	}
}

func (s *Store) joinCluster() error {
	c := s.cluster
	s.OnSignal(joined, func(string) {
		select {
		case c.peersChanged <- struct{}{}:
		default:
		}
	})
	s.OnSignal(runEnded, func(string) { c.ends.ring() })
	ctx, stop := context.WithCancel(context.Background())
	line, err := c.attend(ctx)
	if err != nil {
		stop()
		return err
	}
	c.stop = stop
	c.working.Go(func() { c.listen(ctx, line) })
	c.working.Go(func() { c.watchPeers(ctx) })
	return nil
}

// attend takes the lock before it adds the row, so that the row is never seen without it.
func (c *cluster) attend(ctx context.Context) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	line, err := pgx.ConnectConfig(ctx, c.config)
	if err != nil {
		return nil, err
	}
	// The lock is a shared one, since the server may not yet have noticed the end of the last connection.
	_, err = line.Exec(ctx, `SELECT pg_advisory_lock_shared(hashtextextended($1, 0))`, c.s.id)
	if err == nil {
		_, err = line.Exec(ctx, `LISTEN chela`)
	}
	if err == nil {
		_, err = line.Exec(ctx, `WITH added AS (INSERT INTO gateways (id) VALUES ($1) ON CONFLICT DO NOTHING) SELECT pg_notify('chela', $1 || ' `+joined+` ')`, c.s.id)
	}
	if err != nil {
		line.Close(ctx)
		return nil, err
	}
	return line, nil
}

func (c *cluster) listen(ctx context.Context, line *pgx.Conn) {
	for {
		notice, err := line.WaitForNotification(ctx)
		if err == nil {
			sender, rest, _ := strings.Cut(notice.Payload, " ")
			if topic, payload, _ := strings.Cut(rest, " "); sender != c.s.id && topic != "" {
				c.deliver(topic, payload)
			}
			continue
		}
		line.Close(ctx)
		for err != nil {
			if pause.For(ctx, reconnectDelay) != nil {
				return
			}
			line, err = c.attend(ctx)
		}
		c.deliver("", "")
	}
}

// watchPeers calls the roll for as long as there are other gateways. Postgres does not announce the end of a connection.
func (c *cluster) watchPeers(ctx context.Context) {
	var missing map[string]time.Time
	for {
		var peers int
		var err error
		if peers, missing, err = c.callRoll(ctx, missing); err != nil {
			missing = nil // What kept us from the database may have kept them too.
		} else if peers == 0 {
			select {
			case <-c.peersChanged:
			case <-ctx.Done():
			}
		}
		if pause.For(ctx, rollInterval) != nil {
			return
		}
	}
}

// lockIsFree reads pg_locks, since two gateways that tried the lock at once would take each other for its owner.
const lockIsFree = `hashtextextended(id, 0) NOT IN (SELECT classid::bigint << 32 | objid::bigint FROM pg_locks WHERE locktype = 'advisory')`

func (c *cluster) callRoll(ctx context.Context, before map[string]time.Time) (peers int, missing map[string]time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	db, missing := conn{s: c.s, ctx: ctx}, map[string]time.Time{}
	err = db.each(`SELECT id, `+lockIsFree+` FROM gateways WHERE id <> $1`, []any{c.s.id}, func(rows *sql.Rows) error {
		var id string
		var free bool
		err := rows.Scan(&id, &free)
		if peers++; free {
			if missing[id] = before[id]; missing[id].IsZero() {
				missing[id] = time.Now()
			}
		}
		return err
	})
	for id, since := range missing {
		if err != nil || time.Since(since) < absence {
			continue
		}
		err = db.transact(nil, func(db conn) error {
			if removed, err := db.change(`DELETE FROM gateways WHERE id = $1 AND `+lockIsFree, id); !removed {
				return err
			}
			return db.signal(Departed, id)
		})
		c.deliver(Departed, id)
	}
	return peers, missing, err
}

func (c *cluster) leave() {
	c.stop()
	c.working.Wait()
	// If this fails, the others will find the lock free.
	_ = c.s.write(func(db conn) error {
		if err := db.exec(`DELETE FROM gateways WHERE id = $1`, c.s.id); err != nil {
			return err
		}
		return db.signal(Departed, c.s.id)
	})
}
