package mcpclient

import (
	"cmp"
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/js"
)

// NestedVariable is set for each server that Chela starts, so that `chela mcp` can refuse to be one.
const NestedVariable = "CHELA_MCP_SERVER"

var nodePrograms = []string{"node", "npx", "npm"}

// launch works out how to start the server.
func (l *link) launch(ctx context.Context) (host.Launch, error) {
	rights := l.pool.spec.Confinement
	if !rights.Exec && !rights.Host {
		return host.Launch{}, rights.Deny("start "+l.Command, grant.Exec)
	}
	launch := host.Launch{
		Argv: append([]string{l.Command}, l.Args...), Dir: cmp.Or(l.Dir, rights.Home),
		Env: map[string]string{"PATH": rights.Env["PATH"]}, Read: l.Code,
	}
	maps.Copy(launch.Env, l.Env)
	if err := l.lendNode(ctx, &launch); err != nil {
		return launch, err
	}
	launch.Env["PWD"], launch.Env[NestedVariable] = launch.Dir, l.Name

	reach := rights.Access
	reach.Read = slices.Concat(reach.Read, launch.Read)
	isHidden := func(path string) bool { return exists(path) && !isSystems(path) && !reach.CanRead(path) }
	if program := l.program(); isHidden(program) {
		return launch, rights.Deny("run "+program, grant.Read.For(installOf(program)))
	} else if program != "" && (!isSystems(program) || isVirtualEnv(installOf(program))) {
		launch.Argv[0] = program
	}
	if isHidden(launch.Dir) {
		return launch, rights.Deny("start in "+launch.Dir, grant.Read.For(launch.Dir))
	}
	return launch, nil
}

// lendNode gives the server the owner's Node, wherever that is installed, and a way for it to connect by name.
func (l *link) lendNode(ctx context.Context, launch *host.Launch) error {
	spec := l.pool.spec
	found, _ := exec.LookPath(cmp.Or(spec.NodePath, "node"))
	if found == "" {
		return nil
	}
	if spec.NodePath != "" || !isSystems(found) {
		if node, readable, err := js.FindNode(ctx, spec.NodePath); err == nil { // If not, a server that needs it says so.
			launch.Read = slices.Concat(launch.Read, readable)
			launch.Env["PATH"] = cmp.Or(l.Env["PATH"], filepath.Dir(node)+string(filepath.ListSeparator)+launch.Env["PATH"])
		}
	}
	if spec.Confinement.Host {
		return nil
	}
	preload, err := js.WritePreload(ctx, home.RealPath(spec.CacheDir))
	launch.Read = slices.Concat(launch.Read, []string{preload})
	launch.Env["NODE_OPTIONS"] = strings.TrimSpace("--require " + strconv.Quote(preload) + " " + cmp.Or(l.Env["NODE_OPTIONS"], spec.Confinement.Env["NODE_OPTIONS"]))
	return err
}

// program finds the command as the owner's shell would. It is "" where that is left to the sandbox.
func (s Server) program() string {
	path := s.Command
	switch {
	case slices.Contains(nodePrograms, path), s.Env["PATH"] != "" && !filepath.IsAbs(path):
		return ""
	case filepath.Base(path) == path:
		if path, _ = exec.LookPath(path); path == "" {
			return ""
		}
	case !filepath.IsAbs(path):
		path = filepath.Join(s.Dir, path)
	}
	if isVirtualEnv(filepath.Dir(filepath.Dir(path))) {
		return path // Python knows its environment by the link that it was started through.
	}
	return home.RealPath(path)
}

// isSystems reports whether every sandbox can read a path.
func isSystems(path string) bool {
	return slices.ContainsFunc([]string{"/usr", "/bin", "/sbin", "/nix/store"}, func(folder string) bool { return home.Contains(folder, home.RealPath(path)) })
}

func isVirtualEnv(dir string) bool { return exists(dir, "pyvenv.cfg") }

func exists(names ...string) bool {
	_, err := os.Stat(filepath.Join(names...))
	return err == nil
}

// installOf gives the folder that holds a program and what it loads.
func installOf(file string) string {
	modules := string(filepath.Separator) + "node_modules"
	if before, _, found := strings.Cut(file, modules+string(filepath.Separator)); found {
		return before + modules
	}
	userHome, _ := os.UserHomeDir()
	for dir := filepath.Dir(file); !home.Contains(dir, userHome) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if isVirtualEnv(dir) || exists(dir, "package.json") || exists(dir, "pyproject.toml") {
			return dir
		}
	}
	return file
}
