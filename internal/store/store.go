// Package store keeps the gateway's state in SQLite, or in a Postgres that several gateways share.
//
// A write that has returned survives the death of the process. Methods take no
// context: each is brief, and a cancelled turn must still record how it ended.
package store

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
)

// Store is the open database.
type Store struct {
	db *sql.DB
	// name says where the database is, with no password.
	name     string
	id       string
	traces   traceQueue
	readings readings

	// One of these two is set.
	file    *sqliteFile
	cluster *cluster
}

// Open opens or creates the database at a path or a postgres:// URL, and brings its tables up to date.
func Open(location string) (*Store, error) {
	s := &Store{id: rand.Text()}
	connect, join := s.connectSQLite, s.joinSQLite
	if isURL(location) {
		connect, join = s.connectPostgres, s.joinCluster
	}
	if err := connect(location); err != nil {
		return nil, err
	}
	err := s.migrate(migrations)
	if err == nil {
		err = join()
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok { // The driver repeats it for each way that it tried.
		err = fmt.Errorf("%w; check store.url, and that the server is up", failure)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the database %s: %w", s.name, s.withCure(err)), s.db.Close())
	}
	return s, nil
}

// Close writes the traces that wait, and closes the database.
func (s *Store) Close() error {
	err := s.flushTraces()
	if s.Shared() {
		s.cluster.leave()
	} else {
		s.file.leave()
	}
	return errors.Join(err, s.db.Close())
}

// Shared is true on Postgres, and false on SQLite.
func (s *Store) Shared() bool { return s.cluster != nil }

// Name says where the database is. It holds no password.
func (s *Store) Name() string { return s.name }

// DB is the pool, for a library that keeps tables of its own. On SQLite it has one connection.
func (s *Store) DB() *sql.DB { return s.db }

// ID names this gateway, from the opening of the store to its closing.
func (s *Store) ID() string { return s.id }

// Alive reports whether the gateway with that [Store.ID] may still be working.
func (s *Store) Alive(id string) (alive bool, err error) {
	if id == s.id {
		return true, nil
	}
	if !s.Shared() {
		return s.file.held(id)
	}
	err = s.use(func(c conn) error {
		return c.scan(`SELECT EXISTS (SELECT 1 FROM gateways WHERE id = $1)`, []any{id}, &alive)
	})
	return alive, err
}

// Peers counts the other gateways and commands that have the store open now.
func (s *Store) Peers() (count int, err error) {
	if !s.Shared() {
		return s.file.peers(s.id)
	}
	err = s.use(func(c conn) error {
		return c.scan(`SELECT COUNT(*) FROM gateways WHERE id <> $1 AND NOT `+lockIsFree, []any{s.id}, &count)
	})
	return count, err
}
