package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	pluginsUsage = "/plugins list|validate|reload - show, check or reload the plugins"
	// maxProblems and maxProblemBytes keep a reply short enough for a chat.
	maxProblems     = 20
	maxProblemBytes = 400
)

type chat struct{ channel, id string }

// ControlChats are the chats of control_chat_ids.
type ControlChats map[chat]bool

// ReadControlChats takes entries of the form "channel:id", or a bare id. Ids are
// unique only within a channel, so a bare one counts only where it is plain which is meant.
func ReadControlChats(entries []any, channels map[string]ChannelSettings) (chats ControlChats, warnings []string) {
	chats = ControlChats{}
	for _, listed := range entries {
		entry := strings.TrimSpace(fmt.Sprint(listed))
		channel, id, hasColon := strings.Cut(entry, ":")
		if _, known := channels[channel]; hasColon && known {
			chats[chat{channel, strings.TrimSpace(id)}] = true
		} else if homes := homesOf(entry, channels); len(homes) == 1 {
			chats[chat{homes[0], entry}] = true
		} else {
			warnings = append(warnings, fmt.Sprintf(`control_chat_ids: %q is left out, as it is not clear which channel it is on; write "CHANNEL:ID", with a channel that is set up under channels`, entry))
		}
	}
	return chats, warnings
}

// homesOf gives the channels that admit an id by name or, if none does, all of them.
func homesOf(id string, channels map[string]ChannelSettings) []string {
	all := slices.Collect(maps.Keys(channels))
	if naming := slices.DeleteFunc(slices.Clone(all), func(channel string) bool { return !channels[channel].names(id) }); len(naming) > 0 {
		return naming
	}
	return all
}

// managePlugins answers /plugins.
func (m *Manager) managePlugins(ctx context.Context, caller plugin.Caller, action string) (string, error) {
	if !caller.Control {
		return fmt.Sprintf("/plugins is only for control chats; the owner can add %q to control_chat_ids.", caller.Channel+":"+caller.ChatID), nil
	}
	switch strings.ToLower(action) {
	case "", "list":
		return listPlugins(m.Host.Reports(ctx)), nil
	case "validate":
		m.Host.Await(ctx)
		return listProblems(m.Host.Reports(ctx)), nil
	case "reload":
		err := m.Host.Reload(ctx)
		return "Reloaded.\n" + listPlugins(m.Host.Reports(ctx)), err
	}
	return "Usage: " + pluginsUsage, nil
}

func listPlugins(reports []host.Report) string {
	if len(reports) == 0 {
		return "No plugins are installed."
	}
	var lines []string
	for _, report := range reports {
		lines = append(lines, fmt.Sprintf("%s: %s; commands: %d, tools: %d, hooks: %d", report.ID, report.Status, len(report.Commands), len(report.Tools), len(report.Hooks)))
	}
	if count := len(problemsOf(reports)); count > 0 {
		lines = append(lines, fmt.Sprintf("Problems: %d; /plugins validate shows them.", count))
	}
	return strings.Join(lines, "\n")
}

func listProblems(reports []host.Report) string {
	problems := problemsOf(reports)
	if len(problems) == 0 {
		return fmt.Sprintf("No problems. Plugins checked: %d.", len(reports))
	}
	if hidden := len(problems) - maxProblems; hidden > 0 {
		problems = append(problems[:maxProblems], fmt.Sprintf("And %d more; `chela plugins validate` shows them all.", hidden))
	}
	return strings.Join(problems, "\n")
}

func problemsOf(reports []host.Report) (problems []string) {
	for _, report := range reports {
		if report.Status == host.StatusDisabled {
			continue
		}
		if report.Status == host.StatusFailed {
			report.Warnings = append([]string{report.Error}, report.Warnings...)
		}
		for _, problem := range report.Warnings {
			name := report.ID
			if !strings.Contains(problem, report.Path) {
				name += " (" + report.Path + ")"
			}
			problems = append(problems, name+": "+text.Shorten(problem, maxProblemBytes))
		}
	}
	return problems
}
