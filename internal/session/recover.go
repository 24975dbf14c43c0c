package session

import (
	"maps"
	"time"

	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

const recoveryDelay = 500 * time.Millisecond

var interrupted = Outcome{Status: StatusError, Error: "the gateway stopped before it answered; the message is in the conversation"}

// WasCutOff reports whether the run ended because its gateway did.
func (o Outcome) WasCutOff() bool {
	return o.Error == interrupted.Error || o.Error == errShutdown.Error()
}

// Recover ends the runs that nobody is working on: those of dead gateways, and those whose end could not be stored.
// Messages that were left waiting join their conversations, in their turn, but are not run: their tools may have run already.
func (m *Manager) Recover() error {
	m.recovering.Lock()
	defer m.recovering.Unlock()
	m.mu.Lock()
	unrecorded := maps.Clone(m.unrecorded)
	m.mu.Unlock()
	runs, err := m.Store.Unfinished()
	if err != nil {
		return err
	}
	busy := map[string]bool{}
	for _, run := range runs {
		outcome, orphaned, err := m.orphaned(run)
		switch {
		case err != nil:
			return err
		case !orphaned:
			busy[run.SessionKey] = true
			delete(unrecorded, run.ID)
		case busy[run.SessionKey] && m.Store.Shared():
			delete(unrecorded, run.ID)
			m.recoverSoon()
		default:
			if err := m.Store.Abandon(run, outcome, isForModel); err != nil {
				return err
			}
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.unrecorded, func(id string, _ Outcome) bool { _, done := unrecorded[id]; return done })
	return nil
}

func isForModel(input []plugin.Message) bool {
	name, _ := parseCommand(input[len(input)-1])
	return name == ""
}

func (m *Manager) orphaned(run store.Run) (outcome Outcome, orphaned bool, err error) {
	if run.Gateway != m.Store.ID() {
		alive, err := m.Store.Alive(run.Gateway)
		return interrupted, !alive, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	outcome, known := m.unrecorded[run.ID]
	if !known {
		outcome = interrupted
	}
	active := m.runs[run.ID]
	return outcome, active == nil || active.followed, nil
}

// recoverSoon tries until it succeeds, as other turns may be waiting.
func (m *Manager) recoverSoon() {
	if !m.recoveryDue.CompareAndSwap(false, true) {
		return
	}
	time.AfterFunc(recoveryDelay, func() {
		m.recoveryDue.Store(false)
		m.recoverNow()
	})
}

func (m *Manager) recoverNow() {
	m.mu.Lock()
	closed := m.closed
	m.mu.Unlock()
	if !closed && m.Recover() != nil {
		m.recoverSoon()
	}
}
