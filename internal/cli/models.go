package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
)

func (a *app) modelsCommand() *cobra.Command {
	var params api.LoginParams
	login := command("login PROVIDER", "Sign in to a plugin's model provider", 0, 1, func(ctx context.Context, args []string) error {
		if len(args) > 0 {
			params.Provider = args[0]
		} else if params.Provider == "" {
			return errors.New("name the provider; `chela models list` shows those that you can sign in to")
		}
		a.lendTerminal()
		return errorOf(show(ctx, a, "models.login", params, func(result api.LoginResult) {
			a.say("Signed in to %s. `chela models list` shows its models.", strings.TrimSuffix(result.Provider+" at "+result.BaseURL, " at "))
			for _, note := range result.Notes {
				a.say("%s", note)
			}
		}))
	})
	login.Flags().StringVar(&params.Provider, "provider", "", "OpenClaw's way to name the provider")
	login.Flags().StringVar(&params.Method, "method", "", "the `id` of the way to sign in, where there are several")
	list := command("list", "List the models, and the providers that you can sign in to", 0, 0, func(ctx context.Context, _ []string) error {
		return errorOf(show(ctx, a, "models.list", nil, func(list api.ModelList) {
			about := fields{}
			about.add("default:", list.Default)
			about.add("configured:", list.Models...)
			about.add("logins:", list.Logins...)
			if a.table(about); list.Default == "" {
				a.say("No model is set up. `chela doctor` says how to add one.")
			}
		}))
	})
	return group("models", "List models, and sign in to plugins' providers", list, login)
}
