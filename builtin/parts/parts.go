// Package parts has the tools with which an agent runs its subagents and reads its instructions. Neither is offered while there are none.
package parts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/agent"
	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/internal/part"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// maxIndexBytes bounds what each tool's list adds to a request, however many parts there are.
	maxIndexBytes = 4 << 10
	maxLineBytes  = 240
	maxFound      = 10
)

// Plugin is the two tools.
type Plugin struct {
	List func(caller plugin.Caller, kind part.Kind) []part.Part
	Find func(caller plugin.Caller, kind part.Kind, name string) (part.Part, bool)
	Run  func(ctx context.Context, caller plugin.Caller, subagent part.Part, task string) (agent.Answer, error)
}

// ID implements [plugin.Plugin].
func (*Plugin) ID() string { return "chela-parts" }

// Close implements [plugin.Plugin].
func (*Plugin) Close() error { return nil }

// Register implements [plugin.Plugin].
func (p *Plugin) Register(api plugin.API) error {
	const delegating = "Hand a task to a subagent, which works apart with its own prompt and tools, and get its answer."
	delegate := plugin.NewTool("subagent", delegating, p.delegate)
	delegate.Group, delegate.Timeout = "sessions", isolate.Forever // A subagent has a turn's time.
	delegate.Describe = func(caller plugin.Caller) string { return index(delegating, p.List(caller, part.Subagent)) }
	api.RegisterTool(delegate)

	const reading = "Read instructions that are not in your prompt. Do so before you work on the files that they are for."
	read := plugin.NewTool("instructions", reading, p.read)
	read.Group = "fs"
	read.Describe = func(caller plugin.Caller) string {
		_, onNeed := part.Divide(p.List(caller, part.Instructions))
		return index(reading, onNeed)
	}
	api.RegisterTool(read)
	return nil
}

func line(p part.Part) string {
	about := p.Description
	if len(p.ApplyTo) > 0 {
		about = "for " + strings.Join(p.ApplyTo, ", ") + ". " + about
	}
	return "\n- " + p.FullName() + ": " + text.Shorten(about, maxLineBytes)
}

func index(purpose string, parts []part.Part) string {
	if len(parts) == 0 {
		return ""
	}
	var lines strings.Builder
	for i, p := range parts {
		if lines.Len() > maxIndexBytes {
			fmt.Fprintf(&lines, "\nThere are %d more. To find one, give keywords as find.", len(parts)-i)
			break
		}
		if !p.Unlisted {
			lines.WriteString(line(p))
		}
	}
	return purpose + lines.String()
}

// search lists the parts that best match some words.
func (p *Plugin) search(caller plugin.Caller, kind part.Kind, words string) string {
	parts := slices.DeleteFunc(slices.Clone(p.List(caller, kind)), func(found part.Part) bool { return found.Unlisted })
	names, descriptions := make([]string, len(parts)), make([]string, len(parts))
	for i, found := range parts {
		names[i], descriptions[i] = found.FullName(), found.Description+" "+strings.Join(found.ApplyTo, " ")
	}
	var lines strings.Builder
	for _, i := range text.Rank(words, names, descriptions, maxFound) {
		lines.WriteString(line(parts[i]))
	}
	return "These match best:" + cmp.Or(lines.String(), " none.")
}

type choice struct {
	Name string `json:"name,omitempty"`
	Find string `json:"find,omitempty" jsonschema:"keywords to search by, in place of a name"`
}

// with passes the chosen part to use, or answers a search.
func (p *Plugin) with(caller plugin.Caller, kind part.Kind, c choice, use func(part.Part) (plugin.Result, error)) (plugin.Result, error) {
	if c.Name == "" && c.Find == "" {
		return plugin.Result{}, errors.New("give a name, or keywords as find")
	} else if c.Name == "" {
		return plugin.Result{Content: plugin.Text(p.search(caller, kind, c.Find))}, nil
	}
	found, ok := p.Find(caller, kind, c.Name)
	if !ok {
		return plugin.Result{}, fmt.Errorf("there is no %.100q. %s", c.Name, p.search(caller, kind, c.Name))
	}
	return use(found)
}

func (p *Plugin) read(_ context.Context, caller plugin.Caller, args choice) (plugin.Result, error) {
	return p.with(caller, part.Instructions, args, func(found part.Part) (plugin.Result, error) {
		body, err := found.Body(caller.Workspace)
		return plugin.Result{Content: plugin.Text(body)}, err
	})
}

type delegation struct {
	choice
	Task string `json:"task,omitempty" jsonschema:"all that it needs to know, as it cannot see this conversation"`
}

func (p *Plugin) delegate(ctx context.Context, caller plugin.Caller, args delegation) (plugin.Result, error) {
	return p.with(caller, part.Subagent, args.choice, func(found part.Part) (plugin.Result, error) {
		if strings.TrimSpace(args.Task) == "" {
			return plugin.Result{}, errors.New("give it a task")
		}
		answer, err := p.Run(ctx, caller, found, args.Task)
		if err != nil {
			return plugin.Result{}, fmt.Errorf("%s: %w", found.FullName(), err)
		}
		details, err := json.Marshal(map[string]any{"subagent": found.FullName(), "model": answer.Model, "usage": answer.Usage, "tools": answer.Tools})
		return plugin.Result{Content: plugin.Text(answer.Text), Details: details}, err
	})
}
