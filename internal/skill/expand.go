package skill

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
)

var (
	inlineCommand = text.Pattern("(^|[\\s(:])!(`[^`\n]+`)")
	placeholder   = text.Pattern(`\{baseDir\}|\$\{[\w.]+\}|\\?\$(?:ARGUMENTS\[\d{1,3}\]|\d+(?:[.,]\d+)?|[A-Za-z_]\w*)`)
	usesZero      = text.Pattern(`\$0(?:[^\d.,]|[.,]\D|$)`)
	quotedWord    = text.Pattern(`"([^"]*)"|'([^']*)'|(\S+)`)
)

// A Call is one use of a skill or of a command that is written in Markdown.
type Call struct {
	// Dir fills {baseDir} and ${CLAUDE_SKILL_DIR}.
	Dir string
	// Vars fill any other ${NAME}.
	Vars map[string]string
	// Args is what was typed after the name.
	Args string
	// Names are the header's "arguments", which name the words of Args in order.
	Names []string
}

// Expand fills a body's placeholders, and appends arguments for which it has none. What is filled
// in is not looked at again. A !`command` is not run: the model may, under its own policy and hooks.
func (c Call) Expand(body string) string {
	var words []string
	for _, match := range quotedWord().FindAllStringSubmatch(c.Args, -1) {
		words = append(words, cmp.Or(match[1:]...))
	}
	// Claude Code counts $N from 0 now and once counted from 1. A text with no $0 means the latter.
	first := 1
	if usesZero().MatchString(body) {
		first = 0
	}
	used := false
	body = inlineCommand().ReplaceAllString(body, "$1[not run; run it yourself if you need its output: $2]")
	body = placeholder().ReplaceAllStringFunc(body, func(written string) string {
		name, escaped := strings.CutPrefix(written, `\`)
		position := slices.Index(c.Names, name[1:])
		if index, ok := strings.CutPrefix(name, "$ARGUMENTS["); ok {
			position, _ = strconv.Atoi(strings.TrimSuffix(index, "]"))
		} else if n, err := strconv.Atoi(name[1:]); err == nil && n-first < len(words) {
			position = n - first
		}
		switch {
		case written == "{baseDir}" || written == "${CLAUDE_SKILL_DIR}":
			return cmp.Or(c.Dir, ".")
		case strings.HasSuffix(written, "}"):
			return cmp.Or(c.Vars[written[2:len(written)-1]], written)
		case position < 0 && name != "$ARGUMENTS":
			return written
		case escaped:
			return name
		}
		used = true
		if position < 0 {
			return c.Args
		} else if position < len(words) {
			return words[position]
		}
		return ""
	})
	if body = strings.TrimSpace(body); !used && c.Args != "" {
		body += "\n\nARGUMENTS: " + c.Args
	}
	return body
}
