package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/text"
)

// maxCompilers keeps a parallel make within the sandbox's memory.
const maxCompilers = 2

// Node is the one that add-ons are built with, and that will load them.
type Node struct {
	Path string
	// Readable is what it needs of its install to run.
	Readable []string
}

func (n Node) prefix() string { return filepath.Dir(filepath.Dir(n.Path)) }

// part gives the path of something that came with Node, or "" if it did not.
func (n Node) part(name string) string {
	path := filepath.Join(n.prefix(), name)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

func (n Node) headers() string { return n.part("include/node") }
func (n Node) npm() string     { return n.part("lib/node_modules/npm") }
func (n Node) gyp() string {
	return n.part("lib/node_modules/npm/node_modules/node-gyp/bin/node-gyp.js")
}

func (n Node) readable() []string {
	return slices.DeleteFunc(append([]string{n.headers(), n.npm()}, n.Readable...), func(path string) bool { return path == "" })
}

func (n Node) variables() []string {
	env := []string{
		"OPENSSL_CONF=/dev/null", // Node exits if it cannot read the machine's.
		"npm_config_globalconfig=/dev/null", "npm_node_execpath=" + n.Path,
		fmt.Sprintf("JOBS=%d", min(runtime.NumCPU(), maxCompilers)),
	}
	if n.headers() != "" { // Otherwise node-gyp downloads them.
		env = append(env, "npm_config_nodedir="+n.prefix())
	}
	if gyp := n.gyp(); gyp != "" {
		env = append(env, "npm_config_node_gyp="+gyp)
	}
	return env
}

// writeCommands makes a folder for PATH, since Node's own may hold much else and does not hold node-gyp.
func (n Node) writeCommands(dir string) error {
	err := errors.Join(os.Mkdir(dir, 0o700), os.Symlink(n.Path, filepath.Join(dir, "node")))
	for name, script := range map[string]string{"node-gyp": n.gyp(), "npm": n.part("lib/node_modules/npm/bin/npm-cli.js")} {
		if script != "" {
			command := fmt.Appendf(nil, "#!/bin/sh\nexec %s %s \"$@\"\n", text.ShellWord(n.Path), text.ShellWord(script))
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), command, 0o700))
		}
	}
	return err
}

// searchPath has the commands of the nearest dependencies first, as under npm.
func searchPath(dir, root, tools string) string {
	var folders []string
	for ; home.Contains(root, dir); dir = filepath.Dir(dir) {
		folders = append(folders, filepath.Join(dir, "node_modules", ".bin"))
	}
	return strings.Join(append(folders, tools, "/usr/local/bin", "/usr/bin", "/bin"), ":")
}
