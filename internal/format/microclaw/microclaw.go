// Package microclaw loads MicroClaw's manifests, of which one file is one plugin, and its hook folders.
package microclaw

import (
	"context"
	"os"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/text"
)

var webAddress = text.Pattern(`https?://[^\s"'<>|;)]+`)

// Format is the [host.Format].
type Format struct{}

// Name implements [host.Format].
func (Format) Name() string { return "microclaw" }

// Read implements [host.Format].
func (Format) Read(path string) (host.Manifest, error) {
	entries, _ := os.ReadDir(path)
	if isHookFolder(path, entries) {
		folder, err := readHookFolder(path)
		return folder.describe(), err
	}
	o, err := readOutline(manifestAt(path, entries))
	return o.describe(path), err
}

// Build implements [host.Format]. It reads the files again, so that what runs is what its digest covers.
func (Format) Build(_ context.Context, spec host.Spec) (host.Code, error) {
	entries, _ := os.ReadDir(spec.Dir)
	if isHookFolder(spec.Dir, entries) {
		return readHookFolder(spec.Dir)
	}
	o, err := readOutline(manifestAt(spec.Dir, entries))
	if err != nil {
		return nil, err
	}
	return o.build(), nil
}

// manifestAt looks into the folder that an install makes for a lone file.
func manifestAt(path string, entries []os.DirEntry) string {
	if len(entries) == 2 && install.ReadReceipt(path).Kind != "" {
		for _, entry := range entries {
			if entry.Type().IsRegular() && entry.Name()[0] != '.' {
				return filepath.Join(path, entry.Name())
			}
		}
	}
	return path
}

// networkNeeds goes by the addresses in a script. A local one must be granted by name, which its denial says.
func networkNeeds(source string) grant.Set {
	for _, address := range webAddress().FindAllString(source, -1) {
		if _, local := grant.ForURL(address); !local {
			return grant.Set{grant.Net}
		}
	}
	return nil
}
