package store

import (
	"context"
	"database/sql/driver"
	"errors"

	"modernc.org/sqlite"
)

// maxStatements is well above the number of queries that we and River have.
const maxStatements = 512

// A compiling connector opens the SQLite database that it names, and compiles each query once.
// It lies below database/sql so that it serves River too, whose queries take longer to compile than to run.
type compiling string

func (compiling) Driver() driver.Driver { return &sqlite.Driver{} }

func (source compiling) Connect(context.Context) (driver.Conn, error) {
	opened, err := source.Driver().Open(string(source))
	if err != nil {
		return nil, err
	}
	return &compilingConn{opened.(sqliteConn), map[string]statement{}}, nil
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// A compilingConn must not be given a query again while that query's rows are open.
type compilingConn struct {
	sqliteConn
	known map[string]statement
}

// compile returns nil for a query that is to be run as it is, which will say what is wrong with it.
func (c *compilingConn) compile(query string) statement {
	if c.known[query] == nil && len(c.known) < maxStatements {
		if compiled, err := c.Prepare(query); err == nil {
			c.known[query] = compiled.(statement)
		}
	}
	return c.known[query]
}

func (c *compilingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if compiled := c.compile(query); compiled != nil {
		return compiled.ExecContext(ctx, args)
	}
	return c.sqliteConn.ExecContext(ctx, query, args)
}

func (c *compilingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if compiled := c.compile(query); compiled != nil {
		return compiled.QueryContext(ctx, args)
	}
	return c.sqliteConn.QueryContext(ctx, query, args)
}

func (c *compilingConn) Close() (err error) {
	for _, compiled := range c.known {
		err = errors.Join(err, compiled.Close())
	}
	return errors.Join(err, c.sqliteConn.Close())
}
