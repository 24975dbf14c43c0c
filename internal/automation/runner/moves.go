package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/automation/sop"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/text"
)

// maxRepeats ends a repeatable step that is itself what kills the gateway.
const maxRepeats = 5

// A move is an action of the run, and the place of its state.
type move struct {
	name string
	sop.Action
	state *State
}

const deliveryMove = "the delivery"

// moves lists all that the run has done or is due to do.
func (r *Run) moves() (moves []move) {
	for i, step := range r.Procedure.Steps {
		moves = append(moves, move{step.ID, step.Action, &r.Steps[i].State})
		if undo := r.Steps[i].Rollback; undo != nil {
			moves = append(moves, move{step.ID + ".rollback", *step.Rollback, undo})
		}
	}
	if r.Delivery != nil {
		moves = append(moves, r.delivery())
	}
	return moves
}

// running is the move that is under way, or nil.
func (r *Run) running() *move {
	for _, m := range r.moves() {
		if m.state.Status == Running {
			return &m
		}
	}
	return nil
}

// interrupt marks the move that a gateway left under way.
func (r *Run) interrupt(now time.Time) {
	r.Holder = ""
	m := r.running()
	if m == nil {
		return
	}
	m.state.Interruptions++
	if m.state.Status = Pending; !m.Repeatable || m.state.Interruptions > maxRepeats {
		m.state.end(Interrupted, "the gateway stopped while it was under way, so it may or may not have taken effect", now)
	}
}

func (s *State) end(status Status, problem string, now time.Time) {
	s.Status, s.Error, s.EndedAt, s.Until = status, problem, now.UnixMilli(), 0
}

// unfinished is the error of a try that was given up on, and may still be going on elsewhere.
type unfinished struct{ error }

// final is an error that another try would meet again.
type final struct{ error }

var errCancelled = errors.New("it was cancelled")

// settle records how a try went.
func (m *move) settle(result Result, err error, now time.Time) {
	s := m.state
	_, mayGoOn := errors.AsType[unfinished](err)
	_, isFinal := errors.AsType[final](err)
	failures := s.Attempts - s.Interruptions
	switch s.Result = result; {
	case err == nil:
		s.end(OK, "", now)
	case errors.Is(err, errCancelled):
		s.end(Cancelled, err.Error(), now)
	case mayGoOn && m.name == deliveryMove && !m.Repeatable:
		s.end(Interrupted, err.Error(), now)
	case failures > m.Retries || isFinal || mayGoOn && !m.Repeatable:
		s.end(Failed, err.Error(), now)
	default:
		s.Status, s.Error, s.Until = Pending, err.Error(), now.Add(m.Backoff(failures)).UnixMilli()
	}
}

// proceed goes as far as it can with no action. It starts a move, or else says until when the run waits, unless it is over.
func (r *Run) proceed(now time.Time) (started *move, until time.Time) {
	r.StartedAt = cmp.Or(r.StartedAt, now.UnixMilli())
	for r.Open() {
		m := r.due(now)
		switch {
		case m == nil:
		case m.state.Status == Waiting && now.UnixMilli() >= m.state.Until:
			m.state.end(Failed, fmt.Sprintf("nobody approved it within %s", text.ShortDuration(m.Limit())), now)
		case now.UnixMilli() < m.state.Until:
			if m.state.Status == Waiting {
				r.Status = Waiting
			}
			return nil, time.UnixMilli(m.state.Until)
		case r.start(m, now):
			return m, time.Time{}
		}
	}
	return nil, time.Time{}
}

// due finds the next move, or returns nil once it has taken the run to its next stage: steps, rollback, delivery.
func (r *Run) due(now time.Time) *move {
	if r.Status.Over() {
		return new(r.delivery())
	}
	if r.Status = Running; r.Verdict == "" {
		return r.dueStep(now)
	}
	for _, m := range slices.Backward(r.moves()) {
		if strings.HasSuffix(m.name, ".rollback") && !m.state.Status.Over() {
			return &m
		}
	}
	r.finish(now)
	return nil
}

func (r *Run) dueStep(now time.Time) *move {
	for i, step := range r.Procedure.Steps {
		state := &r.Steps[i].State
		if r.CancelWanted && !state.Status.Over() {
			state.end(Cancelled, errCancelled.Error(), now)
		}
		if state.Status == Pending && state.Attempts == 0 && step.If != "" {
			if holds, err := sop.Holds(step.If, r.lookup); err != nil {
				state.end(Failed, err.Error(), now)
			} else if !holds {
				state.end(Skipped, "", now)
			}
		}
		if !state.Status.Over() {
			return &move{step.ID, step.Action, state}
		}
		if state.Status != OK && state.Status != Skipped {
			r.fail(&r.Steps[i])
			return nil
		}
	}
	r.Verdict = OK
	return nil
}

func (r *Run) fail(step *StepState) {
	if r.Verdict, r.Error = step.Status, step.Error; r.SOP != "" {
		r.Error = "step " + step.ID + ": " + step.Error
	}
	for i, planned := range r.Procedure.Steps {
		if r.Steps[i].Status == OK && planned.Rollback != nil {
			r.Steps[i].Rollback = &State{Status: Pending}
		}
	}
}

func (r *Run) finish(now time.Time) {
	r.Status, r.Verdict, r.EndedAt = r.Verdict, "", now.UnixMilli()
	for _, step := range r.Steps {
		if step.Rollback != nil && step.Rollback.Status != OK {
			r.Error += "; the rollback of " + step.ID + " did not finish: " + step.Rollback.Error
		}
	}
	if r.Target == (Target{}) {
		return
	}
	if r.Delivery = (&State{Status: Pending}); r.Target.URL == "" && r.message() == "" {
		r.Delivery.end(Skipped, "", now)
	}
}

// start fills in a move, and reports whether it is now for a gateway to perform.
func (r *Run) start(m *move, now time.Time) bool {
	var err error
	asks := m.Approval != ""
	if !r.Verbatim {
		m.Action, err = m.Fill(r.lookup)
	}
	s := m.state
	s.Attempts, s.StartedAt, s.Until = s.Attempts+1, now.UnixMilli(), 0
	switch {
	case err != nil:
		s.end(Failed, err.Error(), now)
	case asks:
		s.Status, s.Question, s.Until = Waiting, cmp.Or(m.Approval, "Go on?"), now.Add(m.Limit()).UnixMilli()
	default:
		s.Status = Running
	}
	return s.Status == Running
}

// lookup trusts a path to be one that validation let through.
func (r *Run) lookup(path []string) (any, error) {
	switch path[0] {
	case "run":
		return r.ID, nil
	case "input":
		return digInto(r.Input, path[1:])
	}
	step := r.Steps[slices.IndexFunc(r.Steps, func(step StepState) bool { return step.ID == path[1] })]
	switch {
	case path[2] == "status":
		return string(step.Status), nil
	case step.Cut:
		return nil, fmt.Errorf("that step gave over %d KiB, which is too much to pass on; have it write a file", maxOutputBytes>>10)
	case path[2] == "output":
		return step.Output, nil
	case path[2] == "details":
		return digInto(step.Details, path[3:])
	}
	// Models like to put JSON in a code block.
	return digInto([]byte(strings.TrimPrefix(strings.Trim(strings.TrimSpace(step.Output), "`"), "json")), path[3:])
}

func digInto(encoded []byte, path []string) (any, error) {
	if len(encoded) == 0 {
		return nil, sop.ErrMissing
	}
	value, err := config.ParseValue(encoded)
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	return sop.Dig(value, path)
}
