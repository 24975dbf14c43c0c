package grant

import (
	"slices"

	"github.com/chela-gateway/chela/internal/sandbox"
)

// Sandbox describes a sandbox with this access. It names no program yet.
func (a *Access) Sandbox() sandbox.Spec {
	return sandbox.Spec{
		Label: a.Label, Env: a.Environ(), Dir: a.Dir,
		Read: a.Read, Write: a.Write, Exact: slices.Concat(a.Read, a.Write), Hide: a.Hide,
		Network: a.Network, Listen: a.Listen, Host: a.Host,
	}
}
