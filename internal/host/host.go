// Package host finds plugins, loads and reloads them, and is the one way to
// reach what they register.
package host

import (
	"context"
	"encoding/json"
	"log/slog"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/part"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/trace"
	"github.com/chela-gateway/chela/internal/watch"
	"github.com/chela-gateway/chela/plugin"
)

// settleDelay gathers the several writes of one save.
const settleDelay = 15 * time.Millisecond

// Options are what stays the same while a host lives.
type Options struct {
	Home    home.Dir
	Formats []Format
	// Bundled are Chela's own plugins, and Compiled those of a custom build.
	Bundled, Compiled []plugin.Plugin
	// Serving makes this a gateway's host: it watches files, probes new plugins
	// and runs services. Otherwise it runs plugin code only when asked to.
	Serving  bool
	Reserved Reserved
	Agents   Agents
	// LendNode finds Node for a plugin's programs, with what they must be able to read and to preload.
	LendNode func(ctx context.Context, chosen string) (node string, readable []string, preload string, err error)
	// Speak reads text aloud.
	Speak func(ctx context.Context, request plugin.SpeechRequest) (plugin.Speech, error)
	// SaveConfig stores keys of a plugin's own config.
	SaveConfig func(pluginID string, changes json.RawMessage) error
	Chats      Chats
	// Ask returns nil once the owner has approved a call.
	Ask func(ctx context.Context, call plugin.ToolCall, reason string, limit time.Duration) error
	// Jobs carries out an order about a plugin's own cron jobs.
	Jobs func(ctx context.Context, pluginID string, order plugin.JobOrder) (any, error)
	// Notify tells the owner, in a plugin's name.
	Notify func(source, title, text string)
	// Changed hears that what the plugins offer may have changed. It must not block.
	Changed func()
	// SignedInToGoogle reports whether the grant google has anything to give.
	SignedInToGoogle func() bool
	// Audit records an entry about a plugin.
	Audit func(kind, pluginID, detail string)

	Secrets  Secrets
	Redactor *redact.Set
	Arrivals Arrivals
	Log      *slog.Logger
	Traces   trace.Sink
}

// Reserved tells the names that belong to the gateway.
type Reserved struct {
	Command, Method, Path, CLI, Provider func(name string) bool
}

// Secrets is the vault.
type Secrets interface {
	// Scope returns one plugin's secrets by name.
	Scope(pluginID string) map[string]string
	// Getenv returns one of the owner's secrets or variables.
	Getenv(name string) string
}

// Host owns the plugins.
type Host struct {
	options Options
	// homes has the plugins' private folders, with links resolved.
	homes   string
	watcher *watch.Watcher
	// loaders bounds how many plugins load at once.
	loaders    chan struct{}
	background sync.WaitGroup
	services   serviceSet
	// meters count the calls to each plugin, by its id.
	meters sync.Map
	// noticeAllowances has a rate limiter for each plugin that has notified the owner.
	noticeAllowances sync.Map

	config   atomic.Pointer[Config]
	registry atomic.Pointer[registry]
	// audiences has, for each plugin that is not on for all agents, those that it is on for.
	audiences      atomic.Pointer[map[string][]string]
	workspaceParts part.Workspaces
	// settledOnce is set when the plugins found at the start have had their time to load.
	settledOnce atomic.Bool

	mu      sync.Mutex
	slots   map[string]*slot
	order   []*slot
	sources map[string]source
	roots   []string
	shares  shares
	// registeredChannels has, by plugin, the channels that it was seen to register.
	registeredChannels map[string][]string
	arrivals           []arrival
	// changed and publicChanged are what the next rescan acts on. It waits while batches are open.
	changed       changes
	publicChanged bool
	batches       int
	// settling is nil, or closes once the changes seen so far have been acted on.
	settling chan struct{}
	closed   bool
}

// New makes a host with no plugins. [Host.Configure] loads them.
func New(options Options) (*Host, error) {
	h := &Host{options: options, loaders: make(chan struct{}, 2*runtime.NumCPU()), slots: map[string]*slot{}, registeredChannels: map[string][]string{}}
	h.homes = home.RealPath(options.Home.Homes())
	err := options.Arrivals.Arrivals(&h.arrivals)
	if err != nil || !options.Serving {
		return h, err
	}
	h.watcher, err = watch.New(h.fileChanged)
	return h, err
}

