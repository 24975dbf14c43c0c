package httpapi

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/plugin"
)

// modelFamilies both name the agents, so that a client set up for OpenClaw needs no change.
var modelFamilies = []string{"chela", "openclaw"}

type completionRequest struct {
	Model         string        `json:"model"`
	Messages      []chatMessage `json:"messages"`
	User          string        `json:"user"`
	Stream        bool          `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Tools []struct {
		Function struct {
			Name        string          `json:"name"`
			Description string          `json:"description"`
			Parameters  json.RawMessage `json:"parameters"`
		} `json:"function"`
	} `json:"tools"`
}

type chatMessage struct {
	Role       string      `json:"role"`
	Content    chatContent `json:"content"`
	ToolCalls  []chatCall  `json:"tool_calls"`
	ToolCallID string      `json:"tool_call_id"`
}

type chatCall struct {
	Index    int    `json:"index"`
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type chatPart struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url"`
}

// chatContent is a list of parts, or a string that stands for one.
type chatContent []chatPart

func (c *chatContent) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]chatPart)(c))
	}
	*c = chatContent{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c chatContent) convert() (content plugin.Content, err error) {
	for _, part := range c {
		mimeType, data, inline := strings.Cut(strings.TrimPrefix(part.ImageURL.URL, "data:"), ";base64,")
		switch {
		case part.Type == "text":
			content = append(content, plugin.Text(part.Text)...)
		case part.Type == "image_url" && inline:
			content = append(content, plugin.Part{Type: plugin.PartImage, MimeType: mimeType, Data: data})
		default:
			return nil, fmt.Errorf("a content part of type %q is not supported; send text, or an image_url that is a base64 data: URL", part.Type)
		}
	}
	return content, nil
}

// agentOf reads "chela", "chela/default" or "chela/<agent>". The default agent is "".
func agentOf(model string) (string, error) {
	family, agent, _ := strings.Cut(cmp.Or(model, modelFamilies[0]), "/")
	if !slices.Contains(modelFamilies, strings.ToLower(family)) {
		return "", fmt.Errorf(`the model %q is not an agent; use "chela" or "chela/<agent>", as GET /v1/models lists them`, model)
	}
	if agent == "default" {
		return "", nil
	}
	return agent, nil
}

// toTurn gives each request a conversation of its own, unless it names one. A
// named conversation has its history already, so only what follows the last reply is new.
func (c completionRequest) toTurn(sessions *session.Manager, header http.Header) (turn session.Request, err error) {
	agent, err := agentOf(c.Model)
	if err != nil {
		return turn, err
	}
	target := api.Target{AgentID: cmp.Or(header.Get("X-OpenClaw-Agent-Id"), agent), SessionKey: header.Get("X-OpenClaw-Session-Key")}
	if target.SessionKey == "" && c.User != "" {
		target.SessionKey = "openai-user:" + c.User
	}
	named := target.SessionKey != ""
	if !named {
		target.SessionKey = "openai:" + rand.Text()
	}
	if turn.Caller, err = target.Owner(sessions, channel); err != nil {
		return turn, err
	}
	turn.Caller.RunID, turn.Model = "chatcmpl_"+rand.Text(), header.Get("X-OpenClaw-Model")
	turn.MayApprove = true
	for _, tool := range c.Tools {
		turn.ClientTools = append(turn.ClientTools, plugin.ToolSpec{Name: tool.Function.Name, Description: tool.Function.Description, Schema: tool.Function.Parameters})
	}
	turn.ExtraSystem, turn.Input, err = splitMessages(c.Messages, named)
	return turn, err
}

func splitMessages(messages []chatMessage, onlyNew bool) (system string, input []plugin.Message, err error) {
	roles := map[string]plugin.Role{"user": plugin.RoleUser, "assistant": plugin.RoleAssistant, "tool": plugin.RoleTool}
	for i, given := range messages {
		message := plugin.Message{Role: roles[given.Role], CallID: given.ToolCallID}
		if message.Content, err = given.Content.convert(); err != nil {
			return "", nil, fmt.Errorf("messages[%d]: %w", i, err)
		}
		for _, call := range given.ToolCalls {
			message.Calls = append(message.Calls, plugin.ModelCall{ID: call.ID, Name: call.Function.Name, Args: call.Function.Arguments})
		}
		switch {
		case given.Role == "system" || given.Role == "developer":
			system += message.Content.Text() + "\n\n"
		case message.Role == "":
			return "", nil, fmt.Errorf("messages[%d] has the unknown role %q", i, given.Role)
		case message.Role == plugin.RoleAssistant && onlyNew:
			input = nil
		default:
			input = append(input, message)
		}
	}
	if len(input) == 0 || input[len(input)-1].Role == plugin.RoleAssistant {
		return "", nil, errors.New("messages must end with a user message or a tool's result")
	}
	return strings.TrimSpace(system), input, nil
}
