package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/chela-gateway/chela/internal/home"
)

// A process is a program that a test started. Its output is shown if the test fails.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

func startProcess(t testing.TB, cmd *exec.Cmd) *process {
	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // The exit code tells.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if strings.Contains(p.stderr.String(), "WARNING: DATA RACE") {
			t.Error("the program has a data race")
		}
		if t.Failed() && p.stderr.String() != "" {
			t.Logf("stderr of %s:\n%s", cmd.Args[1:], &p.stderr)
		}
	})
	return p
}

// wait returns the exit code.
func (p *process) wait() int {
	p.t.Helper()
	eventually(p.t, fmt.Sprint(p.cmd.Args, " to exit"), func() bool { return isClosed(p.exited) })
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) signal(signal os.Signal) { must(p.t, p.cmd.Process.Signal(signal)) }

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may be gone already.
	<-p.exited
}

// awaitOutput waits for a text on stdout or stderr.
func (p *process) awaitOutput(text string) {
	p.t.Helper()
	printed := func() string { return p.stdout.String() + p.stderr.String() }
	eventually(p.t, "the output "+text, func() bool { return isClosed(p.exited) || strings.Contains(printed(), text) })
	mentions(p.t, printed(), text)
}

// children gives the pids of its living children, by their arguments, such as "__engine hello".
func (p *process) children() map[string]int {
	if runtime.GOOS != "linux" {
		p.t.Skip("processes are listed through /proc")
	}
	children := map[string]int{}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		pid, _ := strconv.Atoi(filepath.Base(folder))
		if parent, alive := parentOf(pid); alive && parent == p.cmd.Process.Pid {
			line, _ := os.ReadFile(folder + "/cmdline")
			_, args, _ := strings.Cut(strings.TrimSpace(strings.ReplaceAll(string(line), "\x00", " ")), " ")
			children[args] = pid
		}
	}
	return children
}

// parentOf does not count a zombie as alive.
func parentOf(pid int) (parent int, alive bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	var state string
	_, err := fmt.Sscan(string(stat[strings.LastIndex(string(stat), ")")+1:]), &state, &parent)
	return parent, err == nil && state != "Z"
}

func awaitGone(t testing.TB, pids map[string]int) {
	t.Helper()
	for name, pid := range pids {
		eventually(t, name+" to end", func() bool { _, alive := parentOf(pid); return !alive })
	}
}

// output may be read while it is written.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// needPrograms skips a test unless the system's own folders have each program, as a sandbox sees no others.
func needPrograms(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if !slices.ContainsFunc([]string{"/usr/bin", "/bin", "/usr/sbin", "/sbin"}, func(dir string) bool { return home.IsFile(filepath.Join(dir, name)) }) {
			t.Skipf("%s is missing; `.ci/run install_packages` installs it", name)
		}
	}
}
