package part

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Workspaces reads agents' own parts, and again only when their files have changed. The zero value is ready to use.
type Workspaces struct{ shelves sync.Map }

type shelf struct {
	stamp string
	parts []Part
}

// Parts lists a workspace's parts of one kind. Warn hears of each problem once.
func (w *Workspaces) Parts(workspace string, kind Kind, warn func(string)) []Part {
	folder := filepath.Join(workspace, kind.Folder())
	if _, err := os.Lstat(folder); err != nil || workspace == "" {
		return nil
	}
	var stamp strings.Builder
	walk(workspace, kind.Folder(), func(file string) []string {
		if info, err := os.Stat(filepath.Join(workspace, file)); err == nil {
			fmt.Fprintln(&stamp, file, info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	if known, ok := w.shelves.Load(folder); ok && known.(shelf).stamp == stamp.String() {
		return known.(shelf).parts
	}
	parts, warnings, faults := Find(workspace, kind.Folder(), kind)
	for _, warning := range append(warnings, faults...) {
		warn(warning)
	}
	w.shelves.Store(folder, shelf{stamp.String(), slices.Clip(parts)})
	return slices.Clip(parts)
}

// Overrides reports whether a workspace's part takes the place of a plugin's.
func (p Part) Overrides(other Part) bool {
	return p.Name == other.Name || p.Stem == other.Stem
}

// Pick finds a part by "name" or "plugin:name". Own parts win, and then the earliest plugin's.
func Pick(own, plugins []Part, typed string) (Part, bool) {
	owner, name, qualified := strings.Cut(typed, ":")
	if !qualified {
		name = typed
	}
	name = Slug(name)
	all := slices.Concat(own, plugins)
	for _, nameOf := range []func(Part) string{func(p Part) string { return p.Name }, func(p Part) string { return p.Stem }} {
		for _, p := range all {
			if qualified && !strings.EqualFold(p.Plugin, owner) || nameOf(p) != name {
				continue
			}
			if i := slices.IndexFunc(own, func(mine Part) bool { return mine.Overrides(p) }); i >= 0 && p.Plugin != "" {
				return own[i], true
			}
			return p, true
		}
	}
	return Part{}, false
}
