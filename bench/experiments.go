package main

// An experiment fills some rows of the table. To add one, write its function and list it below.
type experiment struct {
	name string
	// run measures once, and returns a value for each row.
	run  func(*lab) ([]float64, error)
	rows []row
}

// A row is one measure.
type row struct {
	title string
	unit  string
	// openClaw is an earlier measurement of OpenClaw 2026.9.6, in the same unit. Of a range, it is the better end.
	openClaw float64
	// target is how many times better than that we aim to be, and limit, the most that we allow.
	target, limit float64
}

const (
	ms      = "ms"
	mib     = "MiB"
	kb      = "KB"
	percent = "%"
	// perSecond is the one unit of which more is better.
	perSecond = "/s"
)

var experiments = []experiment{
	{"start", warmStart, []row{
		{title: "Start to first plugin tool answer, 50 TypeScript plugins", unit: ms, openClaw: 10_000, target: 100},
	}},
	{"first-start", firstStart, []row{
		{title: "The same on first ever start", unit: ms, openClaw: 16_000, target: 10},
		{title: "First ever start until all 50 are loaded", unit: ms},
	}},
	{"idle", idle, []row{
		{title: "Idle memory, 50 plugins installed", unit: mib, openClaw: 650, target: 25},
		{title: "Idle CPU per 30 s", unit: ms, openClaw: 390, target: 10},
	}},
	{"awake", allAwake, []row{
		{title: "Memory with all 50 awake", unit: mib, openClaw: 900, target: 4},
		{title: "First call to a sleeping plugin", unit: ms},
	}},
	{"invoke", invoke, []row{
		{title: "`POST /tools/invoke`, median, 1 connection", unit: ms, openClaw: 8, target: 25},
		{title: "`POST /tools/invoke`, rate, 32 connections", unit: perSecond, openClaw: 106, target: 50},
	}},
	{"mcp", servedOverMCP, []row{
		{title: "A plugin's tool through `/mcp`, median, 1 connection", unit: ms},
		{title: "A plugin's tool through `/mcp`, rate, 32 connections", unit: perSecond},
	}},
	{"mcp-server", callsToAnMCPServer, []row{
		{title: "First call to a sleeping stdio MCP server, written in Go", unit: ms},
		{title: "A later call to it, through `/tools/invoke`", unit: ms},
	}},
	{"turns", turnsAtOnce, []row{
		{title: "Agent turn, rate at 16 at once", unit: perSecond, openClaw: 3.6, target: 100},
		{title: "CPU per such turn", unit: ms, openClaw: 301, target: 100},
		{title: "Memory after those turns", unit: mib, openClaw: 1470, target: 30},
	}},
	{"bundle-hook", callGuardedByBundle, []row{
		{title: "`POST /tools/invoke` guarded by a bundle's shell hook, median", unit: ms},
	}},
	{"subagent", turnWithSubagent, []row{
		{title: "Agent turn that runs a subagent, which calls a tool, median", unit: ms},
	}},
	{"reload", reload, []row{
		{title: "Save a linked plugin's source to new code answering", unit: ms, openClaw: 600, target: 4},
	}},
	{"list", listPlugins, []row{
		{title: "`plugins list`, whole command, gateway running", unit: ms, openClaw: 1400, target: 50},
		{title: "`plugins list`, whole command, no gateway", unit: ms, openClaw: 1400, target: 50},
	}},
	{"prompt", promptSize, []row{
		{title: "Bytes sent to the model for a trivial turn, no plugins", unit: kb, openClaw: 59, target: 10},
		{title: "The same with 50 plugin tools offered", unit: kb},
	}},
	{"size", installedSize, []row{
		{title: "Installed size", unit: mib, openClaw: 821e6 / (1 << 20), limit: 35},
	}},
	{"sandbox", sandboxCost, []row{
		{title: "What the sandbox adds to a plugin's start", unit: ms, limit: 10},
		{title: "What it adds to a call", unit: percent, limit: 10},
		{title: "What the `exec` tool adds to a bare shell command, sandbox and HTTP together", unit: ms, limit: 10},
	}},
	{"interfaces", turnByInterface, []row{
		{title: "One turn through HTTP", unit: ms},
		{title: "One turn through the WebSocket", unit: ms},
		{title: "One turn through the CLI, whole command", unit: ms},
	}},
	{"hooks", turnWithHooks, []row{
		{title: "One turn through HTTP, with 20 hooks in a TypeScript plugin", unit: ms},
	}},
	{"microclaw", microClawCalls, []row{
		{title: "A MicroClaw tool call through HTTP, on the host", unit: ms},
		{title: "The same in the sandbox", unit: ms},
	}},
	{"oneclaw", scriptCall, []row{
		{title: "A call to a OneClaw plugin's tool, through HTTP", unit: ms},
	}},
	programCalls,
	{"large-result", largeResult, []row{
		{title: "A 1 MB tool result", unit: ms},
		{title: "A 10 MB tool result", unit: ms},
	}},
	{"long-conversation", longConversation, []row{
		{title: "A turn in a 1,000-message conversation", unit: ms},
		{title: "A turn in a 10,000-message conversation", unit: ms},
	}},
	{"memory", searchMemory, []row{
		{title: "A search of 100,000 memories", unit: ms, limit: 20},
		{title: "The same with common words alone", unit: ms, limit: 20},
	}},
	{"cron", manyJobs, []row{
		{title: "Lateness with 10,000 jobs, 200 due a second, 99th percentile", unit: ms, limit: 300},
		{title: "Lateness of the last of 1,000 jobs that are due at one instant", unit: ms},
		{title: "Idle CPU per 30 s with those 10,000 jobs", unit: ms, limit: 39},
	}},
	{"many-skills", crowdedTurn, []row{
		{title: "A turn with 2,000 skills and 3,000 tools", unit: ms},
		{title: "Bytes sent to the model in it", unit: kb},
		{title: "The first such turn, which reads the skills", unit: ms},
		{title: "Memory with those skills and tools", unit: mib},
	}},
	{"many-plugins", manyPlugins, []row{
		{title: "Start to first plugin tool answer, 500 plugins", unit: ms},
		{title: "Memory then", unit: mib},
		{title: "One turn with 500 plugin tools offered", unit: ms},
	}},
}
