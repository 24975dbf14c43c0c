package store

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// A sqliteFile may be open in several commands at once. Each locks a file named for its id while it lives.
type sqliteFile struct {
	locks string
	own   *flock.Flock
}

func (s *Store) connectSQLite(path string) error {
	// SQLite would create the file readable by all; its journals copy this mode.
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			file.Close()
		}
	}
	// The page cache is small, as the system's own lies below it.
	location := url.URL{Path: filepath.ToSlash(path)}
	s.db = sql.OpenDB(compiling("file:" + location.EscapedPath() +
		"?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_pragma=cache_size(-512)"))
	s.db.SetMaxOpenConns(1)
	s.name, s.file = path, &sqliteFile{locks: path + "-locks"}
	return os.MkdirAll(s.file.locks, 0o700)
}

// withCure adds the next step to those of SQLite's errors that the owner can mend.
func (s *Store) withCure(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch failure.Code() & 0xff { // The other bits only refine it.
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return fmt.Errorf("%w; %s is damaged, so run `chela restore FILE`, or move its folder aside to start afresh", err, filepath.Base(s.name))
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN:
		return fmt.Errorf("%w; this user must be able to write %s and all in it", err, filepath.Dir(s.name))
	}
	return err
}

func (s *Store) joinSQLite() error {
	s.file.sweep()
	s.file.own = flock.New(filepath.Join(s.file.locks, s.id))
	return s.file.own.Lock()
}

// sweep removes what crashes left. A new file may be about to be locked.
func (f *sqliteFile) sweep() {
	entries, _ := os.ReadDir(f.locks)
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < time.Minute || entry.Name() == exclusiveLock {
			continue
		}
		if held, err := f.held(entry.Name()); err == nil && !held {
			os.Remove(filepath.Join(f.locks, entry.Name()))
		}
	}
}

func (f *sqliteFile) held(id string) (bool, error) {
	if id == "" {
		return false, nil
	}
	lock := flock.New(filepath.Join(f.locks, id), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, err
}

func (f *sqliteFile) peers(own string) (count int, err error) {
	entries, err := os.ReadDir(f.locks)
	for _, entry := range entries {
		if held, _ := f.held(entry.Name()); held && entry.Name() != own {
			count++
		}
	}
	return count, err
}

func (f *sqliteFile) leave() {
	f.own.Close()
	os.Remove(f.own.Path())
}

const exclusiveLock = "exclusive"

func (f *sqliteFile) exclusively(work func() error) error {
	lock := flock.New(filepath.Join(f.locks, exclusiveLock))
	defer lock.Close()
	if err := lock.Lock(); err != nil {
		return err
	}
	return work()
}
