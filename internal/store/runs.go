package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/chela-gateway/chela/plugin"
)

// A Run is the handling of one acknowledged message.
type Run struct {
	ID         string
	SessionKey string
	// Gateway is the id of the one that accepted it.
	Gateway string
	// Input waits here, safe from a crash, until the conversation is free.
	Input []plugin.Message
	// Outcome is empty until the run is over.
	Outcome json.RawMessage
}

// errRunOver keeps a gateway that was taken for dead from writing into a conversation that has moved on.
var errRunOver = errors.New("this gateway was cut off from the database, and another has ended the turn")

// Accept stores a new run, last in its conversation's line. If its ID is taken, it returns the earlier run instead.
func (s *Store) Accept(run Run) (earlier *Run, err error) {
	input, err := encode(run.Input)
	if err != nil {
		return nil, err
	}
	err = s.step(func(c conn) error {
		if err := c.lock("conversation " + run.SessionKey); err != nil {
			return err
		}
		// Another gateway's clock may be ahead of ours.
		added, err := c.change(`
			INSERT INTO runs (id, session_key, gateway, input, accepted_at) VALUES ($1, $2, $3, $4,
				COALESCE((SELECT MAX(accepted_at) + 1 FROM runs WHERE session_key = $2 AND outcome IS NULL AND accepted_at >= $5), $5))
			ON CONFLICT (id) DO NOTHING`, run.ID, run.SessionKey, s.id, input, time.Now().UnixNano())
		if added || err != nil {
			return err
		}
		earlier = &Run{ID: run.ID}
		return c.scan(`SELECT session_key, outcome FROM runs WHERE id = $1`, []any{run.ID}, &earlier.SessionKey, (*[]byte)(&earlier.Outcome))
	})
	return earlier, err
}

// Begin moves a run's input into its conversation, and returns the session as it was before.
func (s *Store) Begin(run Run) (session Session, err error) {
	err = s.write(func(c conn) error {
		if err := c.holdOpen(run.ID); err != nil {
			return err
		}
		if session, err = c.openSession(run.SessionKey); err != nil {
			return err
		}
		if err := c.append(session.ID, run.Input); err != nil {
			return err
		}
		return c.exec(`UPDATE runs SET input = NULL WHERE id = $1`, run.ID)
	})
	return session, err
}

// holdOpen keeps a run from ending during the transaction, or fails if it has.
func (c conn) holdOpen(runID string) error {
	if !c.s.Shared() {
		return nil // There a live process is never taken for dead.
	}
	over, err := column[bool](c, `SELECT outcome IS NOT NULL FROM runs WHERE id = $1 FOR UPDATE`, runID)
	if len(over) > 0 && over[0] {
		return errRunOver
	}
	return err
}

// Finish records how a run ended, unless that is known already.
func (s *Store) Finish(runID string, outcome any) error {
	return s.step(func(c conn) error { return c.finish(runID, outcome) })
}

func (c conn) finish(runID string, outcome any) error {
	const update = `UPDATE runs SET outcome = $1, input = NULL WHERE id = $2 AND outcome IS NULL`
	body, err := encode(outcome)
	if err != nil {
		return err
	}
	if !c.s.Shared() {
		return c.exec(update, body, runID)
	}
	awaited, err := column[bool](c, update+` RETURNING awaited = 1`, body, runID)
	if err != nil || len(awaited) == 0 || !awaited[0] {
		return err
	}
	// It is sent in nobody's name, since this gateway may be waiting too.
	return c.exec(`SELECT pg_notify('chela', ' ` + runEnded + ` ')`)
}

// Unfinished lists the runs that have no outcome, oldest first and without their input.
func (s *Store) Unfinished() (runs []Run, err error) {
	err = s.use(func(c conn) error {
		return c.each(`SELECT id, session_key, gateway FROM runs WHERE outcome IS NULL ORDER BY accepted_at`, nil, func(rows *sql.Rows) error {
			var run Run
			err := rows.Scan(&run.ID, &run.SessionKey, &run.Gateway)
			runs = append(runs, run)
			return err
		})
	})
	return runs, err
}

// Abandon ends a run that nobody is working on. Input that still waits joins the conversation, if keep says so.
func (s *Store) Abandon(run Run, outcome any, keep func(input []plugin.Message) bool) error {
	return s.write(func(c conn) error {
		if err := c.holdOpen(run.ID); errors.Is(err, errRunOver) {
			return nil
		} else if err != nil {
			return err
		}
		var body []byte
		if err := c.scan(`SELECT COALESCE(input, 'null') FROM runs WHERE id = $1`, []any{run.ID}, &body); err != nil {
			return err
		}
		if err := json.Unmarshal(body, &run.Input); err != nil {
			return err
		}
		if len(run.Input) > 0 && keep(run.Input) {
			session, err := c.openSession(run.SessionKey)
			if err == nil {
				err = c.append(session.ID, run.Input)
			}
			if err != nil {
				return err
			}
		}
		return c.finish(run.ID, outcome)
	})
}
