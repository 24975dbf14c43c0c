package importer

import (
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "modernc.org/sqlite" // The database/sql driver.

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
)

// query gives rows by column name. A database or table that is not there has none, as they vary by version.
func (s *Source) query(file, statement string) []config.Tree {
	if !home.IsFile(file) {
		return nil
	}
	rows, err := queryReadOnly(file, statement)
	if err != nil && !strings.Contains(err.Error(), "no such table") {
		if left := (Left{KindData, file, "it could not be read (" + err.Error() + "); start and stop its gateway, and import again"}); !slices.Contains(s.Left, left) {
			s.Left = append(s.Left, left)
		}
	}
	return rows
}

func queryReadOnly(file, statement string) (all []config.Tree, err error) {
	// With mode=ro alone, SQLite makes files beside the database, and writes to its index.
	mode := "immutable=1"
	if log, err := os.Stat(file + "-wal"); err == nil && log.Size() > 0 {
		mode = "readonly_shm=1&_pragma=busy_timeout(5000)"
	}
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(file)}).EscapedPath()+"?mode=ro&"+mode)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.Query(statement)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		cells, row := make([]any, len(columns)), config.Tree{}
		for i := range cells {
			cells[i] = new(sql.NullString)
		}
		err = rows.Scan(cells...)
		for i, column := range columns {
			row[column] = cells[i].(*sql.NullString).String
		}
		all = append(all, row)
	}
	if err != nil {
		return nil, err
	}
	return all, rows.Err()
}

// documents reads a query's one column, named "document", as JSON objects.
func (s *Source) documents(file, statement string) (all []config.Tree) {
	for _, row := range s.query(file, statement) {
		if document, err := config.Parse("row", []byte(textAt(row, "document"))); err == nil && document != nil {
			all = append(all, document)
		} else if textAt(row, "document") != "" {
			s.leave(KindData, file, "one of its rows is not valid JSON")
		}
	}
	return all
}

// document reads a file that need not be there.
func (s *Source) document(file string) config.Tree {
	tree, err := config.ReadFile(file)
	if err != nil && home.IsFile(file) {
		s.leave(KindData, file, err.Error())
	}
	return tree
}
