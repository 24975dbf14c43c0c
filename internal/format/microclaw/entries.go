package microclaw

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/plugin"
)

const defaultMaxChars = 6000

// common is what every kind of entry has.
type common struct {
	Description skill.Text `json:"description"`
	Enabled     skill.Flag `json:"enabled"`
	Run         *run       `json:"run"`
	Permissions struct {
		AllowedChannels    skill.List `json:"allowed_channels"`
		RequireControlChat skill.Flag `json:"require_control_chat"`
		Policy             policy     `json:"execution_policy"`
	} `json:"permissions"`

	// where is the file and the entry, for messages.
	where string
	// fault is why it cannot be used, which is the answer to each use.
	fault error
}

func (c *common) shared() *common { return c }

// prepareRun checks the placeholders against variables, unless that is nil.
func (c *common) prepareRun(variables []string) error {
	if c.Run == nil {
		return nil
	}
	if err := c.Run.prepare(c.Permissions.Policy); err != nil || variables == nil {
		return err
	}
	return c.Run.script.checkAmong(variables)
}

// refusal says why a caller may not use the entry, or is empty.
func (c *common) refusal(caller plugin.Caller) string {
	allowed := c.Permissions.AllowedChannels
	// MicroClaw calls the owner's own interface "web".
	if len(allowed) > 0 && !slices.ContainsFunc(allowed, func(channel string) bool {
		channel = strings.TrimSpace(channel)
		return strings.EqualFold(channel, caller.Channel) || strings.EqualFold(channel, "web") && caller.Owner
	}) {
		return fmt.Sprintf("is not allowed on the channel %s, only on: %s", caller.Channel, strings.Join(allowed, ", "))
	}
	if c.Permissions.RequireControlChat.Or(false) && !caller.Control {
		return fmt.Sprintf("is only for control chats; the owner can add %q to control_chat_ids", caller.Channel+":"+caller.ChatID)
	}
	return ""
}

func (c *common) execute(ctx context.Context, l *loaded, caller plugin.Caller, given values) (host.Output, error) {
	output, err := l.runner.run(ctx, c.Run, caller, given)
	if err != nil {
		err = fmt.Errorf("%s: %w", c.where, err)
	}
	return output, err
}

// from sets the values that the gateway vouches for, over any others of those names.
func (v values) from(caller plugin.Caller) values {
	v["channel"], v["chat_id"] = caller.Channel, caller.ChatID
	return v
}

func titleOf(kind, name string) string {
	if name = strings.TrimSpace(name); name == "" {
		return ""
	}
	return kind + name
}

type command struct {
	common
	Command  string      `json:"command"`
	Response *skill.Text `json:"response"`

	response template
}

func (c *command) name() string  { return strings.TrimPrefix(strings.TrimSpace(c.Command), "/") }
func (c *command) title() string { return titleOf("command /", c.name()) }

func (c *command) prepare() (flaw, err error) {
	variables := []string{"channel", "chat_id", "command", "args"}
	if c.Response == nil && c.Run == nil {
		flaw = errors.New("it does nothing, as it has neither response nor run")
	}
	if err := c.prepareRun(variables); err != nil || c.Response == nil {
		return flaw, err
	}
	if c.Run != nil {
		variables = append(variables, "stdout", "stderr", "exit_code", "success")
	}
	c.response = parseTemplate(string(*c.Response))
	return flaw, c.response.checkAmong(variables)
}

func (c *command) offer(l *loaded) plugin.Command {
	return plugin.Command{Name: c.name(), Description: string(c.Description), AcceptsArgs: true, Public: true,
		Run: func(ctx context.Context, call plugin.CommandCall) (plugin.Reply, error) {
			reply, err := c.answer(ctx, l, call)
			return plugin.Reply{Text: reply}, err
		}}
}

func (c *command) answer(ctx context.Context, l *loaded, call plugin.CommandCall) (string, error) {
	given := values{"command": "/" + c.name(), "args": call.Args}.from(call.Caller)
	switch refusal := c.refusal(call.Caller); {
	case refusal != "":
		return "/" + c.name() + " " + refusal + ".", nil
	case c.fault != nil:
		return "", c.fault
	case c.Run == nil && c.Response == nil:
		return "/" + c.name() + " has nothing to do.", nil
	case c.Run != nil:
		output, err := c.execute(ctx, l, call.Caller, given)
		if err != nil || c.Response == nil {
			return describeOutput(output), err
		}
		maps.Copy(given, values{
			"stdout": trimEnd(output.Stdout), "stderr": trimEnd(output.Stderr),
			"exit_code": strconv.Itoa(output.Code), "success": strconv.FormatBool(output.Code == 0),
		})
	}
	return c.response.render(given)
}

type tool struct {
	common
	Name   string                     `json:"name"`
	Schema map[string]json.RawMessage `json:"input_schema"`
}

