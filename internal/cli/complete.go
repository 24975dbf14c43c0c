package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/home"
)

// namedBy gives, for each group of commands, the argument that its list method can complete, and the key of that in the list.
var namedBy = map[string]struct{ argument, list, key string }{
	"plugins": {"ID", "plugins", "id"},
	"tools":   {"NAME", "tools", "name"},
	"skills":  {"NAME", "skills", "name"},
	"cron":    {"JOB", "jobs", "name"},
}

// addCompletions lets the shell complete the names of things that exist.
func (a *app) addCompletions(root *cobra.Command) {
	for _, group := range root.Commands() {
		named, completes := namedBy[group.Name()]
		for _, cmd := range group.Commands() {
			words := strings.Fields(cmd.Use)
			if !completes || len(words) < 2 || strings.Trim(words[1], "[].") != named.argument {
				continue
			}
			cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
				var err error
				if a.options.Home, err = home.Find(); err != nil || len(args) > 0 {
					return nil, cobra.ShellCompDirectiveDefault
				}
				listing, _ := call[map[string]any](cmd.Context(), a, group.Name()+".list", nil) // A shell has no place for an error.
				items, _ := listing[named.list].([]any)
				for _, item := range items {
					members, _ := item.(map[string]any)
					if name, _ := members[named.key].(string); name != "" {
						names = append(names, name)
					}
				}
				return names, cobra.ShellCompDirectiveNoFileComp
			}
		}
	}
}
