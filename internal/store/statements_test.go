package store

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
)

func TestCompiledQueriesOutlastFailuresAndChangesOfTheSchema(t *testing.T) {
	db := sql.OpenDB(compiling(filepath.Join(t.TempDir(), "db")))
	db.SetMaxOpenConns(1)
	run := func(works bool, query string, args ...any) {
		t.Helper()
		if _, err := db.Exec(query, args...); (err == nil) != works {
			t.Fatalf("%s with %v: %v", query, args, err)
		}
	}
	const insert = `INSERT INTO t (n) VALUES ($1)`
	for range 2 {
		run(false, insert, 1)
		run(true, `CREATE TABLE t (n); CREATE UNIQUE INDEX once ON t (n)`)
		run(true, insert, 1)
		run(false, insert, 1)
		run(true, insert, 2)
		for i := range maxStatements + 1 {
			var first int
			if err := db.QueryRow(fmt.Sprintf(`SELECT n + %d FROM t ORDER BY n`, i)).Scan(&first); err != nil || first != i+1 {
				t.Fatalf("query %d gave %d, %v", i, first, err)
			}
		}
		run(true, `DROP TABLE t`)
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
}
