// Package sop reads standard operating procedures: lists of steps, in YAML files.
package sop

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	maxSteps   = 50
	maxRetries = 10

	defaultTimeout    = 10 * time.Minute
	defaultPatience   = 7 * 24 * time.Hour
	defaultRetryDelay = 5 * time.Second
)

// ValidName matches the names of SOPs, steps and inputs.
var ValidName = text.Pattern(`^[A-Za-z0-9][\w-]{0,63}$`)

// A Procedure is an SOP.
type Procedure struct {
	Description string           `json:"description,omitempty"`
	Inputs      map[string]Input `json:"inputs,omitempty"`
	Steps       []Step           `json:"steps"`
}

// An Input must be given unless it has a default.
type Input struct {
	Description string `json:"description,omitempty"`
	Default     any    `json:"default,omitempty"`
}

// A Step is an action, and when to take it and how to take it back.
type Step struct {
	ID string `json:"id"`
	If string `json:"if,omitempty"`
	Action
	Rollback *Action `json:"rollback,omitempty"`
}

// An Action has one of Prompt, Tool, Approval and Say.
type Action struct {
	Prompt   string      `json:"prompt,omitempty"`
	Model    string      `json:"model,omitempty"`
	Tool     string      `json:"tool,omitempty"`
	Args     config.Tree `json:"args,omitempty"`
	Env      config.Tree `json:"env,omitempty"`
	Approval string      `json:"approval,omitempty"`
	// Say is an output made with no model.
	Say string `json:"say,omitempty"`

	Retries    int    `json:"retries,omitempty"`
	RetryDelay string `json:"retryDelay,omitempty"`
	Timeout    string `json:"timeout,omitempty"`
	// Repeatable says that it does no harm to start it again when nobody knows how far it got.
	Repeatable bool `json:"repeatable,omitempty"`
}

// Limit is how long one try may take.
func (a Action) Limit() time.Duration {
	limit, _ := text.Duration(a.Timeout)
	if a.Approval != "" {
		return cmp.Or(limit, defaultPatience)
	}
	return cmp.Or(limit, defaultTimeout)
}

// Backoff is the wait after so many failures.
func (a Action) Backoff(failures int) time.Duration {
	delay, _ := text.Duration(a.RetryDelay)
	return min(cmp.Or(delay, defaultRetryDelay), 24*time.Hour) << (failures - 1)
}

// Decode reads a procedure, and gives all that is wrong with it.
func Decode(tree config.Tree) (Procedure, error) {
	var p Procedure
	// A key that is mistyped might be the condition or the rollback, so it is not merely warned of.
	unknown, err := config.Decode(tree, &p)
	for _, warning := range unknown {
		err = errors.Join(err, errors.New(strings.Replace(warning, " is ignored", "", 1)))
	}
	if err != nil {
		return p, err
	}
	return p, p.Validate()
}

// Validate gives all that is wrong with a procedure.
func (p Procedure) Validate() error {
	if len(p.Steps) == 0 || len(p.Steps) > maxSteps {
		return fmt.Errorf("steps must list from 1 to %d steps", maxSteps)
	}
	var problems []error
	known := names{inputs: slices.Sorted(maps.Keys(p.Inputs))}
	for _, name := range known.inputs {
		if !ValidName().MatchString(name) {
			problems = append(problems, fmt.Errorf("the input %.80q needs a name of letters, digits, - and _", name))
		}
	}
	for i, step := range p.Steps {
		where := "step " + step.ID
		note := func(err error) {
			if err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", where, err))
			}
		}
		if !ValidName().MatchString(step.ID) {
			where = fmt.Sprint("step ", i+1)
			note(errors.New("it needs an id of letters, digits, - and _"))
		} else if slices.Contains(known.steps, step.ID) {
			note(errors.New("an earlier step has the same id"))
		}
		if step.If != "" {
			note(known.checkCondition(step.If))
		}
		note(step.validate(known))
		if known.steps = append(known.steps, step.ID); step.Rollback != nil {
			where = "the rollback of " + where
			note(step.Rollback.validate(known))
			if step.Rollback.Approval != "" {
				note(errors.New("it cannot wait for approval"))
			}
		}
	}
	return errors.Join(problems...)
}

// Validate checks an action that stands alone, and may refer to any input.
func (a Action) Validate() error { return a.validate(names{anyInput: true}) }

func (a Action) validate(known names) error {
	texts := slices.DeleteFunc([]string{a.Prompt, a.Tool, a.Approval, a.Say}, func(s string) bool { return strings.TrimSpace(s) == "" })
	switch {
	case len(texts) != 1:
		return errors.New("it needs exactly one of prompt, tool, approval and say")
	case a.Args != nil && a.Tool == "":
		return errors.New("args goes with tool")
	case a.Model != "" && a.Prompt == "":
		return errors.New("model goes with prompt")
	case a.Retries < 0 || a.Retries > maxRetries:
		return fmt.Errorf("retries must be from 0 to %d", maxRetries)
	case a.Retries > 0 && a.Approval != "":
		return errors.New("an approval has no retries")
	case strings.Contains(a.Tool, "{{"):
		return errors.New("a tool's name cannot be filled in")
	}
	for _, length := range []string{a.Timeout, a.RetryDelay} {
		if _, err := text.Duration(length); err != nil && length != "" {
			return err
		}
	}
	_, err := a.fill(func(path []string) (any, error) { return "", known.check(path) })
	return cmp.Or(err, a.checkCommand())
}

// Calls lists those of its steps and rollbacks that call a tool.
func (p Procedure) Calls() (calls []Action) {
	for _, step := range p.Steps {
		if calls = append(calls, step.Action); step.Rollback != nil {
			calls = append(calls, *step.Rollback)
		}
	}
	return slices.DeleteFunc(calls, func(action Action) bool { return action.Tool == "" })
}

// CheckNames refuses an input that it does not list: if that is mistyped, a default would be used in its place.
// One that lists none takes its input whole.
func (p Procedure) CheckNames(input config.Tree) error {
	listed := slices.Sorted(maps.Keys(p.Inputs))
	for _, name := range slices.Sorted(maps.Keys(input)) {
		if len(listed) > 0 && !slices.Contains(listed, name) {
			return fmt.Errorf("the SOP has no input %.80q%s; its inputs are %s", name, text.Suggest(name, listed), strings.Join(listed, ", "))
		}
	}
	return nil
}

// Complete adds the defaults to an input, and refuses one that lacks what is needed.
func (p Procedure) Complete(input config.Tree) (config.Tree, error) {
	complete := config.Merge(nil, input)
	for _, name := range slices.Sorted(maps.Keys(p.Inputs)) {
		if complete[name] == nil {
			if complete[name] = p.Inputs[name].Default; complete[name] == nil {
				return nil, fmt.Errorf("the input %q is needed%s", name, text.Suggest(name, slices.Collect(maps.Keys(input))))
			}
		}
	}
	return complete, nil
}
