package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/home"
)

// scriptCall calls a OneClaw plugin that does the same work as the others.
func scriptCall(l *lab) ([]float64, error) {
	state, err := l.newState(0)
	if err != nil {
		return nil, err
	}
	dir := state.Path("plugins", first.id())
	manifest := fmt.Sprintf(`{"id": %q, "name": "Scale", "version": "1", "tools": [{"name": %q,
		"parameters": {"type": "object", "properties": {"value": {"type": "integer"}}, "required": ["value"]}}]}`, first.id(), first.tool())
	script := `async function execute(toolName, args) { return { output: "revision 0: " + args.value * 2 }; }`
	if err := errors.Join(home.WriteFile(filepath.Join(dir, "plugin.json"), []byte(manifest)), home.WriteFile(filepath.Join(dir, "plugin.js"), []byte(script))); err != nil {
		return nil, err
	}
	g, err := l.startLoaded(state, 1)
	if err != nil {
		return nil, err
	}
	return medianOfEach(l.calls/5, func(i int) error { return g.call(first, i) })
}
