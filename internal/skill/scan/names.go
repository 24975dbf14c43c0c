package scan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// platforms are names that people trust, and that have no honest near namesakes.
var platforms = []string{"chela", "openclaw", "clawhub", "clawdhub", "clawdbot", "anthropic", "anthropics"}

// minNameLength leaves short names alone, as many honest ones are a letter apart.
const minNameLength = 6

// Name finds a skill's name that passes for a known one, which it is not.
func Name(name string, known []string) []Finding {
	name = strings.ToLower(name)
	if slices.Contains(platforms, name) || slices.ContainsFunc(known, func(other string) bool { return strings.EqualFold(other, name) }) {
		return nil
	}
	var findings []Finding
	ours := skeleton(name)
	for _, other := range slices.Concat(platforms, known) {
		theirs := skeleton(other)
		f := Finding{Warning, "look-alike-name", "SKILL.md", 1, fmt.Sprintf("its name passes for %q", other), "name: " + visible(name)}
		isNear := len(other) >= minNameLength && levenshtein.ComputeDistance(name, strings.ToLower(other)) == 1
		if ours == theirs && (len(other) >= minNameLength || fold(name) == fold(other)) || isNear && slices.Contains(platforms, other) {
			f.Severity = Critical
			return []Finding{f}
		} else if findings == nil && (isNear || len(other) >= minNameLength && isSwapped(ours, theirs)) {
			findings = []Finding{f}
		}
	}
	return findings
}

var sameShapes = [][2]string{{"0", "o"}, {"1", "l"}, {"i", "l"}, {"rn", "m"}, {"vv", "w"}}

// skeleton is the same for names that differ only in letters of one shape, or in a doubled letter.
func skeleton(name string) string {
	name = fold(name)
	for _, pair := range sameShapes {
		// A number at the end is a version.
		stem := strings.TrimRight(name, "0123456789")
		name = strings.ReplaceAll(stem, pair[0], pair[1]) + name[len(stem):]
	}
	return string(slices.CompactFunc([]rune(name), func(a, b rune) bool { return a == b && a > '9' }))
}

// isSwapped reports whether two neighbours have changed places.
func isSwapped(a, b string) bool {
	for i := 0; i+1 < len(a) && len(a) == len(b); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
