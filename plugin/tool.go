package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// ToolSpec is what a model is told about a tool.
type ToolSpec struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema is the JSON Schema of the arguments. Empty means any object.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Relayed marks a tool that another Chela gateway offers. It is not offered on over MCP, which could go round without end.
	Relayed bool `json:"relayed,omitempty"`
}

// A Tool is something that an agent can call.
type Tool struct {
	ToolSpec
	// Group lets tool policies name related tools together, as "group:<Group>".
	Group string `json:"group,omitempty"`
	// Category, unless it is empty or "core", keeps the tool out of a conversation until its model activates that category.
	Category string `json:"category,omitempty"`
	// Optional keeps the tool from an agent until an allow list names it.
	Optional bool `json:"optional,omitempty"`
	// OwnerOnly keeps the tool out of other people's conversations.
	OwnerOnly bool `json:"ownerOnly,omitempty"`
	// Describe, for a plugin that is compiled in, gives the description that a caller sees. If that is empty, the tool is not offered.
	Describe func(caller Caller) string `json:"-"`
	// Timeout, for a plugin that is compiled in, stands in for tools.timeoutSeconds.
	Timeout time.Duration `json:"-"`
	// Run gets arguments that match Schema. Calls may overlap. The model reads
	// an error's text, so say what went wrong and what to do.
	Run func(ctx context.Context, call ToolCall) (Result, error) `json:"-"`
}

// A ToolFactory makes tools to suit a conversation. It runs once for each.
type ToolFactory struct {
	// Names are the tools it is expected to make, for the plugin's status.
	Names []string
	Make  func(ctx context.Context, caller Caller) ([]Tool, error)
}

// ToolCall is one use of a [Tool].
type ToolCall struct {
	ID     string          `json:"id"`
	Name   string          `json:"name"`
	Args   json.RawMessage `json:"args"`
	Caller Caller          `json:"caller"`
	// Step numbers, from 1, the model's reply that asked for it. It is 0 outside a turn.
	Step int `json:"step,omitempty"`
}

// Result is a tool's answer.
type Result struct {
	Content Content `json:"content"`
	// Details is for programs; the model does not see it.
	Details json.RawMessage `json:"details,omitempty"`
	IsError bool            `json:"isError,omitempty"`
}

// Content is the body of a message or a result.
type Content []Part

// The kinds of [Part].
const (
	PartText  = "text"
	PartImage = "image"
)

// A Part is a piece of text or an image.
type Part struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Data is an image in base64.
	Data     string `json:"data,omitempty"`
	MimeType string `json:"mimeType,omitempty"`
}

// Text makes content of one text.
func Text(text string) Content { return Content{{Type: PartText, Text: text}} }

// Text joins the text parts, a line each.
func (c Content) Text() string {
	texts := make([]string, 0, len(c))
	for _, part := range c {
		if part.Type == PartText {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// NewTool makes a tool whose schema is that of the struct Args. A field is
// required unless it is omitempty, and its `jsonschema` tag describes it.
// NewTool panics if Args has no JSON form.
func NewTool[Args any](name, description string, run func(context.Context, Caller, Args) (Result, error)) Tool {
	schema, err := schemaOf[Args]()
	if err != nil {
		panic(fmt.Sprintf("tool %s: %v", name, err))
	}
	return Tool{
		ToolSpec: ToolSpec{Name: name, Description: description, Schema: schema},
		Run: func(ctx context.Context, call ToolCall) (Result, error) {
			var args Args
			if err := json.Unmarshal(call.Args, &args); err != nil {
				return Result{}, err
			}
			return run(ctx, call.Caller, args)
		},
	}
}

func schemaOf[T any]() (json.RawMessage, error) {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		return nil, err
	}
	return json.Marshal(schema)
}
