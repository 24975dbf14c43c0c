package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
)

// An exitCode ends the command with a plugin's own code, and no words of ours.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// lendTerminal carries standard input and output for a plugin's command.
func (a *app) lendTerminal() {
	a.onEvent = func(name string, payload json.RawMessage) {
		var piece api.TerminalData
		switch {
		case name == api.TerminalRead:
			go a.sendInput()
		case name != api.TerminalWrite || json.Unmarshal(payload, &piece) != nil:
		case piece.Stderr || a.json:
			_, _ = a.errOut.Write(piece.Data)
		default:
			_, _ = a.out.Write(piece.Data)
		}
	}
}

func (a *app) sendInput() {
	client, buffer := a.client, make([]byte, 32<<10)
	count, _ := os.Stdin.Read(buffer) // Nothing read is the end.
	_, _ = client.Call(context.Background(), "terminal.input", api.TerminalData{Data: buffer[:count]})
}

// runPluginCommand takes over a command that is not ours, with all of its flags.
func (a *app) runPluginCommand(ctx context.Context, root *cobra.Command, args []string) error {
	if err := root.PersistentPreRunE(root, nil); err != nil {
		return err
	}
	a.lendTerminal()
	result, err := call[api.CLIResult](ctx, a, "cli.run", api.CLIParams{Name: args[0], Args: args[1:]})
	if err != nil {
		return err
	}
	if !result.Found {
		theirs, _ := call[api.CLIList](ctx, a, "cli.list", nil)
		return unknownCommand(root, args[0], slices.Collect(maps.Keys(theirs)))
	}
	if result.ExitCode != 0 {
		return exitCode(result.ExitCode)
	}
	return nil
}

func commandNames(cmd *cobra.Command) (names []string) {
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return names
}

// addPluginHelp lists the plugins' commands below our own. It runs no plugin code, and makes no state folder.
func (a *app) addPluginHelp(root *cobra.Command) {
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		help(cmd, args)
		if cmd != root || root.PersistentPreRunE(root, nil) != nil {
			return
		}
		if _, err := os.Stat(a.options.Home.Database()); err != nil {
			return
		}
		theirs, _ := call[api.CLIList](context.Background(), a, "cli.list", nil)
		rows := [][]string{{"\nPlugins' commands:"}}
		for _, name := range slices.Sorted(maps.Keys(theirs)) {
			rows = append(rows, []string{"  " + name, brief(theirs[name])})
		}
		if len(theirs) > 0 {
			a.table(rows)
		}
	})
}
