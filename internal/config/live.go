package config

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-gateway/chela/internal/watch"
)

// settleDelay gathers the several writes of one save.
const settleDelay = 15 * time.Millisecond

// An Overlay stores what the CLI sets. It lies under the file, which is never rewritten.
type Overlay interface {
	Settings() (Tree, error)
	ChangeSettings(change func(Tree) (Tree, error)) error
}

// Loaded is a config, decoded.
type Loaded[Settings any] struct {
	Settings Settings
	Unset    Unsets
	// Tree is what Settings was decoded from.
	Tree Tree
}

// Live keeps a config in force as its file and its overlay change.
type Live[Settings any] struct {
	Path    string
	Overlay Overlay
	Getenv  func(string) string
	// Unseal gives the value of a key that is [Sealed] in the overlay.
	Unseal func(key string) string
	// Discard deletes the value of a key that is no longer [Sealed].
	Discard func(key string) error
	// Prepare checks a config, and returns what puts it in force.
	Prepare func(Loaded[Settings]) (apply func(), err error)
	Log     *slog.Logger

	watcher *watch.Watcher
	// settling is set from a change to the file until its reading begins, and is then
	// handed to reading. Each is closed once the change is in force.
	settling, reading atomic.Pointer[chan struct{}]

	mu sync.Mutex
	// file is the last good content, as written.
	file     Tree
	warnings []string
	rejected error
	closed   bool
}

// Load reads the file for the first time. It need not exist.
func (l *Live[Settings]) Load() error {
	file, err := readOwnersFile(l.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrEmpty) {
		return err
	}
	if err := l.checkName(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.useFile(Respell[Settings](file))
}

// checkName stops a start with no config, and so no tool policy, where the owner believes that there is one.
func (l *Live[Settings]) checkName() error {
	if other := Misnamed(l.Path); other != "" {
		return fmt.Errorf("%s is not read; rename it to %s, or move it away to run with no config", filepath.Join(filepath.Dir(l.Path), other), filepath.Base(l.Path))
	}
	return nil
}

func (l *Live[Settings]) useFile(file Tree) error {
	overlay, err := l.Overlay.Settings()
	if err != nil {
		return err
	}
	apply, err := l.prepare(overlay, file)
	if err != nil {
		return fmt.Errorf("%s: %w", l.Path, err)
	}
	apply()
	return nil
}

func (l *Live[Settings]) prepare(overlay, file Tree) (func(), error) {
	var loaded Loaded[Settings]
	// Only the file is expanded: nothing that reaches the overlay can read the environment.
	expanded, unset := Expand(file, l.Getenv)
	loaded.Tree = Merge(unseal(overlay, l.Unseal), expanded)
	warnings, err := Decode(loaded.Tree, &loaded.Settings)
	if err != nil {
		return nil, err
	}
	loaded.Unset = unset
	for _, reference := range unset {
		warnings = append(warnings, reference.Error())
	}
	apply, err := l.Prepare(loaded)
	return func() {
		for _, warning := range warnings {
			if !slices.Contains(l.warnings, warning) {
				l.Log.Warn(warning, "file", l.Path)
			}
		}
		l.file, l.warnings = file, warnings
		apply()
	}, err
}

// Change edits the overlay and puts the result in force, unless that is invalid.
func (l *Live[Settings]) Change(change func(Tree) Tree) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var apply func()
	var wasSealed, isSealed map[string]bool
	err := l.Overlay.ChangeSettings(func(overlay Tree) (_ Tree, err error) {
		wasSealed = sealedIn(overlay)
		overlay = change(overlay)
		isSealed = sealedIn(overlay)
		apply, err = l.prepare(overlay, l.file)
		return overlay, err
	})
	if err != nil {
		return err
	}
	apply()
	for key := range wasSealed {
		if !isSealed[key] {
			err = errors.Join(err, l.Discard(key))
		}
	}
	return err
}

// Layers returns the overlay, and the file in force as it was written and with its references filled in.
func (l *Live[Settings]) Layers() (overlay, written, expanded Tree, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	overlay, err = l.Overlay.Settings()
	expanded, _ = Expand(l.file, l.Getenv)
	return overlay, l.file, expanded, err
}

// Problems says why the file's latest edit is not in force, if it is not, and what in it is ignored.
func (l *Live[Settings]) Problems() (warnings []string, rejected error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.warnings, l.rejected
}

// ErrNeedsRestart marks a sound config that cannot be put in force while running.
var ErrNeedsRestart = errors.New("run `chela gateway restart`")

// Check says why a fresh start would refuse the file.
func (l *Live[Settings]) Check() error {
	_, err := l.Problems()
	if err == nil || errors.Is(err, ErrNeedsRestart) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrEmpty) {
		return l.checkName()
	}
	return err
}

// Watch starts following the file. Its folder is watched, as editors replace files.
func (l *Live[Settings]) Watch() (err error) {
	target, err := filepath.EvalSymlinks(l.Path)
	if err != nil {
		target = l.Path
	}
	l.watcher, err = watch.New(func(path string) {
		done := make(chan struct{})
		if (path == l.Path || path == target || path == "") && l.settling.CompareAndSwap(nil, &done) {
			time.AfterFunc(settleDelay, l.reread)
		}
	})
	if err != nil {
		return err
	}
	return l.watcher.Set("config", filepath.Dir(l.Path), filepath.Dir(target))
}

// Settle makes a request that follows a save see the new config.
func (l *Live[Settings]) Settle() {
	for _, stage := range []*atomic.Pointer[chan struct{}]{&l.settling, &l.reading} {
		if done := stage.Load(); done != nil {
			<-*done
		}
	}
}

func (l *Live[Settings]) reread() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reading.Store(l.settling.Load())
	defer close(*l.settling.Swap(nil))
	if l.closed {
		return
	}
	file, err := readOwnersFile(l.Path)
	file = Respell[Settings](file)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrEmpty):
		// An editor may be halfway through a save, and no config would mean no tool policy.
		if err = fmt.Errorf("%w; write {} to go back to the defaults", err); len(l.file) == 0 {
			err = nil
		}
	case err == nil && !reflect.DeepEqual(file, l.file):
		if err = l.useFile(file); err == nil {
			l.Log.Info("applied the config", "file", l.Path)
		}
	}
	if l.rejected = err; err != nil {
		l.Log.Error("keeping the last good config", "error", err)
	}
}

// Close stops following the file.
func (l *Live[Settings]) Close() {
	if l.watcher != nil {
		l.watcher.Close()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
}
