package host

import (
	"slices"

	"github.com/chela-gateway/chela/plugin"
)

// Passes reports whether a call would get past both the policy and a gate.
func (o Offer) Passes(gate Gate) bool { return o.Offered && gate(o.tool.subject()) == "" }

// IsBundled reports whether a plugin is one of Chela's own.
func (h *Host) IsBundled(id string) bool {
	return slices.ContainsFunc(h.options.Bundled, func(own plugin.Plugin) bool { return own.ID() == id })
}
