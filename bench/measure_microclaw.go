package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/plugin"
)

const echoManifest = `name: echo
tools:
  - {name: echo_host, description: Echoes, input_schema: &schema {properties: {value: {}}}, run: {command: "echo {{value}}", execution_policy: host_only}}
  - {name: echo_sandbox, description: Echoes, input_schema: *schema, run: {command: "echo {{value}}", execution_policy: sandbox_only}}
`

func microClawCalls(l *lab) ([]float64, error) {
	state, err := l.newState(0)
	if err != nil {
		return nil, err
	}
	if err := home.WriteFile(filepath.Join(state.Plugins(), "echo.yaml"), []byte(echoManifest)); err != nil {
		return nil, err
	}
	g, err := l.startLoaded(state, 1)
	if err != nil {
		return nil, err
	}
	call := func(tool string) func(int) error {
		return func(i int) error {
			var invocation struct{ Result plugin.Result }
			err := g.post("/tools/invoke", fmt.Sprintf(`{"tool":%q,"args":{"value":%d}}`, tool, i), nil, &invocation)
			return cmp.Or(err, expect(invocation.Result.Content.Text(), fmt.Sprint(i)))
		}
	}
	return medianOfEach(2*l.commands, call("echo_host"), call("echo_sandbox"))
}
