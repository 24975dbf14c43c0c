package schema

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// maxProblems are shown, of the maxCollected that are put into words.
	maxProblems     = 8
	maxCollected    = 200
	maxProblemBytes = 1000
)

func tidy(problems []string) Problems {
	slices.Sort(problems)
	return slices.Compact(problems)
}

// Problems are the ways in which a value fails its schema. Each starts with the key at fault.
type Problems []string

func (p Problems) Error() string {
	if more := len(p) - maxProblems; more > 0 {
		return fmt.Sprintf("%s; and %d more", p[:maxProblems], more)
	}
	return strings.Join(p, "; ")
}

// At returns the problems with one key, or below it.
func (p Problems) At(key string) Problems {
	return slices.DeleteFunc(slices.Clone(p), func(problem string) bool {
		rest, found := strings.CutPrefix(problem, key)
		return !found || !strings.ContainsAny(rest[:min(1, len(rest))], " .:")
	})
}
