package store

import (
	"database/sql"
	"errors"
	"time"
)

// AddArrival stores a message from a chat as this gateway's to answer. It reports false if its id has come before.
func (s *Store) AddArrival(id string, message any) (added bool, err error) {
	body, err := encode(message)
	if err != nil {
		return false, err
	}
	err = s.use(func(c conn) (err error) {
		added, err = c.change(`INSERT INTO chat_inbox (id, gateway, created_at, body) VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO NOTHING`,
			id, s.id, time.Now().UnixNano(), body)
		return err
	})
	return added, err
}

// CloseArrival records that a message is answered. It reports false if that was known.
func CloseArrival(in Reader, id string) (closed bool, err error) {
	err = in.use(func(c conn) (err error) {
		closed, err = c.change(`UPDATE chat_inbox SET body = NULL WHERE id = $1 AND body IS NOT NULL`, id)
		return err
	})
	return closed, err
}

// AdoptArrivals takes over the messages that dead gateways left unanswered, oldest first.
func AdoptArrivals[Message any](s *Store) (adopted []Message, err error) {
	var open [][2]string
	err = s.use(func(c conn) error {
		return c.each(`SELECT id, gateway FROM chat_inbox WHERE body IS NOT NULL ORDER BY created_at`, nil, func(rows *sql.Rows) error {
			open = append(open, [2]string{})
			return rows.Scan(&open[len(open)-1][0], &open[len(open)-1][1])
		})
	})
	for _, row := range open {
		alive, aliveErr := s.Alive(row[1])
		if err = errors.Join(err, aliveErr); err == nil && !alive {
			var taken []Message
			taken, err = documents[Message](s, `UPDATE chat_inbox SET gateway = $1 WHERE id = $2 AND gateway = $3 AND body IS NOT NULL RETURNING body`, s.id, row[0], row[1])
			adopted = append(adopted, taken...)
		}
	}
	return adopted, err
}

// PruneChats forgets the older messages that are answered, sent or given up.
func (s *Store) PruneChats(before time.Time) error {
	return s.use(func(c conn) error {
		return errors.Join(
			c.exec(`DELETE FROM chat_inbox WHERE created_at < $1 AND body IS NULL`, before.UnixNano()),
			c.exec(`DELETE FROM chat_outbox WHERE created_at < $1 AND body IS NULL`, before.UnixNano()))
	})
}
