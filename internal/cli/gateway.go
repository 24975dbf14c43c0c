package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/gateway"
)

var errNotRunning = errors.New("no gateway is running; start one with `chela gateway`")

func (a *app) gatewayCommand() *cobra.Command {
	cmd := a.runCommand("gateway", "Run the gateway in the foreground, or manage it")
	cmd.AddCommand(
		a.runCommand("run", "Run the gateway in the foreground"),
		command("status", "Say whether the gateway is running, and how it is doing", 0, 0, a.gatewayStatus),
		command("stop", "Stop the gateway, once its running turns are over", 0, 0, a.gatewayStop),
		command("restart", "Restart the gateway (config and plugin edits do not need it)", 0, 0, a.gatewayRestart),
		a.callCommand(),
	)
	cmd.AddCommand(a.serviceCommands()...)
	return cmd
}

func (a *app) runCommand(name, short string) *cobra.Command {
	var port uint16
	var cmd *cobra.Command
	cmd = command(name, short, 0, 0, func(ctx context.Context, _ []string) error {
		ctx, stop := untilInterrupted(ctx)
		defer stop()
		if cmd.Flags().Changed("port") {
			a.options.Port = new(int(port))
		}
		a.options.Console = a.errOut
		return gateway.Run(ctx, a.options, a.welcome)
	})
	cmd.Flags().Uint16Var(&port, "port", 0, "the `port` to listen on, in place of gateway.port or 18789; 0 takes any free one")
	return cmd
}

func (a *app) welcome(status gateway.Status) {
	if a.json {
		_ = a.printJSON(status)
		return
	}
	a.say("")
	a.describeGateway(status)
	a.say("\nOpen the Control UI with this link, which works once (`chela ui` makes another):\n  %s", status.SignInLink)
	next := fields{}
	if status.Model == "" {
		next.add("  Add a model:", "chela secrets set ANTHROPIC_API_KEY   (or OPENAI_API_KEY), or for Ollama,",
			fmt.Sprintf(`put {agents: {defaults: {model: "ollama/llama3.2"}}} in %s`, status.ConfigFile))
	}
	next.add("  Add a plugin:", "chela plugins install SOURCE   (an npm package, an archive or a folder)")
	next.add("  See the tools:", "chela tools list")
	next.add("  Talk to the agent:", "chela chat")
	a.say("\nTo try next, in another terminal:")
	a.table(next)
	a.say("")
}

func (a *app) describeGateway(status gateway.Status) {
	a.say("Chela %s is running at %s (pid %d, up %s).", status.Version, status.URL, status.PID, (time.Duration(status.UptimeMS) * time.Millisecond).Round(time.Second))
	about := fields{}
	about.add("  State:", status.Home)
	about.add("  Store:", status.Store.String())
	about.add("  Token:", status.TokenSource)
	about.add("  Model:", cmp.Or(status.Model, "none"))
	about.add("  Plugins:", fmt.Sprintf("%d loaded", len(status.Plugins.Loaded)))
	for _, failed := range status.Plugins.Errors {
		about.add("", failed.ID+": "+brief(failed.Error))
	}
	if status.ConfigError != "" {
		about.add("  Config:", "the last edit is not in force: "+status.ConfigError)
	}
	about.add("  Warnings:", status.ConfigWarnings...)
	a.table(about)
}

// running finds the gateway, for the commands that make no sense without one.
func (a *app) running(ctx context.Context) (*gateway.Contact, error) {
	contact, err := gateway.Find(ctx, a.options.Home)
	if contact == nil && err == nil {
		err = errNotRunning
	}
	return contact, err
}

func (a *app) gatewayStatus(ctx context.Context, _ []string) error {
	_, err := a.running(ctx)
	if errors.Is(err, errNotRunning) && a.json {
		return errors.Join(err, a.printJSON(gateway.Status{Home: string(a.options.Home)}))
	} else if err != nil {
		return err
	}
	return errorOf(show(ctx, a, "status", nil, a.describeGateway))
}

// replace asks the gateway to end, and returns the one that is there once it has, if any.
func (a *app) replace(ctx context.Context, method string) (*gateway.Contact, error) {
	old, err := a.running(ctx)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(errorOf(call[any](ctx, a, method, nil)), a.disconnect()); err != nil {
		return nil, err
	}
	for {
		current, err := gateway.Find(ctx, a.options.Home)
		if current == nil || current.Key != old.Key {
			return current, err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (a *app) gatewayStop(ctx context.Context, _ []string) error {
	message := "Stopped."
	if _, err := a.replace(ctx, "gateway.stop"); errors.Is(err, errNotRunning) {
		message = "No gateway is running."
	} else if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(gateway.Status{Home: string(a.options.Home)})
	}
	a.say("%s", message)
	return nil
}

func (a *app) gatewayRestart(ctx context.Context, _ []string) error {
	current, err := a.replace(ctx, "gateway.restart")
	if err != nil {
		return err
	}
	if current == nil {
		return errors.New("the gateway stopped but did not start again; its terminal says why")
	}
	return a.gatewayStatus(ctx, nil)
}

func (a *app) callCommand() *cobra.Command {
	var paramsFlag string
	cmd := command("call METHOD", "Call a gateway or plugin method, and print its payload as JSON", 1, 1, func(ctx context.Context, args []string) error {
		params, err := jsonFlag("params", paramsFlag)
		if err != nil {
			return err
		}
		if err := a.connect(ctx); err != nil {
			return err
		}
		payload, err := a.client.Call(ctx, strings.TrimSpace(args[0]), params)
		switch {
		case err == nil:
		case err.Error() == "":
			err = fmt.Errorf("%s failed, and gave no reason", args[0])
		case strings.HasPrefix(err.Error(), "unknown method"):
			err = fmt.Errorf("%w; if it is a plugin's, `chela plugins list` shows whether that is loaded, and `chela plugins inspect ID` its methods", err)
		default:
			err = fmt.Errorf("%s failed: %w", args[0], err)
		}
		if err != nil && len(payload) == 0 {
			return err
		}
		return errors.Join(err, a.printJSON(payload))
	})
	cmd.Flags().StringVar(&paramsFlag, "params", "{}", "the method's params, as `JSON`")
	return cmd
}
