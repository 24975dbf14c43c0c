package microclaw

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/chela-gateway/chela/internal/text"
)

var plainDelimiter = text.Pattern(`^\w[\w.-]*$`)

// openHeredocs parses a command. Nothing expands under a quoted delimiter, so
// where such a text has a placeholder, the quoting moves from the delimiter into the text.
func openHeredocs(source string, sh shell) (string, *syntax.File, error) {
	for {
		file, err := sh.parse(source)
		if err != nil {
			return "", nil, err
		}
		closed := findClosedHeredoc(source, file)
		if closed == nil {
			return source, file, nil
		}
		delimiter := strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(sourceOf(source, closed.Word))
		body, start := closed.Hdoc.Lit(), closed.Hdoc.Pos().Offset()
		if !plainDelimiter().MatchString(delimiter) || !strings.HasPrefix(source[start:], body) {
			return "", nil, errors.New("a here-document with a placeholder needs a delimiter of letters and digits, and must not be in backquotes")
		}
		source = source[:closed.Word.Pos().Offset()] + delimiter + source[closed.Word.End().Offset():start] +
			strings.NewReplacer(`\`, `\\`, "$", `\$`, "`", "\\`").Replace(body) + source[int(start)+len(body):]
	}
}

func findClosedHeredoc(source string, file *syntax.File) *syntax.Redirect {
	for node := range syntax.Preorder(file) {
		if redirect, ok := node.(*syntax.Redirect); ok && redirect.Hdoc != nil &&
			strings.ContainsAny(sourceOf(source, redirect.Word), `'"\`) && len(marksIn(redirect.Hdoc.Lit())) > 0 {
			return redirect
		}
	}
	return nil
}

func sourceOf(source string, node syntax.Node) string {
	end := min(node.End().Offset(), uint(len(source)))
	return source[min(node.Pos().Offset(), end):end]
}
