package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/node/nodehost"
)

func (a *app) nodeCommand() *cobra.Command {
	var options nodehost.Options
	start := command("start", "Connect this machine to a gateway, and do there what --allow lists", 0, 0, func(ctx context.Context, _ []string) error {
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		if options.Home, options.Log = a.options.Home, slog.New(slog.NewTextHandler(a.errOut, nil)); a.json {
			options.Log = slog.New(slog.NewJSONHandler(a.out, nil))
		}
		return nodehost.Run(ctx, options)
	})
	start.Example = "  chela node start --url URL --code CODE --allow run:uptime --allow 'run:git status' --allow read:~/notes"
	flags := start.Flags()
	flags.StringVar(&options.URL, "url", "", "the gateway's `address`, which is remembered")
	flags.StringVar(&options.Code, "code", "", "the `code` that \"chela nodes pair\" printed; with none, the node waits for approval")
	flags.StringVar(&options.Fingerprint, "fingerprint", "", "the SHA-256 `digest` of the gateway's certificate, if no code tells it")
	flags.StringVar(&options.Name, "name", "", "the `name` that the gateway knows it by (default: the host name)")
	flags.StringArrayVar(&options.Allow, "allow", nil, "one `entry` of run:PROGRAM [ARGUMENT...], run:*, read:FOLDER, write:FOLDER, browser, camera, location, sms.send, sms.search; may be repeated")
	flags.StringVar(&options.Browser, "browser", "", "the `command` that starts Chromium, with any flags")
	return group("node", "Be a node of a gateway on another machine", start)
}
