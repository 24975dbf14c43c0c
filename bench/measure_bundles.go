package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// startWithBundle starts a gateway with one plugin, and a bundle of one file whose items are approved.
func (l *lab) startWithBundle(name, content string) (*gateway, error) {
	state, err := l.newState(1)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(state.Extensions(), "kit", name)
	err = errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o600), l.cli(state, new(any), "plugins", "approve", "kit", "--yes"))
	if err != nil {
		return nil, err
	}
	return l.startLoaded(state, 2)
}

func callGuardedByBundle(l *lab) ([]float64, error) {
	const refused = -1
	g, err := l.startWithBundle("hooks/hooks.json", `{"PreToolUse": [{"hooks": [{"command": "read -r call; case $call in *'\"value\":-1'*) exit 2; esac"}]}]}`)
	if err != nil {
		return nil, err
	}
	if g.call(first, refused) == nil {
		return nil, errors.New("the hook did not block a call")
	}
	return medianOfEach(l.commands, func(i int) error { return g.call(first, i) })
}

func turnWithSubagent(l *lab) ([]float64, error) {
	g, err := l.startWithBundle("agents/helper.md", "Do as you are told.")
	if err != nil {
		return nil, err
	}
	return medianOfEach(3*l.commands, func(i int) error {
		return g.say("", fmt.Sprintf(`call subagent {"name": "helper", "task": %q}`, first.order(i)), "Result: "+replyTo(i))
	})
}
