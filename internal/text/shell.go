package text

import "strings"

// ShellQuote makes a text one word of a POSIX shell's command.
func ShellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

var plainWord = Pattern(`^[\w@%+=:,./-]+$`)

// ShellWord is [ShellQuote] for a command that people read, and so leaves a plain word as it is.
func ShellWord(word string) string {
	if plainWord().MatchString(word) {
		return word
	}
	return ShellQuote(word)
}
