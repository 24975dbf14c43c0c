package session

import (
	"context"
	"strings"

	"github.com/chela-gateway/chela/plugin"
)

// A CommandHelp is one command, as /help gives it.
type CommandHelp struct {
	Name        string `json:"name"`
	Usage       string `json:"usage"`
	Description string `json:"description"`
}

// Commands lists what a caller can type.
func (m *Manager) Commands(ctx context.Context, caller plugin.Caller) (commands []CommandHelp) {
	for line := range strings.Lines(m.help(ctx, caller)) {
		usages, description, _ := strings.Cut(strings.TrimSpace(line), " - ")
		for usage := range strings.SplitSeq(usages, ", ") {
			if name, _, _ := strings.Cut(usage, " "); strings.HasPrefix(name, "/") {
				commands = append(commands, CommandHelp{name[1:], usage, description})
			}
		}
	}
	return commands
}
