//go:build unix

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/chela-gateway/chela/internal/footprint"
)

// Main is the launcher process. It returns when the program and all that it started are gone.
func Main() error {
	gateway, err := unixConn(gatewayFD)
	if err != nil {
		return fmt.Errorf("%s is started by the gateway, not by hand: %w", Role, err)
	}
	var p plan
	if err := json.NewDecoder(gateway).Decode(&p); err != nil {
		return err
	}
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, syscall.SIGCHLD, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	prog := &program{plan: p}
	defer prog.removeTemp()
	if err := prog.start(); err != nil {
		return notice{Error: err.Error()}.send(gateway, nil)
	}
	_ = notice{}.send(gateway, prog.proxy) // If the gateway is dead, the read below says so.
	debug.SetGCPercent(100)
	footprint.SettleSoon()
	// The program's peers must see the end when it closes these.
	os.Stdin.Close()
	os.Stdout.Close()

	hangUp := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, gateway)
		close(hangUp)
	}()
	var ended notice
	if prog.pid != 0 {
		ended = prog.await(signals, hangUp)
		prog.endTree()
	}
	_ = ended.send(gateway, nil) // The gateway may be dead.
	return nil
}

// await reaps children until the program exits, or must be ended.
func (p *program) await(signals <-chan os.Signal, hangUp <-chan struct{}) notice {
	const killed = 128 + int(syscall.SIGKILL)
	for {
		select {
		case received := <-signals:
			if received != syscall.SIGCHLD {
				return notice{Code: killed}
			}
			if code, exited, _ := reap(p.pid); exited {
				return notice{Code: code}
			}
		case limit := <-p.overLimit:
			return notice{Code: killed, Limit: limit}
		case <-hangUp:
			return notice{Code: killed}
		}
	}
}

// reap collects the children that have ended, and tells whether pid was among them and whether any remain.
func reap(pid int) (code int, exited, more bool) {
	for {
		var status syscall.WaitStatus
		child, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if child <= 0 {
			return code, exited, !errors.Is(err, syscall.ECHILD)
		}
		if child == pid {
			code, exited = status.ExitStatus(), true
			if status.Signaled() {
				code = 128 + int(status.Signal())
			}
		}
	}
}
