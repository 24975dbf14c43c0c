package memory

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
)

// Tidied counts the memories that went.
type Tidied struct {
	// Removed said the same as a newer one, and Merged are now part of one.
	Removed int `json:"removed"`
	Merged  int `json:"merged"`
}

// Consolidate removes near-duplicates, and joins the agent's notes that open with the same sentence.
// It goes by wording alone, since one changed word can be another fact. It never crosses an audience or a scope.
func Consolidate(ctx context.Context, db *store.Store) (tidied Tidied, err error) {
	shelves, err := db.Shelves()
	if err != nil {
		return tidied, err
	}
	for _, shelf := range shelves {
		removed, err := combine(ctx, db, shelf, wording, func(_, newer string) string { return newer })
		if tidied.Removed += removed; err == nil && shelf.Scope == notesScope {
			var merged int
			merged, err = combine(ctx, db, shelf, topic, merge)
			tidied.Merged += merged
		}
		if err != nil {
			return tidied, err
		}
	}
	return tidied, nil
}

// combine makes one memory of those that share a key, as far as they fit in one.
func combine(ctx context.Context, db *store.Store, shelf store.Shelf, key func(string) string, join func(older, newer string) string) (gone int, err error) {
	memories, err := db.Memories(shelf, math.MaxInt32)
	if err != nil {
		return 0, err
	}
	type group struct {
		parts []store.Memory
		whole store.Memory
	}
	var groups []*group
	growing := map[string]*group{}
	for _, memory := range slices.Backward(memories) {
		name, whole := key(memory.Body), memory
		g := growing[name]
		if g != nil {
			whole.Body = join(g.whole.Body, memory.Body)
		}
		if g == nil || len(whole.Body) > maxNoteBytes {
			g, whole = &group{}, memory
			growing[name], groups = g, append(groups, g)
		}
		g.parts, g.whole = append(g.parts, memory), whole
	}
	for _, g := range groups {
		if len(g.parts) == 1 || ctx.Err() != nil {
			continue
		}
		if err := db.ReplaceMemories(g.parts, g.whole); err == nil {
			gone += len(g.parts) - 1
		} else if !errors.Is(err, store.ErrChanged) {
			return gone, err
		}
	}
	return gone, ctx.Err()
}

// wording is alike for texts that differ only in spacing, the capital that opens a line, the word "the" and a final full stop.
// Any other capital or mark may be part of a name or a password.
func wording(note string) string {
	var lines []string
	for line := range strings.Lines(strings.TrimRight(note, ".。 \r\n")) {
		var words []string
		for i, word := range strings.Fields(line) {
			if word == "the" || word == "The" && i == 0 {
				continue
			}
			// A code or an abbreviation keeps its case.
			if _, size := utf8.DecodeRuneInString(word); len(words) == 0 && len(word) > size && !strings.ContainsFunc(word[size:], isUpperOrDigit) {
				word = strings.ToLower(word)
			}
			words = append(words, word)
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "\n")
}

func isUpperOrDigit(r rune) bool { return unicode.IsUpper(r) || unicode.IsDigit(r) }

// sentenceEnd passes over the full stop of a short word, such as "Dr.".
var sentenceEnd = text.Pattern(`\pL{4}[.!]\s|。|\n`)

func cutOpening(note string) (opening, rest string) {
	end := sentenceEnd().FindStringIndex(note)
	if end == nil {
		return note, ""
	}
	return strings.TrimSpace(note[:end[1]]), strings.TrimSpace(note[end[1]:])
}

func topic(note string) string {
	opening, _ := cutOpening(note)
	return wording(opening)
}

// merge lists what two notes say after their opening, the older first.
func merge(older, newer string) string {
	const bullet = "\n- "
	opening, before := cutOpening(older)
	_, after := cutOpening(newer)
	switch {
	case before == "":
		return newer
	case after == "" || strings.HasSuffix(older, bullet+after):
		return older
	case strings.HasPrefix(older, opening+bullet):
		return older + bullet + after
	}
	return opening + bullet + before + bullet + after
}
