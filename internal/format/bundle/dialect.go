package bundle

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

// maxSaidBytes caps what one run of a hook gives the model.
const maxSaidBytes = 10_000

var (
	claudeTools = hook.ToolNames{
		"exec":       {Name: "Bash"},
		"read":       {Name: "Read", Keys: map[string]string{"path": "file_path"}, Absolute: []string{"path"}},
		"write":      {Name: "Write", Keys: map[string]string{"path": "file_path"}, Absolute: []string{"path"}},
		"edit":       {Name: "Edit", Keys: map[string]string{"path": "file_path", "oldText": "old_string", "newText": "new_string"}, Absolute: []string{"path"}},
		"list":       {Name: "Glob", Absolute: []string{"path"}},
		"web_fetch":  {Name: "WebFetch"},
		"web_search": {Name: "WebSearch"},
		"skill":      {Name: "Skill", Keys: map[string]string{"name": "skill"}},
		"subagent":   {Name: "Agent", Keys: map[string]string{"name": "subagent_type", "task": "prompt"}},
	}
	copilotTools = hook.ToolNames{
		"exec":     {Name: "bash"},
		"read":     {Name: "view", Absolute: []string{"path"}},
		"write":    {Name: "create", Keys: map[string]string{"content": "file_text"}, Absolute: []string{"path"}},
		"edit":     {Name: "edit", Keys: map[string]string{"oldText": "old_str", "newText": "new_str"}, Absolute: []string{"path"}},
		"list":     {Name: "glob", Absolute: []string{"path"}},
		"subagent": {Name: "task", Keys: map[string]string{"name": "agent_type", "task": "prompt"}},
	}
	// formerNames are those that older matchers have for Claude Code's tools.
	formerNames = map[string]string{"Agent": "Task", "Glob": "LS"}
)

func (h *commandHook) tools() hook.ToolNames {
	if h.camelCase() {
		return copilotTools
	}
	return claudeTools
}

// foreignCall gives a tool call as a hook's own system would have it.
func foreignCall(tools hook.ToolNames, e *plugin.Event) (name string, args json.RawMessage) {
	name, args = tools.Out(e.Tool.Name, e.Tool.Args, e.Caller.Workspace)
	if strings.Contains(name, "__") && !strings.HasPrefix(name, "mcp__") {
		name = "mcp__" + name
	}
	return name, args
}

// A payload is a hook's input, by Claude Code's keys.
type payload map[string]any

// camelKeys has Copilot's keys for Claude Code's. Its guards read the arguments under either of two.
var camelKeys = map[string][]string{
	"session_id": {"sessionId"}, "transcript_path": {"transcriptPath"}, "tool_name": {"toolName"}, "tool_input": {"toolArgs", "toolInput"},
	"agent_type": {"agentName", "agentType"}, "last_assistant_message": {"response"}, "tool_response": {}, "tool_use_id": {}, "hook_event_name": {},
}

func (h *commandHook) input(caller plugin.Caller, fields payload) json.RawMessage {
	now := time.Now()
	fields["session_id"], fields["cwd"], fields["hook_event_name"] = cmp.Or(caller.SessionID, caller.SessionKey), caller.Workspace, string(h.event)
	if caller.Subagent != "" {
		fields["agent_type"] = caller.Subagent
	}
	if !h.camelCase() {
		fields["timestamp"], fields["permission_mode"] = now.UTC().Format(time.RFC3339), "default"
		return hook.Payload(fields)
	}
	respelled := payload{"timestamp": now.UnixMilli()}
	for key, value := range fields {
		names, differs := camelKeys[key]
		if !differs {
			respelled[key] = value
		}
		for _, name := range names {
			respelled[name] = value
		}
	}
	return hook.Payload(respelled)
}

func (h *commandHook) toolFields(e *plugin.Event) payload {
	name, args := foreignCall(h.tools(), e)
	fields := payload{"tool_name": name, "tool_input": args, "tool_use_id": e.Tool.CallID}
	result := e.Tool.Result.Content.Text()
	switch {
	case h.event == postToolUseFailure:
		fields["error"] = result
	case h.event != postToolUse:
	case h.camelCase():
		fields["toolResult"] = payload{"resultType": "success", "textResultForLlm": result}
	case h.copilot:
		fields["tool_result"] = payload{"result_type": "success", "text_result_for_llm": result}
	case name == "Bash":
		fields["tool_response"] = payload{"stdout": result, "stderr": "", "interrupted": false}
	default:
		fields["tool_response"] = payload{"success": true, "content": result}
	}
	return fields
}

