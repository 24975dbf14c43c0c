package microclaw

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
)

// A template is text with {{name}} placeholders. A name stands between each two of its pieces.
type template struct{ pieces, names []string }

// values are what a template is filled with, by name.
type values map[string]string

// parseTemplate leaves an unclosed "{{" as it is, and drops an empty placeholder.
func parseTemplate(source string) (t template) {
	var piece strings.Builder
	for {
		before, rest, _ := strings.Cut(source, "{{")
		name, after, closed := strings.Cut(rest, "}}")
		if !closed {
			t.pieces = append(t.pieces, piece.String()+source)
			return t
		}
		piece.WriteString(before)
		if source, name = after, strings.TrimSpace(name); name != "" {
			t.pieces, t.names = append(t.pieces, piece.String()), append(t.names, name)
			piece.Reset()
		}
	}
}

// join puts what fill gives in the place of each placeholder.
func (t template) join(fill func(i int) string) string {
	var joined strings.Builder
	for i := range t.names {
		joined.WriteString(t.pieces[i] + fill(i))
	}
	return joined.String() + t.pieces[len(t.names)]
}

func (t template) render(given values) (string, error) {
	return t.join(func(i int) string { return given[t.names[i]] }), t.checkGiven(given)
}

func (t template) checkGiven(given values) error {
	return t.checkAmong(slices.Collect(maps.Keys(given)))
}

// checkAmong fails if the template has a name that is not known.
func (t template) checkAmong(known []string) error {
	known = slices.Sorted(slices.Values(known))
	var missing []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(t.names))) {
		if _, found := slices.BinarySearch(known, name); !found {
			missing = append(missing, name)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("missing template variable(s): %s%s; there are values for: %s",
		strings.Join(missing, ", "), text.Suggest(missing[0], known), text.Shorten(strings.Join(slices.Compact(known), ", "), 200))
}
