package openclaw

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/format/jsplugin"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/js"
	"github.com/chela-gateway/chela/internal/skill"
)

const hookFile = "HOOK.md"

// A hookFolder is a HOOK.md and its handler, which is bundled as one more entry.
type hookFolder struct {
	// Dir is from the plugin's folder, with forward slashes.
	Dir     string   `json:"dir"`
	Events  []string `json:"events"`
	Export  string   `json:"export"`
	Problem string   `json:"problem,omitempty"`

	handler string
	// about is for a folder that is a plugin of its own.
	about host.Manifest
}

func isHookFile(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), hookFile) }

// findHookFolders looks for them only in a plugin whose entry file asks for some.
func findHookFolders(dir string, entries []string) (folders []hookFolder) {
	if !entriesMention(dir, entries, "registerPluginHooksFromDir") {
		return nil
	}
	const deepest = 3
	var visit func(folder string, depth int)
	visit = func(folder string, depth int) {
		children, _ := os.ReadDir(filepath.Join(dir, folder))
		for _, child := range children {
			if isHookFile(child) {
				folders = append(folders, readHookFolder(dir, folder))
			} else if child.IsDir() && depth < deepest && child.Name() != "node_modules" && !strings.HasPrefix(child.Name(), ".") {
				visit(filepath.Join(folder, child.Name()), depth+1)
			}
		}
	}
	visit(".", 0)
	return folders
}

type hookMetadata struct {
	Events skill.List `json:"events"`
	Export string     `json:"export"`
}

func readHookFolder(dir, folder string) hookFolder {
	found := hookFolder{Dir: filepath.ToSlash(folder)}
	if err := found.readHeader(dir, filepath.Join(folder, hookFile)); err != nil {
		found.Problem = err.Error()
	} else if len(found.Events) == 0 {
		found.Problem = `its HOOK.md names no events; add metadata: {"openclaw": {"events": ["command:new"]}} to the header`
	} else if found.handler = findEntry(filepath.Join(dir, folder), "handler", "index"); found.handler == "" {
		found.Problem = "it has no handler.ts, and its HOOK.md names no command"
	}
	return found
}

func (f *hookFolder) readHeader(dir, name string) error {
	document, err := skill.ReadFile(dir, name)
	if err != nil {
		return err
	}
	var header struct {
		hookMetadata
		Name        skill.Text `json:"name"`
		Description skill.Text `json:"description"`
		Metadata    any        `json:"metadata"`
	}
	if _, err := skill.Decode(name, document, &header); err != nil {
		return err
	}
	f.about.Name, f.about.Description = strings.TrimSpace(string(header.Name)), string(header.Description)
	if written, ok := header.Metadata.(string); ok {
		header.Metadata, _ = config.ParseValue([]byte(written)) // Any other text names no events.
	}
	var metadata struct {
		OpenClaw hookMetadata `json:"openclaw"`
		Clawdbot hookMetadata `json:"clawdbot"`
		Moltbot  hookMetadata `json:"moltbot"`
	}
	if _, err := config.Decode(header.Metadata, &metadata, "metadata"); err != nil {
		return err
	}
	for _, given := range []hookMetadata{header.hookMetadata, metadata.OpenClaw, metadata.Clawdbot, metadata.Moltbot} {
		f.Events, f.Export = append(f.Events, given.Events...), cmp.Or(f.Export, given.Export)
	}
	f.Events = slices.Compact(slices.Sorted(slices.Values(f.Events)))
	f.about.Requires, err = skill.Requirements(header.Metadata)
	return err
}

// describeHookFolder reads a folder that is a hook and nothing else.
func describeHookFolder(dir string) (host.Manifest, error) {
	folder := readHookFolder(dir, ".")
	m := folder.about
	m.Name = cmp.Or(m.Name, filepath.Base(dir))
	m.ID, m.Engine, m.Entries, m.WhenPlaced = host.IDFor(m.Name), js.Embedded, []string{folder.handler}, grant.Set{grant.Conversation}
	if folder.Problem != "" {
		return m, fmt.Errorf("%s: %s", filepath.Join(dir, hookFile), folder.Problem)
	}
	return m, nil
}

func (f *Format) buildHookFolder(ctx context.Context, spec host.Spec) (host.Code, error) {
	folder := readHookFolder(spec.Dir, ".")
	if folder.Problem != "" {
		return nil, errors.New(folder.Problem)
	}
	code, err := jsplugin.Build(ctx, f.runtime, spec, jsplugin.Source{Entries: []string{folder.handler}, HookFolders: []hookFolder{folder}})
	if err != nil {
		return nil, err
	}
	return hookCode{code}, nil
}

// hookCode needs to see the conversation, which its handler's source does not show.
type hookCode struct{ host.Code }

func (c hookCode) Needs() grant.Set {
	return grant.NewSet(c.Code.Needs(), grant.Set{grant.Conversation})
}
