package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"rsc.io/qr"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/text"
)

func (a *app) nodesCommand() *cobra.Command {
	var pairing api.PairingParams
	pair := command("pair", "Make a code, and a QR for a phone, that pairs one node", 0, 0, func(ctx context.Context, _ []string) error {
		return errorOf(show(ctx, a, "node.pair.code", pairing, a.showPairing))
	})
	pair.Flags().StringVar(&pairing.URL, "url", "", "the `address` at which the node will reach this gateway")
	resolve := func(method string) func(context.Context, []string) error {
		return func(ctx context.Context, args []string) error {
			return errorOf(show(ctx, a, method, api.NodeParams{RequestID: args[0]}, func(done node.Resolution) {
				a.say("The request of %s is %s. It may be sent: %s.", done.Node.Name, done.Decision, cmp.Or(strings.Join(done.Node.Commands, ", "), "nothing"))
			}))
		}
	}
	return group("nodes", "Pair your other devices, and run commands on them", pair,
		command("list", "List the nodes, and those that wait for approval", 0, 0, func(ctx context.Context, _ []string) error {
			return errorOf(show(ctx, a, "node.list", nil, a.listNodes))
		}),
		command("approve REQUEST", "Pair a node that waits, with the commands that it offers", 1, 1, resolve("node.pair.approve")),
		command("reject REQUEST", "Turn a request down", 1, 1, resolve("node.pair.reject")),
		command("revoke NODE", "Unpair a node, hang up on it and drop its queued work", 1, 1, func(ctx context.Context, args []string) error {
			return errorOf(show(ctx, a, "node.pair.remove", api.NodeParams{NodeID: args[0]}, func(gone node.Info) { a.say("Revoked %s.", gone.Name) }))
		}),
		a.nodesInvokeCommand(), a.nodesWorkCommand(),
	)
}

func (a *app) showPairing(code api.PairingCode) {
	if picture, err := qr.Encode(code.Page, qr.L); err == nil && isTerminal(os.Stdout) {
		drawQR(picture)
	}
	a.say("On a phone, open:\n  %s\nOn a computer, run:\n  chela node start --url %s --code %s", code.Page, code.URL, code.Code)
	if code.Fingerprint != "" {
		a.say("A browser will warn of the certificate. Its SHA-256 fingerprint is:\n  %s", code.Fingerprint)
	}
	a.say("The code pairs one device, until %s.", time.UnixMilli(code.ExpiresAt).Format("15:04"))
	if code.Warning != "" {
		fmt.Fprintln(a.errOut, code.Warning)
	}
}

// drawQR sets its own colours, as a camera needs dark on light whatever the terminal's theme.
func drawQR(picture *qr.Code) {
	const margin = 4
	blocks := map[[2]bool]string{{false, false}: " ", {true, false}: "▀", {false, true}: "▄", {true, true}: "█"}
	for y := -margin; y < picture.Size+margin; y += 2 {
		var row strings.Builder
		for x := -margin; x < picture.Size+margin; x++ {
			row.WriteString(blocks[[2]bool{picture.Black(x, y), picture.Black(x, y+1)}])
		}
		fmt.Fprintf(os.Stdout, "\x1b[30;107m%s\x1b[0m\n", &row)
	}
}

func (a *app) listNodes(list api.NodeList) {
	if len(list.Nodes) == 0 {
		a.say("No node is paired. `chela nodes pair` adds one.")
		return
	}
	rows := [][]string{{"NAME", "ID", "PLATFORM", "STATE", "COMMANDS"}}
	var waiting []node.Pending
	for _, one := range list.Nodes {
		state := "offline since " + time.UnixMilli(one.SeenAt).Format(time.DateTime)
		if one.Connected {
			state = "connected"
		} else if !one.Paired {
			state = "pending"
		}
		if rows = append(rows, []string{one.Name, one.ShortID(), one.Platform, state, one.DescribeCommands()}); one.RequestID != "" {
			waiting = append(waiting, one.Pending())
		}
	}
	a.table(rows)
	for _, request := range waiting {
		a.say("\n%s, at %s, offers: %s.\nIf it shows this same command, run `chela nodes approve %s`.",
			request.Name, request.Address, cmp.Or(strings.Join(request.Commands, ", "), "nothing"), request.RequestID)
	}
}

