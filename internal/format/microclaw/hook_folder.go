package microclaw

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/format/shellscript"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	hookFile        = "HOOK.md"
	defaultPriority = 100
	defaultHookMS   = 1500
	shortestHookMS  = 10
	longestHookMS   = 120_000
	// startAllowance is for the sandbox to start, which a hook's author did not reckon with.
	startAllowance = 500 * time.Millisecond

	limitsSchema = `{"type": "object", "additionalProperties": false, "properties": {
		"max_input_bytes": {"type": "integer", "minimum": 1, "default": 131072},
		"max_output_bytes": {"type": "integer", "minimum": 1, "default": 65536}}}`
)

// A hookFolder is the [host.Code] of a HOOK.md that names a command.
type hookFolder struct {
	Name        skill.Text `json:"name"`
	Description skill.Text `json:"description"`
	Events      skill.List `json:"events"`
	Command     skill.Text `json:"command"`
	Enabled     skill.Flag `json:"enabled"`
	TimeoutMS   int        `json:"timeout_ms"`
	Priority    int        `json:"priority"`

	dir, file, digest string
	warnings, faults  []string
}

func readHookHeader(dir string) (config.Tree, error) {
	document, err := skill.ReadFile(dir, hookFile)
	if err != nil {
		return nil, err
	}
	header, _, err := skill.Split(filepath.Join(dir, hookFile), document)
	return header, err
}

// isHookFolder tells this dialect from OpenClaw's, which has no command. A mistyped key still counts.
func isHookFolder(dir string, entries []os.DirEntry) bool {
	if !slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.EqualFold(entry.Name(), hookFile) }) {
		return false
	}
	header, _ := readHookHeader(dir)
	return header["command"] != nil || header["metadata"] == nil && text.Suggest("command", slices.Collect(maps.Keys(header))) != ""
}

// readHookFolder returns what it could learn beside an error.
func readHookFolder(dir string) (*hookFolder, error) {
	f := &hookFolder{dir: dir, file: filepath.Join(dir, hookFile), TimeoutMS: defaultHookMS, Priority: defaultPriority}
	header, err := readHookHeader(dir)
	if err != nil {
		return f, err
	}
	f.digest = host.Digest(header)
	if f.warnings, err = config.Decode(header, f); err != nil {
		return f, fmt.Errorf("%s: %w", f.file, err)
	}
	var known skill.List
	for _, name := range f.Events {
		if i := slices.IndexFunc(eventNames, func(ours string) bool { return strings.EqualFold(ours, name) }); i < 0 {
			f.faults = append(f.faults, fmt.Sprintf("there is no event %q%s", name, text.Suggest(name, eventNames)))
		} else if !slices.Contains(known, eventNames[i]) {
			known = append(known, eventNames[i])
		}
	}
	if f.Events = known; len(known) == 0 || strings.TrimSpace(string(f.Command)) == "" {
		return f, fmt.Errorf("%s: %s", f.file, strings.Join(append(slices.Concat(f.warnings, f.faults), "its header needs a command, and events from: "+strings.Join(eventNames, ", ")), "; "))
	}
	return f, nil
}

func (f *hookFolder) name() string {
	return cmp.Or(strings.TrimSpace(string(f.Name)), filepath.Base(f.dir))
}

func (f *hookFolder) describe() host.Manifest {
	described := host.Manifest{
		ID: host.IDFor(f.name()), Name: f.name(), Description: string(f.Description),
		ConfigSchema: json.RawMessage(limitsSchema), WhenPlaced: grant.Set{grant.Conversation},
	}
	if !f.Enabled.Or(true) {
		described.Off = f.file + " has enabled: false"
	}
	return described
}

func (f *hookFolder) Digest() string                { return f.digest }
func (f *hookFolder) Engine() (name, reason string) { return "", "" }

