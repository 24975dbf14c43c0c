package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/internal/automation/sop"
)

func drawAction(t *rapid.T) sop.Action {
	return sop.Action{Say: "x", Retries: rapid.IntRange(0, 2).Draw(t, "retries"), Repeatable: rapid.Bool().Draw(t, "repeatable")}
}

func drawRun(t *rapid.T) *Run {
	run := &Run{Status: Pending, Target: Target{Channel: "pager", To: "ann"}}
	for i := range rapid.IntRange(1, 5).Draw(t, "steps") {
		step := sop.Step{ID: fmt.Sprint(i), Action: drawAction(t), If: rapid.SampledFrom([]string{"", "", "input.gone"}).Draw(t, "if")}
		if rapid.Bool().Draw(t, "has a rollback") {
			step.Rollback = new(drawAction(t))
		}
		run.Procedure.Steps, run.Steps = append(run.Procedure.Steps, step), append(run.Steps, StepState{ID: step.ID, State: State{Status: Pending}})
	}
	return run
}

func TestWhateverHappensARunEndsAndRepeatsNothingUnsafe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run, now := drawRun(t), time.Unix(1e9, 0)
		// barred are the moves that finished, or whose effect is unknown and not safe to repeat.
		barred := map[string]bool{}
		var toUndo, undone []string
		for tries := 0; run.Open(); tries++ {
			m, until := run.proceed(now)
			if tries > 500 || m != nil && barred[m.name] {
				t.Fatalf("try %d is %+v", tries, m)
			} else if m == nil {
				now = until
				continue
			}
			if len(m.name) > 1 && m.name != deliveryMove && !slices.Contains(undone, m.name[:1]) {
				undone = append(undone, m.name[:1])
			}
			switch rapid.SampledFrom([]string{"ok", "ok", "ok", "fail", "time out", "crash", "cancel"}).Draw(t, m.name) {
			case "cancel":
				run.CancelWanted = true
				fallthrough
			case "ok":
				m.settle(Result{Output: "x"}, nil, now)
				if barred[m.name] = true; len(m.name) == 1 && run.Procedure.Steps[m.name[0]-'0'].Rollback != nil {
					toUndo = slices.Insert(toUndo, 0, m.name)
				}
			case "fail":
				m.settle(Result{}, errors.New("no"), now)
			case "time out":
				m.settle(Result{}, unfinished{errors.New("late")}, now)
				barred[m.name] = !m.Repeatable
			case "crash":
				stored, _ := json.Marshal(run)
				if run = new(Run); json.Unmarshal(stored, run) != nil {
					t.Fatal("it cannot be read back")
				}
				run.interrupt(now)
				barred[m.name] = !m.Repeatable
			}
		}
		if run.Status == OK {
			toUndo = nil
		}
		if !slices.Equal(undone, toUndo) {
			t.Fatalf("a run that ended as %s rolled back %q, not %q", run.Status, undone, toUndo)
		}
	})
}
