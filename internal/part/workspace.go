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
	places := placesIn(workspace, kind)
	if len(places) == 0 {
		return nil
	}
	var stamp strings.Builder
	for _, place := range places {
		walk(workspace, place, func(file string) []string {
			if info, err := os.Stat(filepath.Join(workspace, file)); err == nil {
				fmt.Fprintln(&stamp, file, info.Size(), info.ModTime().UnixNano())
			}
			return nil
		})
	}
	folder := filepath.Join(workspace, kind.Folder())
	if known, ok := w.shelves.Load(folder); ok && known.(shelf).stamp == stamp.String() {
		return known.(shelf).parts
	}
	var parts []Part
	for _, place := range places {
		found, warnings, faults := Find(workspace, place, kind)
		parts = append(parts, found...)
		for _, warning := range append(warnings, faults...) {
			warn(warning)
		}
	}
	w.shelves.Store(folder, shelf{stamp.String(), slices.Clip(parts)})
	return slices.Clip(parts)
}

// personaFiles are where OpenClaw keeps an agent's manner and name. Its USER.md is not one of them, as
// instructions reach everyone who may talk to the agent.
var personaFiles = []string{"SOUL.md", "IDENTITY.md"}

// placesIn lists the files and folders that a workspace has for one kind.
func placesIn(workspace string, kind Kind) []string {
	places := []string{kind.Folder()}
	if kind == Instructions {
		places = slices.Concat(personaFiles, places)
	}
	return slices.DeleteFunc(places, func(place string) bool {
		_, err := os.Lstat(filepath.Join(workspace, place))
		return err != nil || workspace == ""
	})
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
