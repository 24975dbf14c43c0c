package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	// patience is how long others wait for a load before they go on without it.
	patience = 5 * time.Second
	// supersededGrace lets a healthy load finish when a newer edit has arrived.
	supersededGrace = time.Second
	closeTimeout    = 5 * time.Second
)

// A slot follows one plugin id. Its fields are guarded by the host's lock, and
// at most one goroutine at a time works on it.
type slot struct {
	id   string
	want want
	gone bool
	// probe is set once someone has asked for the plugin's code to run.
	probe bool

	outcome
	// unwatched says why edits are not noticed, if they are not.
	unwatched error

	next    *request
	attempt *attempt
}

// A request is the reasons, beyond its wish, to look at a slot again.
type request struct{ filesChanged, force, reregister bool }

// An attempt lasts until a slot has no more requests.
type attempt struct {
	cancel context.CancelFunc
	done   chan struct{}
	// awaited closes with done, or sooner if others have run out of patience.
	awaited     chan struct{}
	stopWaiting func()
}

func (h *Host) schedule(s *slot, r request) {
	if s.next != nil {
		r = request{r.filesChanged || s.next.filesChanged, r.force || s.next.force, r.reregister || s.next.reregister}
	}
	s.next = &r
	if s.attempt != nil {
		time.AfterFunc(supersededGrace, s.attempt.cancel)
		return
	}
	awaited := make(chan struct{})
	s.attempt = &attempt{cancel: func() {}, done: make(chan struct{}), awaited: awaited, stopWaiting: sync.OnceFunc(func() { close(awaited) })}
	h.background.Go(func() {
		for h.step(s) {
		}
	})
}

// step serves a slot's request, and reports whether there may be another.
func (h *Host) step(s *slot) bool {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	h.mu.Lock()
	if s.next == nil {
		defer h.mu.Unlock()
		h.endAttempt(s)
		return false
	}
	before, r := *s, *s.next
	s.next, s.attempt.cancel = nil, cancel
	h.mu.Unlock()

	unwatched := h.watch(before, r)
	after := h.advance(ctx, before, r)
	next, err := after.live, after.err

	h.mu.Lock()
	if ctx.Err() != nil && err != nil && s.next != nil {
		h.schedule(s, r) // Superseded: its reasons pass to the next request.
	}
	s.outcome, s.unwatched = after, unwatched
	if next != before.live {
		if h.registry.Store(nil); next != nil {
			h.noteChannels(s)
		}
	}
	h.mu.Unlock()

	if err != nil && ctx.Err() == nil {
		h.options.Log.Error("could not load", "plugin", s.id, "error", err, "keptLastGood", next != nil)
	}
	if next != before.live {
		h.replaced(before.live, next)
	} else if next != nil && next.interim.Swap(false) {
		h.syncServices() // No newer version came of it.
	}
	return true
}

func (h *Host) endAttempt(s *slot) {
	s.attempt.stopWaiting()
	close(s.attempt.done)
	s.attempt = nil
	if s.gone {
		delete(h.slots, s.id)
		h.order = slices.DeleteFunc(slices.Clone(h.order), func(other *slot) bool { return other == s })
	}
}

// watch follows a plugin's folder. It comes before the load, so that no edit falls between the two.
func (h *Host) watch(s slot, r request) error {
	switch {
	case h.watcher == nil || s.want.dir == "":
		return nil
	case s.gone:
		return h.watcher.Set(s.id)
	case r.filesChanged || r.force:
		return h.watcher.SetTree(s.id, s.want.dir, s.want.watchesAll())
	}
	return s.unwatched
}

// watchesAll is true where a hidden file may matter, as it may be the manifest that a folder lacks so far.
func (w want) watchesAll() bool { return w.agentWritable || w.HasHiddenFiles || w.format == nil }

// An outcome is the state that a step leaves a slot in.
type outcome struct {
	// live is the version in use. It outlasts failed attempts at a newer one.
	live   *record
	status Status
	err    error
	rights rights
	engine engine
}

// advance works out which version should be in use next.
func (h *Host) advance(ctx context.Context, s slot, r request) outcome {
	if s.gone || s.want.off != "" {
		return outcome{status: StatusDisabled, rights: s.want.rightsWith(nil)}
	}
	// A slow plugin gives up its turn, and is no longer waited for.
	h.loaders <- struct{}{}
	giveWay := sync.OnceFunc(func() { <-h.loaders })
	defer giveWay()
	defer time.AfterFunc(patience, func() { giveWay(); s.attempt.stopWaiting() }).Stop()

	l := h.newLoad(s.want, h.cacheDir(s.id), filepath.Join(h.homes, s.id))
	// After a failure, the files may differ from the running version's without having changed again.
	l.spec.FilesChanged, l.spec.Force, l.reregister = r.filesChanged || s.err != nil, r.force, r.reregister
	l.spec.Probe, l.spec.Serving = s.probe || h.options.Serving, h.options.Serving
	id := s.id // Holding on to s would keep the version before alive, and so all of them.
	l.spec.Reregister = func() { h.reregister(id) }
	if l.live = s.live; s.live != nil {
		l.spec.Running = s.live.plugin
	}
	var next *record
	err := l.build(ctx)
	if err == nil {
		next, err = l.run(ctx)
	}
	switch {
	case err == nil:
		return outcome{next, StatusLoaded, nil, l.rights, l.engine}
	case errors.Is(err, ErrNotProbed) || errors.Is(err, errUnapproved):
		return outcome{nil, StatusPending, nil, l.rights, l.engine}
	case s.live != nil && s.live.mayStay(s.want):
		return outcome{s.live, StatusLoaded, err, s.rights, s.engine}
	}
	return outcome{nil, StatusFailed, err, l.rights, l.engine}
}

// mayStay reports whether a version may outlast a failed load. It may not
// outlast its folder, or keep a right that the owner has taken away.
func (r *record) mayStay(w want) bool {
	if w.format == nil && w.compiled == nil {
		return false
	}
	// A mistyped address in its config is no such taking.
	w.written = r.written
	return len(r.has.Without(w.rightsWith(r.needs).has)) == 0 && (!w.agentWritable || r.digest != "") && r.itemsHold(w)
}

func (h *Host) cacheDir(id string) string {
	return filepath.Join(h.options.Home.Cache(), "plugins", id)
}

// Forget deletes what is cached and remembered of a plugin that is no longer installed.
func (h *Host) Forget(id string) error {
	if !validID().MatchString(id) {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.arrivals = slices.DeleteFunc(h.arrivals, func(earlier arrival) bool { return earlier.ID == id })
	h.saveArrivals()
	delete(h.registeredChannels, id)
	return os.RemoveAll(h.cacheDir(id))
}

func (h *Host) reregister(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.slots[id]; s != nil && !h.closed {
		h.schedule(s, request{reregister: true})
	}
}

// replaced runs after a swap: the old version's services stop before the new one's start.
func (h *Host) replaced(old, next *record) {
	h.options.Changed()
	if old.hasServices() || next.hasServices() {
		h.syncServices()
	}
	if next != nil && !next.bundled {
		next.log.Info("loaded", "tools", len(next.tools), "commands", len(next.commands))
	}
	switch {
	case old == nil || next != nil && next.life == old.life:
	case old.compiled:
		old.close() // The same value may be registered again next, so its Close cannot be left to overlap.
	default:
		h.background.Go(old.close)
	}
}
