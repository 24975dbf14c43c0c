// Package git fetches files from a repository that nobody vouches for. It runs
// the system's git with no hooks, prompts, filters, submodules or user config.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/chela-gateway/chela/internal/egress"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	maxRepositoryBytes = 1 << 30
	fetchedRef         = "refs/fetched"
	// asStored overrides a repository's own attributes, which could change its files on the way out.
	asStored = "* -text -eol -filter -ident -working-tree-encoding\n"
)

var (
	commitPattern = text.Pattern(`^[0-9a-fA-F]{40}$`)
	shortCommit   = text.Pattern(`^[0-9a-fA-F]{7,39}$`)
	refPattern    = text.Pattern(`^[\pL\pN_][\pL\pN_./+@-]{0,255}$`)

	settings = []string{
		"core.hooksPath=" + os.DevNull, "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false",
		"http.lowSpeedLimit=1", "http.lowSpeedTime=60",
	}
	// inherited are what git needs to find its programs, a private CA and the SSH agent.
	inherited = []string{"PATH", "SYSTEMROOT", "SSH_AUTH_SOCK", "GIT_SSL_CAINFO"}
)

// IsCommit reports whether a ref is a commit's full name, which nobody can move.
func IsCommit(ref string) bool { return commitPattern().MatchString(ref) }

// CheckRef refuses what git could take for an option, a refspec or a pattern. Empty is the default branch.
func CheckRef(ref string) error {
	if ref != "" && (!refPattern().MatchString(ref) || strings.Contains(ref, "..")) {
		return fmt.Errorf("%q is not a branch, a tag or a commit", text.Shorten(ref, 100))
	}
	return nil
}

// A Repository is the folder of a bare one, which [Repository.Fetch] makes if need be.
type Repository string

// A Remote is what to fetch.
type Remote struct {
	// URL is https, http, ssh, file or user@host:path.
	URL, Ref string
	// Guard makes the connections of HTTP, redirected ones too.
	Guard *egress.Guard
}

// Fetch gets one commit, without its history, and returns its name.
func (r Repository) Fetch(ctx context.Context, remote Remote) (commit string, err error) {
	if err := cmp.Or(CheckRef(remote.Ref), os.MkdirAll(string(r), 0o700)); err != nil {
		return "", err
	}
	lock := flock.New(r.path("fetch.lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()
	if err := r.create(ctx); err != nil {
		return "", err
	}
	if pinned := strings.ToLower(remote.Ref); IsCommit(pinned) {
		if commit, err = r.commitOf(ctx, pinned); err == nil {
			return commit, nil
		}
	}
	if err := r.download(ctx, remote); err != nil {
		return "", explain(remote, err)
	}
	if commit, err = r.commitOf(ctx, fetchedRef); err == nil && IsCommit(remote.Ref) && !strings.EqualFold(commit, remote.Ref) {
		return "", fmt.Errorf("it gave the commit %s in place of %s", commit, remote.Ref)
	}
	return commit, err
}

func (r Repository) path(name string) string { return filepath.Join(string(r), name) }

func (r Repository) create(ctx context.Context) error {
	// With our own lock held, these can only be left from a fetch that was killed.
	_, _ = os.Remove(r.path("shallow.lock")), os.Remove(r.path(fetchedRef+".lock"))
	attributes := r.path("info/attributes")
	if _, err := os.Stat(attributes); err == nil {
		return nil
	}
	if _, err := output(ctx, r.command(ctx, "init", "--quiet", "--bare", "--template=")); err != nil {
		return err
	}
	return home.WriteFile(attributes, []byte(asStored))
}

func (r Repository) commitOf(ctx context.Context, ref string) (string, error) {
	name, err := output(ctx, r.command(ctx, "rev-parse", "--verify", "--end-of-options", ref+"^{commit}"))
	return strings.TrimSpace(string(name)), err
}

func (r Repository) download(ctx context.Context, remote Remote) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	// git shows only the status with which a proxy refused it.
	guard := &egress.Guard{Policy: remote.Guard.Policy, Upstream: remote.Guard.Upstream, Deny: func(denial egress.Denial) error {
		stop(remote.Guard.Deny(denial))
		return context.Cause(ctx)
	}}
	defer guard.Transport().CloseIdleConnections()
	proxy := &http.Server{Handler: guard.Proxy(), BaseContext: func(net.Listener) context.Context { return ctx }, ReadHeaderTimeout: time.Minute}
	go proxy.Serve(listener) //nolint:errcheck // It ends only by Close.
	defer proxy.Close()
	go r.limitGrowth(ctx, stop)

	_, err = output(ctx, r.command(ctx, "-c", "http.proxy=http://"+listener.Addr().String(),
		"fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", remote.URL, "+"+cmp.Or(remote.Ref, "HEAD")+":"+fetchedRef))
	return err
}

func (r Repository) limitGrowth(ctx context.Context, stop context.CancelCauseFunc) {
	for before, ticks := r.size(), time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if r.size()-before > maxRepositoryBytes {
				stop(fmt.Errorf("the download is over the limit of %d MiB", maxRepositoryBytes>>20))
			}
		}
	}
}

func (r Repository) size() (total int64) {
	_ = filepath.WalkDir(string(r), func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil { // git moves its files meanwhile.
			total += info.Size()
		}
		return nil
	})
	return total
}

func explain(remote Remote, err error) error {
	switch said := err.Error(); {
	case strings.Contains(said, "could not read Username"):
		return errors.New("there is no such repository, or it is private; for a private one, give its SSH address, or clone it and install the folder")
	case strings.Contains(said, "couldn't find remote ref") && shortCommit().MatchString(remote.Ref):
		return fmt.Errorf("it has no branch or tag %s; to name a commit, give all 40 digits", remote.Ref)
	case strings.Contains(said, "couldn't find remote ref") && remote.Ref != "":
		return fmt.Errorf("it has no branch or tag %s", remote.Ref)
	case strings.Contains(said, "does not appear to be a git repository"):
		return errors.New("there is no git repository at that address")
	case strings.Contains(said, "response 502"), strings.Contains(said, "returned error: 502"):
		// That is how git reports that the proxy which guards it could not connect.
		return fmt.Errorf("its server could not be reached; check the address, this machine's network, and any HTTPS_PROXY (%w)", err)
	case strings.Contains(said, "not our ref"):
		return fmt.Errorf("it has no commit %s", remote.Ref)
	}
	return err
}

func (r Repository) command(ctx context.Context, args ...string) *exec.Cmd {
	var argv []string
	for _, setting := range settings {
		argv = append(argv, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, "git", append(argv, args...)...)
	cmd.Dir, cmd.WaitDelay = string(r), time.Second
	cmd.Env = []string{
		"GIT_DIR=" + string(r), "HOME=" + r.path("no-home"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "LC_ALL=C",
		"GIT_TERMINAL_PROMPT=0", "GIT_SSH_COMMAND=ssh -o BatchMode=yes", "GIT_ALLOW_PROTOCOL=https:http:ssh:file", "GIT_LITERAL_PATHSPECS=1",
	}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	return cmd
}

func output(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	printed, err := cmd.Output()
	if err == nil {
		return printed, nil
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = fmt.Errorf("git: %s", text.Shorten(string(bytes.Join(bytes.Fields(exit.Stderr), []byte(" "))), 1000))
	} else if errors.Is(err, exec.ErrNotFound) {
		err = errors.New("git is not on PATH; install it, or download an archive of the repository and install that")
	}
	return nil, cmp.Or(context.Cause(ctx), err)
}
