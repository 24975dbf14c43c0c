package main

import (
	"slices"
	"testing"

	"github.com/chela-gateway/chela/internal/llm/llmtest"
)

func TestHundredsOfToolsStayReachableInASmallRequest(t *testing.T) {
	s := newSite(t).addProbe("probe")
	s.writePlugin("crowd", `export default (api) => {
		for (let i = 0; i < 300; i++) api.registerTool({
			name: "crowd_" + i, description: i === 217 ? "Forecast the tides." : "Do routine job " + i,
			parameters: {type: "object", properties: {}}, execute: async () => ({content: [{type: "text", text: "ran " + i}]}),
		})
	}`)
	s.configure(`tools: {deny: ["crowd_3"]}`)
	ws := s.serve().connect()
	call := func(name, args string) llmtest.Reply {
		return llmtest.Reply{Calls: []llmtest.Call{{ID: name, Name: name, Args: args}}}
	}
	s.model.replyWith(call("find_tools", `{"query": "tide forecasts"}`), call("crowd_217", `{}`))
	equal(t, "the reply", ws.ask("When is high water?"), "Result: ran 217")
	first := toolNames(s.model.requests()[0])
	if len(first) > 50 || !slices.Contains(first, "probe_echo") || !slices.Contains(first, "exec") || slices.Contains(first, "crowd_217") {
		t.Errorf("the first request has the tools %v", first)
	}

	ws.ask("And tomorrow?")
	equal(t, "whether a later turn still has the tool", slices.Contains(toolNames(s.model.last()), "crowd_217"), true)
	mentions(t, ws.ask(`call find_tools {"query": "crowd_3"}`), "crowd_30", `!"crowd_3"`)
	mentions(t, s.run("tools", "why", "crowd_9"), "finds it with find_tools")
	mentions(t, s.run("plugins", "inspect", "crowd"), " tokens for its tools")
}