func (f *hookFolder) Needs() grant.Set {
	needs := grant.NewSet(grant.Set{grant.Conversation, grant.Exec}, networkNeeds(string(f.Command)))
	for _, name := range f.usedFiles() {
		source, _ := skill.ReadFile(f.dir, name) // What is no script needs nothing.
		needs = grant.NewSet(needs, networkNeeds(source))
	}
	return needs
}

// usedFiles are those of its folder that its command names.
func (f *hookFolder) usedFiles() (names []string) {
	entries, _ := os.ReadDir(f.dir)
	for _, entry := range entries {
		if strings.Contains(string(f.Command), entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (f *hookFolder) Load(spec host.Spec) (plugin.Plugin, error) {
	h := &commandHook{hookFolder: f, id: spec.ID, confinement: spec.Confinement}
	return h, json.Unmarshal(spec.Config, &h.limits)
}

// A commandHook is a hook folder under its grants.
type commandHook struct {
	*hookFolder
	id          string
	confinement *host.Confinement
	limits      struct {
		Input  int `json:"max_input_bytes"`
		Output int `json:"max_output_bytes"`
	}
}

func (h *commandHook) ID() string   { return h.id }
func (h *commandHook) Close() error { return nil }

func (h *commandHook) timeout() time.Duration {
	return time.Duration(min(max(h.TimeoutMS, shortestHookMS), longestHookMS)) * time.Millisecond
}

func (h *commandHook) Register(api plugin.API) error {
	for _, warning := range h.warnings {
		api.Warn(h.file + ": " + warning)
	}
	for _, fault := range h.faults {
		api.Fault(h.file + ": " + fault)
	}
	for _, name := range h.usedFiles() {
		if err := shellscript.Check(h.dir, name); err != nil {
			api.Fault(err.Error())
		}
	}
	for _, name := range h.Events {
		mapping := mappingOf(name)
		api.AddHook(plugin.Hook{
			Event: mapping.event, Name: name, Timeout: h.timeout() + hook.DefaultTimeout,
			Priority: defaultPriority - max(h.Priority, math.MinInt32), // In this dialect the lowest runs first.
			Run: func(ctx context.Context, event *plugin.Event) error {
				printed, err := h.run(ctx, name, mapping.payload(name, event))
				var v verdict
				if err == nil && mapping.apply != nil {
					v, err = parseVerdict(printed)
				}
				if err != nil {
					return fmt.Errorf("%s: %w", h.file, err)
				} else if v.Action == "" || v.Action == allow {
					return nil
				}
				return mapping.apply(event, v)
			},
		})
	}
	return nil
}

// run fails for whatever keeps the command from giving its verdict, and so a guard then denies.
func (h *commandHook) run(ctx context.Context, event string, payload []byte) (string, error) {
	if !h.confinement.Exec && !h.confinement.Host {
		return "", h.confinement.Deny("run its command", grant.Exec)
	} else if len(payload) > h.limits.Input {
		return "", h.overLimit("input", h.limits.Input)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, h.timeout()+startAllowance, fmt.Errorf("its command timed out after %s (timeout_ms sets the limit)", h.timeout()))
	defer cancel()
	output, err := h.confinement.Run(ctx, host.Launch{
		Argv: []string{"/bin/sh", "-c", string(h.Command)}, Dir: h.dir, Stdin: bytes.NewReader(payload),
		Env: map[string]string{"MICROCLAW_HOOK_EVENT": event, "MICROCLAW_HOOK_NAME": h.name(), "PWD": h.dir},
	})
	switch {
	case err != nil:
		return "", err
	case output.Code != 0:
		return "", exitError(output)
	case len(output.Stdout) > h.limits.Output:
		return "", h.overLimit("output", h.limits.Output)
	}
	return output.Stdout, nil
}

func (h *commandHook) overLimit(stream string, limit int) error {
	return fmt.Errorf("its %s is over %d bytes; to raise that, run `chela plugins config %s max_%[1]s_bytes=N`", stream, limit, h.id)
}
