package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/format/bundle"
)

func (a *app) copyCommand() *cobra.Command {
	var params api.CopyParams
	const short = "Save a copy of a plugin's skill, command, subagent or instructions in the workspace, where it overrides the plugin's"
	cmd := command("copy ID PART", short, 2, 2, func(ctx context.Context, args []string) error {
		params.ID, params.Part = args[0], args[1]
		return errorOf(show(ctx, a, "plugins.copy", params, func(saved api.Copy) {
			a.say("Saved %s. The agent uses it in place of the plugin's until you delete it.", saved.Path)
		}))
	})
	cmd.Flags().StringVar(&params.AgentID, "agent", "", "whose workspace, by `id`")
	return cmd
}

func (a *app) exportCommand() *cobra.Command {
	var params api.ExportParams
	var replace bool
	cmd := command("export [FILE]", "Zip an agent's own parts as a plugin, with no secret", 0, 1, func(ctx context.Context, args []string) error {
		exported, err := call[bundle.Exported](ctx, a, "plugins.export", params)
		if err != nil {
			return err
		}
		path := cmp.Or(append(args, exported.Name+".zip")...)
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) && !replace {
			return fmt.Errorf("%s is there already; name another file, or add --yes to replace it", path)
		}
		if err := os.WriteFile(path, exported.Zip, 0o600); err != nil {
			return err
		}
		if exported.Zip = nil; a.json {
			return a.printJSON(struct {
				bundle.Exported
				Path string `json:"path"`
			}{exported, path})
		}
		a.say("Wrote %s, with %s.", path, counted(len(exported.Files), "file"))
		for _, note := range exported.Notes {
			a.say("Note: %s", note)
		}
		return nil
	})
	cmd.Flags().StringVar(&params.AgentID, "agent", "", "whose parts, by `id`")
	cmd.Flags().StringVar(&params.Name, "name", "", "the plugin's `name`")
	cmd.Flags().BoolVarP(&replace, "yes", "y", false, "replace the file if it exists")
	return cmd
}
