// Package cli is the chela command. It is a client of the gateway's methods.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api/wire"
	"github.com/chela-gateway/chela/internal/gateway"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/version"
	"github.com/chela-gateway/chela/plugin"
)

// An app is one run of the command.
type app struct {
	options     gateway.Options
	json        bool
	out, errOut io.Writer
	// sdk is the source that a new Go plugin gets.
	sdk fs.FS
	// notices is where the owner's notifications are shown.
	notices io.Writer
	// printed is set once JSON has gone to stdout, so that a failure adds no second document.
	printed bool

	// onEvent, if set before the first call, hears the gateway's events.
	onEvent func(name string, payload json.RawMessage)
	client  *wire.Client
	done    func() error

	// runID names the turn or call that this command waits for, and questions are its open approvals.
	runID     atomic.Value
	questions sync.Map
	asking    sync.Mutex

	keyboard keyboard
	// readAnswer is where a question gets its line.
	readAnswer func(context.Context) (string, bool)
}

// Run runs the command and returns its exit code.
func Run(args []string, plugins []plugin.Plugin, sdk fs.FS) int {
	a := &app{sdk: sdk, options: gateway.Options{Plugins: plugins, Interactive: isTerminal(os.Stdin)}, out: plainText(os.Stdout), errOut: plainText(os.Stderr)}
	a.readAnswer, a.notices = a.keyboard.readLine, a.errOut
	root := a.root()
	err := errors.Join(a.execute(root, args), a.disconnect())
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err == nil {
		return 0
	}
	if a.json && !a.printed {
		_ = a.printJSON(map[string]any{"ok": false, "error": map[string]string{"type": "cli_error", "message": err.Error()}})
	}
	fmt.Fprintln(a.errOut, "chela:", err)
	return 1
}

func (a *app) execute(root *cobra.Command, args []string) error {
	a.options.OwnCommands = commandNames(root)
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") && !strings.HasPrefix(args[0], "__") && !slices.Contains(a.options.OwnCommands, args[0]) {
		return a.runPluginCommand(context.Background(), root, args)
	}
	root.SetArgs(args)
	return root.Execute()
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "chela",
		Short:         "A self-hosted AI agent gateway that runs OpenClaw's plugins",
		Long:          "Chela is a self-hosted AI agent gateway. Start with `chela gateway`.\nIts state is in $CHELA_HOME, or else ~/.chela, and its settings, if any, in chela.json there.",
		Version:       version.Number,
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) (err error) {
			if a.options.ConfigFile != "" {
				if a.options.ConfigFile, err = filepath.Abs(a.options.ConfigFile); err != nil {
					return err
				}
			}
			a.options.Home, err = home.Find()
			return err
		},
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
	root.PersistentFlags().StringVar(&a.options.ConfigFile, "config", "", "a JSON5 or YAML `file` to use in place of chela.json")
	root.SetFlagErrorFunc(wrongFlag)
	root.AddCommand(a.gatewayCommand(), a.agentCommand(), a.chatCommand(), a.pluginsCommand(), a.toolsCommand(), a.cronCommand(), a.sopCommand(), a.hooksCommand(),
		a.modelsCommand(), a.channelsCommand(), a.secretsCommand(), a.googleCommand(), a.approvalsCommand(), a.auditCommand(), a.backupCommand(), a.restoreCommand(), a.doctorCommand(), a.versionCommand(), a.logsCommand())
	root.AddCommand(a.importCommand(), a.skillsCommand(), a.uiCommand(), a.mcpCommand(), a.nodesCommand(), a.nodeCommand())
	a.addCompletions(root)
	a.addPluginHelp(root)
	addCobrasCommands(root)
	return root
}

const unlimited = -1

// command makes a subcommand that takes from least to most arguments.
func command(use, short string, least, most int, run func(ctx context.Context, args []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.HasSubCommands() && len(args) > 0 {
				return unknownSubcommand(cmd, args[0])
			}
			return checkArguments(cmd, len(args), least, most)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args) },
	}
}

func group(name, short string, subcommands ...*cobra.Command) *cobra.Command {
	cmd := command(name, short, 0, 0, nil)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(subcommands...)
	return cmd
}

// untilInterrupted ends with the first Ctrl-C or SIGTERM. A second one ends the process.
func untilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// dialPatience is replaced in tests.
var dialPatience = 30 * time.Second

func (a *app) connect(ctx context.Context) error {
	if a.client != nil && a.client.Connected() {
		return nil
	}
	if err := a.disconnect(); err != nil {
		return err
	}
	dialer, done, err := gateway.Connect(ctx, a.options)
	if err != nil {
		return err
	}
	a.done, dialer.OnEvent = done, func(name string, payload json.RawMessage) {
		a.onNotification(name, payload)
		if a.onApproval(name, payload); a.onEvent != nil {
			a.onEvent(name, payload)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	a.client, err = dialer.Dial(ctx)
	return explainSilence(err)
}

func explainSilence(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the gateway does not answer; if Ctrl-Z suspended it, resume it with `fg`, and else see `chela logs`")
	}
	return err
}

func (a *app) disconnect() error {
	client, done := a.client, a.done
	a.client, a.done = nil, nil
	if client != nil {
		client.Close()
	}
	if done == nil {
		return nil
	}
	return done()
}

// call runs a method in the gateway or, if none is running, in this process.
func call[Result any](ctx context.Context, a *app, method string, params any) (result Result, err error) {
	if err := a.connect(ctx); err != nil {
		return result, err
	}
	payload, err := a.client.Call(ctx, method, params)
	if err != nil {
		return result, err
	}
	return result, json.Unmarshal(payload, &result)
}

// show calls a method and prints its result: as JSON if that was asked for, and else with describe.
func show[Result any](ctx context.Context, a *app, method string, params any, describe func(Result)) (Result, error) {
	result, err := call[Result](ctx, a, method, params)
	if err != nil {
		return result, err
	}
	if a.json {
		return result, a.printJSON(result)
	}
	describe(result)
	return result, nil
}

func errorOf[T any](_ T, err error) error { return err }
