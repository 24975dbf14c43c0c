// Package text reads and shortens text that people wrote.
package text

import (
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Decode turns UTF-8, or UTF-16 with a byte order mark, into UTF-8 without one.
func Decode(data []byte) ([]byte, error) {
	decoded, _, err := transform.Bytes(decoder(), data)
	return decoded, err
}

// NewReader is [Decode] for a stream.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }

// ReadFile reads a file through [Decode].
func ReadFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Decode(data)
}

// ErrBareUTF16 is for text that [Decode] cannot tell from UTF-8.
var ErrBareUTF16 = errors.New("it holds NUL bytes, as UTF-16 with no byte order mark does; save it as UTF-8")

// Document ends each line of a decoded file with LF, whichever system saved it.
func Document(decoded string) (string, error) {
	if strings.IndexByte(decoded[:min(len(decoded), 2)], 0) >= 0 {
		return "", ErrBareUTF16
	}
	return strings.ReplaceAll(strings.ReplaceAll(decoded, "\r\n", "\n"), "\r", "\n"), nil
}

// Pattern compiles a regular expression on first use. Every child process runs every package's initializers, and few need these.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// Head returns at most limit bytes of s, ending on a whole character.
func Head(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for end := limit; end >= 0 && end > limit-utf8.UTFMax; end-- {
		if utf8.RuneStart(s[end]) {
			return s[:end]
		}
	}
	return s[:limit] // It is not UTF-8 here, so there is no character to keep whole.
}

// Shorten is [Head] with an ellipsis where it cut.
func Shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return Head(s, limit) + "…"
}

// OneLine puts one space for each run of white space, and none at the ends.
func OneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// Suggest returns ` (did you mean "x"?)` for the candidate that word most
// likely misspells, or "".
func Suggest(word string, candidates []string) string {
	const longestWord = 128
	if len(word) > longestWord {
		return ""
	}
	letters := utf8.RuneCountInString(word)
	best, fewestEdits := "", min(max(2, letters/3)+1, letters) // With every letter changed, it is another word.
	for _, candidate := range candidates {
		edits := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if edits < fewestEdits || edits == fewestEdits && candidate < best {
			best, fewestEdits = candidate, edits
		}
	}
	if best == "" {
		return ""
	}
	return ` (did you mean "` + best + `"?)`
}
