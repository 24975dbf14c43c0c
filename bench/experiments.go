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
	// target is how many times better than OpenClaw we aim to be, and limit, the most that we allow.
	target, limit float64
	// beside has OpenClaw measured though there is no target. An experiment runs on it if its first row is compared.
	beside bool
	// once, on a first row, spares OpenClaw the later runs of an experiment that is slow and repeats closely.
	once bool
	// method says how one run gets the figure.
	method string
}

func (r row) compared() bool { return r.target > 0 || r.beside }

const publishedExperiment = "published"

const (
	ms      = "ms"
	mib     = "MiB"
	kb      = "KB"
	percent = "%"
	// perSecond is the one unit of which more is better.
	perSecond = "/s"
)

// The order lets one OpenClaw gateway serve from "start" to "list".
var experiments = []experiment{
	{"first-start", firstStart, []row{
		{title: "First ever start to first plugin tool answer, 50 TypeScript plugins", unit: ms, target: 10, method: "a new state folder; from starting the process to the answer of the last plugin's tool"},
		{title: "First ever start until all 50 are loaded", unit: ms, beside: true, method: "the same start, until the gateway says that it is ready"},
	}},
	{"start", warmStart, []row{
		{title: "Start to first plugin tool answer, 50 TypeScript plugins", unit: ms, target: 100, method: "the same in a folder that has been used; 9 starts (OpenClaw 1)"},
	}},
	{"idle", idle, []row{
		{title: "Idle memory, 50 plugins installed", unit: mib, target: 25, method: "5 s after a start (OpenClaw 22 s)"},
		{title: "Idle CPU per 30 s", unit: ms, target: 10, method: "the last 3 s of that (OpenClaw 6 s), scaled; rarer work is missed"},
	}},
	{"awake", allAwake, []row{
		{title: "Memory with all 50 awake", unit: mib, target: 4, method: "1 s after a call to each"},
		{title: "First call to a sleeping plugin", unit: ms, method: "those 50 calls"},
	}},
	{"turns", turnsAtOnce, []row{
		{title: "Agent turn, rate at 16 at once", unit: perSecond, target: 100, method: "1,000 turns (OpenClaw 50) through `/v1/chat/completions`, each a new conversation: message, model, plugin tool, model, reply"},
		{title: "CPU per such turn", unit: ms, target: 100, method: "during those turns"},
		{title: "Memory after those turns", unit: mib, target: 30, method: "as the last one ends"},
		{title: "Bytes sent to the model for a trivial turn, 50 plugin tools", unit: kb, beside: true, method: "the request for \"Hello\""},
	}},
	{"invoke", invoke, []row{
		{title: "`POST /tools/invoke`, median, 1 connection", unit: ms, target: 25, method: "2,000 calls of one tool (OpenClaw 100)"},
		{title: "`POST /tools/invoke`, rate, 32 connections", unit: perSecond, target: 50, method: "10,000 calls (OpenClaw 500)"},
	}},
	{"reload", reload, []row{
		{title: "Save a linked plugin's source to new code answering", unit: ms, target: 4, method: "9 saves, unasked, with a call every 2 ms (OpenClaw 3, each with `plugins.reload` on an open socket)"},
	}},
	{"list", listPlugins, []row{
		{title: "`plugins list`, whole command, gateway running", unit: ms, target: 50, method: "9 commands (OpenClaw 3), with `--json` and 50 plugins"},
		{title: "`plugins list`, whole command, no gateway", unit: ms, target: 50, method: "the same"},
	}},
	{"prompt", promptSize, []row{
		{title: "Bytes sent to the model for a trivial turn, no plugins", unit: kb, target: 10, once: true, method: "the request for \"Hello\""},
	}},
	{publishedExperiment, publishedMemory, []row{
		{title: "Memory with the 3 published plugins that both start", unit: mib, target: 4, once: true, method: "Linear, Recipes and Mem0, which needs Node; 2 s after each has a process (OpenClaw 16 s after it is ready)"},
	}},
	{"size", installedSize, []row{
		{title: "Installed size", unit: mib, limit: 35, beside: true, once: true, method: "the program (OpenClaw: its `node_modules` and Node's program)"},
	}},
	{"mcp", servedOverMCP, []row{
		{title: "A plugin's tool through `/mcp`, median, 1 connection", unit: ms, method: "2,000 calls in one session"},
		{title: "A plugin's tool through `/mcp`, rate, 32 connections", unit: perSecond, method: "10,000 calls"},
	}},
	{"mcp-server", callsToAnMCPServer, []row{
		{title: "First call to a sleeping stdio MCP server, written in Go", unit: ms, method: "once"},
		{title: "A later call to it, through `/tools/invoke`", unit: ms, method: "2,000 calls"},
	}},
	{"bundle-hook", callGuardedByBundle, []row{
		{title: "`POST /tools/invoke` guarded by a bundle's shell hook, median", unit: ms, method: "9 calls, after one that the hook must block"},
	}},
	{"subagent", turnWithSubagent, []row{
		{title: "Agent turn that runs a subagent, which calls a tool, median", unit: ms, method: "27 turns"},
	}},
	{"sandbox", sandboxCost, []row{
		{title: "What the sandbox adds to a plugin's start", unit: ms, limit: 10, method: "25 confined plugins against 25 that have `host`, in turn"},
		{title: "What it adds to a call", unit: percent, limit: 10, method: "2,500 calls of each"},
		{title: "What the `exec` tool adds to a bare shell command, sandbox and HTTP together", unit: ms, limit: 10, method: "18 of `echo` against 18 under a bare `sh`"},
	}},
	{"interfaces", turnByInterface, []row{
		{title: "One turn through HTTP", unit: ms, method: "27 turns through each, one at a time"},
		{title: "One turn through the WebSocket", unit: ms},
		{title: "One turn through the CLI, whole command", unit: ms},
	}},
	{"hooks", turnWithHooks, []row{
		{title: "One turn through HTTP, with 20 hooks in a TypeScript plugin", unit: ms, method: "27 turns; the hooks count their runs"},
	}},
	{"microclaw", microClawCalls, []row{
		{title: "A MicroClaw tool call through HTTP, on the host", unit: ms, method: "18 of `echo` each way"},
		{title: "The same in the sandbox", unit: ms},
	}},
	{"oneclaw", scriptCall, []row{
		{title: "A call to a OneClaw plugin's tool, through HTTP", unit: ms, method: "2,000 calls"},
	}},
	programCalls,
	authoring,
	onEngine("embedded", "QuickJS"),
	onEngine("node", "Node"),
	{"large-result", largeResult, []row{
		{title: "A 1 MB tool result", unit: ms, method: "3 calls of each size through `/tools/invoke`"},
		{title: "A 10 MB tool result", unit: ms},
	}},
	{"long-conversation", longConversation, []row{
		{title: "A turn in a 1,000-message conversation", unit: ms, method: "3 turns at each length; messages of 100 bytes, all within the model's window"},
		{title: "A turn in a 10,000-message conversation", unit: ms},
	}},
	{"memory", searchMemory, []row{
		{title: "A search of 100,000 memories", unit: ms, limit: 20, method: "9 searches for the oldest; 30 words each"},
		{title: "The same with common words alone", unit: ms, limit: 20, method: "the slowest of 3 kinds of query"},
	}},
	{"cron", manyJobs, []row{
		{title: "Lateness with 10,000 jobs, 200 due a second, 99th percentile", unit: ms, limit: 300, method: "1,000 of them come due 5 ms apart"},
		{title: "Lateness of the last of 1,000 jobs that are due at one instant", unit: ms},
		{title: "Idle CPU per 30 s with those 10,000 jobs", unit: ms, limit: 39},
	}},
	{"ui", slowestPage, []row{
		{title: "Slowest page of the Control UI, with 500 plugins, 10,000 jobs and 5,000 traces", unit: ms, limit: 100},
	}},
	{"many-skills", crowdedTurn, []row{
		{title: "A turn with 2,000 skills and 3,000 tools", unit: ms, method: "27 turns"},
		{title: "Bytes sent to the model in it", unit: kb},
		{title: "The first such turn, which reads the skills", unit: ms},
		{title: "Memory with those skills and tools", unit: mib},
	}},
	{"nodes", callsToANode, []row{
		{title: "`node.invoke` round trip to a headless node, median", unit: ms},
		{title: "`node.invoke`, rate at 32 at once", unit: perSecond},
	}},
	{"connections", manyConnections, []row{
		{title: "Opening 1,000 WebSocket connections, one after another", unit: ms},
		{title: "Memory that they add", unit: mib},
		{title: "`node.invoke` with them open, median", unit: ms},
	}},
	{"many-plugins", manyPlugins, []row{
		{title: "Start to first plugin tool answer, 500 plugins", unit: ms, method: "one start, and then 9 turns"},
		{title: "Memory then", unit: mib},
		{title: "One turn with 500 plugin tools offered", unit: ms},
	}},
	{"chat", chatReply, []row{
		{title: "Chat message to reply, median", unit: ms, method: "25 messages from a local stand-in for Telegram: stored, a turn with a plugin's tool, and the outbox"},
	}},
}
