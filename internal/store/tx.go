package store

import "database/sql"

// A Tx is a transaction that spans packages. Whoever holds one must not call the store's own methods.
type Tx struct {
	c     conn
	after []func()
}

// Transact commits if work returns nil.
func (s *Store) Transact(work func(*Tx) error) error {
	tx := &Tx{}
	if err := s.write(func(c conn) error { tx.c = c; return work(tx) }); err != nil {
		return err
	}
	for _, then := range tx.after {
		then()
	}
	return nil
}

// SQL is for a library that keeps tables of its own.
func (t *Tx) SQL() *sql.Tx { return t.c.tx }

// AfterCommit does not call then if the transaction fails.
func (t *Tx) AfterCommit(then func()) { t.after = append(t.after, then) }

// Lock keeps out the other transactions that take this name, until this one ends.
func (t *Tx) Lock(name string) error { return t.c.lock(name) }

// Signal is [Store.Signal], sent at the commit.
func (t *Tx) Signal(topic, payload string) error { return t.c.signal(topic, payload) }

// A Reader is a [*Store] or a [*Tx].
type Reader interface {
	use(work func(conn) error) error
}

func (t *Tx) use(work func(conn) error) error { return work(t.c) }

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}
