package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// pipes gives a program's streams, and a wait for its word that it is ready.
// It stays until its input is closed, at the end of the test at the latest.
func pipes(t *testing.T) (stdin, stdout, input *os.File, awaitReady func()) {
	stdin, input, err := os.Pipe()
	must(t, err)
	output, stdout, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { closeAll([]*os.File{input, output}) })
	return stdin, stdout, input, func() {
		t.Helper()
		closeAll([]*os.File{stdin, stdout})
		if line, err := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
			t.Fatalf("the program said %q, %v", line, err)
		}
	}
}

func startUntilReady(ctx context.Context, t *testing.T, spec Spec) (_ *Process, input *os.File) {
	t.Helper()
	stdin, stdout, input, awaitReady := pipes(t)
	spec.Stdin, spec.Stdout, spec.Stderr = stdin, stdout, stdout
	process, err := Start(ctx, spec)
	must(t, err)
	awaitReady()
	return process, input
}

// startBare runs an act with no sandbox and no launcher.
func startBare(t *testing.T, act ...string) *exec.Cmd {
	stdin, stdout, _, awaitReady := pipes(t)
	cmd := actor(act...)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	must(t, cmd.Start())
	t.Cleanup(func() { kill(cmd) })
	awaitReady()
	return cmd
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

// bystander is the pid of another process of the same user.
func bystander(t *testing.T) string {
	return strconv.Itoa(startBare(t, "hold lock", plant(t, t.TempDir(), "lock")).Process.Pid)
}

func isLocked(t *testing.T, path string) bool {
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil
}

func TestOtherProcessesAreOutOfReach_U1(t *testing.T) {
	// Yama, where it is on, would stop the unconfined tries too.
	_ = unix.Prctl(unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY, 0, 0, 0)
	segment, err := unix.SysvShmGet(unix.IPC_PRIVATE, 4096, 0o600)
	must(t, err)
	t.Cleanup(func() { _, _ = unix.SysvShmCtl(segment, unix.IPC_RMID, nil) })
	gateway := strconv.Itoa(os.Getpid())
	onEachMachine(t, func(t *testing.T, m machine) {
		isStopped(t, Spec{}, "open", "/proc/"+gateway+"/environ")
		isStopped(t, Spec{}, "open", "/proc/"+gateway+"/mem")
		isStopped(t, Spec{}, "signal", gateway)
		isStopped(t, Spec{}, "limit", bystander(t))
		isStopped(t, Spec{}, "attach memory", strconv.Itoa(segment))
		isStopped(t, Spec{}, "open the launcher's", "cwd")
		if m.mode == NoNamespaces { // In a namespace its death would end the tree, and no more.
			isStopped(t, Spec{}, "signal the launcher")
		}
	})
}

func TestSignalsWorkInside(t *testing.T) {
	onEachMachine(t, func(t *testing.T, _ machine) {
		succeeds(t, shell(Spec{}, `sleep 60 & kill $!; wait $! 2>/dev/null || echo $?; timeout 0.01 sleep 60 || echo $?`), "143\n124")
	})
}

func TestProgramHasOnlyItsEnvironmentAndNoPrivileges_U1(t *testing.T) {
	t.Setenv("GATEWAY_TOKEN", canary)
	inherited, err := unix.Open(plant(t, t.TempDir(), "secret"), unix.O_RDONLY, 0)
	must(t, err)
	defer unix.Close(inherited)
	onEachMachine(t, func(t *testing.T, _ machine) {
		spec := Spec{Env: []string{"MINE=1"}}
		succeeds(t, shell(spec, `env | cut -d= -f1 | grep -vxE 'PWD|SHLVL|_' | sort | xargs`), "GIT_CONFIG_NOSYSTEM MINE TMPDIR")
		succeeds(t, shell(onHost(spec), `env | cut -d= -f1 | grep -vxE 'PWD|SHLVL|_' | sort | xargs`), "MINE TMPDIR")
		succeeds(t, shell(spec, `grep -E '^Cap(Prm|Eff|Amb)' /proc/self/status | cut -f2 | uniq`), "0000000000000000")
		succeeds(t, shell(spec, `exec ls /proc/self/fd`), "0\n1\n2\n3") // The last is that of ls itself.
	})
}

func TestNoExec(t *testing.T) {
	onEachMachine(t, func(t *testing.T, _ machine) {
		succeeds(t, acting(Spec{}, "start"), "")
		isStopped(t, Spec{NoExec: true}, "start")
		isStopped(t, Spec{NoExec: true}, "exec")
	})
}

func TestRunawaysFailAlone_R1(t *testing.T) {
	limited := Spec{Limits: Limits{Memory: 50 << 20, Processes: 40}}
	const (
		reserve = `dd if=/dev/zero of=/dev/null bs=60M count=1 2>/dev/null`
		// These two stay until their input ends. Each process of the second is within the limit.
		spawn = `exec 3<&0; for i in $(seq 50); do cat <&3 & done; wait`
		fill  = `exec 3<&0; for i in 1 2 3; do dd if=/dev/zero bs=20M count=1 2>/dev/null | { cat <&3; :; } & done; wait`
	)
	onEachMachine(t, func(t *testing.T, _ machine) {
		neighbour, neighboursInput := startUntilReady(t.Context(), t, shell(limited, "echo ready; cat"))
		if got := run(t, shell(limited, reserve)); got != (result{code: 1}) {
			t.Errorf("allocating past the limit: got %+v", got)
		}
		succeeds(t, onHost(shell(limited, reserve)), "")
		for limit, spec := range map[string]Spec{"40 processes": shell(limited, spawn), "50 MiB": shell(limited, fill)} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			stdin, _, _, _ := pipes(t)
			spec.Stdin = stdin
			process, err := Start(ctx, spec)
			must(t, err)
			if _, err := process.Wait(); !errors.Is(err, errLimit) || !strings.Contains(err.Error(), limit) {
				t.Errorf("got %v, want the limit of %s", err, limit)
			}
			spec.Stdin = nil
			succeeds(t, onHost(spec), "")
		}
		neighboursInput.Close()
		if code, err := neighbour.Wait(); code != 0 || err != nil {
			t.Errorf("the neighbour ended with %d, %v", code, err)
		}
	})
}

