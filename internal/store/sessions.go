package store

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"time"

	"github.com/chela-gateway/chela/plugin"
)

// A Session is a conversation from one /new to the next.
type Session struct {
	ID string
	// Summary stands for the first Summarized messages.
	Summary    string
	Summarized int
	// Length counts all its messages.
	Length int
}

// Session returns a conversation's open session. Its ID is empty if there is none.
func (s *Store) Session(key string) (session Session, err error) {
	err = s.use(func(c conn) error {
		session, err = c.session(key)
		return err
	})
	return session, err
}

func (c conn) session(key string) (session Session, err error) {
	err = c.scan(`
		SELECT id, summary, summarized, (SELECT COALESCE(MAX(seq) + 1, 0) FROM messages WHERE session_id = sessions.id)
		FROM sessions WHERE session_key = $1 AND ended_at IS NULL`,
		[]any{key}, &session.ID, &session.Summary, &session.Summarized, &session.Length)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return session, err
}

// OpenSession returns the id of a conversation's open session, which it makes if there is none.
func (s *Store) OpenSession(key string) (id string, err error) {
	err = s.write(func(c conn) error {
		session, err := c.openSession(key)
		id = session.ID
		return err
	})
	return id, err
}

func (c conn) openSession(key string) (Session, error) {
	session, err := c.session(key)
	if err != nil || session.ID != "" {
		return session, err
	}
	session.ID = rand.Text()
	return session, c.exec(`INSERT INTO sessions (id, session_key, created_at) VALUES ($1, $2, $3)`, session.ID, key, time.Now().UnixMilli())
}

// EndSession makes the conversation's next message start afresh. Nothing is deleted.
func (s *Store) EndSession(id string) error {
	return s.use(func(c conn) error {
		return c.exec(`UPDATE sessions SET ended_at = $1 WHERE id = $2`, time.Now().UnixMilli(), id)
	})
}

// Summarize records that summary now stands for the first count messages.
func (s *Store) Summarize(sessionID, summary string, count int) error {
	return s.use(func(c conn) error {
		return c.exec(`UPDATE sessions SET summary = $1, summarized = $2 WHERE id = $3`, summary, count, sessionID)
	})
}

// Append adds a run's messages to its session.
func (s *Store) Append(runID, sessionID string, messages ...plugin.Message) error {
	do := s.write
	if len(messages) == 1 {
		do = s.step
	}
	return do(func(c conn) error {
		if err := c.holdOpen(runID); err != nil {
			return err
		}
		return c.append(sessionID, messages)
	})
}

func (c conn) append(sessionID string, messages []plugin.Message) error {
	for _, message := range messages {
		body, err := encode(message)
		if err != nil {
			return err
		}
		err = c.exec(`
			INSERT INTO messages (session_id, seq, body)
			VALUES ($1, (SELECT COALESCE(MAX(seq) + 1, 0) FROM messages WHERE session_id = $1), $2)`, sessionID, body)
		if err != nil {
			return err
		}
	}
	return nil
}
