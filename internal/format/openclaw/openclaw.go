// Package openclaw loads the plugins of OpenClaw and of its earlier names, Clawdbot and Moltbot.
package openclaw

import (
	"context"
	"os"
	"slices"

	"github.com/chela-gateway/chela/internal/format/jsplugin"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/js"
)

// Format is the [host.Format].
type Format struct{ runtime *js.Runtime }

// New makes the format.
func New(runtime *js.Runtime) *Format { return &Format{runtime} }

// Name implements [host.Format].
func (*Format) Name() string { return "openclaw" }

// Build implements [host.Format].
func (f *Format) Build(ctx context.Context, spec host.Spec) (host.Code, error) {
	if files, _ := os.ReadDir(spec.Dir); findManifest(files) == "" {
		return f.buildHookFolder(ctx, spec)
	}
	hooks, entries := findHookFolders(spec.Dir, spec.Entries), slices.Clone(spec.Entries)
	for _, folder := range hooks {
		if folder.Problem == "" {
			entries = append(entries, folder.handler)
		}
	}
	code, err := jsplugin.Build(ctx, f.runtime, spec, jsplugin.Source{Entries: entries, HookFolders: hooks})
	if err != nil {
		return nil, err
	}
	return code, nil
}
