package store

import (
	"errors"
	"time"
)

// A JobRunRow is a run of a job, a webhook or an SOP, and what it is found by.
type JobRunRow struct {
	ID, Source, SOP string
	Open, Ran       bool
	Body            any
}

// AddJobRun reports false if the id is taken.
func (t *Tx) AddJobRun(row JobRunRow) (added bool, err error) {
	body, err := encode(row.Body)
	if err != nil {
		return false, err
	}
	return t.c.change(`INSERT INTO job_runs (id, source, sop, created_at, is_open, ran, body) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (id) DO NOTHING`,
		row.ID, row.Source, row.SOP, time.Now().UnixNano(), flag(row.Open), flag(row.Ran), body)
}

// UpdateJobRun needs the run's lock.
func (t *Tx) UpdateJobRun(row JobRunRow) error {
	body, err := encode(row.Body)
	if err != nil {
		return err
	}
	return t.c.exec(`UPDATE job_runs SET is_open = $2, body = $3 WHERE id = $1`, row.ID, flag(row.Open), body)
}

// JobRun returns nil for an unknown id.
func JobRun[Run any](db Reader, id string) (*Run, error) {
	return first(documents[Run](db, `SELECT body FROM job_runs WHERE id = $1`, id))
}

// LastJobRun is the newest of a source's runs that ran and is over, or nil.
func LastJobRun[Run any](db Reader, source string) (*Run, error) {
	return first(documents[Run](db, `SELECT body FROM job_runs WHERE source = $1 AND is_open = 0 AND ran = 1 ORDER BY created_at DESC LIMIT 1`, source))
}

func first[T any](values []T, err error) (*T, error) {
	if len(values) == 0 || err != nil {
		return nil, err
	}
	return &values[0], nil
}

// OpenJobRuns lists a source's unfinished runs, oldest first.
func OpenJobRuns[Run any](db Reader, source string) ([]Run, error) {
	return documents[Run](db, `SELECT body FROM job_runs WHERE source = $1 AND is_open = 1 ORDER BY created_at`, source)
}

// AllOpenJobRuns lists the unfinished runs of every source.
func AllOpenJobRuns[Run any](db Reader) ([]Run, error) {
	return documents[Run](db, `SELECT body FROM job_runs WHERE is_open = 1`)
}

// CountOpenJobRuns counts a source's unfinished runs.
func (t *Tx) CountOpenJobRuns(source string) (count int, err error) {
	err = t.c.scan(`SELECT COUNT(*) FROM job_runs WHERE source = $1 AND is_open = 1`, []any{source}, &count)
	return count, err
}

// A JobRunPage picks the run with an ID, or the runs of an SOP, or of a source, or of every source that starts with SourcePrefix.
type JobRunPage struct {
	ID, SOP, Source, SourcePrefix string
	OnlyOver                      bool
	Offset, Limit                 int
}

// JobRuns lists runs, newest first, and says how many there are in all.
func JobRuns[Run any](db Reader, page JobRunPage) (runs []Run, total int, err error) {
	where, key := `source = $1`, page.Source
	switch {
	case page.ID != "":
		where, key = `id = $1`, page.ID
	case page.SOP != "":
		where, key = `sop = $1 AND sop <> ''`, page.SOP
	case page.Source == "":
		where, key = `source LIKE $1`, page.SourcePrefix+"%"
	}
	where, args := ` FROM job_runs WHERE `+where+` AND is_open <= $2`, []any{key, flag(!page.OnlyOver)}
	runs, err = documents[Run](db, `SELECT body`+where+` ORDER BY created_at DESC LIMIT $3 OFFSET $4`, append(args, page.Limit, page.Offset)...)
	if err == nil {
		err = db.use(func(c conn) error { return c.scan(`SELECT COUNT(*)`+where, args, &total) })
	}
	return runs, total, err
}

// RunSessionPrefix starts the name of a conversation that serves one step of a run, and is pruned with the history.
const RunSessionPrefix = "automation:"

// Runs are kept for keepFor, and the last few of each source for much longer, so that a yearly job has a history too.
const (
	keepLastRuns = 20
	keepLastFor  = 400 * 24 * time.Hour
)

// PruneHistory keeps the newest traces, and removes old runs and their conversations. It returns how many traces went.
func (s *Store) PruneHistory(keepTraces int, now time.Time) (removed int, err error) {
	if err := s.flushTraces(); err != nil {
		return 0, err
	}
	const oldSessions = ` FROM sessions WHERE created_at < $1 AND session_key LIKE 'agent:%:` + RunSessionPrefix + `%'`
	before := now.Add(-keepFor)
	err = s.write(func(c conn) error {
		if err := c.scan(`SELECT COUNT(*) FROM traces`, nil, &removed); err != nil {
			return err
		}
		removed = max(removed-keepTraces, 0)
		return errors.Join(
			c.exec(`DELETE FROM traces WHERE (started_at, id) IN (SELECT started_at, id FROM traces ORDER BY started_at, id LIMIT $1)`, removed),
			c.exec(`DELETE FROM job_runs WHERE is_open = 0 AND (created_at < $1 OR created_at < $2 AND id IN (
				SELECT id FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY source ORDER BY created_at DESC) AS age FROM job_runs) AS ranked WHERE age > $3))`,
				now.Add(-keepLastFor).UnixNano(), before.UnixNano(), keepLastRuns),
			c.exec(`DELETE FROM messages WHERE session_id IN (SELECT id`+oldSessions+`)`, before.UnixMilli()),
			c.exec(`DELETE`+oldSessions, before.UnixMilli()),
		)
	})
	return removed, err
}
