package skills

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// anySkill is the command that reaches a skill whose own name is taken or cannot be typed.
	anySkill  = "skill"
	maxInHelp = 20
)

func (l *Library) forPeople(caller plugin.Caller) []Entry {
	return slices.DeleteFunc(slices.Clone(l.Usable(caller)), func(e Entry) bool { return e.NoCommand })
}

// Help has a line for each of the first skills that a caller can type.
func (l *Library) Help(caller plugin.Caller) (lines []string) {
	entries := l.forPeople(caller)
	for _, e := range entries[:min(len(entries), maxInHelp)] {
		lines = append(lines, "/"+commandName(e.Name)+" - "+text.Shorten(e.Description, briefBytes))
	}
	if len(entries) > 0 {
		lines = append(lines, fmt.Sprintf("/%s NAME [text] - use one of the %d skills; other words search them", anySkill, len(entries)))
	}
	return lines
}

// RunCommand answers "/name" for a skill. It returns [host.ErrUnknown] if there is none.
func (l *Library) RunCommand(ctx context.Context, name string, call plugin.CommandCall) (plugin.Reply, error) {
	if !l.admits(call.Caller) {
		return plugin.Reply{}, host.ErrUnknown
	}
	c, query, searching := l.catalogFor(call.Caller), call.Args, name == anySkill
	if searching && query != "" {
		name = strings.Fields(query)[0]
		call.Args = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(query), name))
	}
	if e, found := c.byCommand[commandName(name)]; !found || e.NoCommand {
		if !searching {
			return plugin.Reply{}, host.ErrUnknown
		}
		return plugin.Reply{Text: "Name a skill, as in /skill NAME [text]." + describe(search(l.forPeople(call.Caller), query), briefBytes)}, nil
	}
	e, err := c.find(name)
	if err != nil {
		return plugin.Reply{}, err
	}
	if e.Tool != "" {
		return l.dispatch(ctx, e, call)
	}
	prompt, err := e.Prompt(call.Args)
	return plugin.Reply{Prompt: prompt}, err
}

// dispatch calls the skill's tool with the caller's own rights, and with the arguments that OpenClaw gives.
func (l *Library) dispatch(ctx context.Context, e Entry, call plugin.CommandCall) (plugin.Reply, error) {
	try := func(args map[string]string) (plugin.Result, error) {
		encoded, _ := json.Marshal(args)
		return l.Host.CallTool(ctx, plugin.ToolCall{ID: "skill_" + rand.Text(), Name: e.Tool, Args: encoded, Caller: call.Caller})
	}
	result, err := try(map[string]string{"command": call.Args, "commandName": commandName(e.Name), "skillName": e.Name})
	if failure, ok := errors.AsType[host.CallError](err); ok && failure.Stage == host.StageArguments {
		result, err = try(map[string]string{"command": call.Args}) // A strict schema refuses the names.
	}
	if err == nil && result.IsError {
		err = fmt.Errorf("%s reported an error: %s", e.Tool, result.Content.Text())
	}
	return plugin.Reply{Text: result.Content.Text()}, err
}
