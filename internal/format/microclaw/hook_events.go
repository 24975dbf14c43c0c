package microclaw

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	allow  = "allow"
	block  = "block"
	modify = "modify"

	previewChars = 200
)

var eventNames = []string{"BeforeLLMCall", "BeforeToolCall", "AfterToolCall", "AfterTurn"}

func toolNames() hook.ToolNames {
	return hook.ToolNames{
		"exec":  {Name: "bash", Keys: map[string]string{"timeout": "timeout_secs"}},
		"read":  {Name: "read_file"},
		"write": {Name: "write_file"},
		"edit":  {Name: "edit_file", Keys: map[string]string{"oldText": "old_string", "newText": "new_string"}},
		"skill": {Name: "activate_skill", Keys: map[string]string{"name": "skill_name"}},

		"memory_save":   {Name: "write_memory", Keys: map[string]string{"text": "content"}},
		"memory_search": {Name: "structured_memory_search"},
		"memory_forget": {Name: "structured_memory_delete"},
	}
}

// A verdict is what a hook prints.
type verdict struct {
	Action string `json:"action"`
	Reason string `json:"reason"`
	Patch  struct {
		SystemPrompt *string         `json:"system_prompt"`
		ToolInput    json.RawMessage `json:"tool_input"`
		Content      *string         `json:"content"`
		IsError      *bool           `json:"is_error"`
	} `json:"patch"`
}

// parseVerdict takes silence for consent, and passes over text around the object.
func parseVerdict(printed string) (v verdict, err error) {
	if printed = strings.TrimSpace(printed); printed == "" {
		return verdict{Action: allow}, nil
	}
	start := max(strings.Index(printed, "{"), 0)
	end := max(strings.LastIndex(printed, "}")+1, start)
	err = json.Unmarshal([]byte(printed[start:end]), &v)
	if v.Action = strings.ToLower(strings.TrimSpace(v.Action)); err != nil || !slices.Contains([]string{allow, block, modify}, v.Action) {
		return verdict{}, fmt.Errorf("its command must print one JSON object whose action is allow, block or modify, and printed: %s", text.Shorten(printed, maxQuotedBytes))
	}
	v.Reason = cmp.Or(strings.TrimSpace(v.Reason), "A hook blocked this, and gave no reason.")
	return v, nil
}

// A mapping puts one of MicroClaw's events on the bus.
type mapping struct {
	event   plugin.HookEvent
	details func(*plugin.Event) map[string]any
	// apply acts on a block or a patch. It is nil for an event that cannot be changed.
	apply func(*plugin.Event, verdict) error
}

func mappingOf(name string) mapping {
	return map[string]mapping{
		"BeforeLLMCall":  {plugin.BeforeModelCall, modelDetails, applyToModelCall},
		"BeforeToolCall": {plugin.BeforeToolCall, callDetails, applyToCall},
		"AfterToolCall":  {plugin.ToolReturning, resultDetails, applyToResult},
		"AfterTurn":      {plugin.AgentEnd, turnDetails, nil},
	}[name]
}

func (m mapping) payload(name string, event *plugin.Event) []byte {
	payload := m.details(event)
	payload["event"], payload["caller_channel"], payload["chat_id"] = name, event.Caller.Channel, event.Caller.ChatID
	if id, err := strconv.ParseInt(event.Caller.ChatID, 10, 64); err == nil && strconv.FormatInt(id, 10) == event.Caller.ChatID {
		payload["chat_id"] = id
	}
	return hook.Payload(payload)
}

func modelDetails(event *plugin.Event) map[string]any {
	return map[string]any{"iteration": event.Count, "system_prompt": event.Prompt.System, "messages_len": len(event.Request.Messages), "tools_len": len(event.Request.Tools)}
}

func applyToModelCall(event *plugin.Event, v verdict) error {
	if v.Action == block {
		event.Handled, event.Text = true, v.Reason
	} else if v.Patch.SystemPrompt != nil {
		event.Prompt.System = *v.Patch.SystemPrompt
	}
	return nil
}

func callDetails(event *plugin.Event) map[string]any {
	name, input := toolNames().Out(event.Tool.Name, event.Tool.Args, event.Caller.Workspace)
	return map[string]any{"iteration": event.Tool.Step, "tool_name": name, "tool_input": input}
}

func applyToCall(event *plugin.Event, v verdict) error {
	if v.Action == block {
		return hook.Denial(v.Reason)
	} else if v.Patch.ToolInput != nil {
		event.Tool.Args = toolNames().Back(event.Tool.Name, v.Patch.ToolInput)
	}
	return nil
}

func resultDetails(event *plugin.Event) map[string]any {
	content := event.Tool.Result.Content.Text()
	result := map[string]any{"content": content, "bytes": len(content), "duration_ms": event.Tool.DurationMS, "is_error": false, "status_code": 0, "error_type": nil}
	if event.Tool.Result.IsError {
		result["is_error"], result["status_code"], result["error_type"] = true, 1, "tool_error"
	}
	details := callDetails(event)
	details["result"] = result
	return details
}

func applyToResult(event *plugin.Event, v verdict) error {
	if v.Action == block {
		return hook.Denial(v.Reason)
	}
	if v.Patch.Content != nil { // The details go too, as they may repeat what the hook took out.
		event.Tool.Result.Content, event.Tool.Result.Details = plugin.Text(*v.Patch.Content), nil
	}
	if v.Patch.IsError != nil {
		event.Tool.Result.IsError = *v.Patch.IsError
	}
	return nil
}

// turnDetails goes by the messages since the person last spoke.
func turnDetails(event *plugin.Event) map[string]any {
	steps, used, reply := 0, []string{}, ""
	for _, message := range event.Messages {
		switch message.Role {
		case plugin.RoleUser:
			steps, used, reply = 0, used[:0], ""
		case plugin.RoleAssistant:
			steps, reply = steps+1, message.Content.Text()
			for _, call := range message.Calls {
				name, _ := toolNames().Out(call.Name, nil, "")
				used = append(used, name)
			}
		}
	}
	return map[string]any{"iterations": steps, "tools_used": used, "response_preview": firstChars(reply, previewChars)}
}
