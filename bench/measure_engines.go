package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-gateway/chela/internal/usage"
)

// busySource has one tool for each kind of work. Each answers with a number that only doing the work gives.
const busySource = `const text = (value) => ({ content: [{ type: "text", text: String(value) }] });
export default (api) => {
  const tool = (name, work) => api.registerTool({ name, description: name, execute: (_id, args) => text(work(args)) });
  tool("measure", ({ words = "" }) => words.length);
  tool("divide", ({ below }) => {
    let primes = 0;
    for (let n = 2; n < below; n++) {
      let d = 2;
      while (d * d <= n && n % d !== 0) d++;
      if (d * d > n) primes++;
    }
    return primes;
  });
  tool("sift", ({ count }) => {
    const rows = Array.from({ length: count }, (_, id) => ({ id, mail: "user" + ((id * 7919) % count) + "@a.example" }));
    const sorted = JSON.parse(JSON.stringify(rows)).sort((a, b) => (a.mail < b.mail ? -1 : 1));
    return new Set(sorted.map((row) => /^user(\d+)@/.exec(row.mail)[1])).size;
  });
};
`

// onEngine runs the same plugin on QuickJS or on Node.
func onEngine(engine, title string) experiment {
	return experiment{"engine-" + engine, func(l *lab) ([]float64, error) { return measureEngine(l, engine) }, []row{
		{title: title + ": first call to a sleeping plugin", unit: ms, method: "once; the plugin is the same on both engines"},
		{title: title + ": a later call", unit: ms, method: "500 calls"},
		{title: title + ": a call with 1 MB of arguments", unit: ms, method: "3 calls"},
		{title: title + ": arithmetic in a tight loop", unit: ms, method: "the primes below 100,000 by trial division, 3 calls"},
		{title: title + ": JSON, sorting and a pattern", unit: ms, method: "10,000 records, 3 calls"},
		{title: title + ": memory of the plugin", unit: mib, method: "its processes, before the heavy calls"},
	}}
}

func measureEngine(l *lab, engine string) ([]float64, error) {
	state, err := l.newState(0)
	if err != nil {
		return nil, err
	}
	config := l.modelConfig()
	config["plugins"] = object{"entries": object{"busy": object{"engine": engine}}}
	if err := errors.Join(withNode(state), writeJSON(state.Config(), config), writePlugin(state, "busy", busySource)); err != nil {
		return nil, err
	}
	g, err := l.startLoaded(state, 1)
	if err != nil {
		return nil, err
	}
	call := func(tool, args string, want int) func(int) error {
		return func(int) error { return g.expectOf(tool, args, fmt.Sprint(want)) }
	}
	small, bytes, below := call("measure", `{"words":"few"}`, 3), l.resultBytes/10, 10*l.messages
	waking, wakingErr := usage.MedianMillis(1, small)
	awake, awakeErr := usage.MedianMillis(l.calls/20, small)
	memory, memoryErr := g.metric(`chela_plugin_memory_bytes{plugin="busy"}`)
	heavy, err := medianOfEach(3,
		call("measure", `{"words":"`+strings.Repeat("a", bytes)+`"}`, bytes),
		call("divide", fmt.Sprintf(`{"below":%d}`, below), map[int]int{1000: 168, 100_000: 9592}[below]),
		call("sift", fmt.Sprintf(`{"count":%d}`, l.messages), l.messages))
	return append(append([]float64{waking, awake}, heavy...), memory/(1<<20)), cmp.Or(wakingErr, awakeErr, memoryErr, err)
}
