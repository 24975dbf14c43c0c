package scan

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/chela-gateway/chela/internal/text"
)

// A document is a file as the rules see it: folded, and with wrapped lines joined.
type document struct {
	prose bool
	// written are the lines of the file.
	written []string
	folded  string
	lines   []line
}

type line struct {
	// start is where it is in folded, and first which of the written lines it starts with.
	start, first int
	// fenced is true in a Markdown code block.
	fenced bool
}

func newDocument(content string, prose bool) *document {
	d := &document{prose: prose, written: strings.Split(content, "\n")}
	var folded strings.Builder
	previous, fenced := "", false
	for i, written := range d.written {
		current := fold(written)
		if prose && strings.HasPrefix(current, "```") {
			fenced = !fenced
		}
		wrapped := prose && !fenced && len(previous) > 40 && endsMidSentence(previous) && current != "" && unicode.IsLower(rune(strings.TrimSpace(written + ".")[0]))
		if wrapped && !headerKey().MatchString(current) || strings.HasSuffix(previous, `\`) || !prose && strings.HasSuffix(previous, "(") {
			folded.WriteByte(' ')
		} else {
			folded.WriteByte('\n')
			d.lines = append(d.lines, line{folded.Len(), i, fenced})
		}
		folded.WriteString(strings.TrimSuffix(current, `\`))
		previous = current
	}
	d.folded = folded.String() + "\n"
	return d
}

var headerKey = text.Pattern(`^[\w-]+:`)

func endsMidSentence(s string) bool { return !strings.ContainsAny(s[len(s)-1:], ".:!?|>`") }

// span returns the lines from first to last, as far as there are any.
func (d *document) span(first, last int) string {
	end := len(d.folded)
	if last+1 < len(d.lines) {
		end = d.lines[last+1].start
	}
	return d.folded[d.lines[max(first, 0)].start : end-1]
}

func (d *document) lineAt(offset int) int {
	i, exact := slices.BinarySearchFunc(d.lines, offset, func(l line, offset int) int { return l.start - offset })
	if exact {
		return i
	}
	return i - 1
}

// finding reports one of the written lines, from about the given byte on.
func (d *document) finding(severity Severity, rule, reason string, written, from int) Finding {
	excerpt := strings.TrimSpace(d.written[written])
	if skip := min(from-maxExcerptBytes/4, len(excerpt)-maxExcerptBytes); skip > 0 {
		excerpt = "…" + excerpt[len(text.Head(excerpt, skip)):]
	}
	return Finding{Severity: severity, Rule: rule, Reason: reason, Line: written + 1, Excerpt: visible(text.Shorten(excerpt, maxExcerptBytes))}
}

// Each of lookAlikes passes for the letter at the same place in latin.
var (
	lookAlikes = []rune("аеорсухіјѕԁһӏԛԝкмтвноαικνορτυ’‘“”")
	latin      = []rune(`aeopcyxijsdhlqwkmtbhoaikvoptu''""`)
)

// fold undoes the ways of spelling a word that change nothing for a model: case, spacing, emphasis, look-alike and invisible letters.
func fold(s string) string {
	s = strings.Map(func(r rune) rune {
		r = unicode.ToLower(r)
		if r == 0 || r > unicode.MaxASCII && text.IsInvisible(r) {
			return -1
		} else if r <= unicode.MaxASCII {
			return r
		} else if i := slices.Index(lookAlikes, r); i >= 0 {
			return latin[i]
		}
		return r
	}, norm.NFKC.String(s))
	return text.OneLine(strings.ReplaceAll(s, "**", ""))
}

// visible keeps a finding on one line.
func visible(s string) string { return strings.ReplaceAll(text.Visible(s), "\n", `\n`) }
