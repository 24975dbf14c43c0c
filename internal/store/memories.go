package store

import (
	"database/sql"
	"errors"
	"time"
)

// A Shelf is one scope of the memories that one audience may recall.
type Shelf struct{ Audience, Scope string }

// A Memory is a note that an agent keeps. Later ones have higher ids.
type Memory struct {
	Shelf
	ID      int64
	SavedAt time.Time
	Body    string
}

// Remember stores memories, and returns the id of the last. No id is used twice.
func (s *Store) Remember(memories ...Memory) (last int64, err error) {
	err = s.write(func(c conn) error {
		err := c.scan(`
			INSERT INTO settings (name, body) VALUES ('memories', CAST(CAST($1 AS BIGINT) AS TEXT))
			ON CONFLICT (name) DO UPDATE SET body = CAST(CAST(settings.body AS BIGINT) + $1 AS TEXT) RETURNING body`, []any{len(memories)}, &last)
		for i := 0; i < len(memories) && err == nil; i++ {
			memory := memories[i]
			memory.ID, memory.SavedAt = last-int64(len(memories)-1-i), time.Now()
			err = c.addMemory(memory)
		}
		return err
	})
	return last, err
}

func (c conn) addMemory(m Memory) error {
	return c.exec(`INSERT INTO memories (id, audience, scope, saved_at, body, terms) VALUES ($1, $2, $3, $4, $5, $6)`,
		m.ID, m.Audience, m.Scope, m.SavedAt.UnixMilli(), m.Body, m.index())
}

// Forget reports whether the audience had such a memory.
func (s *Store) Forget(audience string, id int64) (found bool, err error) {
	err = s.use(func(c conn) error {
		found, err = c.change(`DELETE FROM memories WHERE id = $1 AND audience = $2`, id, audience)
		return err
	})
	return found, err
}

// CountMemories counts an audience's.
func (s *Store) CountMemories(audience string) (count int, err error) {
	err = s.use(func(c conn) error {
		return c.scan(`SELECT COUNT(*) FROM memories WHERE audience = $1`, []any{audience}, &count)
	})
	return count, err
}

// Shelves lists those that have more than one memory.
func (s *Store) Shelves() (shelves []Shelf, err error) {
	err = s.use(func(c conn) error {
		return c.each(`SELECT audience, scope FROM memories GROUP BY audience, scope HAVING COUNT(*) > 1`, nil, func(rows *sql.Rows) error {
			var shelf Shelf
			err := rows.Scan(&shelf.Audience, &shelf.Scope)
			shelves = append(shelves, shelf)
			return err
		})
	})
	return shelves, err
}

const selectMemories = `SELECT id, audience, scope, saved_at, body, terms FROM memories `

// Memories returns a shelf's newest, newest first.
func (s *Store) Memories(shelf Shelf, limit int) (memories []Memory, err error) {
	err = s.use(func(c conn) error {
		return c.eachMemory(selectMemories+`WHERE audience = $1 AND scope = $2 ORDER BY id DESC LIMIT $3`, []any{shelf.Audience, shelf.Scope, limit},
			func(memory Memory, _ string) { memories = append(memories, memory) })
	})
	return memories, err
}

func (c conn) eachMemory(query string, args []any, visit func(memory Memory, index string)) error {
	return c.each(query, args, func(rows *sql.Rows) error {
		var memory Memory
		var savedAt int64
		var index string
		err := rows.Scan(&memory.ID, &memory.Audience, &memory.Scope, &savedAt, &memory.Body, &index)
		memory.SavedAt = time.UnixMilli(savedAt)
		visit(memory, index)
		return err
	})
}

// ErrChanged means that a memory was forgotten or rewritten since it was read.
var ErrChanged = errors.New("a memory has changed")

// ReplaceMemories puts one, which has the id of one of the old, in the place of them all.
func (s *Store) ReplaceMemories(old []Memory, with Memory) error {
	return s.write(func(c conn) error {
		for _, memory := range old {
			if found, err := c.change(`DELETE FROM memories WHERE id = $1 AND body = $2`, memory.ID, memory.Body); err != nil {
				return err
			} else if !found {
				return ErrChanged
			}
		}
		return c.addMemory(with)
	})
}
