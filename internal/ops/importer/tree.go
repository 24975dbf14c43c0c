package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
)

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func at[T any](tree config.Tree, path ...string) T {
	value, _ := config.Get(tree, path...)
	typed, _ := value.(T)
	return typed
}

func treeAt(tree config.Tree, path ...string) config.Tree { return at[config.Tree](tree, path...) }

func textAt(tree config.Tree, path ...string) string {
	switch value := at[any](tree, path...).(type) {
	case nil, config.Tree, []any, Unresolved:
		return ""
	default:
		return strings.TrimSpace(fmt.Sprint(value))
	}
}

// wordAt is for a keyword.
func wordAt(tree config.Tree, path ...string) string { return strings.ToLower(textAt(tree, path...)) }

func textsAt(tree config.Tree, path ...string) (texts []string) {
	for _, item := range at[[]any](tree, path...) {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

// picked has those of tree's keys that are set, under the names that they map to.
func picked(tree config.Tree, names map[string]string) config.Tree {
	kept := config.Tree{}
	for from, to := range names {
		if value := tree[from]; value != nil && value != "" {
			kept[to] = value
		}
	}
	return kept
}
