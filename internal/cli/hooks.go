package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
)

func (a *app) hooksCommand() *cobra.Command {
	return group("hooks", "See the hooks",
		command("list", "List the hooks in the order in which they run, with their counts, time and last error", 0, 0, func(ctx context.Context, _ []string) error {
			return errorOf(show(ctx, a, "hooks.list", nil, a.listHooks))
		}),
	)
}

func (a *app) listHooks(list api.HookList) {
	rows := [][]string{{"EVENT", "HOOK", "FROM", "PRIORITY", "CALLS", "DENIED", "ERRORS", "MS EACH", "LAST ERROR"}}
	for _, h := range list.Hooks {
		rows = append(rows, []string{
			string(h.Event), brief(h.Name), h.Plugin, fmt.Sprint(h.Priority), fmt.Sprint(h.Calls), fmt.Sprint(h.Denials), fmt.Sprint(h.Errors),
			fmt.Sprintf("%.2f", h.TotalMS/float64(max(h.Calls, 1))), brief(h.LastError),
		})
	}
	a.table(rows)
}
