package mcpclient

import (
	"cmp"
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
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
		Env: map[string]string{}, Read: l.Code,
	}
	maps.Copy(launch.Env, l.Env)
	if err := rights.LendNode(ctx, &launch); err != nil {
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

// program finds the command as the owner's shell would. It is "" where that is left to the sandbox.
func (s Server) program() string {
	path := s.Command
	switch {
	case slices.Contains(nodePrograms, path), s.Env["PATH"] != "" && !filepath.IsAbs(path):
		return ""
	case filepath.Base(path) == path:
		// The shim of a version manager such as pyenv needs the owner's home, which a server does not get.
		if path, _ = exec.LookPath(path); path == "" || filepath.Base(filepath.Dir(path)) == "shims" && exists("/usr/bin", s.Command) {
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
