package plugin

import (
	"context"
	"encoding/json"
	"time"
)

// HookEvent names a moment at which hooks run.
type HookEvent string

// Guards run in turn, each seeing the changes of those before it. One that
// returns an error, panics or times out denies what it guards.
const (
	// BeforeToolCall may change Event.Tool.Args or set Event.Tool.Ask.
	BeforeToolCall HookEvent = "before_tool_call"
	// ToolReturning may change Event.Tool.Result, which for a call that failed has the error's text.
	ToolReturning HookEvent = "tool:returning"
	// BeforeModelCall runs at each step of a turn, which Event.Count numbers from 1. It may change Event.Prompt.System
	// for that step, or end the turn with a reply of its own by setting Event.Handled and Event.Text.
	BeforeModelCall HookEvent = "before_model_call"
)

// Modifiers run in turn, each seeing the changes of those before it. One that
// fails is skipped.
const (
	// BeforePromptBuild may change Event.Prompt.
	BeforePromptBuild HookEvent = "before_prompt_build"
	// MessageDispatching may answer a message in place of the model, by setting Event.Handled and Event.Text.
	MessageDispatching HookEvent = "message:dispatching"
	// MessageStoring may change Event.Message.Content, as later turns will see it.
	MessageStoring HookEvent = "message:storing"
	// TurnEnding has the reply in Event.Text. Setting Event.Prompt.Context has the model go on, with that
	// as its next message. Event.Count is how often that has happened in this turn, and [MaxRounds] ends it.
	TurnEnding HookEvent = "turn:ending"
	// MessageSending may change Event.Text, the reply. An empty one is not sent.
	MessageSending HookEvent = "message:sending"
	// CommandUsed follows /new, /reset or /stop, whose name is in Event.Text, and may set Event.Prompt.Context to add to its answer.
	// If Event.Prompt.Message is not empty, the model answers that instead.
	CommandUsed HookEvent = "command"
)

// These modifiers run only for the plugin that holds a slot of plugins.slots.
const (
	// ContextAssemble, for the context engine, may set Event.Assembled and change Event.Prompt.System.
	ContextAssemble HookEvent = "context:assemble"
	// ContextIngest shows the context engine a finished turn, which the next one waits for.
	ContextIngest HookEvent = "context:ingest"
	// MemoryPrompt, for the memory plugin, may change Event.Prompt.System.
	MemoryPrompt HookEvent = "memory:prompt"
)

// Observers run in the background and can neither delay nor change anything.
const (
	GatewayStart HookEvent = "gateway:start"
	// GatewayStop has "gateway stopping" or "gateway restarting" in Event.Text.
	GatewayStop     HookEvent = "gateway:stop"
	MessageReceived HookEvent = "message:received"
	MessageSent     HookEvent = "message:sent"
	AfterToolCall   HookEvent = "after_tool_call"
	SessionStart    HookEvent = "session:start"
	SessionEnd      HookEvent = "session:end"
	LLMInput        HookEvent = "llm:input"
	LLMOutput       HookEvent = "llm:output"
	AgentEnd        HookEvent = "agent:end"
	CompactionStart HookEvent = "compaction:start"
	CompactionEnd   HookEvent = "compaction:end"
	// SubagentEnd follows [Gateway.Delegate]. It has the label in Event.Text, and Event.Error if the turn failed.
	SubagentEnd HookEvent = "subagent:end"
)

// MaxRounds is how often [TurnEnding] may send the model round again in one turn.
const MaxRounds = 8

// A Hook is a subscription to an event.
type Hook struct {
	Event HookEvent
	Name  string
	// Priority orders the hooks of an event, the highest first.
	Priority int
	// Timeout is 15 seconds if it is zero, and at most 10 minutes.
	Timeout time.Duration
	Run     HookHandler
}

// A HookHandler gets its own copy of the event. To change a field, assign to
// it; the slices in it are shared and must not be written to.
type HookHandler func(ctx context.Context, event *Event) error

// Event describes what happened. Only the fields that belong to Name are set.
type Event struct {
	Name   HookEvent `json:"name"`
	Caller Caller    `json:"caller"`
	// Text is the message of a message:* event.
	Text   string      `json:"text,omitempty"`
	Tool   ToolEvent   `json:"tool,omitzero"`
	Prompt PromptEvent `json:"prompt,omitzero"`
	// Refused, beside Handled, keeps the message out of the conversation, so that no later turn shows it to the model.
	Refused bool    `json:"refused,omitempty"`
	Handled bool    `json:"handled,omitempty"`
	Message Message `json:"message,omitzero"`
	// Messages is the conversation, for before_prompt_build, agent:end, session:end and compaction.
	Messages []Message `json:"messages,omitempty"`
	// Count is how many messages a compaction replaced, or how many came before the turn of a context:ingest.
	Count int `json:"count,omitempty"`
	// Assembled, unless it is nil, is sent to the model in place of the Messages of a context:assemble.
	Assembled []Message `json:"-"`
	// TokenBudget is the room that a context:assemble has for its messages.
	TokenBudget int `json:"tokenBudget,omitempty"`
	// ToolNames are the turn's tools, for context:assemble and memory:prompt.
	ToolNames []string `json:"toolNames,omitempty"`
	// Error and DurationMS describe the turn of an agent:end.
	Error      string `json:"error,omitempty"`
	DurationMS int64  `json:"durationMs,omitempty"`
	// Request is set for before_model_call and llm:input, and Reply for llm:output.
	Request ModelRequest `json:"request,omitzero"`
	Reply   ModelReply   `json:"reply,omitzero"`
}

// ToolEvent is a tool call, before or after it runs.
type ToolEvent struct {
	CallID string `json:"callId"`
	Name   string `json:"name"`
	// Plugin is the id of the tool's plugin.
	Plugin string `json:"plugin"`
	// Group is set for Chela's own tools.
	Group string          `json:"group,omitempty"`
	Args  json.RawMessage `json:"args"`
	// Step is that of the [ToolCall].
	Step int `json:"step,omitempty"`
	// Ask, if a guard sets it, has the owner approve the call, and says why. No later guard can clear it.
	Ask string `json:"ask,omitempty"`

	Result     Result `json:"result,omitzero"`
	Error      string `json:"error,omitempty"`
	DurationMS int64  `json:"durationMs,omitempty"`
}

// PromptEvent is a turn's prompt while it is being built.
type PromptEvent struct {
	System string `json:"system"`
	// Message is what the person wrote. Changing it has no effect.
	Message string `json:"message"`
	// Instructions is the workspace's AGENTS.md, as it stands in System. Changing it has no effect.
	Instructions string `json:"instructions,omitempty"`
	// Model is the "<provider>/<model>" that will answer.
	Model string `json:"model,omitempty"`
	// Context is put before the message for this turn, and is not stored.
	Context string `json:"context,omitempty"`
	// AllowLists narrow the turn's tools to those that every list covers, as tools.allow does. A hook can only append one.
	AllowLists [][]string `json:"-"`
}
