package store

import (
	"database/sql"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/store/storetest"
)

func TestEveryTableGoesToPostgresAndBack(t *testing.T) {
	t.Parallel()
	first, postgres, back := open(t, storetest.SQLite(t)), open(t, storetest.Postgres(t)), open(t, storetest.SQLite(t))
	for _, s := range []*Store{first, postgres, back} {
		_, err := s.db.Exec(`CREATE TABLE added_later ("order" BIGINT, note TEXT)`)
		check(t, err)
	}
	_, err := first.db.Exec(`INSERT INTO added_later VALUES (9007199254740993, NULL)`)
	check(t, err)
	for i := range 2*rowsPerInsert + 1 {
		begin(t, first, fmt.Sprint(i%3), "é'😀")
	}
	remember(t, first, notes, "a walrus")
	remember(t, postgres, notes, "a seal")
	check(t, postgres.ReplaceWith(t.Context(), first), back.ReplaceWith(t.Context(), postgres))
	if was, is := dump(t, first), dump(t, back); !reflect.DeepEqual(was, is) || len(is["messages"]) != 2*rowsPerInsert+1 || len(is["added_later"]) != 1 {
		t.Errorf("was %v\nis %v", was, is)
	}
	for _, s := range []*Store{postgres, back} {
		if recall(t, s, notes, "walrus") == "" || recall(t, s, notes, "seal") != "" {
			t.Errorf("the index of %s does not follow", s.name)
		}
	}

	_, err = first.db.Exec(`DELETE FROM memories; INSERT INTO added_later VALUES ('no number', '')`)
	check(t, err)
	if err := postgres.ReplaceWith(t.Context(), first); !strings.Contains(fmt.Sprint(err), "added_later") || recall(t, postgres, notes, "walrus") == "" {
		t.Errorf("a copy that failed, with %v, has changed the store", err)
	}
}

func dump(t *testing.T, s *Store) map[string][]string {
	c, all := conn{s: s, ctx: t.Context()}, map[string][]string{}
	tables, err := c.tables()
	check(t, err)
	for _, table := range tables {
		columns, err := column[string](c, `SELECT name FROM pragma_table_info($1)`, table)
		check(t, err)
		all[table], err = column[string](c, `SELECT json_array(`+quote(columns...)+`) FROM `+quote(table))
		check(t, err)
		slices.Sort(all[table])
	}
	return all
}

// A migration with two variants could otherwise give one database a column that a backup would lose.
func TestBothDatabasesHaveTheSameColumns(t *testing.T) {
	t.Parallel()
	list := func(location, query string) (columns []string) {
		c := conn{s: open(t, location), ctx: t.Context()}
		tables, err := c.tables()
		for _, table := range tables {
			check(t, err, c.each(query, []any{table}, func(rows *sql.Rows) error {
				var name string
				err := rows.Scan(&name)
				columns = append(columns, table+"."+name)
				return err
			}))
		}
		return slices.Sorted(slices.Values(columns))
	}
	sqlite := list(storetest.SQLite(t), `SELECT name FROM pragma_table_info($1)`)
	postgres := list(storetest.Postgres(t), `SELECT column_name FROM information_schema.columns WHERE table_name = $1 AND table_schema = current_schema() AND is_generated = 'NEVER'`)
	if len(sqlite) == 0 || !slices.Equal(sqlite, postgres) {
		t.Errorf("SQLite has %v\nPostgres has %v", sqlite, postgres)
	}
}
