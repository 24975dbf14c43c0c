package webhook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/automation/runner"
	"github.com/chela-gateway/chela/internal/automation/sop"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const maxTimeoutSeconds = 3600

// An order is what a request asks for.
type order struct {
	work   runner.Work
	target runner.Target
	key    string
	wait   bool
}

func (e *Endpoint) caller(agentID string) plugin.Caller {
	return plugin.Caller{AgentID: agentID, Channel: host.WebhookChannel, ChatID: e.name, Owner: e.Owner, Control: e.Owner}
}

func (e *Endpoint) read(header http.Header, body []byte) (o order, err error) {
	input, err := inputOf(header, body)
	if err != nil {
		return o, runner.Refuse("the body is not valid JSON: %w", err)
	}
	if e.name == agentHook || e.name == wakeHook {
		return e.readOpenClaws(input)
	}
	if e.Channel != "" {
		o.target = runner.Target{Channel: strings.TrimSpace(e.Channel), To: strings.TrimSpace(fmt.Sprint(e.To))}
	}
	if e.SOP == "" {
		o.work = runner.Work{Procedure: runner.Single(e.action()), Caller: e.caller(e.AgentID)}
		o.work.Input, err = json.Marshal(input)
		return o, err
	}
	if _, err := e.receiver.Runs.SOPs.Load(e.SOP); err != nil {
		return o, fmt.Errorf("hooks.inbound.%s: %w", e.name, err) // The fault is the owner's, so the sender should try again.
	}
	o.work, err = e.receiver.Runs.LoadSOP(e.SOP, input, e.caller(e.AgentID))
	return o, err
}

// inputOf takes a JSON object or a form as it is, and any other body as {text: …}.
func inputOf(header http.Header, body []byte) (config.Tree, error) {
	body, err := text.Decode(body)
	if err != nil {
		return nil, err
	}
	kind, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if trimmed := strings.TrimSpace(string(body)); json.Valid(body) || trimmed != "" && strings.HasSuffix(kind, "json") {
		value, err := config.ParseValue(body)
		if object, isObject := value.(config.Tree); isObject || err != nil {
			return object, err
		}
	} else if form, err := url.ParseQuery(trimmed); err == nil && kind == "application/x-www-form-urlencoded" && strings.Contains(trimmed, "=") {
		input := config.Tree{}
		for key := range form {
			input[key] = form.Get(key)
		}
		return input, nil
	}
	return config.Tree{"text": string(body)}, nil
}

// readOpenClaws reads the body of /hooks/agent or /hooks/wake.
func (e *Endpoint) readOpenClaws(input config.Tree) (o order, err error) {
	var asked struct {
		Message           string  `json:"message"`
		Text              string  `json:"text"`
		Mode              string  `json:"mode"`
		AgentID           string  `json:"agentId"`
		SessionKey        string  `json:"sessionKey"`
		Model             string  `json:"model"`
		TimeoutSeconds    float64 `json:"timeoutSeconds"`
		Deliver           *bool   `json:"deliver"`
		Channel           string  `json:"channel"`
		AccountID         string  `json:"accountId"`
		To                string  `json:"to"`
		IdempotencyKey    string  `json:"idempotencyKey"`
		WaitForCompletion bool    `json:"waitForCompletion"`
	}
	if _, err := config.Decode(input, &asked); err != nil {
		return o, runner.Refuse("%w", err)
	}
	main, err := e.receiver.Runs.Sessions.Config().Locate(asked.AgentID, "")
	allowed := e.settings.AllowedAgentIDs
	if err != nil || allowed != nil && !slices.ContainsFunc(allowed, func(id string) bool { return id == "*" || strings.EqualFold(id, main.AgentID) }) {
		return o, runner.Refuse("agentId names no agent that hooks may use")
	}
	field, said := "message", asked.Message
	action := sop.Action{Prompt: "A service sent this request. Carry it out, as far as that does no harm:\n{{ input.text }}", Model: asked.Model}
	if e.name == wakeHook {
		field, said = "text", asked.Text
		if action = (sop.Action{Prompt: "A service reports this event. Say what the owner should know of it:\n{{ input.text }}"}); asked.Mode == "next-heartbeat" {
			action = sop.Action{Say: "{{ input.text }}"}
		}
	}
	if asked.TimeoutSeconds >= 1 {
		action.Timeout = fmt.Sprintf("%.0fs", min(asked.TimeoutSeconds, maxTimeoutSeconds))
	}
	switch deliver := *cmp.Or(asked.Deliver, new(true)); {
	case strings.TrimSpace(said) == "":
		return o, runner.Refuse("%s is required", field)
	case asked.SessionKey != "":
		return o, runner.Refuse("sessionKey is not allowed: a hook's run has a conversation of its own")
	case deliver && (asked.Channel == "") != (asked.To == ""):
		return o, runner.Refuse("channel and to go together")
	case deliver && asked.To != "":
		o.target = runner.Target{Channel: asked.Channel, AccountID: asked.AccountID, To: asked.To}
	case deliver:
		o.target.SessionKey = main.SessionKey
	}
	o.work, o.key, o.wait = runner.Work{Procedure: runner.Single(action), Caller: e.caller(main.AgentID)}, asked.IdempotencyKey, asked.WaitForCompletion
	o.work.Input, err = json.Marshal(config.Tree{"text": said})
	return o, err
}
