//go:build unix

package child

import (
	"os/exec"
	"syscall"
)

// CancelAsGroup has the end of a command's context also end the programs that it started.
func CancelAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
