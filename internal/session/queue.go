package session

import (
	"context"
	"slices"
	"sync"
)

// A conversation is the line of its unfinished runs.
type conversation struct{ places []*place }

// A place is a run's spot in that line.
type place struct {
	run *Run
	// first closes when all before it have left.
	first chan struct{}
	// stranded is set if the gateway shut down while it waited. Another then puts its message into the conversation.
	stranded bool
}

// join and leave need the manager's lock.
func (m *Manager) join(run *Run) *place {
	key := run.Caller.SessionKey
	p := &place{run: run, first: make(chan struct{})}
	if m.conversations[key] == nil {
		m.conversations[key] = &conversation{}
		close(p.first)
	}
	m.conversations[key].places = append(m.conversations[key].places, p)
	return p
}

func (m *Manager) leave(p *place) {
	key := p.run.Caller.SessionKey
	line := m.conversations[key]
	at := slices.Index(line.places, p)
	line.places = slices.Delete(line.places, at, at+1)
	if len(line.places) == 0 {
		delete(m.conversations, key)
	} else if at == 0 {
		close(line.places[0].first)
	}
}

// Runs lists a conversation's unfinished runs, oldest first.
func (m *Manager) Runs(sessionKey string) (runs []*Run) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if line := m.conversations[sessionKey]; line != nil {
		for _, p := range line.places {
			runs = append(runs, p.run)
		}
	}
	return runs
}

// ahead lists the runs that came before p's.
func (m *Manager) ahead(p *place) []*Run {
	runs := m.Runs(p.run.Caller.SessionKey)
	return runs[:slices.Index(runs, p.run)]
}

// A limiter admits turns in order of arrival, up to a limit that can change.
type limiter struct {
	mu             sync.Mutex
	limit, running int
	waiting        []chan struct{}
}

func (l *limiter) setLimit(limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.limit = limit
	l.admit()
}

func (l *limiter) admit() {
	for l.running < l.limit && len(l.waiting) > 0 {
		close(l.waiting[0])
		l.running, l.waiting = l.running+1, l.waiting[1:]
	}
}

// enter returns when it is the caller's turn or ctx has ended. Either way, call leave.
func (l *limiter) enter(ctx context.Context) (leave func()) {
	admitted := make(chan struct{})
	l.mu.Lock()
	l.waiting = append(l.waiting, admitted)
	l.admit()
	l.mu.Unlock()
	select {
	case <-admitted:
	case <-ctx.Done():
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if at := slices.Index(l.waiting, admitted); at >= 0 {
			l.waiting = slices.Delete(l.waiting, at, at+1)
			return
		}
		l.running--
		l.admit()
	}
}
