package host

import (
	"cmp"

	"github.com/chela-gateway/chela/internal/config"
)

// A Declared plugin has no folder: the config says all that there is to it.
type Declared struct {
	Manifest
	Format Format
	// Key is where it stands in the config, and Digest changes when what stands there does.
	Key, Digest string
	// Config lies under its entry's config, and like that grants the local addresses and paths in it.
	Config   config.Tree
	Disabled bool
	Err      error
}

func (d Declared) source() source {
	return source{Manifest: d.Manifest, origin: OriginDeclared, path: d.Key, format: d.Format, err: d.Err, declared: d}
}

// applyTo adds what the declaration says to a plugin's wish.
func (d Declared) applyTo(w *want) {
	if d.Disabled {
		w.off = cmp.Or(w.off, d.Key+".enabled is false")
	}
	if d.Config != nil {
		w.config = config.Merge(d.Config, w.config)
	}
}
