package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// Each file is applied once, and those that are due together, in the order of their names.
// NAME.sqlite.sql or NAME.postgres.sql stands for NAME.sql on that database.
//
//go:embed migrations
var migrations embed.FS

var errNewer = errors.New("a newer Chela has written to it; upgrade this one")

// scripts maps each migration's name to its file, which is "" if only the other database has one.
func (s *Store) scripts(files fs.FS) map[string]string {
	ours, theirs := ".sqlite.sql", ".postgres.sql"
	if s.Shared() {
		ours, theirs = theirs, ours
	}
	scripts := map[string]string{}
	paths, _ := fs.Glob(files, "migrations/*.sql") // The pattern is sound.
	for _, path := range paths {
		if name, ok := strings.CutSuffix(path, ours); ok {
			scripts[name+".sql"] = path
		} else if name, ok := strings.CutSuffix(path, theirs); ok {
			scripts[name+".sql"] += ""
		} else if scripts[path] == "" {
			scripts[path] = path
		}
	}
	return scripts
}

func (c conn) dueOf(scripts map[string]string) ([]string, error) {
	applied, err := column[string](c, `SELECT name FROM migrations`)
	due := maps.Clone(scripts)
	for _, name := range applied {
		if _, known := due[name]; !known {
			return nil, errNewer
		}
		delete(due, name)
	}
	return slices.Sorted(maps.Keys(due)), err
}

func (s *Store) migrate(files fs.FS) error {
	scripts := s.scripts(files)
	c := conn{s: s, ctx: context.Background()} // A migration takes as long as it takes.
	if err := s.db.Ping(); err != nil {
		return err
	}
	if due, err := c.dueOf(scripts); err == nil && len(due) == 0 {
		return nil
	}
	return c.transact(nil, func(c conn) error {
		if err := c.lock("migrations"); err != nil {
			return err
		}
		if err := c.exec(`CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY)`); err != nil {
			return err
		}
		due, err := c.dueOf(scripts)
		if err != nil {
			return err
		}
		for _, name := range due {
			if script, err := fs.ReadFile(files, scripts[name]); err == nil {
				if _, err := c.tx.Exec(string(script)); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
			if err := c.exec(`INSERT INTO migrations (name) VALUES ($1)`, name); err != nil {
				return err
			}
		}
		return nil
	})
}

// Exclusively keeps other processes from doing work of that name meanwhile, such as a library's migrations. Work may use the store.
func (s *Store) Exclusively(name string, work func() error) error {
	if !s.Shared() {
		return s.file.exclusively(work)
	}
	return conn{s: s, ctx: context.Background()}.transact(nil, func(c conn) error {
		if err := c.lock(name); err != nil {
			return err
		}
		return work()
	})
}
