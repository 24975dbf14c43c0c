// Package plugin is Chela's Go SDK.
//
// Every plugin, whatever its format, reaches the gateway as a [Plugin]: a loader
// turns foreign code into one, and Chela's own tools are written as one. To add
// your own, pass it to chela.Main.
package plugin

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
)

// A Plugin adds tools, commands, hooks and the like to the gateway.
type Plugin interface {
	// ID names the plugin in config, logs and URLs.
	ID() string
	// Register declares what the plugin offers. If it fails, nothing that it
	// declared takes effect. Background work belongs in a [Service].
	//
	// A compiled-in plugin registers again when its config changes or it is
	// enabled again. What it registered before keeps serving until Register
	// returns, so keep per-config state in closures rather than in fields.
	Register(api API) error
	// Close runs once the plugin is out of use and its running calls are over.
	Close() error
}

// API is what a plugin registers with. The Register methods are valid only
// during [Plugin.Register]. A registration that is invalid, or whose name is
// taken, is dropped and reported in the plugin's warnings.
type API interface {
	// Config is plugins.entries.<id>.config: a JSON object, never empty.
	Config() json.RawMessage
	// Logger writes to the gateway's log under the plugin's id.
	Logger() *slog.Logger
	// Warn adds a line to the plugin's status. It may be called at any time.
	Warn(message string)
	// Fault is Warn for a part that is lost to a mistake in the plugin. `chela plugins validate` fails on one.
	Fault(message string)
	Gateway() Gateway
	// HTTPClient connects only where the plugin's grants allow, on every hop.
	HTTPClient() *http.Client
	// Exec runs a program in the sandbox, with the plugin's grants and the
	// caller's workspace, and returns its exit code once all that it started is gone.
	Exec(ctx context.Context, caller Caller, program Program) (int, error)

	RegisterTool(tool Tool)
	RegisterToolFactory(factory ToolFactory)
	RegisterCommand(command Command)
	// RegisterHook subscribes to an event. Higher priorities run first.
	RegisterHook(event HookEvent, name string, priority int, handler HookHandler)
	// AddHook is RegisterHook for a hook that needs more said of it.
	AddHook(hook Hook)
	// RegisterHTTPRoute serves /plugins/<id><pattern> behind the gateway's
	// token. The pattern is an [http.ServeMux] path; an empty method means any.
	RegisterHTTPRoute(method, pattern string, handler http.HandlerFunc)
	RegisterWebhook(webhook Webhook)
	RegisterMethod(method Method)
	RegisterCLI(command CLICommand)
	RegisterLogin(login Login)
	RegisterSkill(skill Skill)
	RegisterService(service Service)
	RegisterChannel(channel ChannelAdapter)
	RegisterProvider(provider Provider)
	RegisterContext(provider ContextProvider)
}

// Needy is a compiled-in [Plugin] that uses [API.HTTPClient] or [API.Exec]. It
// starts with the grants that it lists, such as "net", and the owner can change them.
type Needy interface {
	Needs() []string
}

// A Program is what [API.Exec] runs.
type Program struct {
	Argv []string
	// Dir is where it starts, from the workspace.
	Dir            string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Caller says on whose behalf something runs. The gateway fills it in; neither
// the model nor a plugin can change it.
type Caller struct {
	AgentID string `json:"agentId,omitempty"`
	// Workspace is the agent's folder.
	Workspace string `json:"workspace,omitempty"`
	// SessionKey names the conversation; SessionID changes with each /new.
	SessionKey string `json:"sessionKey,omitempty"`
	SessionID  string `json:"sessionId,omitempty"`
	RunID      string `json:"runId,omitempty"`
	Channel    string `json:"channel,omitempty"`
	AccountID  string `json:"accountId,omitempty"`
	SenderID   string `json:"senderId,omitempty"`
	// ChatID is the chat's id on its channel or, where there is none, the conversation's name.
	ChatID string `json:"chatId,omitempty"`
	// Group is set in a group chat, to the id of its server or workspace, or else its own.
	Group string `json:"group,omitempty"`
	// Owner is true for the person who runs the gateway.
	Owner bool `json:"owner,omitempty"`
	// Control is true for the owner, and in the chats of control_chat_ids.
	Control bool `json:"control,omitempty"`
	// Subagent names the subagent that works for all of the above, if one does.
	Subagent string `json:"subagent,omitempty"`
	// Plugin is set for a turn that a plugin started, which has only that plugin's tools.
	Plugin string `json:"plugin,omitempty"`
}

// A Command answers "/name" in a chat without the model.
type Command struct {
	// Name has no slash and is matched in any letter case.
	Name        string
	Description string
	// AcceptsArgs allows text after the name.
	AcceptsArgs bool
	// Public opens the command to admitted senders other than the owner.
	Public bool
	Run    func(ctx context.Context, call CommandCall) (Reply, error)
}

// CommandCall is one use of a [Command].
type CommandCall struct {
	// Body is the whole message, and Args the part after the name.
	Body   string `json:"body"`
	Args   string `json:"args,omitempty"`
	Caller Caller `json:"caller"`
}

// Reply is a message to a person.
type Reply struct {
	Text      string   `json:"text"`
	MediaURLs []string `json:"mediaUrls,omitempty"`
	// Prompt, if set, goes to the model as the sender's message, and its answer is the reply.
	// That turn has the sender's rights, so a plugin in a child process cannot set it.
	Prompt string `json:"-"`
}

// A Method extends the gateway's protocol. Only the owner can call it.
type Method struct {
	// Name is by convention "<plugin id>.<action>".
	Name string
	// Scope is what a client needs, "operator.admin" if empty.
	Scope string
	// Run's result is sent as JSON. Return a [*MethodError] to shape a failure.
	Run func(ctx context.Context, params json.RawMessage) (any, error)
}

// MethodError is a failed method call as the client sees it.
type MethodError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Details any    `json:"details,omitempty"`
	// Payload travels beside the error. With no Code and no Message, it travels alone.
	Payload json.RawMessage `json:"-"`
}

func (e *MethodError) Error() string {
	if e.Message == "" {
		return string(e.Payload)
	}
	return e.Message
}

// A Service is background work that lasts while the plugin is loaded in a
// running gateway. On a reload the old one stops before the new one starts.
type Service struct {
	ID string
	// Start must return promptly. Its context ends when the service is to stop.
	Start func(ctx context.Context) error
	// Stop is optional.
	Stop func(ctx context.Context) error
}

// A ChannelAdapter connects a chat service. The gateway, not the adapter,
// decides who is admitted and which conversation a message joins.
type ChannelAdapter interface {
	ID() string
	// Start must return promptly. Its context ends when the channel is to stop.
	Start(ctx context.Context) error
	Stop() error
	SendMessage(peerID, content string) error
	// OnMessage is called before Start. The adapter passes each inbound
	// message to the handler and delivers the answer, unless that is empty.
	OnMessage(handler func(ctx context.Context, channel, accountID, peerID, content string) (string, error))
}

// Aliased is a [ChannelAdapter] that can be sent to under other names too.
type Aliased interface {
	Aliases() []string
}

// A ContextProvider adds text to the system prompt of each turn.
type ContextProvider struct {
	Name string
	// Document marks reference material, as opposed to instructions.
	Document bool
	// Provide gets the person's message. An empty result adds nothing.
	Provide func(ctx context.Context, caller Caller, query string) (string, error)
}