// printed is a hook's JSON output, in either dialect.
type printed struct {
	Continue   *bool  `json:"continue"`
	StopReason string `json:"stopReason"`
	Decision   string `json:"decision"`
	Reason     string `json:"reason"`
	Message    string `json:"systemMessage"`
	Specific   struct {
		decision
		UpdatedInput json.RawMessage `json:"updatedInput"`
	} `json:"hookSpecificOutput"`
	decision
	ModifiedArgs   json.RawMessage `json:"modifiedArgs"`
	ModifiedResult struct {
		Text *string `json:"textResultForLlm"`
	} `json:"modifiedResult"`
}

type decision struct {
	Permission string `json:"permissionDecision"`
	Why        string `json:"permissionDecisionReason"`
	Context    string `json:"additionalContext"`
}

// An answer is what a hook's run came to. An "allow" comes to nothing, as no plugin can widen its rights.
type answer struct {
	// blocks objects to what the hook was shown, and stops asks for the turn to end.
	blocks, stops, asks bool
	reason              string
	// context is for the model, and message for the owner.
	context, message string
	args             json.RawMessage
	result           *string
	// complaint is a failure that its dialect lets pass.
	complaint error
}

var (
	progressLine = text.Pattern(`(?m)^\s*\{.*"type"\s*:\s*"progress".*\}\s*$`)
	// uncaught is how Python and Node report a crash, for which they exit with 1.
	uncaught = text.Pattern(`(?m)^Traceback \(most recent call last\):|^\s+at .+:\d+:\d+\)?$`)
	// objection is a decision in output that does not parse, as after a line of logging or from a printed Python dict.
	objection = text.Pattern(`(?i)["'](permission)?decision["']\s*:\s*["'](deny|block|ask)["']`)
	// missingProgram is how a shell reports one before it carries on.
	missingProgram = text.Pattern(`(?m)^.+: (command )?not found$`)
)

// interpret reads what a hook left. Its error is a hook that crashed or could not start.
func (h *commandHook) interpret(out host.Output) (a answer, err error) {
	stdout, stderr := strings.TrimSpace(progressLine().ReplaceAllString(out.Stdout, "")), strings.TrimSpace(out.Stderr)
	var p printed
	// A field of the wrong type is passed over, so that the others, which may deny, still count.
	if _, notJSON := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(stdout), &p)); !notJSON && strings.HasPrefix(stdout, "{") {
		stdout = ""
	}
	permission := strings.ToLower(cmp.Or(p.Specific.Permission, p.Permission))
	if h.event == preToolUse && out.Code != 2 {
		if objection().MatchString(stdout) {
			return answer{}, fmt.Errorf("it must print one JSON object and nothing else, and printed: %s", text.Shorten(stdout, maxSaidBytes))
		}
		if !slices.Contains([]string{"", "allow", "deny", "ask", "defer"}, permission) {
			return answer{}, fmt.Errorf("its permissionDecision is %q, but must be allow, deny or ask", text.Shorten(permission, maxSaidBytes))
		}
	}
	a = answer{
		blocks: permission == "deny" || strings.EqualFold(p.Decision, "block") || strings.EqualFold(p.Decision, "deny"), asks: permission == "ask", stops: p.Continue != nil && !*p.Continue,
		reason:  cmp.Or(p.Specific.Why, p.Why, p.Reason, p.StopReason, p.Message, stderr, stdout, "it gave no reason"),
		context: cmp.Or(p.Specific.Context, p.Context), message: p.Message, result: p.ModifiedResult.Text,
	}
	for _, args := range []json.RawMessage{p.ModifiedArgs, p.Specific.UpdatedInput} {
		if strings.HasPrefix(string(args), "{") {
			a.args = args
		}
	}
	failure := fmt.Errorf("it exited with %d: %s", out.Code, text.Shorten(a.reason, maxSaidBytes))
	switch {
	case out.Code == 0 && !h.copilot && (h.event == sessionStart || h.event == userPromptSubmit):
		a.context = cmp.Or(a.context, stdout)
	case out.Code == 0:
		if missing := missingProgram().FindString(stderr); missing != "" && h.event == preToolUse && !a.blocks && !a.stops && !a.asks {
			a.complaint = errors.New(missing)
		}
	case out.Code < 0 || out.Code >= 126 || uncaught().MatchString(stderr):
		return answer{}, failure
	case out.Code == 2 || h.copilot && h.event == preToolUse:
		a.blocks = true
	default:
		a.complaint = failure
	}
	a.reason, a.context = text.Shorten(a.reason, maxSaidBytes), text.Shorten(a.context, maxSaidBytes)
	return a, nil
}
