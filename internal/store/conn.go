package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"
)

// patience bounds a call to Postgres, which may have dropped off the network.
const patience = 30 * time.Second

// conn runs statements. Whoever holds one must not call the store's methods: SQLite has one connection.
type conn struct {
	s   *Store
	ctx context.Context
	// tx is nil outside a transaction.
	tx *sql.Tx
}

// use runs statements, each its own transaction.
func (s *Store) use(work func(conn) error) error {
	if !s.Shared() {
		return s.withCure(work(conn{s: s, ctx: context.Background()}))
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return work(conn{s: s, ctx: ctx})
}

// write runs statements as one transaction. On Postgres others run beside it; see [conn.lock].
func (s *Store) write(work func(conn) error) error {
	return s.use(func(c conn) error { return c.transact(nil, work) })
}

// step is for one statement that on Postgres needs a lock or a signal with it. SQLite is spared the transaction.
func (s *Store) step(work func(conn) error) error {
	if s.Shared() {
		return s.write(work)
	}
	return s.use(work)
}

func (c conn) transact(options *sql.TxOptions, work func(conn) error) (err error) {
	if c.tx, err = c.s.db.BeginTx(c.ctx, options); err != nil {
		return err
	}
	defer func() { _ = c.tx.Rollback() }() // It does nothing after a commit.
	if err := work(c); err != nil {
		return err
	}
	return c.tx.Commit()
}

// lock keeps out the other transactions that take this name, until this one ends. On SQLite each runs alone anyway.
func (c conn) lock(name string) error {
	if !c.s.Shared() {
		return nil
	}
	return c.exec(`SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, name)
}

// A runner is the database or a transaction.
type runner interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func (c conn) runner() runner {
	if c.tx != nil {
		return c.tx
	}
	return c.s.db
}

func (c conn) exec(query string, args ...any) error {
	_, err := c.runner().ExecContext(c.ctx, query, args...)
	return err
}

// change reports whether the statement touched a row.
func (c conn) change(query string, args ...any) (bool, error) {
	result, err := c.runner().ExecContext(c.ctx, query, args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// scan reads one row, or fails with [sql.ErrNoRows].
func (c conn) scan(query string, args []any, into ...any) error {
	found := sql.ErrNoRows
	err := c.each(query, args, func(rows *sql.Rows) error {
		if found == nil {
			return nil
		}
		found = nil
		return rows.Scan(into...)
	})
	if err != nil {
		return err
	}
	return found
}

func (c conn) each(query string, args []any, visit func(*sql.Rows) error) error {
	rows, err := c.runner().QueryContext(c.ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// column reads a result of one column.
func column[T any](c conn, query string, args ...any) (values []T, err error) {
	err = c.each(query, args, func(rows *sql.Rows) error {
		values = append(values, *new(T))
		return rows.Scan(&values[len(values)-1])
	})
	return values, err
}

// documents reads one column of JSON. It decodes after letting go of the connection.
func documents[T any](s Reader, query string, args ...any) ([]T, error) {
	var bodies [][]byte
	err := s.use(func(c conn) (err error) {
		bodies, err = column[[]byte](c, query, args...)
		return err
	})
	values := make([]T, len(bodies))
	for i, body := range bodies {
		err = errors.Join(err, json.Unmarshal(body, &values[i]))
	}
	return values, err
}

func encode(value any) (string, error) {
	body, err := json.Marshal(value)
	return string(body), err
}
