package store

import (
	"cmp"
	"database/sql"
	"fmt"
	"strings"
	"time"
)

// A CronRow is a job, and what it is found by.
type CronRow struct {
	ID, Name, Maker string
	Enabled         bool
	// NextRunAt is 0 if the job is not to run again.
	NextRunAt, UpdatedAt int64
	Body                 any
}

// PutCronJob adds a job or replaces it.
func (t *Tx) PutCronJob(row CronRow) error {
	body, err := encode(row.Body)
	if err != nil {
		return err
	}
	return t.c.exec(`INSERT INTO cron_jobs (id, name, maker, enabled, next_run_at, updated_at, body) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (id) DO UPDATE SET name = $2, enabled = $4, next_run_at = $5, updated_at = $6, body = $7`,
		row.ID, strings.ToLower(row.Name), row.Maker, flag(row.Enabled), sql.NullInt64{Int64: row.NextRunAt, Valid: row.NextRunAt != 0}, row.UpdatedAt, body)
}

// DeleteCronJob leaves the job's history.
func (t *Tx) DeleteCronJob(id string) error {
	return t.c.exec(`DELETE FROM cron_jobs WHERE id = $1`, id)
}

// CronJobsCalled finds a maker's job with an id or, failing that, the first two with such a name. The maker "" is anyone.
func CronJobsCalled[Job any](db Reader, maker, idOrName string) ([]Job, error) {
	jobs, err := documents[Job](db, `SELECT body FROM cron_jobs WHERE id = $1 AND $2 IN ('', maker)`, idOrName, maker)
	if len(jobs) > 0 || err != nil {
		return jobs, err
	}
	return documents[Job](db, `SELECT body FROM cron_jobs WHERE name = $1 AND $2 IN ('', maker) ORDER BY id LIMIT 2`, strings.ToLower(idOrName), maker)
}

// DueCronJobs lists the jobs whose time has come, the latest last.
func DueCronJobs[Job any](db Reader, now time.Time, limit int) ([]Job, error) {
	return documents[Job](db, `SELECT body FROM cron_jobs WHERE next_run_at <= $1 ORDER BY next_run_at LIMIT $2`, now.UnixMilli(), limit)
}

// NextCronSlot is the zero time if no job will come due.
func (s *Store) NextCronSlot() (next time.Time, err error) {
	var first sql.NullInt64
	err = s.use(func(c conn) error {
		return c.scan(`SELECT MIN(next_run_at) FROM cron_jobs WHERE next_run_at IS NOT NULL`, nil, &first)
	})
	if first.Valid {
		next = time.UnixMilli(first.Int64)
	}
	return next, err
}

// A CronFilter picks jobs. Its zero value picks all.
type CronFilter struct {
	Maker                     string
	NameHas                   string
	OnlyEnabled, OnlyDisabled bool
}

func (f CronFilter) clause() (where string, args []any) {
	escaped := strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`).Replace(strings.ToLower(f.NameHas))
	where = ` FROM cron_jobs WHERE enabled BETWEEN $1 AND $2 AND name LIKE $3 ESCAPE '\' AND `
	args = []any{flag(f.OnlyEnabled), flag(!f.OnlyDisabled), "%" + escaped + "%", f.Maker}
	if f.Maker == "" {
		return where + `maker <> $4`, args
	}
	return where + `maker = $4`, args
}

// CountCronJobs also gives a revision, which changes when one of those jobs is added, edited or removed.
func CountCronJobs(db Reader, filter CronFilter) (count int, revision string, err error) {
	where, args := filter.clause()
	var updated int64
	err = db.use(func(c conn) error {
		return c.scan(`SELECT COUNT(*), COALESCE(MAX(updated_at), 0)`+where, args, &count, &updated)
	})
	return count, fmt.Sprint(count, "-", updated), err
}

// A CronPage is part of a list of jobs.
type CronPage struct {
	// SortBy is "name", "nextRunAtMs" or "updatedAtMs".
	SortBy        string
	Descending    bool
	Offset, Limit int
}

// CronJobs lists jobs.
func CronJobs[Job any](db Reader, filter CronFilter, page CronPage) ([]Job, error) {
	order := cmp.Or(map[string]string{"nextRunAtMs": "next_run_at IS NULL, next_run_at", "updatedAtMs": "updated_at"}[page.SortBy], "name")
	if page.Descending {
		order += " DESC"
	}
	where, args := filter.clause()
	return documents[Job](db, `SELECT body`+where+` ORDER BY `+order+`, id LIMIT $5 OFFSET $6`, append(args, page.Limit, page.Offset)...)
}
