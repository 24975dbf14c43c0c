package host

import (
	"slices"

	"github.com/chela-gateway/chela/plugin"
)

// IsBundled reports whether a plugin is one of Chela's own.
func (h *Host) IsBundled(id string) bool {
	return slices.ContainsFunc(h.options.Bundled, func(own plugin.Plugin) bool { return own.ID() == id })
}
