package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"sync"
)

const runEnded = "run-ended"

// Ahead lists the unfinished runs that came before one in its conversation, on any gateway.
// On SQLite it lists none, as the one gateway keeps its own line.
func (s *Store) Ahead(runID string) (ids []string, err error) {
	if !s.Shared() {
		return nil, nil
	}
	err = s.use(func(c conn) error {
		ids, err = column[string](c, `
			SELECT earlier.id FROM runs this JOIN runs earlier USING (session_key)
			WHERE this.id = $1 AND earlier.outcome IS NULL AND earlier.accepted_at < this.accepted_at ORDER BY earlier.accepted_at`, runID)
		return err
	})
	return ids, err
}

// Await returns a run's outcome once it has one. The store must be [Store.Shared].
func (s *Store) Await(ctx context.Context, runID string) (outcome json.RawMessage, err error) {
	for {
		rung := s.cluster.ends.next()
		err := s.use(func(c conn) error {
			return c.scan(`UPDATE runs SET awaited = 1 WHERE id = $1 RETURNING outcome`, []any{runID}, (*[]byte)(&outcome))
		})
		if errors.Is(err, sql.ErrNoRows) {
			return nil, nil // It is over, and has been pruned.
		} else if err != nil || outcome != nil {
			return outcome, err
		}
		select {
		case <-rung:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// A bell wakes all who listen, each time that it rings.
type bell struct {
	mu   sync.Mutex
	rung chan struct{}
}

func (b *bell) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rung == nil {
		b.rung = make(chan struct{})
	}
	return b.rung
}

func (b *bell) ring() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rung != nil {
		close(b.rung)
		b.rung = nil
	}
}
