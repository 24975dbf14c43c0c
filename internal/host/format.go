package host

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/plugin"
)

var (
	// ErrNotThisFormat is how a [Format] passes over a path.
	ErrNotThisFormat = errors.New("not a plugin of this format")
	// ErrNotProbed is how a [Format] declines to run code that [Spec.Probe] does not allow.
	ErrNotProbed = errors.New("its code has not run yet")
	// ErrStarting is wrapped by the health of a [SlowStarter] that is not ready yet.
	ErrStarting = errors.New("is still starting")
)

// A Format turns one kind of foreign plugin into a [plugin.Plugin]. Past it,
// nothing knows the kind.
type Format interface {
	Name() string
	// Read describes the plugin at a path without running any of it. Beside an
	// error it returns what it could learn.
	Read(path string) (Manifest, error)
	// Build prepares the plugin's code, without running any of it. The spec has no config or confinement yet.
	Build(ctx context.Context, spec Spec) (Code, error)
}

// Code is a plugin that is built.
type Code interface {
	// Digest covers the files that were built.
	Digest() string
	// Engine says what will run it and why, where a format has a choice.
	Engine() (name, reason string)
	// Needs are the grants that it looks like needing.
	Needs() grant.Set
	// Load makes a plugin that does nothing until it is registered. It returns
	// [Spec.Running] if that is still up to date.
	Load(spec Spec) (plugin.Plugin, error)
}

// Manifest is what a plugin says of itself.
type Manifest struct {
	ID, Name, Version, Description string
	// Engine says what runs it, where a format has a choice.
	Engine string
	// Kind, such as "memory", may mark it as one of a kind of which only one runs.
	Kind string
	// Channels are the ids of those that it will register.
	Channels []string
	Skills   []plugin.Skill
	// Entries are the files that its code starts from.
	Entries      []string
	ConfigSchema json.RawMessage
	// HasHiddenFiles has the files whose names start with a dot watched too.
	HasHiddenFiles bool
	// Sensitive lists the config keys that hold secrets, with dots between levels.
	Sensitive []string
	Hints     map[string]Hint
	// WhenPlaced are the needs that are met with no question if the owner put the plugin where it is.
	WhenPlaced grant.Set
	// Requires keeps it disabled on a machine that lacks something.
	Requires plugin.Requirements
	// Off, if set, says why it stays disabled until the owner enables it.
	Off string
	// Faults are warnings too, of parts that are lost to a mistake in the plugin.
	Warnings, Faults []string
}

// Spec is all that a [Format] gets to load a plugin with.
type Spec struct {
	Manifest
	// Dir is the plugin's folder, with links resolved.
	Dir string
	// CacheDir is the plugin's own, and may be emptied while it is not loaded.
	CacheDir string
	// Config is valid, and has its defaults.
	Config      json.RawMessage
	Confinement *Confinement
	// Approved has the digest of each [Item] that may run, by its name.
	Approved map[string]string
	// HostConfig is the gateway's config as this plugin may see it.
	HostConfig config.Tree
	// WantEngine is the owner's choice of engine, and NodePath of Node, if they made one.
	WantEngine, NodePath string
	// SampleCaller stands for a conversation where none exists yet.
	SampleCaller plugin.Caller
	Log          *slog.Logger
	Redactor     *redact.Set

	// Running is the version in use, if any. A new version that keeps the spec must clear it, or none is ever freed.
	Running plugin.Plugin
	// FilesChanged is false if Dir is known to be as Running found it.
	FilesChanged bool
	// Force starts afresh, whatever is running or cached.
	Force bool
	// Probe allows running the plugin to learn what it registers.
	Probe bool
	// Trial is true for a validation or an install, which may refuse what a load would only warn of.
	Trial bool
	// Serving is true in a gateway, where a plugin's background work should run.
	Serving bool
	// Reregister has the host call Register again, for a plugin whose offer changed.
	Reregister func()
}

// A SlowStarter goes on starting after Register, so that no chat waits for it, and then has itself registered again.
type SlowStarter interface {
	// Await returns once that is done, or is not worth waiting for.
	Await(ctx context.Context)
}

// Supervised is a plugin that can break after it has loaded.
type Supervised interface {
	// Health is nil unless the plugin has been given up on.
	Health() error
}
