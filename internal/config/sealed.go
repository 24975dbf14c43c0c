package config

import "strings"

// Sealed stands in the overlay for a secret that is kept elsewhere, under its own key. So it can fetch no other.
const Sealed = "[in the vault]"

func unseal(overlay Tree, open func(key string) string) Tree {
	if open == nil {
		return overlay
	}
	return MapLeaves(overlay, func(leaf any, path []string) any {
		if leaf == Sealed {
			return open(strings.Join(path, "."))
		}
		return leaf
	})
}

// sealedIn lists the keys whose values are [Sealed].
func sealedIn(overlay Tree) map[string]bool {
	keys := map[string]bool{}
	unseal(overlay, func(key string) string {
		keys[key] = true
		return ""
	})
	return keys
}

// MapLeaves copies a tree, passing all but objects and lists through change.
func MapLeaves(tree Tree, change func(leaf any, path []string) any) Tree {
	return mapLeaves(tree, nil, change).(Tree)
}
