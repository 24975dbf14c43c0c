package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/internal/workspace"
	"github.com/chela-gateway/chela/plugin"
)

const (
	fileName = "Memory.md"

	maxPromptBytes = 16 << 10
	maxFileBytes   = 1 << 20
	maxDiaryBytes  = 8 << 20
	maxLineBytes   = 1 << 10
	maxFileResults = 5
	// clockGrain is the coarsest that file systems keep times.
	clockGrain = 2 * time.Second
)

// A listing is the spellings of the file's name in a workspace, kept so that a turn need not read the folder.
type listing struct {
	changed time.Time
	names   []string
}

func (p *Plugin) fileNames(dir string) ([]string, error) {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if known, ok := p.listings.Load(dir); ok && known.(listing).changed.Equal(info.ModTime()) {
		return known.(listing).names, nil
	}
	settled := time.Since(info.ModTime()) > clockGrain
	entries, err := os.ReadDir(dir)
	found := listing{changed: info.ModTime()}
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), fileName) && !entry.IsDir() {
			found.names = append(found.names, entry.Name())
		}
	}
	if settled && err == nil {
		p.listings.Store(dir, found)
	}
	return found.names, err
}

// eachFile visits Memory.md in each spelling that there is, if the caller is the owner.
func (p *Plugin) eachFile(caller plugin.Caller, limit int, visit func(name, content string)) error {
	if !isOwner(caller) {
		return nil
	}
	names, err := p.fileNames(caller.Workspace)
	for _, name := range names {
		content, readErr := readFile(caller.Workspace, name, limit)
		if err = errors.Join(err, readErr); strings.TrimSpace(content) != "" {
			visit(name, content)
		}
	}
	return err
}

// eachDiary visits the files in memory/, where OpenClaw keeps a note for each day, the newest first.
func eachDiary(caller plugin.Caller, visit func(name, content string)) error {
	if !isOwner(caller) {
		return nil
	}
	names, _ := fs.Glob(os.DirFS(caller.Workspace), "memory/*.md") // The pattern is valid.
	room := maxDiaryBytes
	for _, name := range slices.Backward(names) {
		content, err := readFile(caller.Workspace, name, maxFileBytes)
		if room -= len(content); err != nil || room < 0 {
			return cmp.Or(err, fmt.Errorf("memory/ has over %d MiB, so %s and older files are left out", maxDiaryBytes>>20, name))
		}
		visit(name, content)
	}
	return nil
}

// readFile follows no link out of the workspace, since the agent can write there.
func readFile(dir, name string, limit int) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	return workspace.ReadForPrompt(root, name, limit)
}

func (p *Plugin) prompt(_ context.Context, caller plugin.Caller, _ string) (string, error) {
	var sections []string
	err := p.eachFile(caller, maxPromptBytes, func(name, content string) {
		sections = append(sections, "# Long-term memory ("+name+")\n\n"+strings.TrimSpace(content))
	})
	return strings.Join(sections, "\n\n"), err
}

// searchFile returns the lines that have the most of the terms.
func (p *Plugin) searchFile(caller plugin.Caller, terms []string) (entries []string) {
	type match struct {
		entry string
		terms int
	}
	var matches []match
	search := func(name, content string) {
		for i, line := range strings.Split(content, "\n") {
			shared := slices.DeleteFunc(store.Terms(line), func(term string) bool { return !slices.Contains(terms, term) })
			if len(shared) > 0 {
				matches = append(matches, match{fmt.Sprintf("[%s, line %d] %s", name, i+1, text.Shorten(line, maxLineBytes)), len(shared)})
			}
		}
	}
	err := errors.Join(p.eachFile(caller, maxFileBytes, search), eachDiary(caller, search))
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.terms, a.terms) })
	for _, match := range matches[:min(len(matches), maxFileResults)] {
		entries = append(entries, match.entry)
	}
	if err != nil {
		entries = append(entries, fmt.Sprintf("[A file was not searched: %v]", err))
	}
	return entries
}
