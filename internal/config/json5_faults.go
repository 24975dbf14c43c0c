package config

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/titanous/json5"
)

// describeFault words a syntax error by what to change. The library names its own state, and a byte rather than a character.
func describeFault(data []byte, syntax *json5.SyntaxError) error {
	at := min(max(int(syntax.Offset)-1, 0), len(data))
	found, _ := utf8.DecodeRune(data[at:])
	said := syntax.Error()
	words := fmt.Sprintf("%q cannot be in a value, unless that is text in straight quotes", found)
	switch {
	case strings.HasPrefix(said, "unexpected end"):
		words = "it ends too soon, so a closing bracket or quote is missing"
	case strings.HasSuffix(said, "in string literal") && (found == '\n' || found == '\r'):
		words = "this text has no closing quote on its line"
	case strings.HasSuffix(said, "in string literal"):
		words = fmt.Sprintf("%q must be escaped inside text", found)
	case strings.Contains(said, "escape"):
		words = "a backslash inside text must be doubled"
	case found == '#':
		words = "a comment starts with //, not #"
	case strings.HasSuffix(said, "after top-level value"):
		words = fmt.Sprintf("%q comes after the end, so a bracket may be closed too early", found)
	case strings.HasSuffix(said, "after object key:value pair"):
		words = fmt.Sprintf("a comma or } is missing before %q", found)
	case strings.HasSuffix(said, "after array element"):
		words = fmt.Sprintf("a comma or ] is missing before %q", found)
	case strings.HasSuffix(said, "beginning of object key"):
		words = fmt.Sprintf("a key or } is missing before %q", found)
	case strings.Contains(said, " key"):
		words = fmt.Sprintf("a colon is missing before %q, or the key needs quotes", found)
	case strings.HasSuffix(said, "beginning of value") && strings.ContainsRune(",]}", found):
		words = fmt.Sprintf("a value is missing before %q", found)
	}
	return faultAt(data, at, errors.New(words))
}
