package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const rowsPerInsert = 50

// Snapshot writes the store as it is at one moment to a new SQLite file, while others go on using it.
func (s *Store) Snapshot(ctx context.Context, path string) error {
	if !s.Shared() {
		_, err := s.db.ExecContext(ctx, `VACUUM INTO $1`, path)
		return err
	}
	file, err := Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.ReplaceWith(ctx, s), file.Close())
}

// Verify looks for damage in a SQLite store.
func (s *Store) Verify() error {
	var verdict string
	if err := s.db.QueryRow(`PRAGMA quick_check(1)`).Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	return errors.New(verdict)
}

// Empty reports whether nothing has been stored.
func (s *Store) Empty() (empty bool, err error) {
	var used bool
	err = s.use(func(c conn) error {
		tables, err := c.tables()
		for _, table := range slices.DeleteFunc(tables, isQueue) {
			if err == nil && !used {
				err = c.scan(`SELECT EXISTS (SELECT 1 FROM `+quote(table)+`)`, nil, &used)
			}
		}
		return err
	})
	return !used, err
}

// ReplaceWith gives the store the rows of one on the other kind of database, all of them or none.
// It asks the databases for their tables, so that a new one needs nothing here.
func (s *Store) ReplaceWith(ctx context.Context, source *Store) error {
	oneMoment := &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}
	return conn{s: source, ctx: ctx}.transact(oneMoment, func(from conn) error {
		return conn{s: s, ctx: ctx}.transact(nil, func(to conn) error { return copyTables(from, to) })
	})
}

func copyTables(from, to conn) error {
	theirs, err := from.tables()
	if err != nil {
		return err
	}
	ours, err := to.tables()
	if err != nil {
		return err
	}
	theirs = slices.DeleteFunc(theirs, isQueue)
	if i := slices.IndexFunc(theirs, func(table string) bool { return !slices.Contains(ours, table) }); i >= 0 {
		return fmt.Errorf("the table %s of %s is not Chela's; give Chela a database or a schema to itself", theirs[i], from.s.name)
	}
	// A table of someone else's is not ours to empty.
	if err := to.empty(slices.DeleteFunc(ours, func(table string) bool { return !slices.Contains(theirs, table) && !isQueue(table) })); err != nil {
		return err
	}
	sqlite := from // Postgres has more columns, which it fills itself.
	if from.s.Shared() {
		sqlite = to
	}
	for _, table := range theirs {
		columns, err := column[string](sqlite, `SELECT name FROM pragma_table_info($1)`, table)
		if err == nil {
			err = copyRows(from, to, table, columns)
		}
		if err != nil {
			return fmt.Errorf("copy the table %s: %w", table, err)
		}
	}
	if !to.s.Shared() {
		return nil
	}
	return to.exec(`ANALYZE ` + quote(theirs...)) // A search is slow until Postgres knows which terms are common.
}

// isQueue marks River's tables, which differ between the databases. The scheduler fills them again from its own.
func isQueue(table string) bool { return strings.HasPrefix(table, "river_") }

// tables leaves out those that describe the database itself. SQLite lists a table after those that it refers to.
func (c conn) tables() ([]string, error) {
	query := `SELECT name FROM sqlite_schema WHERE name IN (SELECT name FROM pragma_table_list WHERE type = 'table') AND name NOT GLOB 'sqlite_*' ORDER BY rowid`
	if c.s.Shared() {
		query = `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`
	}
	tables, err := column[string](c, query)
	return slices.DeleteFunc(tables, func(table string) bool {
		return table == "migrations" || table == "river_migration" || table == "gateways"
	}), err
}

func (c conn) empty(tables []string) error {
	if c.s.Shared() {
		return c.exec(`TRUNCATE ` + quote(tables...))
	}
	for _, table := range tables {
		if err := c.exec(`DELETE FROM ` + quote(table)); err != nil {
			return err
		}
	}
	return nil
}

func quote(names ...string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return strings.Join(quoted, ", ")
}

func copyRows(from, to conn, table string, columns []string) error {
	var tuples []string
	var values []any
	flush := func() error {
		_, err := to.tx.ExecContext(to.ctx, `INSERT INTO `+quote(table)+` (`+quote(columns...)+`) VALUES `+strings.Join(tuples, ", "), values...)
		tuples, values = nil, nil
		return err
	}
	row, into, places := make([]any, len(columns)), make([]any, len(columns)), make([]string, len(columns))
	for i := range row {
		into[i] = &row[i]
	}
	err := from.each(`SELECT `+quote(columns...)+` FROM `+quote(table), nil, func(rows *sql.Rows) error {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		for i, value := range row {
			if text, ok := value.(string); ok {
				value = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD") // SQLite takes what Postgres does not.
			}
			values = append(values, value)
			places[i] = fmt.Sprintf("$%d", len(values))
		}
		if tuples = append(tuples, "("+strings.Join(places, ", ")+")"); len(tuples) == rowsPerInsert {
			return flush()
		}
		return nil
	})
	if err != nil || len(tuples) == 0 {
		return err
	}
	return flush()
}
