package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/chela-gateway/chela/internal/store"
)

// stopRun is the signal that asks whichever gateway has a run to stop it.
const stopRun = "stop-run"

func (m *Manager) listenToPeers() {
	m.Store.OnSignal(store.Departed, func(string) { m.recoverNow() })
	m.Store.OnSignal(stopRun, func(id string) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if run := m.runs[id]; run != nil && !run.followed {
			run.Abort()
		}
	})
}

// awaitTurn returns once the runs before this one are over, here and on other gateways.
func (m *Manager) awaitTurn(p *place) error {
	<-p.first
	ids, err := m.Store.Ahead(p.run.Caller.RunID)
	for i := 0; i < len(ids) && err == nil; i++ {
		_, err = m.Store.Await(m.lifetime, ids[i])
	}
	if p.stranded = errors.Is(err, errShutdown); err != nil {
		return fmt.Errorf("wait for the turn: %w", err)
	}
	return nil
}

// stopAhead stops the runs before this one, and waits for their end.
func (m *Manager) stopAhead(p *place) (stopped bool, err error) {
	ids, err := m.Store.Ahead(p.run.Caller.RunID)
	runs := m.ahead(p)
	for _, run := range runs {
		run.Abort()
	}
	for _, id := range ids {
		err = errors.Join(err, m.Store.Signal(stopRun, id))
	}
	if err == nil {
		err = m.awaitTurn(p)
	}
	return len(runs)+len(ids) > 0, err
}

// follow ends a repeated request with the outcome of its first, which another gateway may still be working on.
func (m *Manager) follow(ctx context.Context, run *Run, stored json.RawMessage) {
	var err error
	if stored == nil && m.Store.Shared() {
		m.recoverSoon() // The first may be one of ours that failed half-way.
		stored, err = m.Store.Await(ctx, run.Caller.RunID)
	}
	outcome := interrupted
	if err != nil {
		outcome.Error = "another gateway has this message; send it again to hear how it ended: " + err.Error()
	} else if stored != nil {
		outcome = Outcome{}
		if json.Unmarshal(stored, &outcome) != nil {
			outcome = interrupted
		}
	}
	m.release(run, nil, outcome)
}