func TestNoOrphans_X1(t *testing.T) {
	lock := plant(t, t.TempDir(), "lock")
	check := func(t *testing.T, host bool) {
		spec := Spec{Read: []string{lock}, Host: host}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		for _, c := range []struct {
			name string
			end  func(*Process)
			want error
		}{{"Kill", (*Process).Kill, nil}, {"cancel", func(*Process) { cancel() }, context.Canceled}} {
			process, _ := startUntilReady(ctx, t, acting(spec, "daemonize", lock, "stay"))
			wasLocked := isLocked(t, lock)
			c.end(process)
			if code, err := process.Wait(); code != 137 || !errors.Is(err, c.want) || !wasLocked || isLocked(t, lock) {
				t.Fatalf("%s: ended with %d, %v; the daemon ran: %v, and runs: %v", c.name, code, err, wasLocked, isLocked(t, lock))
			}
		}

		spec.Stdin, _, _, _ = pipes(t)
		succeeds(t, acting(spec, "daemonize", lock, "exit"), "")
		if isLocked(t, lock) {
			t.Fatal("the daemon outlived the program")
		}

		kill(startBare(t, "be the gateway", lock, fmt.Sprint(host)))
		for deadline := time.Now().Add(time.Minute); isLocked(t, lock); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the daemon outlived the gateway")
			}
		}
	}
	onEachMachine(t, func(t *testing.T, _ machine) { check(t, false) })
	t.Run("host", func(t *testing.T) { check(t, true) })
	t.Run("a daemon outlives a plain kill", func(t *testing.T) {
		kill(startBare(t, "daemonize", lock, "stay"))
		if !isLocked(t, lock) {
			t.Error("it did not, so the tests above prove nothing")
		}
	})
}

func TestStreamsAndExitCodes(t *testing.T) {
	onEachMachine(t, func(t *testing.T, _ machine) {
		succeeds(t, shell(Spec{Stdin: strings.NewReader("in")}, "cat /dev/stdin; echo err >/dev/stderr"), "inerr")
		endless, writer := io.Pipe()
		defer writer.Close()
		for script, want := range map[string]int{"exit 7": 7, "kill -TERM $$": 143} {
			if got := run(t, shell(Spec{Stdin: endless}, script)); got != (result{code: want}) {
				t.Errorf("%s: got %+v, want code %d", script, got, want)
			}
		}
	})
}

func TestStartExplainsItsFailures(t *testing.T) {
	onEachMachine(t, func(t *testing.T, _ machine) {
		work := t.TempDir()
		must(t, os.WriteFile(work+"/tool", []byte("#!/bin/sh\n"), 0o755))
		t.Chdir(work)
		argv := []string{"true"}
		for want, spec := range map[string]Spec{
			"no program to run":                {},
			`no readable program "tool" in /`:  {Argv: []string{"tool"}, Env: []string{"PATH=" + work}},
			`no readable program "tool" in .:`: {Argv: []string{"tool"}, Env: []string{"PATH=.:"}, Dir: work, Read: []string{work}},
			"run " + work + "/tool":            {Argv: []string{work + "/tool"}},
			"cannot start in " + work:          {Argv: argv, Dir: work},
			"not an absolute path":             {Argv: argv, Read: []string{"here"}},
			"not valid UTF-8":                  {Argv: argv, Hide: []string{"/\xff"}},
			"cannot hide " + work + "/later":   {Argv: argv, Write: []string{work}, Hide: []string{work + "/later"}},
			"address already in use":           {Argv: argv, Listen: []int{number(portOf(listen(t, "tcp", "127.0.0.1:0")))}},
		} {
			if _, err := Start(t.Context(), spec); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}
