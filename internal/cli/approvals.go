package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/guard/approval"
)

func (a *app) approvalsCommand() *cobra.Command {
	resolve := func(approve bool, done string) func(context.Context, []string) error {
		return func(ctx context.Context, args []string) error {
			return errorOf(show(ctx, a, "approvals.resolve", api.ResolveParams{ID: args[0], Approve: approve}, func(request approval.Request) {
				a.say("%s the call to %s.", done, request.Tool)
			}))
		}
	}
	return group("approvals", "Answer the tool calls that wait for you",
		command("list", "List them", 0, 0, func(ctx context.Context, _ []string) error {
			return errorOf(show(ctx, a, "approvals.list", nil, a.listApprovals))
		}),
		command("approve ID", "Let one run", 1, 1, resolve(true, "Approved")),
		command("deny ID", "Refuse one", 1, 1, resolve(false, "Denied")),
	)
}

func (a *app) listApprovals(list api.ApprovalList) {
	if len(list.Approvals) == 0 {
		a.say("Nothing is waiting.")
	}
	for _, request := range list.Approvals {
		a.say("%s  %s It is denied in %s.", request.ID, request, time.Until(time.UnixMilli(request.ExpiresAt)).Round(time.Second))
	}
}

// onApproval puts the questions of this command's own run to the person, one at a time.
func (a *app) onApproval(name string, payload json.RawMessage) {
	var request approval.Request
	if name != api.ApprovalRequested && name != api.ApprovalResolved || json.Unmarshal(payload, &request) != nil || request.RunID != a.runID.Load() {
		return
	}
	if name == api.ApprovalResolved {
		if lapse, asked := a.questions.LoadAndDelete(request.ID); asked {
			lapse.(context.CancelFunc)()
		}
		return
	}
	if !a.options.Interactive {
		fmt.Fprintf(a.errOut, "%s\nWaiting for `chela approvals approve %s` or `chela approvals deny %[2]s`.\n", request, request.ID)
		return
	}
	ctx, lapse := context.WithCancel(context.Background())
	a.questions.Store(request.ID, lapse)
	client := a.client
	go func() {
		a.asking.Lock()
		defer a.asking.Unlock()
		if a.dropTypedAhead(ctx); ctx.Err() != nil {
			return
		}
		if approve := a.confirm(ctx, fmt.Sprintf("\n%s Allow it?", request)); ctx.Err() == nil {
			_, _ = client.Call(ctx, "approvals.resolve", api.ResolveParams{ID: request.ID, Approve: approve}) // The call's own result tells.
		}
	}()
}

func (a *app) auditCommand() *cobra.Command {
	var params api.AuditParams
	cmd := command("audit", "Print the log of grants, denials and approvals", 0, 0, func(ctx context.Context, _ []string) error {
		return errorOf(show(ctx, a, "audit.list", params, func(log api.AuditLog) {
			rows := [][]string{{"TIME", "KIND", "PLUGIN", "DETAIL"}}
			for _, entry := range slices.Backward(log.Entries) {
				rows = append(rows, []string{entry.At.Local().Format(time.DateTime), entry.Kind, entry.Plugin, entry.Detail})
			}
			a.table(rows)
		}))
	})
	cmd.Flags().StringVar(&params.ID, "plugin", "", "only this plugin's entries, by its `id`")
	cmd.Flags().IntVarP(&params.Limit, "lines", "n", 50, "how many of the newest entries to print")
	return cmd
}
