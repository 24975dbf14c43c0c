package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/egress"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/sandbox"
)

// maxOutputBytes is what [Confinement.Run] keeps of each stream. A program that writes more is ended.
const maxOutputBytes = 16 << 20

// A Launch is a program that a format runs for a plugin, under that plugin's grants.
type Launch struct {
	Argv []string
	// Env is set over the plugin's environment.
	Env map[string]string
	// Dir is where it starts. The default is the plugin's working folder.
	Dir string
	// Read and Write are absolute paths that it gets beyond the grants.
	Read, Write []string
	// NoExec keeps it from starting other programs.
	NoExec bool
	// OnHost runs it with no sandbox, whatever the grants. Its environment is still clean.
	OnHost bool

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Output is what a program left when it ended.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Start runs a program until it ends, is killed, or ctx ends.
func (c *Confinement) Start(ctx context.Context, launch Launch) (*sandbox.Process, error) {
	if err := c.furnished(); err != nil {
		return nil, err
	}
	return c.start(ctx, c.specFor(launch))
}

// Run waits for a program, and gathers its output in place of the launch's streams. An exit code is not an error.
func (c *Confinement) Run(ctx context.Context, launch Launch) (Output, error) {
	if err := c.furnished(); err != nil {
		return Output{}, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout, stderr := &cappedBuffer{stop: stop}, &cappedBuffer{stop: stop}
	launch.Stdout, launch.Stderr = stdout, stderr
	code, err := c.complete(ctx, c.specFor(launch))
	return Output{stdout.kept.String(), stderr.kept.String(), code}, cmp.Or(err, stdout.overflow, stderr.overflow)
}

// LendNode lets a launch use the owner's Node, wherever that is installed. A PATH of the launch's own stands.
func (c *Confinement) LendNode(ctx context.Context, launch *Launch) error {
	node, readable, preload, err := c.findNode(ctx)
	if node == "" || err != nil {
		return err
	}
	launch.Read = slices.Concat(launch.Read, readable)
	launch.Env["PATH"] = cmp.Or(launch.Env["PATH"], filepath.Dir(node)+string(filepath.ListSeparator)+c.Env["PATH"])
	if !c.Host {
		launch.Env["NODE_OPTIONS"] = strings.TrimSpace("--require " + strconv.Quote(preload) + " " + cmp.Or(launch.Env["NODE_OPTIONS"], c.Env["NODE_OPTIONS"]))
	}
	return nil
}

func (c *Confinement) specFor(launch Launch) sandbox.Spec {
	access := c.Access
	access.Env = maps.Clone(access.Env)
	maps.Copy(access.Env, launch.Env)
	access.Read, access.Write = slices.Concat(access.Read, launch.Read), slices.Concat(access.Write, launch.Write)
	spec := access.Sandbox()
	spec.Argv, spec.Dir, spec.Host = launch.Argv, cmp.Or(launch.Dir, spec.Dir), spec.Host || launch.OnHost
	spec.NoExec = launch.NoExec && !spec.Host
	spec.Stdin, spec.Stdout, spec.Stderr = launch.Stdin, launch.Stdout, launch.Stderr
	return spec
}

func (c *Confinement) start(ctx context.Context, spec sandbox.Spec) (*sandbox.Process, error) {
	if c.checkCode != nil {
		if err := c.checkCode(); err != nil {
			return nil, err
		}
	}
	process, err := sandbox.Start(ctx, spec)
	if errors.Is(err, sandbox.ErrUnavailable) {
		return nil, fmt.Errorf("%w; %w", err, c.Deny("run programs with no sandbox", grant.Host))
	}
	return process, err
}

// complete runs a program to its end, and adds its refused connections to its stderr, as few programs show why a proxy refused them.
func (c *Confinement) complete(ctx context.Context, spec sandbox.Spec) (int, error) {
	denials := &warningList{}
	spec.Network = &egress.Guard{Policy: c.Network.Policy, Deny: func(d egress.Denial) error {
		denial := c.Network.Deny(d)
		denials.add(denial.Error())
		return denial
	}}
	process, err := c.start(ctx, spec)
	if err != nil {
		return 0, err
	}
	code, err := process.Wait()
	for _, denial := range denials.all() {
		_, _ = fmt.Fprintf(cmp.Or(spec.Stderr, io.Discard), "\n[%s]\n", denial)
	}
	return code, err
}

type cappedBuffer struct {
	kept     bytes.Buffer
	stop     context.CancelCauseFunc
	overflow error
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	room := maxOutputBytes - b.kept.Len()
	if len(data) > room {
		b.overflow = fmt.Errorf("it wrote over %d MiB", maxOutputBytes>>20)
		b.stop(b.overflow)
	}
	b.kept.Write(data[:min(len(data), room)])
	return len(data), nil
}
