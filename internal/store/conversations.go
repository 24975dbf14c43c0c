package store

import (
	"database/sql"
	"encoding/json"

	"github.com/chela-gateway/chela/internal/text"
)

// A Conversation is a session as a list shows it.
type Conversation struct {
	ID         string `json:"sessionId"`
	SessionKey string `json:"sessionKey"`
	// Title is how its first message starts.
	Title     string `json:"title"`
	CreatedAt int64  `json:"createdAtMs"`
	Ended     bool   `json:"ended"`
	Length    int    `json:"length"`
}

// firstText reads the head of a stored message, which spares reading its images.
var firstText = text.Pattern(`"text":("(?:[^"\\]|\\[^u]|\\u[0-9a-fA-F]{4})*)`)

// Conversations lists the sessions whose keys start with a prefix, the newest first. Those of jobs are left out.
func (s *Store) Conversations(prefix string, limit int) ([]Conversation, error) {
	return s.conversations(`SUBSTR(session_key, 1, LENGTH($1)) = $1 AND session_key NOT LIKE $2 ORDER BY created_at DESC LIMIT $3`,
		prefix, "agent:%:"+RunSessionPrefix+"%", limit)
}

// Conversation finds a session by its id or, with none, the open one of a key. Its ID is empty if there is none.
func (s *Store) Conversation(key, id string) (Conversation, error) {
	where, arg := `id = $1`, id
	if id == "" {
		where, arg = `session_key = $1 AND ended_at IS NULL`, key
	}
	found, err := s.conversations(where, arg)
	if len(found) == 0 {
		return Conversation{SessionKey: key}, err
	}
	return found[0], err
}

func (s *Store) conversations(where string, args ...any) (all []Conversation, err error) {
	query := `SELECT id, session_key, created_at, ended_at IS NOT NULL,
			COALESCE((SELECT SUBSTR(body, 1, 200) FROM messages WHERE session_id = picked.id AND seq = 0), ''),
			(SELECT COALESCE(MAX(seq) + 1, 0) FROM messages WHERE session_id = picked.id)
		FROM (SELECT id, session_key, created_at, ended_at FROM sessions WHERE ` + where + `) AS picked ORDER BY created_at DESC`
	all = []Conversation{}
	err = s.use(func(c conn) error {
		return c.each(query, args, func(rows *sql.Rows) error {
			var one Conversation
			var head string
			err := rows.Scan(&one.ID, &one.SessionKey, &one.CreatedAt, &one.Ended, &head, &one.Length)
			if match := firstText().FindStringSubmatch(head); match != nil {
				_ = json.Unmarshal([]byte(match[1]+`"`), &one.Title) // It can do without one.
			}
			all = append(all, one)
			return err
		})
	})
	return all, err
}
