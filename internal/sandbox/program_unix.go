//go:build unix

package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// defaultPath is searched when the environment has no PATH. The gateway's own never is.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// A program is the launcher's hold on what it runs.
type program struct {
	plan
	pid       int      // 0 in a trial
	temp      string   // a folder of the host that we made
	proxy     *os.File // the listener for the gateway to serve
	overLimit chan string
	ending    atomic.Bool
}

func (p *program) makeTemp() (err error) {
	p.temp, err = os.MkdirTemp(p.TempRoot, "chela-sandbox-")
	return err
}

func (p *program) removeTemp() { removeFolder(p.temp) }

// useTemp points the program at its temp folder.
func (p *program) useTemp(folder string) {
	p.setenv("TMPDIR", folder)
	p.Dir = cmp.Or(p.Dir, folder)
}

func (p *program) getenv(name string) (value string, found bool) {
	for _, entry := range slices.Backward(p.Env) {
		if value, found = strings.CutPrefix(entry, name+"="); found {
			return value, true
		}
	}
	return "", false
}

func (p *program) setenv(name, value string) {
	p.Env = slices.DeleteFunc(p.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	p.Env = append(p.Env, name+"="+value)
}

// startUnconfined starts a program that has the host.
func (p *program) startUnconfined(attributes *syscall.SysProcAttr) error {
	if err := p.makeTemp(); err != nil {
		return err
	}
	p.useTemp(p.temp)
	path, err := p.find(func(string) bool { return true })
	if err != nil {
		return err
	}
	return p.fork(path, attributes)
}

// find locates the program among the paths that it can read.
func (p *program) find(readable func(path string) bool) (string, error) {
	name := p.Argv[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	folders, found := p.getenv("PATH")
	if !found {
		folders = defaultPath
	}
	for _, folder := range filepath.SplitList(folders) {
		path := filepath.Join(folder, name)
		// A relative folder would let the workspace choose the program.
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(path) && !info.IsDir() && unix.Access(path, unix.X_OK) == nil && readable(path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("no readable program %q in %s; install it, or give its whole path", name, folders)
}

func (p *program) fork(path string, attributes *syscall.SysProcAttr) (err error) {
	p.pid, err = syscall.ForkExec(path, p.Argv, &syscall.ProcAttr{Dir: p.Dir, Env: p.Env, Files: []uintptr{0, 1, 2}, Sys: attributes})
	if err != nil {
		return fmt.Errorf("run %s in %s: %w", path, p.Dir, err)
	}
	return nil
}
