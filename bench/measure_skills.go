package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/usage"
)

const (
	skillTemplate = `---
name: chore-%04[1]d
description: Walks through chore number %[1]d, from the first checks to the last report. Use it when someone asks for that chore, or for help with a part of it.
---
Do chore %[1]d.
`
	toolsTemplate = `export default (api) => {
  for (let i = 0; i < %d; i++) {
    api.registerTool({
      name: "gadget_" + i,
      description: "Turn the dial of gadget number " + i + " to a value, and say where it stands.",
      parameters: { type: "object", properties: { ["dial" + i]: { type: "integer" } } },
      execute: async () => ({ content: [{ type: "text", text: "turned" }] }),
    });
  }
};
`
)

func writeCrowd(state home.Dir, skills, tools int) error {
	dir := filepath.Join(state.Extensions(), "gadgets")
	err := errors.Join(
		home.WriteFile(filepath.Join(dir, "openclaw.plugin.json"), []byte(`{"id": "gadgets", "configSchema": {"type": "object"}}`)),
		home.WriteFile(filepath.Join(dir, "index.ts"), fmt.Appendf(nil, toolsTemplate, tools)),
	)
	for i := 0; i < skills && err == nil; i++ {
		err = home.WriteFile(filepath.Join(state.Skills(), fmt.Sprintf("chore-%04d", i), "SKILL.md"), fmt.Appendf(nil, skillTemplate, i))
	}
	return err
}

func crowdedTurn(l *lab) ([]float64, error) {
	skills, tools := 4*l.manyPlugins, 6*l.manyPlugins
	state, err := l.newState(1)
	if err != nil {
		return nil, err
	}
	if err := writeCrowd(state, skills, tools); err != nil {
		return nil, err
	}
	g, err := l.startLoaded(state, 2)
	if err != nil {
		return nil, err
	}
	firstTurn, err := usage.MedianMillis(1, g.turn)
	if err != nil {
		return nil, err
	}
	turn, err := usage.MedianMillis(3*l.commands, g.turn)
	size := float64(len(l.asked.Load().Body)) / 1000
	last := fmt.Sprintf("chore-%04d", skills-1)
	reached := g.say("", fmt.Sprintf(`call skill {"name":%q}`, last),
		fmt.Sprintf("Result: Follow the skill %q. Its files are in %s, from where exec can run its scripts.\n\nDo chore %d.", last, filepath.Join(state.Skills(), last), skills-1))
	memory, memoryErr := usage.Memory(g.cmd.Process.Pid)
	return []float64{turn, size, firstTurn, memory}, errors.Join(err, reached, memoryErr)
}
