// Package files gives an agent the tools read, write, edit and list, held to its workspace.
package files

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/chela-gateway/chela/internal/workspace"
	"github.com/chela-gateway/chela/plugin"
)

// Plugin is the file tools.
type Plugin struct {
	// changing keeps calls that run side by side from undoing each other's edits.
	changing sync.Mutex
}

// ID implements [plugin.Plugin].
func (*Plugin) ID() string { return "chela-files" }

// Close implements [plugin.Plugin].
func (*Plugin) Close() error { return nil }

// Register implements [plugin.Plugin].
func (p *Plugin) Register(api plugin.API) error {
	for _, tool := range []plugin.Tool{
		fileTool("read", "Read a text file or an image in the workspace.", read),
		fileTool("write", "Create or replace a file in the workspace, with any folders that it needs.", p.write),
		fileTool("edit", "Replace one exact piece of text in a workspace file.", p.edit),
		fileTool("list", "List a folder of the workspace.", list),
	} {
		api.RegisterTool(tool)
	}
	return nil
}

type hasPath interface{ path() string }

// fileTool hands run the workspace as an [os.Root], which no path or link can leave.
func fileTool[Args hasPath](name, description string, run func(*os.Root, string, Args) (plugin.Content, error)) plugin.Tool {
	tool := plugin.NewTool(name, description, func(_ context.Context, caller plugin.Caller, args Args) (plugin.Result, error) {
		path := filepath.Clean(args.path())
		if filepath.IsAbs(path) {
			path, _ = filepath.Rel(caller.Workspace, path)
		}
		if !filepath.IsLocal(path) {
			return plugin.Result{}, fmt.Errorf("%s is outside the workspace, %s", args.path(), caller.Workspace)
		}
		root, err := workspace.Open(caller.Workspace)
		if err != nil {
			return plugin.Result{}, err
		}
		defer root.Close()
		content, err := run(root, path, args)
		return plugin.Result{Content: content}, workspace.Explain(path, err)
	})
	tool.Group, tool.OwnerOnly = "fs", true
	return tool
}
