package remote

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/remote/protocol"
	"github.com/chela-gateway/chela/plugin"
)

// The messages that hold the SDK's types.
type (
	// Hello is the params of "register", the first request to a new process.
	Hello = protocol.Hello
	// Registration is its answer.
	Registration = protocol.Registration[plugin.Tool, skillSpec]

	forCaller = protocol.ForCaller[plugin.Caller]
)

// hookChange is a hook's answer. What it leaves out stays as it is.
type hookChange struct {
	protocol.HookAnswer[plugin.Event, plugin.Message]
	Ask     string          `json:"ask"`
	Args    json.RawMessage `json:"args"`
	Result  *plugin.Result  `json:"result"`
	Text    *string         `json:"text"`
	System  *string         `json:"system"`
	Context *string         `json:"context"`
	Model   *string         `json:"model"`
	Tools   []string        `json:"tools"`
	Handled bool            `json:"handled"`
	Content *plugin.Content `json:"content"`
}

type toolParams struct {
	plugin.ToolCall
	Factory *int `json:"factory,omitempty"`
	// Progress is what "tool.progress" quotes. It is zero if nobody listens.
	Progress int64 `json:"progress,omitempty"`
}

// A skillSpec has a folder inside the plugin's own, or else its files in Zip.
type skillSpec struct {
	plugin.Skill
	Zip []byte `json:"zip,omitempty"`
}

type commandParams struct {
	plugin.CommandCall
	Name string `json:"name"`
}

// decode reads a plugin's answer, and describes its faults and unknown keys as those of a config file are.
func decode(answer json.RawMessage, into any) (unknown []string, err error) {
	strict := json.NewDecoder(bytes.NewReader(answer))
	if strict.DisallowUnknownFields(); strict.Decode(into) == nil {
		return nil, nil
	}
	var tree config.Tree
	if json.Unmarshal(answer, &tree) != nil {
		return nil, errors.New("it is not an object")
	}
	unknown, explained := config.Decode(tree, reflect.New(reflect.TypeOf(into).Elem()).Interface())
	if err := json.Unmarshal(answer, into); err != nil {
		return nil, cmp.Or(explained, err)
	}
	return unknown, nil
}
