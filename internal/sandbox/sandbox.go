// Package sandbox runs programs that are not trusted, and confines our own
// helper processes. docs/sandbox.md says what holds, and how.
//
// [Start] runs this program again as a launcher. The launcher confines one of
// its threads, starts the program from it, and stays to make the program's
// connections, watch its limits and end all that it started.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/egress"
)

// Role is the first argument of the launcher process, which must call [Main].
const Role = "__sandbox"

var (
	// ErrUnavailable is wrapped by [Start]'s error where programs cannot be confined.
	ErrUnavailable = errors.New("programs cannot be confined on this machine")
	// errLimit is wrapped by [Process.Wait]'s error when a program was ended for passing its [Limits].
	errLimit = errors.New("stopped at its limit")
)

// A Spec is a program and all that it may use.
type Spec struct {
	// Label says in a list of processes whose it is.
	Label string
	// Argv starts with a path, or a name to find on the PATH of Env. The program must be readable.
	Argv []string
	// Env is the whole environment. TMPDIR and the proxy variables are set over it.
	Env []string
	// Dir is where the program starts. It must be readable; the default is the temp folder.
	Dir string

	// Read and Write are absolute paths. System programs, libraries, certificates,
	// time zones and a private temp folder are always there. A path is left out if
	// it is missing, or passes through a link that the program could have made.
	Read, Write []string
	// Exact are those of Read and Write that are left out if they pass through any link, as another may have made it.
	Exact []string
	// Hide is out of reach even below a Read or Write path, where it must exist.
	// A Read or Write path below a hidden one stays reachable.
	Hide []string
	// NoExec keeps the program from starting others.
	NoExec bool

	// Network makes each connection that leaves the sandbox; nil allows none. The
	// program's own loopback works between its own processes either way.
	Network *egress.Guard
	// Listen has the program's ports that the host can reach on 127.0.0.1.
	Listen []int

	Limits Limits
	// Host runs the program unconfined and unlimited. It still has only Env and leaves no orphans.
	Host bool

	// The streams are as in [exec.Cmd], except that nothing waits for Stdin to end.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// A Process is a program and all that it has started.
type Process struct {
	kill func()
	wait func() (int, error)
}

// Start runs a program. The end of ctx, [Process.Kill], the program's exit and
// the death of this process each end all that it started, daemons included.
func Start(ctx context.Context, spec Spec) (*Process, error) {
	if len(spec.Argv) == 0 {
		return nil, errors.New("no program to run")
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	running, err := start(ctx, spec)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	stop := context.AfterFunc(ctx, running.kill)
	wait := sync.OnceValues(func() (int, error) {
		code, err := running.wait()
		if !stop() && code != 0 {
			err = context.Cause(ctx)
		}
		return code, err
	})
	go wait() //nolint:errcheck // This frees all that the process held; Wait has the result.
	return &Process{kill: running.kill, wait: wait}, nil
}

// Wait returns once every process is gone and the output is written. The code is
// the program's, or 128 plus the signal that ended it. An error is [errLimit], the
// cause of the context's end or a fault of ours, and never the program's own failure.
func (p *Process) Wait() (int, error) { return p.wait() }

// Kill ends every process, without waiting. It is safe to call at any time, and again.
func (p *Process) Kill() { p.kill() }

// patience is how long ending may take before we stop waiting for it.
const patience = 10 * time.Second

// startWithStreams starts cmd on the spec's streams.
func startWithStreams(cmd *exec.Cmd, spec Spec) error {
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = spec.Stdout, spec.Stderr, patience
	if _, isFile := spec.Stdin.(*os.File); isFile || spec.Stdin == nil {
		cmd.Stdin = spec.Stdin
		return cmd.Start()
	}
	// Left to copy the input, cmd.Wait would hang on a reader that never ends.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, spec.Stdin)
		stdin.Close()
	}()
	return nil
}
