package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// hookedSource hangs five hooks on each of four events. Its guards count, so that a check can tell that all have run.
const hookedSource = `export default function (api) {
  let seen = 0;
  for (let priority = 0; priority < 5; priority++) {
    api.on("before_tool_call", () => { seen++; }, { priority });
    api.on("before_prompt_build", () => ({ appendSystemContext: "Rule " + priority }), { priority });
    api.on("after_tool_call", () => {}, { priority });
    api.on("message_received", () => {}, { priority });
  }
  api.registerCommand({ name: "seen", handler: () => ({ text: String(seen) }) });
}
`

func turnWithHooks(l *lab) ([]float64, error) {
	state, err := l.newState(1)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(string(state), "extensions", "hooked")
	err = errors.Join(os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "openclaw.plugin.json"), []byte(`{"id": "hooked", "configSchema": {}}`), 0o600),
		os.WriteFile(filepath.Join(dir, "index.ts"), []byte(hookedSource), 0o600),
		l.cli(state, new(any), "plugins", "grant", "hooked", "conversation"))
	if err != nil {
		return nil, err
	}
	g, err := l.startLoaded(state, 2)
	if err != nil {
		return nil, err
	}
	turns := 0
	medians, err := medianOfEach(3*l.commands, func(i int) error {
		turns++
		return g.turn(i)
	})
	return medians, errors.Join(err, g.say("", "/seen", fmt.Sprint(5*turns)))
}
