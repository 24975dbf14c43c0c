package store

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/chela-gateway/chela/internal/text"
)

const maxTermBytes = 100

// Terms splits a text into what a search goes by, each once. It is done here so that both databases agree, whatever
// their locale, and so that only letters and digits reach their query languages.
func Terms(prose string) []string { return terms(prose, true) }

// QueryTerms is [Terms] for what is searched for.
func QueryTerms(query string) []string { return terms(query, false) }

func terms(prose string, withSingles bool) (found []string) {
	seen := map[string]bool{}
	add := func(term string) {
		if term = text.Head(term, maxTermBytes); !seen[term] {
			seen[term], found = true, append(found, term)
		}
	}
	for _, word := range strings.FieldsFunc(fold(prose), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }) {
		for word != "" {
			unspaced := strings.IndexFunc(word, isUnspaced) == 0
			end := strings.IndexFunc(word, func(r rune) bool { return isUnspaced(r) != unspaced })
			if end < 0 {
				end = len(word)
			}
			if unspaced {
				addPairs(add, []rune(word[:end]), withSingles)
			} else {
				add(stem(word[:end]))
			}
			word = word[end:]
		}
	}
	return found
}

// addPairs stands in for words where nothing marks their ends.
func addPairs(add func(string), letters []rune, withSingles bool) {
	for i := range letters {
		if i > 0 {
			add(string(letters[i-1 : i+1]))
		}
		// One Chinese or Korean character is often a whole word.
		if len(letters) == 1 || unicode.In(letters[i], unicode.Han, unicode.Hangul) && (withSingles || len(letters) > 2) {
			add(string(letters[i]))
		}
	}
}

func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 && (r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// fold drops letter case, width, accents, and the vowel signs that Hebrew and Arabic usually leave out.
func fold(prose string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if r >= 0x300 && r <= 0x6ff && unicode.Is(unicode.Mn, r) || unicode.Is(unicode.Variation_Selector, r) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(prose))))
}

// stem makes the usual forms of an English word alike: live, lives, lived and living.
func stem(word string) string {
	const shortest = 3
	cut := func(endings ...string) {
		for _, ending := range endings {
			if rest, ok := strings.CutSuffix(word, ending); ok && len(rest) >= shortest {
				word = rest
				return
			}
		}
	}
	if strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return word
	}
	if !strings.HasSuffix(word, "ss") {
		cut("s")
	}
	cut("ing", "ied", "ed", "ie", "e", "y")
	return word
}

// A realm starts each indexed term of one audience, whose searches then neither read nor are swayed by others' memories.
type realm string

func realmOf(audience string) realm {
	sum := sha256.Sum256([]byte(audience))
	return realm(strings.ToLower(base32.StdEncoding.EncodeToString(sum[:5])[:6]))
}

func (r realm) word(term string) string { return string(r) + "w" + term }

func (r realm) scope(name string) string { return string(r) + "s" + hex.EncodeToString([]byte(name)) }

// index is what the column terms holds.
func (m Memory) index() string {
	r := realmOf(m.Audience)
	indexed := []string{r.scope(m.Scope)}
	for _, term := range Terms(m.Body) {
		indexed = append(indexed, r.word(term))
	}
	return strings.Join(indexed, " ")
}
