package text

import (
	"strconv"
	"strings"
	"unicode"
)

// IsInvisible reports whether a character takes no room on a screen.
func IsInvisible(r rune) bool {
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Visible spells out the characters that a screen would hide or obey, but for tabs and line feeds.
func Visible(s string) string {
	var shown strings.Builder
	for _, r := range s {
		if r != '\t' && r != '\n' && (IsInvisible(r) || !unicode.IsGraphic(r)) {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}