func (t *tool) title() string { return titleOf("tool ", t.Name) }

func (t *tool) prepare() (flaw, err error) {
	if t.Run == nil {
		return nil, errors.New("it has no run.command")
	}
	if err := t.prepareRun(nil); err != nil {
		return nil, err
	}
	var properties map[string]any
	_ = json.Unmarshal(t.Schema["properties"], &properties) // The host reports a bad schema.
	if err := t.Run.script.checkAmong(slices.AppendSeq([]string{"channel", "chat_id"}, maps.Keys(properties))); err != nil {
		flaw = fmt.Errorf("%w; add it to input_schema.properties", err)
	}
	return flaw, nil
}

func (t *tool) offer(l *loaded) plugin.Tool {
	spec := plugin.ToolSpec{Name: strings.TrimSpace(t.Name), Description: "[plugin:" + l.name + "] " + string(t.Description)}
	if len(t.Schema) > 0 {
		spec.Schema, _ = json.Marshal(t.Schema) // It was decoded from JSON.
	}
	return plugin.Tool{ToolSpec: spec, Run: func(ctx context.Context, call plugin.ToolCall) (plugin.Result, error) {
		if refusal := t.refusal(call.Caller); refusal != "" {
			return plugin.Result{}, errors.New("it " + refusal)
		} else if t.fault != nil {
			return plugin.Result{}, t.fault
		}
		given, err := valuesOf(call.Args)
		if err != nil {
			return plugin.Result{}, err
		}
		output, err := t.execute(ctx, l, call.Caller, given.from(call.Caller))
		if err != nil {
			return plugin.Result{}, err
		} else if output.Code != 0 {
			return plugin.Result{Content: plugin.Text(fmt.Sprintf("Exit code %d\n%s", output.Code, describeOutput(output))), IsError: true}, nil
		}
		return plugin.Result{Content: plugin.Text(describeOutput(output))}, nil
	}}
}

// valuesOf gives texts as they are, and any other argument as compact JSON.
func valuesOf(args json.RawMessage) (values, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(args, &members); err != nil {
		return nil, err
	}
	given := values{}
	for name, raw := range members {
		var value string
		if raw[0] != '"' || json.Unmarshal(raw, &value) != nil {
			var compact bytes.Buffer
			_ = json.Compact(&compact, raw) // It has just been parsed.
			value = compact.String()
		}
		given[name] = value
	}
	return given, nil
}

type provider struct {
	common
	Name     string      `json:"name"`
	Kind     string      `json:"kind"`
	Content  *skill.Text `json:"content"`
	MaxChars *int        `json:"max_chars"`

	content template
}

func (p *provider) title() string { return titleOf("context provider ", p.Name) }

func (p *provider) prepare() (flaw, err error) {
	variables := []string{"channel", "chat_id", "query", "plugin", "provider"}
	switch p.Kind = cmp.Or(strings.ToLower(strings.TrimSpace(p.Kind)), "prompt"); {
	case p.Kind != "prompt" && p.Kind != "document":
		return nil, fmt.Errorf("its kind is %q, but must be prompt or document", p.Kind)
	case p.Content != nil && p.Run != nil:
		return nil, errors.New("it has both content and run; exactly one must be set")
	case p.Content == nil && p.Run == nil:
		return nil, errors.New("it has neither content nor run; exactly one must be set")
	case p.Run != nil:
		return nil, p.prepareRun(variables)
	}
	p.content = parseTemplate(string(*p.Content))
	return nil, p.content.checkAmong(variables)
}

func (p *provider) offer(l *loaded) plugin.ContextProvider {
	name := strings.TrimSpace(p.Name)
	return plugin.ContextProvider{Name: l.name + ":" + name, Document: p.Kind == "document",
		Provide: func(ctx context.Context, caller plugin.Caller, query string) (string, error) {
			if p.refusal(caller) != "" {
				return "", nil
			}
			content, err := p.provide(ctx, l, caller, values{"query": query, "plugin": l.name, "provider": name}.from(caller))
			return firstChars(strings.TrimSpace(content), max(*cmp.Or(p.MaxChars, new(defaultMaxChars)), 1)), err
		}}
}

func (p *provider) provide(ctx context.Context, l *loaded, caller plugin.Caller, given values) (string, error) {
	if p.Run == nil {
		return p.content.render(given)
	}
	output, err := p.execute(ctx, l, caller, given)
	if err == nil && output.Code != 0 {
		_, folder, _ := l.runner.place(p.Run.Policy, caller) // It has just run there.
		err = fmt.Errorf("%s: in %s, %w", p.where, folder, exitError(output))
	}
	return output.Stdout, err
}

func firstChars(content string, limit int) string {
	for at := range content {
		if limit--; limit < 0 {
			return content[:at] + "…"
		}
	}
	return content
}
