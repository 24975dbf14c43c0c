package queue

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// linger is how long River runs on with nothing to do, and how often the table is tidied while it runs.
const linger = time.Second

// look starts River if a task is due, and stops it if it has been idle. It returns when to look again.
func (q *Queue) look(ctx context.Context) (time.Time, error) {
	if exists, err := q.exists(); !exists {
		return time.Time{}, err
	}
	if err := q.tidy(); err != nil {
		return time.Time{}, err
	}
	next, err := q.nextDue()
	if err != nil {
		return time.Time{}, err
	}
	due := !next.IsZero() && !next.After(time.Now())
	switch onDuty := q.onDuty.Load() != nil; {
	case due && !onDuty:
		err = q.begin(ctx)
	case !onDuty && time.Now().UnixMilli() < q.expectedUntil.Load():
		return time.Now().Add(linger / 20), nil
	case !onDuty:
		return next, nil
	case !due && q.working.Load() == 0 && !q.worked.Swap(false):
		q.rest()
	}
	return time.Now().Add(linger), err
}

func (q *Queue) exists() (exists bool, err error) {
	if q.adder.Load() != nil {
		return true, nil
	}
	query := `SELECT EXISTS (SELECT 1 FROM sqlite_master WHERE name = 'river_job')`
	if q.store.Shared() {
		query = `SELECT to_regclass('river_job') IS NOT NULL`
	}
	if err = q.store.DB().QueryRow(query).Scan(&exists); exists {
		_, err = q.open() // A gateway may have died half-way through making the tables.
	}
	return exists && err == nil, err
}

// tidy removes the tasks that are over, and frees those that wait or whose gateway is dead. River fetches none before its time.
func (q *Queue) tidy() error {
	db, holder := q.store.DB(), `json_extract(attempted_by, '$[#-1]')`
	if q.store.Shared() {
		holder = `attempted_by[cardinality(attempted_by)]`
	}
	dead, err := q.deadAmong(`SELECT DISTINCT ` + holder + ` FROM river_job WHERE state = 'running'`)
	if err != nil {
		return err
	}
	for _, id := range dead {
		if _, err := db.Exec(`UPDATE river_job SET state = 'available' WHERE state = 'running' AND `+holder+` = $1`, id); err != nil {
			return err
		}
	}
	if _, err := db.Exec(`UPDATE river_job SET state = 'available' WHERE state IN ('scheduled', 'retryable')`); err != nil {
		return err
	}
	_, err = db.Exec(`DELETE FROM river_job WHERE state IN ('completed', 'discarded', 'cancelled')`)
	return err
}

// deadAmong counts this gateway as dead while River rests: a task is still its own then only if its end could not be stored.
func (q *Queue) deadAmong(query string) (dead []string, err error) {
	rows, err := q.store.DB().Query(query)
	if err != nil {
		return nil, err
	}
	var ids []string
	for err == nil && rows.Next() {
		ids = append(ids, "")
		err = rows.Scan(&ids[len(ids)-1])
	}
	if err = errors.Join(err, rows.Err(), rows.Close()); err != nil {
		return nil, err
	}
	for _, id := range ids {
		alive, err := q.store.Alive(id)
		if err != nil {
			return nil, err
		}
		if !alive || id == q.store.ID() && q.shifts.Load() == 0 {
			dead = append(dead, id)
		}
	}
	return dead, nil
}

func (q *Queue) nextDue() (next time.Time, err error) {
	for name := range q.kinds {
		var due time.Time
		err := q.store.DB().QueryRow(`SELECT scheduled_at FROM river_job
			WHERE state = 'available' AND queue = $1 AND priority = 1 ORDER BY scheduled_at LIMIT 1`, name).Scan(&due)
		if errors.Is(err, sql.ErrNoRows) {
			continue
		} else if err != nil {
			return next, err
		}
		if next.IsZero() || due.Before(next) {
			next = due
		}
	}
	return next, nil
}
