package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/secret/vault"
	"github.com/chela-gateway/chela/internal/text"
)

func (a *app) secretsCommand() *cobra.Command {
	var params api.SecretParams
	set := command("set NAME [VALUE]", "Store a secret; with no VALUE, it is asked for or read from standard input", 1, 2, func(ctx context.Context, args []string) (err error) {
		if params.Name = args[0]; len(args) == 2 {
			params.Value = args[1]
		} else if params.Value, err = a.readSecret(params.Name); err != nil {
			return err
		}
		if params.Value = strings.TrimSpace(params.Value); params.Value == "" && len(args) == 1 {
			return errors.New("no value came on standard input; type it or pipe it in, or put it after the name")
		}
		return errorOf(show(ctx, a, "secrets.set", params, func(ref vault.Ref) {
			a.say("Stored %s.", ref.Name)
			if len(params.Value) < redact.Shortest {
				a.say("It is under %d characters, which is too short to be masked in logs and prompts.", redact.Shortest)
			}
		}))
	})
	remove := command("rm NAME", "Remove a secret", 1, 1, func(ctx context.Context, args []string) error {
		params.Name = args[0]
		return errorOf(show(ctx, a, "secrets.delete", params, func(ref vault.Ref) { a.say("Removed %s.", ref.Name) }))
	})
	for _, cmd := range []*cobra.Command{set, remove} {
		cmd.Flags().StringVar(&params.ID, "plugin", "", "the `id` of the plugin that it belongs to, as a config key or a variable")
	}
	list := command("list", "List the secrets' names", 0, 0, func(ctx context.Context, _ []string) error {
		return errorOf(show(ctx, a, "secrets.list", nil, func(list api.SecretList) {
			rows := [][]string{{"NAME", "BELONGS TO"}}
			for _, ref := range list.Secrets {
				rows = append(rows, []string{ref.Name, cmp.Or(ref.Scope, "you")})
			}
			a.table(rows)
		}))
	})
	return group("secrets", "Keep keys in the encrypted vault", set, list, remove)
}

func (a *app) readSecret(name string) (string, error) {
	if !a.options.Interactive {
		data, err := io.ReadAll(io.LimitReader(text.NewReader(os.Stdin), 1<<20))
		return string(data), err
	}
	fmt.Fprintf(a.errOut, "%s: ", name)
	defer fmt.Fprintln(a.errOut)
	data, err := term.ReadPassword(int(os.Stdin.Fd()))
	return string(data), err
}
