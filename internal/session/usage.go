package session

import (
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/usage"
	"github.com/chela-gateway/chela/plugin"
)

// totals are the turns since the start, and their tokens.
type totals struct {
	turns  usage.Meter
	mu     sync.Mutex
	tokens plugin.Usage
}

func (t *totals) note(began time.Time, tokens plugin.Usage, err error) {
	t.turns.Note(began, err)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tokens = t.tokens.Plus(tokens)
}

// Usage counts the turns since the start, and their tokens.
func (m *Manager) Usage() (usage.Reading, plugin.Usage) {
	m.totals.mu.Lock()
	defer m.totals.mu.Unlock()
	return m.totals.turns.Read(), m.totals.tokens
}
