package skills

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/watch"
	"github.com/chela-gateway/chela/plugin"
)

// A place is a folder of skills. No link is followed out of its root.
type place struct{ source, root, folder string }

func (p place) dir() string { return filepath.Join(p.root, p.folder) }

// A shelf is what a place held when it was last read.
type shelf struct {
	skills   []plugin.Skill
	problems []string
	// folders are those that were looked in. They are true where they are a skill's own.
	folders map[string]bool
	// expires is zero while a watcher tells of changes.
	expires time.Time
	stale   bool
}

// shelfAt reads a place only if it may have changed. The caller holds l.mu.
func (l *Library) shelfAt(p place) *shelf {
	old := l.shelves[p]
	if old != nil && !old.stale && !isPast(old.expires) {
		return old
	}
	s := &shelf{folders: map[string]bool{}}
	if l.watcher == nil && l.Watch && !l.closed {
		l.watcher, _ = watch.New(l.fileChanged) // Without one, shelves expire.
	}
	follow := func(dir string) {
		s.folders[dir] = false
		if l.watcher == nil || l.watcher.Set(p.dir()+dir, dir) != nil {
			s.expires = time.Now().Add(recheckAfter)
		}
	}
	for dir := p.dir(); len(dir) >= len(p.root); dir = filepath.Dir(dir) {
		follow(dir) // Those on the way may not exist yet.
	}
	var problems []error
	s.skills, problems = skill.Walk(p.root, p.folder, follow)
	for _, found := range s.skills {
		s.folders[found.Dir] = true
	}
	for _, problem := range problems {
		s.problems = append(s.problems, fmt.Sprintf("in %s: %v", p.root, problem))
	}
	l.retire(p, old, s)
	l.shelves[p] = s
	return s
}

// retire stops watching the folders that are gone, and logs the problems that are new.
func (l *Library) retire(p place, old, next *shelf) {
	known := map[string]bool{}
	if old != nil {
		for dir := range old.folders {
			if _, kept := next.folders[dir]; !kept && l.watcher != nil {
				_ = l.watcher.Set(p.dir() + dir) // Only adding can fail.
			}
		}
		for _, problem := range old.problems {
			known[problem] = true
		}
	}
	for _, problem := range next.problems {
		if !known[problem] {
			l.Log.Warn("a skill is not loaded", "problem", problem)
		}
	}
}

// fileChanged passes over the other files of a workspace and of a skill, which change often and are read at each use.
func (l *Library) fileChanged(path string) {
	l.forget(func(p place, s *shelf) bool {
		if path == "" || home.Contains(path, p.dir()) {
			return true
		}
		return home.Contains(p.dir(), path) && (!s.folders[filepath.Dir(path)] || strings.EqualFold(filepath.Base(path), skill.File))
	})
}

// Refresh makes the next use read every folder again, and look again for what skills require.
func (l *Library) Refresh() { l.forget(func(place, *shelf) bool { return true }) }

func (l *Library) forget(stale func(place, *shelf) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	changed := false
	for p, s := range l.shelves {
		if !s.stale && stale(p, s) {
			s.stale, changed = true, true
		}
	}
	if changed {
		clear(l.catalogs)
		for _, listener := range l.listeners {
			go listener()
		}
	}
}

func isPast(moment time.Time) bool { return !moment.IsZero() && time.Now().After(moment) }
