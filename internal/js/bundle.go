package js

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/js/bundler"
)

// A Bundle is a plugin's code as one script, kept in a cache folder. The struct
// itself can be stored as JSON.
type Bundle struct {
	Sources
	BuildID string
	// Engine runs it, and EngineReason says why that one.
	Engine, EngineReason string
	// Digest is that of the script and its source map.
	Digest string
	// Inputs has the digest of each file that went in, and Layout that of the
	// names beside them, since a new file can change what an import means.
	Inputs   map[string]string
	Layout   string
	Needs    grant.Set
	Warnings []string
}

// Sources say what to bundle, and where to keep the result.
type Sources struct {
	Label   string
	Root    string
	Entries []string
	// Script builds the one entry as a plain script, which imports nothing.
	Script   bool
	CacheDir string
	// WantEngine, if set, overrides the choice of engine.
	WantEngine string
}

// Build bundles a plugin, in a process of its own.
func Build(ctx context.Context, sources Sources) (*Bundle, error) {
	if !slices.Contains([]string{"", Embedded, Node}, sources.WantEngine) {
		return nil, fmt.Errorf("there is no engine %q; choose %q or %q", sources.WantEngine, Embedded, Node)
	}
	output, err := runBundler(ctx, sources.Label, bundler.Request{Root: sources.Root, Entries: sources.Entries, Script: sources.Script, Engine: sources.WantEngine})
	if err != nil {
		return nil, err
	}
	b := &Bundle{
		Sources: sources, Engine: output.Engine, EngineReason: reasonFor(sources, output),
		BuildID: BuildID(), Digest: digestOf(output.Code, output.SourceMap),
		Inputs: output.Inputs, Needs: output.Needs, Warnings: output.Warnings,
	}
	b.Layout = b.layout()
	return b, errors.Join(home.WriteFile(b.file(".js"), output.Code), home.WriteFile(b.file(".map"), output.SourceMap))
}

// reasonFor completes "it runs on this engine because".
func reasonFor(sources Sources, output bundler.Output) string {
	if sources.Script {
		return "its format has no other"
	}
	if sources.WantEngine != "" {
		return "the config says so"
	}
	return cmp.Or(output.NodeNeed, "nothing that it imports needs Node")
}

func digestOf(code, sourceMap []byte) string {
	return bundler.Digest(code)[:32] + bundler.Digest(sourceMap)[:16]
}

func (b *Bundle) file(extension string) string { return filepath.Join(b.CacheDir, b.Digest+extension) }

// IsOf reports whether this build of Chela made the bundle from those sources.
func (b *Bundle) IsOf(sources Sources) bool {
	return b != nil && b.BuildID == BuildID() && b.Root == sources.Root && b.Script == sources.Script && b.CacheDir == sources.CacheDir && b.WantEngine == sources.WantEngine && slices.Equal(b.Entries, sources.Entries)
}

// Unchanged reads the sources again. It goes by content, as packages and copies often keep their timestamps.
func (b *Bundle) Unchanged() bool {
	for name, digest := range b.Inputs {
		if data, err := bundler.ReadSource(b.Root, name); err != nil || bundler.Digest(data) != digest {
			return false
		}
	}
	return b.layout() == b.Layout
}

func (b *Bundle) layout() string {
	folders := map[string]bool{".": true}
	for name := range b.Inputs {
		folders[filepath.Dir(name)] = true
	}
	listing, _ := bundler.ReadSource(b.Root, "package.json")
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		entries, _ := os.ReadDir(filepath.Join(b.Root, folder))
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") {
				listing = fmt.Appendln(listing, folder, entry.Name())
			}
		}
	}
	return bundler.Digest(listing)
}

// code reads the script, and builds it again if the cache was emptied or damaged.
func (b *Bundle) code(ctx context.Context) ([]byte, error) {
	if code, err := os.ReadFile(b.file(".js")); err == nil && strings.HasPrefix(b.Digest, bundler.Digest(code)[:32]) {
		return code, nil
	}
	if _, err := Build(ctx, b.Sources); err != nil {
		return nil, err
	}
	return os.ReadFile(b.file(".js"))
}

// Prune deletes the scripts in a cache folder, but for those of the given bundles.
func Prune(cacheDir string, keep ...*Bundle) {
	entries, _ := os.ReadDir(cacheDir)
	for _, entry := range entries {
		digest, extension, _ := strings.Cut(entry.Name(), ".")
		kept := slices.ContainsFunc(keep, func(b *Bundle) bool { return b != nil && b.Digest == digest })
		if !kept && (extension == "js" || extension == "map") {
			_ = os.Remove(filepath.Join(cacheDir, entry.Name())) // The next prune tries again.
		}
	}
}
