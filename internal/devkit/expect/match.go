package expect

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	contains = "$contains"
	matches  = "$matches"

	maxShownBytes = 2000
)

// faultsIn finds the matchers that could never match.
func faultsIn(want any, key string) (faults []string) {
	items, _ := want.([]any)
	for i, item := range items {
		faults = append(faults, faultsIn(item, fmt.Sprint(key, ".", i))...)
	}
	members, _ := want.(config.Tree)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		operand, isText := members[name].(string)
		if name != contains && name != matches {
			faults = append(faults, faultsIn(members[name], key+"."+name)...)
		} else if !isText {
			faults = append(faults, key+"."+name+" must be text in quotes")
		} else if _, err := regexp.Compile(operand); err != nil && name == matches {
			faults = append(faults, fmt.Sprintf("%s.%s: %v", key, name, err))
		}
	}
	return faults
}

// differences compares only the keys that want has. Lists must be of one length, and null stands for nothing there.
func differences(key string, want, got any) (found []string) {
	switch want := want.(type) {
	case config.Tree:
		_, isObject := got.(config.Tree)
		if _, isText := got.(string); isObject || (isText || got == nil) && len(want) > 0 {
			return memberDifferences(key, want, got)
		}
	case []any:
		if items, isList := got.([]any); isList && len(items) == len(want) {
			for i := range want {
				found = append(found, differences(fmt.Sprint(key, ".", i), want[i], items[i])...)
			}
			return found
		}
	case string:
		if written, _ := got.(string); written == want && (got == nil || got == want) {
			return nil // An empty text is left out of an event.
		} else if strings.Contains(want, "\n") && strings.Contains(written, "\n") {
			_, hunks, _ := strings.Cut(string(diff.Diff("want", []byte(want+"\n"), "got", []byte(written+"\n"))), "\n")
			return []string{key + ":\n" + text.Shorten(strings.TrimSuffix(hunks, "\n"), maxShownBytes)}
		}
	default:
		if want == got || want == false && got == nil || isSameFraction(want, got) {
			return nil
		}
	}
	return []string{contrast(key, show(want), got)}
}

func memberDifferences(key string, want config.Tree, got any) (found []string) {
	members, _ := got.(config.Tree)
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if name == contains || name == matches {
			found = append(found, textDifferences(key, name, fmt.Sprint(want[name]), got)...)
		} else {
			found = append(found, differences(strings.TrimPrefix(key+"."+name, "."), want[name], members[name])...)
		}
	}
	return found
}

// isSameFraction takes 1.50 for 1.5, and leaves long whole numbers to be compared by their digits.
func isSameFraction(want, got any) bool {
	a, _ := want.(json.Number)
	b, _ := got.(json.Number)
	x, errA := a.Float64()
	y, errB := b.Float64()
	return errA == nil && errB == nil && x == y && strings.ContainsAny(string(a+b), ".eE")
}

func textDifferences(key, matcher, operand string, got any) []string {
	written, isText := got.(string)
	pattern, wanted := operand, "a text that matches "+show(operand)
	if matcher == contains {
		pattern, wanted = regexp.QuoteMeta(operand), "a text with "+show(operand)+" in it"
	}
	if matched, _ := regexp.MatchString(pattern, written); matched && isText {
		return nil
	}
	return []string{contrast(key, wanted, got)}
}

func contrast(key, want string, got any) string {
	shown := "nothing"
	if got != nil {
		shown = text.Shorten(show(got), maxShownBytes)
	}
	return fmt.Sprintf("%s:\n  want %s\n  got  %s", key, text.Shorten(want, maxShownBytes), shown)
}

func show(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return show(config.Tree{"error": "it has no JSON form: " + err.Error()})
	}
	return strings.TrimSpace(out.String())
}