// Configure applies a config. Only the plugins that it affects are loaded again, in the background.
func (h *Host) Configure(cfg *Config) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before := h.config.Swap(cfg)
	h.publicChanged = h.publicChanged || before != nil && !reflect.DeepEqual(before.Public, cfg.Public)
	h.rescan()
	h.options.Changed()
}

// Config returns the config in force.
func (h *Host) Config() *Config { return h.config.Load() }

// Batch acts on a change to a path and to the config only when both are made.
func (h *Host) Batch(path string, change func() error) error {
	h.mu.Lock()
	h.batches++
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.batches--
		h.changed = append(h.changed, path)
		h.rescan()
	}()
	return change()
}

// changes are paths that changed. An empty one stands for all.
type changes []string

func (c changes) touches(found source) bool {
	return found.dir != "" && slices.ContainsFunc(c, func(path string) bool {
		return path == "" || path == found.path || path == found.dir || strings.HasPrefix(path, found.dir+string(filepath.Separator))
	})
}

func (h *Host) fileChanged(path string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// Editors' own files change nothing, but approval by digest covers every file.
	if name := filepath.Base(path); path != "" && (strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~")) &&
		!slices.ContainsFunc(h.order, func(s *slot) bool { return s.want.watchesAll() && changes{path}.touches(s.want.source) }) {
		return
	}
	isOurs := slices.Contains(h.roots, filepath.Dir(path)) || slices.Contains(h.roots, path) ||
		slices.ContainsFunc(h.order, func(s *slot) bool { return changes{path}.touches(s.want.source) })
	if !isOurs || slices.Contains(h.changed, path) {
		return
	}
	h.changed = append(h.changed, path)
	if h.settling != nil {
		return
	}
	h.settling = make(chan struct{})
	time.AfterFunc(settleDelay, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.rescan()
		close(h.settling)
		h.settling = nil
	})
}

// rescan brings each slot's wish up to date, and starts work on those whose wish or files changed.
func (h *Host) rescan() {
	if h.closed || h.batches > 0 {
		return
	}
	cfg := h.config.Load()
	found := h.discover(cfg)
	h.sources, h.roots, h.shares = found.remembered, found.roots, h.divide(cfg, found.sources)
	if h.watcher != nil {
		if err := h.watcher.Set("/roots", found.roots...); err != nil {
			h.options.Log.Warn("new plugins will need `chela plugins reload`", "error", err)
		}
	}
	for _, source := range found.sources {
		wanted := h.wantFor(cfg, source, cfg.Plugins.Entries[source.ID], h.options.Secrets.Scope(source.ID), h.shares)
		s := h.slots[source.ID]
		if s == nil {
			s = &slot{id: source.ID, outcome: outcome{status: StatusPending}}
			h.slots[s.id], h.order = s, append(h.order, s)
		}
		filesChanged := h.changed.touches(source) || s.want.dir != source.dir
		if filesChanged || s.gone || s.want.fingerprint != wanted.fingerprint || h.publicChanged && s.live != nil {
			s.want, s.gone = wanted, false
			h.schedule(s, request{filesChanged: filesChanged})
		}
	}
	for _, s := range h.order {
		if _, present := found.byID[s.id]; !present && !s.gone {
			s.gone = true
			h.schedule(s, request{})
		}
	}
	h.noteAudiences()
	h.noteArrivals(found.sources)
	h.changed, h.publicChanged = nil, false
}

// Close stops the services, lets running calls finish and closes every plugin.
func (h *Host) Close() {
	if h.watcher != nil {
		h.watcher.Close()
	}
	h.mu.Lock()
	h.closed = true
	for _, s := range h.order {
		s.gone = true
		if s.attempt != nil {
			s.attempt.cancel()
		}
		h.schedule(s, request{})
	}
	h.mu.Unlock()
	h.background.Wait()
}
