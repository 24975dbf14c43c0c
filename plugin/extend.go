package plugin

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
)

// A Webhook serves a path outside /plugins/<id>/. It cannot have one of the
// gateway's paths, and never sees the owner's token or cookies.
type Webhook struct {
	// Path may be empty, to be offered each request that nothing else claims.
	Path string
	// Prefix claims the paths below Path too.
	Prefix bool
	// Public lets requests in without the token, for a handler that checks them itself.
	Public bool
	// Serve returns false to pass a request over, having written nothing.
	Serve func(w http.ResponseWriter, r *http.Request) bool
}

// A Terminal is the person who ran a command. It is pipes, and never their real terminal.
type Terminal struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// A CLICommand is run as `chela <Name> ARGS...`.
type CLICommand struct {
	Name, Description string
	// Run returns the exit code.
	Run func(ctx context.Context, args []string, terminal Terminal) (int, error)
}

// A Login signs the owner in to a model service, with `chela models login <Provider>`.
// The gateway then makes the model calls itself.
type Login struct {
	Provider, Label string
	// Run takes the way of signing in that the owner named, if they named one.
	Run func(ctx context.Context, method string, terminal Terminal) (Credentials, error)
}

// Credentials are what a [Login] yields.
type Credentials struct {
	// Key is sent to the service as its API key. It goes to the vault.
	Key string `json:"key"`
	// Settings is models.providers.<Provider>: baseUrl, api and models.
	Settings json.RawMessage `json:"settings,omitempty"`
	// DefaultModel is the "<provider>/<model>" to use if no model is set.
	DefaultModel string   `json:"defaultModel,omitempty"`
	Notes        []string `json:"notes,omitempty"`
}

// A Skill is instructions that the agent reads when a task calls for them.
type Skill struct {
	Name, Description string
	// Dir holds SKILL.md, and any files that it refers to.
	Dir string
	// Files stands in for Dir, for a skill that is embedded. Such a skill has no scripts to run.
	Files fs.FS `json:"-"`
	// Vars fill ${NAME} in its text.
	Vars map[string]string

	// NoCommand keeps it from being used as "/name", and CommandOnly keeps it from the model.
	NoCommand, CommandOnly bool
	// Tool, if set, is what "/name" calls in place of the model.
	Tool string
	// Arguments name the words after "/name".
	Arguments []string
	Requires  Requirements
}

// Requirements keep a [Skill] from an agent until they are met.
type Requirements struct {
	// OS lists the systems that it works on, if not all.
	OS []string
	// Each of Bins must be installed, and one of AnyBins.
	Bins, AnyBins []string
	// Env are variables, and Config dotted keys of the config, that must be set.
	Env, Config []string
}

// Gateway is what a plugin can ask of the gateway. All but Notify and SaveConfig need the grant "agent".
type Gateway interface {
	// Complete asks the default agent's model once.
	Complete(ctx context.Context, request ModelRequest) (ModelReply, error)
	// Speak reads text aloud, with the service and voice of messages.tts.
	Speak(ctx context.Context, request SpeechRequest) (Speech, error)
	// Converse takes a turn in a conversation of the plugin's own, with only the plugin's own tools.
	Converse(ctx context.Context, conversation, message string) (string, error)
	// Delegate is Converse as a subagent's run, whose end fires [SubagentEnd].
	Delegate(ctx context.Context, conversation, label, message string) (string, error)
	// Send writes to someone on a channel.
	Send(ctx context.Context, channel, peerID, text string) error
	// Remind puts a note before the next message of a conversation.
	Remind(sessionKey, text string) error
	// Jobs manages the plugin's own cron jobs. It returns the job, or for "list", {"jobs": [...]}.
	Jobs(ctx context.Context, order JobOrder) (json.RawMessage, error)
	// Notify tells the owner, wherever they can be reached. It fails if the plugin sends too many.
	Notify(title, text string) error
	// SaveConfig stores keys of the plugin's own config for its next load. The
	// owner's values win over them, and they grant nothing.
	SaveConfig(changes json.RawMessage) error
}
