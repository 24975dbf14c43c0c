package microclaw

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/sandbox"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	defaultSeconds = 30.0
	maxSeconds     = 24 * 60 * 60
	// maxReplyBytes is what a reply keeps of each stream, and maxQuotedBytes what a message does.
	maxReplyBytes  = 256 << 10
	maxQuotedBytes = 500
)

// A policy says where a command runs.
type policy string

const (
	hostOnly    policy = "host_only"
	sandboxOnly policy = "sandbox_only"
	// dual is the sandbox where there is one, and else the host.
	dual policy = "dual"
)

// run is an entry's command line.
type run struct {
	Command string   `json:"command"`
	Seconds *float64 `json:"timeout_secs"`
	Policy  policy   `json:"execution_policy"`

	script *script
}

// prepare takes the policy of the entry's permissions, which wins.
func (r *run) prepare(permitted policy) (err error) {
	r.Policy = policy(strings.ToLower(strings.TrimSpace(string(cmp.Or(permitted, r.Policy, hostOnly)))))
	if !slices.Contains([]policy{hostOnly, sandboxOnly, dual}, r.Policy) {
		return fmt.Errorf("its execution_policy is %q, but must be %s, %s or %s", r.Policy, hostOnly, sandboxOnly, dual)
	}
	if r.script, err = compile(r.Command, systemShell()); err != nil {
		return fmt.Errorf("in run.command, %w", err)
	}
	return nil
}

// A runner runs one plugin's command lines.
type runner struct{ *host.Confinement }

func (rn runner) run(ctx context.Context, r *run, caller plugin.Caller, given values) (host.Output, error) {
	env, err := r.script.environment(given)
	if err != nil {
		return host.Output{}, err
	}
	confinement, folder, err := rn.place(r.Policy, caller)
	if err != nil {
		return host.Output{}, err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return host.Output{}, err
	}
	env["HOME"], env["PWD"] = folder, folder
	limit := time.Duration(min(max(*cmp.Or(r.Seconds, new(defaultSeconds)), 1), maxSeconds) * float64(time.Second))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it timed out after %s (run.timeout_secs sets the limit)", limit))
	defer cancel()
	return confinement.Run(ctx, host.Launch{Argv: r.script.argv(), Env: env, Dir: folder})
}

// place decides where a command runs. A sandboxed one can write only its own chat's folder of
// the plugin's home, so that nothing that it leaves is ever picked up on the host or in another chat.
func (rn runner) place(wanted policy, caller plugin.Caller) (*host.Confinement, string, error) {
	chat := filepath.Join(folderName(caller.Channel), folderName(caller.ChatID))
	var noSandbox error
	if wanted != hostOnly {
		noSandbox = sandbox.Available()
	}
	switch {
	case wanted == sandboxOnly && noSandbox != nil:
		return nil, "", fmt.Errorf("it is sandbox_only, and %w; `chela doctor` says more", noSandbox)
	case (wanted == hostOnly || noSandbox != nil) && !rn.Host:
		return nil, "", rn.Deny("run commands on the host", grant.Host)
	case wanted == hostOnly || noSandbox != nil:
		return rn.Confinement, filepath.Join(rn.Home, "host", chat), nil
	case !rn.Exec:
		return nil, "", rn.Deny("run commands", grant.Exec)
	}
	confined, folder := *rn.WithoutHost(), filepath.Join(rn.Home, "sandbox", chat)
	confined.Write = append(slices.DeleteFunc(slices.Clone(confined.Write), func(path string) bool { return path == rn.Home }), folder)
	return &confined, folder, nil
}

// folderName gives each id, which a chat service chose, a harmless name of its own.
func folderName(id string) string {
	const longest = 100
	name := strings.ReplaceAll(url.QueryEscape(id), ".", "%2E")
	if name == "" || len(name) > longest {
		return "=" + host.Digest(id)
	}
	return name
}

func trimEnd(output string) string {
	return text.Shorten(strings.TrimRightFunc(output, unicode.IsSpace), maxReplyBytes)
}

func exitError(output host.Output) error {
	said := text.Shorten(strings.TrimSpace(output.Stderr), maxQuotedBytes)
	return errors.New(strings.TrimSuffix(fmt.Sprintf("its command ended with exit code %d: %s", output.Code, said), ": "))
}

func describeOutput(output host.Output) string {
	described := trimEnd(output.Stdout)
	if stderr := trimEnd(output.Stderr); stderr != "" {
		described = strings.TrimPrefix(described+"\n\nSTDERR:\n"+stderr, "\n\n")
	}
	return cmp.Or(described, fmt.Sprintf("Command completed with exit code %d", output.Code))
}
