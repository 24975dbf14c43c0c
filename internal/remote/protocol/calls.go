package protocol

import (
	"encoding/json"
	"net/http"
)

// The kinds of [Job].
const (
	ServiceJob = "service"
	ChannelJob = "channel"
)

// A Job is the params of "job.start" and "job.stop".
type Job struct {
	Kind string `json:"kind"`
	ID   string `json:"id"`
}

// ForCaller is the params of "tools.make" and "context.provide".
type ForCaller[Caller any] struct {
	Factory int    `json:"factory"`
	Context int    `json:"context"`
	Caller  Caller `json:"caller"`
	Query   string `json:"query,omitempty"`
}

// HookCall is the params of "hook.run".
type HookCall[Event any] struct {
	Index int    `json:"index"`
	Event *Event `json:"event"`
}

// HookAnswer is what a hook in any language can answer. The gateway also knows shorter ways to change one field.
type HookAnswer[Event, Message any] struct {
	Block string `json:"block,omitempty"`
	// Event is the whole event as the hook left it, if it changed it.
	Event *Event `json:"event,omitempty"`
	// Messages is nil where the history stays as it is.
	Messages   []Message  `json:"messages"`
	AllowLists [][]string `json:"allowLists,omitempty"`
}

// MethodCall is the params of "method.call".
type MethodCall struct {
	Name   string          `json:"name"`
	Params json.RawMessage `json:"params,omitempty"`
}

// MethodAnswer is its answer.
type MethodAnswer[Error any] struct {
	OK      bool            `json:"ok"`
	Payload json.RawMessage `json:"payload,omitempty"`
	Error   Error           `json:"error"`
}

// HTTPRequest is the params of "http.serve".
type HTTPRequest struct {
	Index   int               `json:"index"`
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	// Wildcards are the parts of the path that the route's pattern names.
	Wildcards map[string]string `json:"wildcards,omitempty"`
	Remote    string            `json:"remoteAddress"`
	Body      []byte            `json:"body"`
}

// HTTPResponse is its answer.
type HTTPResponse struct {
	Handled bool        `json:"handled"`
	Status  int         `json:"status"`
	Headers http.Header `json:"headers"`
	Body    []byte      `json:"body"`
}

// ChannelMessage is a message on a channel, in either direction.
type ChannelMessage struct {
	Channel   string `json:"channel"`
	AccountID string `json:"accountId,omitempty"`
	PeerID    string `json:"peerId"`
	Text      string `json:"text"`

	// The rest is optional, in "channel.receive". A message that repeats an ID is not answered again.
	ID       string `json:"id,omitempty"`
	PeerName string `json:"peerName,omitempty"`
	// GroupID is the chat, if it is a group.
	GroupID   string `json:"groupId,omitempty"`
	ThreadID  string `json:"threadId,omitempty"`
	Mentioned bool   `json:"mentioned,omitempty"`
}

// ModelCall is the params of "provider.stream". The reply's text goes to Stream as it arrives.
type ModelCall[Request any] struct {
	Provider string  `json:"provider"`
	Request  Request `json:"request"`
	Stream   int     `json:"stream"`
}

// ModelAnswer is its answer: a reply, or one of [Failures].
type ModelAnswer[Reply any] struct {
	Reply        Reply  `json:"reply"`
	Failure      string `json:"failure,omitempty"`
	Message      string `json:"message,omitempty"`
	RetryAfterMS int64  `json:"retryAfterMs,omitempty"`
}

// Failures are in the order of the SDK's constants.
var Failures = []string{"unavailable", "transient", "badRequest", "tooLong"}

// LoginCall is the params of "login.run".
type LoginCall struct {
	Provider string `json:"provider"`
	Method   string `json:"method"`
}

// Output is the params of "terminal.write": a piece of "stdout" or "stderr", as text or as bytes.
type Output struct {
	Stream string `json:"stream"`
	Text   string `json:"text,omitempty"`
	Data   []byte `json:"data,omitempty"`
}

// Said is the params of the requests that add text to a conversation.
type Said struct {
	Conversation string `json:"conversation"`
	Text         string `json:"text"`
	Label        string `json:"label,omitempty"`
}

// Notice is the params of "gateway.notify".
type Notice struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

// Note is the params of the "log", "warn", "fault" and "env.missed" notifications.
type Note struct {
	Name    string          `json:"name,omitempty"`
	Level   string          `json:"level,omitempty"`
	Message string          `json:"message"`
	Stack   string          `json:"stack,omitempty"`
	Attrs   json.RawMessage `json:"attrs,omitempty"`
}

// Exec is the params of "gateway.exec". Its streams are the plugin's, and zero for none.
type Exec struct {
	Argv      []string `json:"argv"`
	Workspace string   `json:"workspace"`
	Dir       string   `json:"dir"`
	Stdin     int      `json:"stdin"`
	Stdout    int      `json:"stdout"`
	Stderr    int      `json:"stderr"`
}

// Fetch is the params of "gateway.fetch", one hop of an HTTP request. Body is a stream of the plugin's, or zero.
type Fetch struct {
	Method  string      `json:"method"`
	URL     string      `json:"url"`
	Host    string      `json:"host"`
	Headers http.Header `json:"headers"`
	Length  int64       `json:"length"`
	Body    int         `json:"body"`
}

// Fetched is its answer. Body is a stream of the gateway's, for the plugin to close.
type Fetched struct {
	Status  int         `json:"status"`
	Headers http.Header `json:"headers"`
	Length  int64       `json:"length"`
	Body    int         `json:"body"`
}
