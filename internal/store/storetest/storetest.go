// Package storetest gives tests empty databases, on SQLite and on a real Postgres.
package storetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Password is in every URL that [Postgres] returns.
const Password = "Pg-9f3kQ7vLx2"

var errNoPostgres = errors.New("this needs Postgres; `.ci/run install_packages` installs it")

// Each runs a test on both databases.
func Each(t *testing.T, test func(t *testing.T, location string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// SQLite returns a path with the characters that mean something in a database's URL.
func SQLite(t testing.TB) string { return filepath.Join(t.TempDir(), "my 100% #1 é.db") }

// Postgres returns the URL of a new database. The test binary has one server, which ends with it.
func Postgres(t testing.TB) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	administer(t, `CREATE DATABASE `+name)
	address, _ := server()
	return urlOf(address, name)
}

// Cut ends the connections to a database and refuses new ones, until mend is called.
func Cut(t testing.TB, url string) (mend func()) {
	t.Helper()
	config, err := pgx.ParseConfig(url)
	if err != nil {
		t.Fatal(err)
	}
	administer(t, `ALTER DATABASE `+config.Database+` ALLOW_CONNECTIONS false`)
	administer(t, `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '`+config.Database+`'`)
	return func() { administer(t, `ALTER DATABASE `+config.Database+` ALLOW_CONNECTIONS true`) }
}

func urlOf(address, database string) string {
	return fmt.Sprintf("postgres://chela:%s@%s/%s?sslmode=disable", Password, address, database)
}

func administer(t testing.TB, statement string) {
	t.Helper()
	address, err := server()
	if errors.Is(err, errNoPostgres) {
		t.Skip(err)
	} else if err == nil {
		err = execute(address, statement)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func execute(address, statement string) error {
	ctx := context.Background()
	admin, err := pgx.Connect(ctx, urlOf(address, "postgres"))
	if err != nil {
		return err
	}
	defer admin.Close(ctx)
	_, err = admin.Exec(ctx, statement)
	return err
}

// serve stops the server and removes its files when its input closes, however the tests end.
const serve = `
trap '' INT
data=$(mktemp -d /tmp/chela-postgres-XXXXXX) && cd "$data" || exit
trap 'rm -rf "$data"' EXIT
echo "$3" >password
"$1/initdb" -D db -U chela --pwfile=password --auth=md5 --encoding=UTF8 --locale=C --no-sync >log 2>&1 &&
	"$1/pg_ctl" start -s -W -D db -l log -o "-p $2 -h 127.0.0.1 -k '' -F -N 300" || { cat log; exit; }
read _
"$1/pg_ctl" stop -s -m immediate -D db`

// lifeline is kept here so that it is not collected, and so closed.
var lifeline io.Closer

var server = sync.OnceValues(func() (string, error) {
	programs, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if path, err := exec.LookPath("initdb"); err == nil && len(programs) == 0 {
		programs = []string{path}
	}
	if len(programs) == 0 {
		return "", errNoPostgres
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	address := free.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	argv := []string{"sh", "-c", serve, "sh", filepath.Dir(programs[len(programs)-1]), port, Password}
	if os.Getuid() == 0 { // Postgres refuses root.
		argv = append([]string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}, argv...)
	}
	command := exec.Command(argv[0], argv[1:]...)
	if lifeline, err = command.StdinPipe(); err != nil {
		return "", err
	}
	free.Close()
	ended := make(chan error, 1)
	go func() {
		said, err := command.CombinedOutput()
		ended <- errors.Join(fmt.Errorf("start Postgres: %s", said), err)
	}()
	for limit := time.After(2 * time.Minute); ; {
		if err = execute(address, `SELECT 1`); err == nil {
			return address, nil
		}
		select {
		case err := <-ended:
			return "", err
		case <-limit:
			return "", errors.Join(err, lifeline.Close())
		case <-time.After(50 * time.Millisecond):
		}
	}
})
