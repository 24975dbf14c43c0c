package store

import (
	"database/sql"
	"time"
)

// A Letter is a message on its way to a chat.
type Letter struct {
	ID string
	// The letters that have the same Account and Chat are a line, and leave in order.
	Account, Chat string
	// Begun and Sent count its parts.
	Begun, Sent int
	// Body is nil once it is over, and Failure then says why it was given up, if it was.
	Body    []byte
	Failure string
}

func (t *Tx) firstInLine(letter Letter) (id string, err error) {
	ids, err := column[string](t.c, `SELECT id FROM chat_outbox WHERE account = $1 AND chat = $2 AND body IS NOT NULL ORDER BY created_at LIMIT 1`, letter.Account, letter.Chat)
	if len(ids) == 0 {
		return "", err
	}
	return ids[0], err
}

func (t *Tx) lockLine(letter Letter) error {
	return t.Lock("outbox " + letter.Account + " " + letter.Chat)
}

// AddLetter puts a letter last in its line, and reports whether it is also the first.
func (t *Tx) AddLetter(letter Letter) (first bool, err error) {
	if err := t.lockLine(letter); err != nil {
		return false, err
	}
	// Another gateway's clock may be ahead of ours.
	err = t.c.exec(`INSERT INTO chat_outbox (id, account, chat, begun, sent, failure, body, created_at) VALUES ($1, $2, $3, 0, 0, '', $4,
		COALESCE((SELECT MAX(created_at) + 1 FROM chat_outbox WHERE account = $2 AND chat = $3 AND body IS NOT NULL AND created_at >= $5), $5))`,
		letter.ID, letter.Account, letter.Chat, string(letter.Body), time.Now().UnixNano())
	if err != nil {
		return false, err
	}
	id, err := t.firstInLine(letter)
	return id == letter.ID, err
}

// CloseLetter ends the first letter of a line, and gives the id of the next, if there is one.
func (t *Tx) CloseLetter(letter Letter) (next string, err error) {
	if err := t.lockLine(letter); err != nil {
		return "", err
	}
	if closed, err := t.c.change(`UPDATE chat_outbox SET body = NULL, failure = $1 WHERE id = $2 AND body IS NOT NULL`, letter.Failure, letter.ID); !closed {
		return "", err
	}
	return t.firstInLine(letter)
}

// Letter fails with [sql.ErrNoRows] for one that has been pruned.
func (s *Store) Letter(id string) (letter Letter, err error) {
	err = s.use(func(c conn) error {
		return c.scan(`SELECT id, account, chat, begun, sent, failure, body FROM chat_outbox WHERE id = $1`, []any{id},
			&letter.ID, &letter.Account, &letter.Chat, &letter.Begun, &letter.Sent, &letter.Failure, &letter.Body)
	})
	return letter, err
}

// NoteProgress stores a letter's counts.
func (s *Store) NoteProgress(letter Letter) error {
	return s.use(func(c conn) error {
		return c.exec(`UPDATE chat_outbox SET begun = $1, sent = $2 WHERE id = $3`, letter.Begun, letter.Sent, letter.ID)
	})
}

// FirstLetters gives the id of the first letter of each line.
func (s *Store) FirstLetters() (ids []string, err error) {
	err = s.use(func(c conn) (err error) {
		ids, err = column[string](c, `SELECT id FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY account, chat ORDER BY created_at) AS place
			FROM chat_outbox WHERE body IS NOT NULL) AS lined WHERE place = 1`)
		return err
	})
	return ids, err
}

// UnsentLetters counts those that wait, by account.
func (s *Store) UnsentLetters() (map[string]int, error) {
	counts := map[string]int{}
	return counts, s.use(func(c conn) error {
		return c.each(`SELECT account, COUNT(*) FROM chat_outbox WHERE body IS NOT NULL GROUP BY account`, nil, func(rows *sql.Rows) error {
			var account string
			var count int
			err := rows.Scan(&account, &count)
			counts[account] = count
			return err
		})
	})
}
