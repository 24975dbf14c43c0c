package store

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/chela-gateway/chela/plugin"
)

// Only long conversations are kept decoded, within a budget, and only while some are in use.
const (
	minKeptMessages = 200
	maxKeptBytes    = 16 << 20
	keepIdleFor     = 10 * time.Minute
)

// A reading is a session's messages from one on. Stored messages never change, so it stays true whoever adds more.
type reading struct {
	sessionID string
	from      int
	messages  []plugin.Message
	bytes     int
	// last is the last one as stored. It is compared each time, since a database that failed over may have lost its end.
	last []byte
}

type readings struct {
	mu sync.Mutex
	// kept has the most recently used last.
	kept []reading
	idle *time.Timer
}

// take hands a reading over, so that it has one user at a time.
func (r *readings) take(sessionID string, from int) reading {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := slices.IndexFunc(r.kept, func(kept reading) bool { return kept.sessionID == sessionID && kept.from == from })
	if at < 0 {
		return reading{sessionID: sessionID, from: from}
	}
	taken := r.kept[at]
	r.kept = slices.Delete(r.kept, at, at+1)
	return taken
}

func (r *readings) keep(latest reading) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept = append(r.kept, latest)
	total := 0
	for _, kept := range r.kept {
		total += kept.bytes
	}
	for total > maxKeptBytes {
		total -= r.kept[0].bytes
		r.kept = slices.Delete(r.kept, 0, 1)
	}
	if r.idle == nil {
		r.idle = time.AfterFunc(keepIdleFor, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.kept = nil
		})
	}
	r.idle.Reset(keepIdleFor)
}

// Messages returns a session's messages, counting from zero, from one on.
func (s *Store) Messages(sessionID string, from int) ([]plugin.Message, error) {
	read := s.readings.take(sessionID, from)
	var bodies [][]byte
	err := s.use(func(c conn) (err error) {
		bodies, err = column[[]byte](c, `SELECT body FROM messages WHERE session_id = $1 AND seq >= $2 ORDER BY seq`,
			sessionID, max(from, 0)+max(len(read.messages)-1, 0))
		return err
	})
	if err != nil {
		return nil, err
	}
	if read.last != nil {
		if len(bodies) == 0 || !bytes.Equal(bodies[0], read.last) {
			return s.Messages(sessionID, from)
		}
		bodies = bodies[1:]
	}
	for _, body := range bodies {
		var message plugin.Message
		if err := json.Unmarshal(body, &message); err != nil {
			return nil, err
		}
		read.messages, read.bytes, read.last = append(read.messages, message), read.bytes+len(body), body
	}
	if len(read.messages) < minKeptMessages || read.bytes > maxKeptBytes {
		return read.messages, nil
	}
	// The caller may change what it gets.
	messages := slices.Clone(read.messages)
	for i, message := range messages {
		messages[i].Content, messages[i].Calls = slices.Clone(message.Content), slices.Clone(message.Calls)
	}
	s.readings.keep(read)
	return messages, nil
}
