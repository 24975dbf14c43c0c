// Package protocol has the messages between the gateway and a plugin's process, which docs/plugin-protocol.md describes.
// The SDK imports it, so it cannot name the SDK's types.
package protocol

import "encoding/json"

const (
	// Version changes only when a plugin written for the one before would break.
	Version = 1
	// Variable has the version, in the environment of each program that the gateway starts as a plugin.
	Variable = "CHELA_PLUGIN_PROTOCOL"
)

// Hello is the params of "register", the first request to a new process.
type Hello struct {
	// Protocol is left out for a guest that is part of the gateway's own program, and so cannot differ from it.
	Protocol    int             `json:"protocol,omitempty"`
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Version     string          `json:"version"`
	Description string          `json:"description"`
	RootDir     string          `json:"rootDir"`
	Config      json.RawMessage `json:"config"`
	// Stdin is the stream of what the person types, in a process that was started for a terminal.
	Stdin int `json:"stdin,omitempty"`

	// The rest is for JavaScript guests.
	Source     string            `json:"source,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	HostConfig json.RawMessage   `json:"hostConfig,omitempty"`
	// HookFolders are the format's own description of further entries.
	HookFolders  any `json:"hookFolders,omitempty"`
	SampleCaller any `json:"sampleCaller,omitempty"`
}

// Registration is the answer to "register".
type Registration[Tool, Skill any] struct {
	Protocol      int          `json:"protocol"`
	Tools         []Tool       `json:"tools"`
	ToolFactories []Factory    `json:"toolFactories"`
	Commands      []Command    `json:"commands"`
	Methods       []Method     `json:"methods"`
	Hooks         []Hook       `json:"hooks"`
	Services      []string     `json:"services"`
	Routes        []Route      `json:"routes"`
	Channels      []Channel    `json:"channels"`
	Providers     []string     `json:"providers"`
	Contexts      []Context    `json:"contexts"`
	Skills        []Skill      `json:"skills"`
	CLI           []CLICommand `json:"cli"`
	Logins        []Login      `json:"logins"`
	Warnings      []string     `json:"warnings"`
	Faults        []string     `json:"faults"`
	// Resident is true if the plugin has work going on between calls, and so cannot sleep.
	Resident bool `json:"resident"`
	// Closes asks for a "close" request before the process is ended.
	Closes bool `json:"closes"`
	// ReadsHostConfig is true if what it registered may depend on Hello.HostConfig.
	ReadsHostConfig bool `json:"readsHostConfig"`
	// UsedServices is true if it read files or the like meanwhile, so that it may
	// register otherwise next time. The gateway sets this, not the process.
	UsedServices bool `json:"usedServices"`
}

// A Factory makes tools to suit a conversation.
type Factory struct {
	Names []string `json:"names"`
}

// A Command answers "/name" in a chat.
type Command struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	AcceptsArgs bool   `json:"acceptsArgs"`
	Public      bool   `json:"public"`
}

// A Method extends the gateway's own protocol.
type Method struct {
	Name  string `json:"name"`
	Scope string `json:"scope"`
}

// A Hook subscribes to an event.
type Hook struct {
	Event     string `json:"event"`
	Name      string `json:"name"`
	Priority  int    `json:"priority"`
	TimeoutMS int    `json:"timeoutMs"`
}

// A Route with a Pattern is under /plugins/<id>, behind the token. Any other is a webhook.
type Route struct {
	Method  string `json:"method,omitempty"`
	Pattern string `json:"pattern,omitempty"`

	Path   string `json:"path"`
	Prefix bool   `json:"prefix"`
	Public bool   `json:"public"`
}

// A Channel connects a chat service.
type Channel struct {
	ID      string   `json:"id"`
	Aliases []string `json:"aliases"`
	// Configured is false if it has no account, and so nothing to start.
	Configured bool `json:"configured"`
}

// A Context adds text to the system prompt.
type Context struct {
	Name     string `json:"name"`
	Document bool   `json:"document"`
}

// A CLICommand is run as `chela <Name>`.
type CLICommand struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// A Login signs in to a model service.
type Login struct {
	Provider string `json:"provider"`
	Label    string `json:"label"`
}
