// Package netns puts a development tool where strangers' code has no network but loopback.
package netns

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/chela-gateway/chela/internal/sandbox"
)

const self = "/proc/self/exe"

// Rerun runs this program again, as the same user, in a user and a network namespace of its own.
func Rerun(ctx context.Context, args []string) error {
	same := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
		UidMappings: same(os.Getuid()), GidMappings: same(os.Getgid()),
		AmbientCaps: []uintptr{unix.CAP_NET_ADMIN},
	}
	return cmd.Run()
}

// RequireOnlyLoopback refuses to go on where a plugin could reach a network.
func RequireOnlyLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	loopbackIsUp := false
	for _, i := range interfaces {
		switch {
		case i.Flags&net.FlagUp == 0:
		case i.Flags&net.FlagLoopback == 0:
			return fmt.Errorf("plugins run only where there is no network, and %s is up", i.Name)
		default:
			loopbackIsUp = true
		}
	}
	if loopbackIsUp {
		return nil
	}
	return restartWithLoopback()
}

// restartWithLoopback uses the one capability that it was given, and sheds it. Each thread has its own, hence the exec.
func restartWithLoopback() error {
	runtime.LockOSThread()
	if err := sandbox.RaiseLoopback(); err != nil {
		return fmt.Errorf("bring up loopback: %w", err)
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return err
	}
	return unix.Exec(self, os.Args, os.Environ())
}
