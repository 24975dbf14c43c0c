// Package chela is the Chela gateway as a library, for builds with plugins of your own:
//
//	func main() { chela.Main(&myPlugin{}) }
package chela

import (
	"fmt"
	"os"

	"github.com/chela-gateway/chela/internal/child"
	"github.com/chela-gateway/chela/internal/cli"
	"github.com/chela-gateway/chela/internal/footprint"
	"github.com/chela-gateway/chela/internal/js/bundler"
	"github.com/chela-gateway/chela/internal/js/engine"
	"github.com/chela-gateway/chela/internal/sandbox"
	"github.com/chela-gateway/chela/plugin"
)

// helpers are the roles in which the program runs as its own child.
var helpers = map[child.Role]func() error{
	child.Engine:  confined(child.Engine, engine.Main),
	child.Bundler: confined(child.Bundler, bundler.Main),
	sandbox.Role:  sandbox.Main,
}

func confined(role child.Role, main func() error) func() error {
	return func() error {
		if err := child.Confine(role); err != nil {
			return err
		}
		return main()
	}
}

// Main runs the chela command with extra plugins compiled in, and exits. Call
// it first in main, since the program also starts itself for its helper processes.
func Main(extra ...plugin.Plugin) {
	if len(os.Args) < 2 || helpers[child.Role(os.Args[1])] == nil {
		footprint.BeginStart()
		os.Exit(cli.Run(os.Args[1:], extra, sdk))
	}
	if err := helpers[child.Role(os.Args[1])](); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}