func (a *app) nodesInvokeCommand() *cobra.Command {
	var params api.InvokeParams
	var given, timeout, expires, in, out string
	cmd := command("invoke NODE COMMAND", "Run a command on a node, and print what it answers", 2, 2, func(ctx context.Context, args []string) (err error) {
		if params.Queue && out != "" {
			return errors.New("a queued call has no answer yet to put in --out; queue it without, and later run `chela nodes work ID --out FILE`")
		}
		params.NodeID, params.Command, params.IdempotencyKey = args[0], args[1], rand.Text()
		var timeoutErr, expiresErr error
		params.TimeoutMS, timeoutErr = millisecondsFlag("timeout", timeout)
		params.ExpiresInMS, expiresErr = millisecondsFlag("expires", expires)
		if params.Params, err = nodeParams(given, in); errors.Join(err, timeoutErr, expiresErr) != nil {
			return errors.Join(err, timeoutErr, expiresErr)
		}
		a.runID.Store(params.IdempotencyKey)
		invoked, err := call[api.Invoked](ctx, a, "node.invoke", params)
		switch {
		case err != nil:
			return err
		case invoked.Queued != nil && !a.json:
			a.say("Queued. `chela nodes work %s` shows its result.", invoked.Queued.ID)
			return nil
		case out != "":
			return a.saveNodeFile(invoked.Payload, out)
		case a.json:
			return a.printJSON(invoked)
		}
		return a.printJSON(invoked.Payload)
	})
	flags := cmd.Flags()
	flags.StringVar(&given, "params", "{}", "the command's params, as `JSON`")
	flags.StringVar(&timeout, "timeout", "", "the `time` that it may take, as in 90s (default 2m)")
	flags.BoolVar(&params.Queue, "queue", false, "keep the call until the node is connected, and do not wait")
	flags.StringVar(&expires, "expires", "", "the `time` that a queued call waits (default 1d)")
	flags.StringVar(&in, "in", "", "the `file` to send, for file.write")
	flags.StringVar(&out, "out", "", "the `file` to put a fetched file, photo or screenshot in")
	flags.StringVar(&params.AgentID, "agent", "", "the `id` of the agent whose tool policy applies")
	return cmd
}

func millisecondsFlag(name, written string) (int64, error) {
	if written == "" {
		return 0, nil
	}
	length, err := text.Duration(written)
	if err != nil {
		return 0, fmt.Errorf("--%s: %w", name, err)
	}
	return max(1, length.Milliseconds()), nil
}

func nodeParams(given, upload string) (params map[string]any, err error) {
	raw, err := jsonFlag("params", given)
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(raw, &params) != nil || params == nil {
		return nil, errors.New(`--params must be an object, as in --params '{"bins": ["git"]}'`)
	}
	if upload == "" {
		return params, nil
	}
	file, err := os.Open(upload)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	params["contentBase64"], err = node.ReadFile(upload, file)
	return params, err
}

func (a *app) saveNodeFile(payload json.RawMessage, path string) error {
	var file struct {
		Data []byte `json:"base64"`
	}
	if json.Unmarshal(payload, &file) != nil || file.Data == nil {
		return fmt.Errorf("the node's answer has no file for --out: %s", brief(string(payload)))
	}
	if err := os.WriteFile(path, file.Data, 0o600); err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string]any{"ok": true, "path": path, "size": len(file.Data)})
	}
	a.say("Wrote %d bytes to %s.", len(file.Data), path)
	return nil
}

func (a *app) nodesWorkCommand() *cobra.Command {
	var out string
	cmd := command("work [ID]", "List the queued calls, or print one's result", 0, 1, func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return errorOf(show(ctx, a, "node.pending.list", nil, a.listWork))
		}
		work, err := call[node.Work](ctx, a, "node.pending.get", api.WorkParams{ID: args[0]})
		switch {
		case err != nil:
			return err
		case work.State == node.Done && out != "":
			return a.saveNodeFile(work.Payload, out)
		case a.json:
			return a.printJSON(work)
		case work.State == node.Done:
			return a.printJSON(work.Payload)
		case work.Error != "":
			return errors.New(work.State + ": " + work.Error)
		}
		a.say("It is %s, and expires at %s.", work.State, time.UnixMilli(work.ExpiresAt).Format(time.DateTime))
		return nil
	})
	cmd.Flags().StringVar(&out, "out", "", "the `file` to put a fetched file, photo or screenshot in")
	return cmd
}

func (a *app) listWork(list api.WorkList) {
	rows := [][]string{{"ID", "NODE", "COMMAND", "QUEUED", "STATE", "ERROR"}}
	for _, work := range list.Work {
		rows = append(rows, []string{
			work.ID, node.Info{ID: work.NodeID}.ShortID(), cmp.Or(work.Command, work.Type), time.UnixMilli(work.CreatedAt).Format(time.DateTime), work.State, brief(work.Error),
		})
	}
	a.table(rows)
}
