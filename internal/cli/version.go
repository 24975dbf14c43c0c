package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/internal/version"
)

func (a *app) versionCommand() *cobra.Command {
	return command("version", "Print the version, and what it was built from", 0, 0, func(context.Context, []string) error {
		build := version.Describe()
		if a.json {
			return a.printJSON(build)
		}
		a.say("chela %s (%s)", build.Version, strings.TrimPrefix(text.Head(build.Commit, 12)+", "+build.Go+", "+build.Platform, ", "))
		return nil
	})
}
