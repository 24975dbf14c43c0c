// Package process loads plugins that are programs, in any language, and speak the plugin protocol on their standard streams.
package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/remote"
	"github.com/chela-gateway/chela/internal/remote/protocol"
	"github.com/chela-gateway/chela/internal/rpc"
	"github.com/chela-gateway/chela/internal/sandbox"
	"github.com/chela-gateway/chela/plugin"
)

const memoName = "last-load.json"

// Format is the [host.Format].
type Format struct{}

// Name implements [host.Format].
func (Format) Name() string { return "process" }

// code is a program, with the digest of its whole folder, since nothing tells which files a program reads.
type code struct {
	launch
	digest string
}

// Build implements [host.Format].
func (Format) Build(_ context.Context, spec host.Spec) (host.Code, error) {
	if running, ok := spec.Running.(*version); ok && !spec.FilesChanged {
		return running.code, nil
	}
	run, err := readLaunch(spec.Entries[0])
	if err != nil {
		return nil, err
	}
	if err := run.check(spec); err != nil {
		return nil, fmt.Errorf("%s: %w", spec.Entries[0], err)
	}
	digest, err := spec.FolderDigest()
	return code{run, digest}, err
}

// check explains the usual faults of a program that is in the plugin's folder.
func (l launch) check(spec host.Spec) error {
	for i, word := range l.argv {
		// The arguments of its own program may well name files in its private folder.
		isScript := i == 1 && !home.Contains(spec.Dir, l.argv[0])
		if info, err := os.Stat(filepath.Join(spec.Dir, word)); err == nil && info.Mode().IsRegular() && filepath.IsLocal(word) && (i == 0 || isScript) {
			return fmt.Errorf("its command has %q, but does not start in the plugin's folder; write %q", word, "./"+word)
		}
	}
	if len(l.argv) == 0 || !filepath.IsAbs(l.argv[0]) || !home.Contains(spec.Dir, l.argv[0]) {
		return nil
	}
	info, err := os.Stat(l.argv[0])
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("its command, %s, does not exist; build it first", l.argv[0])
	case err == nil && runtime.GOOS != "windows" && info.Mode()&0o111 == 0:
		return fmt.Errorf("its command, %s, is not executable; run `chmod +x` on it and reload the plugin, or put its interpreter before it", l.argv[0])
	}
	return err
}

func (c code) Digest() string                { return c.digest }
func (c code) Needs() grant.Set              { return c.needs }
func (c code) Engine() (name, reason string) { return "", "" }

// A memo lets a plugin be listed and offered without running.
type memo struct {
	// Key is a digest of all that register could see.
	Key          string
	Registration *remote.Registration
}

func (c code) Load(spec host.Spec) (plugin.Plugin, error) {
	hello := remote.Hello{
		Protocol: protocol.Version, ID: spec.ID, Name: spec.Name, Version: spec.Version, Description: spec.Description, RootDir: spec.Dir, Config: spec.Config,
	}
	next := &version{code: c, skills: spec.Skills, key: host.Digest([]any{c.digest, hello, spec.Confinement.Key})}
	running, _ := spec.Running.(*version)
	spec.Running = nil
	if running != nil && !spec.Force && running.key == next.key {
		return running, nil
	}
	if len(c.argv) == 0 {
		next.worker = idle(spec.ID)
		return next, nil
	}
	var last memo
	if spec.Force || !spec.Recall(memoName, &last) || last.Key != next.key || last.Registration == nil || last.Registration.UsedServices && spec.Serving {
		last.Registration = nil
	}
	if last.Registration == nil && !spec.Probe {
		return nil, host.ErrNotProbed
	}
	next.worker = remote.New(remote.Options{
		Hello:          hello,
		Program:        program{c.argv, spec.Confinement},
		Log:            spec.Log,
		Known:          last.Registration,
		Learned:        func(registration *remote.Registration) { spec.Remember(memoName, memo{next.key, registration}) },
		Changed:        spec.Reregister,
		Mask:           spec.Redactor.Text,
		MissedVariable: func(string) string { return "" },
		Workspaces:     spec.Confinement.Workspaces,
		Serving:        spec.Serving,
		StayUp:         running != nil && running.Awake(),
	})
	return next, nil
}

type worker interface {
	plugin.Plugin
	host.Supervised
	Awake() bool
}

// A version is a plugin with one code and config.
type version struct {
	worker
	code   code
	skills []plugin.Skill
	key    string
}

// Register adds the manifest's skills to what the program registers.
func (v *version) Register(api plugin.API) error {
	for _, skill := range v.skills {
		api.RegisterSkill(skill)
	}
	return v.worker.Register(api)
}

// idle is the id of a plugin that has no code.
type idle string

func (id idle) ID() string             { return string(id) }
func (idle) Register(plugin.API) error { return nil }
func (idle) Close() error              { return nil }
func (idle) Health() error             { return nil }
func (idle) Awake() bool               { return false }

// program is a [remote.Program].
type program struct {
	argv        []string
	confinement *host.Confinement
}

func (p program) Start(ctx context.Context) (remote.Process, error) {
	return remote.StartPiped(ctx, func(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (*sandbox.Process, error) {
		launch := host.Launch{
			Argv: p.argv, Env: map[string]string{protocol.Variable: strconv.Itoa(protocol.Version)}, NoExec: !p.confinement.Exec,
			Stdin: stdin, Stdout: stdout, Stderr: stderr,
		}
		if p.argv[0] == "node" {
			if err := p.confinement.LendNode(ctx, &launch); err != nil {
				return nil, err
			}
		}
		return p.confinement.Start(ctx, launch)
	})
}

// Services are none, since a program does its own I/O.
func (program) Services() (map[string]rpc.Handler, func()) { return nil, func() {} }

func (program) Explain(message string) string { return strings.TrimRight(message, "\n") }
