// Package chattext turns Markdown into messages in a chat service's own markup.
//
// It cuts the text before it writes the markup, so each message stands alone: a code block or a
// bold phrase that is cut is closed in one message and opened again in the next.
package chattext

import (
	"bytes"
	"sort"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// MinLimit is the least [Dialect.Limit] that leaves room for words beside the markup.
const MinLimit = 200

// Style is how a stretch of text looks.
type Style struct {
	Bold, Italic, Strike, Code bool
	// Block is a block of code, which has no other style but its Language.
	Block    bool
	Language string
	// URL is an http or https address with no space, quote, bar or angle bracket in it.
	URL string
}

// A Dialect is a service's markup.
type Dialect struct {
	// Limit is the size of the longest message, in UTF-16 units unless InBytes is set.
	Limit   int
	InBytes bool
	// OneLine ends a message at each line's end.
	OneLine bool

	// Escape keeps text from being read as markup.
	Escape func(text string, style Style) string
	// These have the marks that go before and after.
	Bold, Italic, Strike, Code [2]string
	// Block and Link get text that has been escaped.
	Block func(code, language string) string
	Link  func(label, url string) string
}

// Markdown is the dialect of a service that reads Markdown itself.
func Markdown(limit int) Dialect {
	special := strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "~", `\~`, "`", "\\`", "|", `\|`, "[", `\[`, "]", `\]`)
	return Dialect{
		Limit: limit,
		Bold:  [2]string{"**", "**"}, Italic: [2]string{"*", "*"}, Strike: [2]string{"~~", "~~"}, Code: [2]string{"`", "`"},
		Escape: func(text string, style Style) string {
			if style.Code || style.Block || text == style.URL {
				return Unfence(text, style)
			}
			return special.Replace(text)
		},
		Block: func(code, language string) string { return "```" + language + "\n" + code + "\n```" },
		Link: func(label, url string) string {
			if label == url {
				return url
			}
			return "[" + label + "](<" + url + ">)"
		},
	}
}

// Unfence keeps the backticks in code from ending it, in a dialect that has no way to escape them.
func Unfence(code string, style Style) string {
	switch {
	case style.Code:
		return strings.ReplaceAll(code, "`", "ˋ")
	case style.Block && strings.Contains(code, "```"):
		return strings.ReplaceAll(code, "`", "`\u200b")
	}
	return code
}

// Format gives the messages, none of them blank or over the limit. It cuts between paragraphs,
// lines or words where it can, and never inside a character.
func (d Dialect) Format(markdown string) (messages []string) {
	d.Limit = max(d.Limit, MinLimit)
	doc := parse(markdown, d.Limit/8)
	for from := 0; from < len(doc.text); {
		to := d.cut(doc, from)
		if message := d.write(doc, from, to); strings.TrimSpace(message) != "" {
			messages = append(messages, message)
		}
		from = to
	}
	return messages
}

func (d Dialect) size(message string) (units int) {
	if d.InBytes {
		return len(message)
	}
	for _, r := range message {
		units += utf16.RuneLen(r)
	}
	return units
}

// cut finds the end of the message that starts at from.
func (d Dialect) cut(doc *document, from int) int {
	onRune := func(at int) int {
		for at < len(doc.text) && !utf8.RuneStart(doc.text[at]) {
			at++
		}
		return at
	}
	fits := func(to int) bool { return d.size(d.write(doc, from, to)) <= d.Limit }
	end := onRune(min(len(doc.text), from+utf8.UTFMax*d.Limit))
	whole := end == len(doc.text)
	if at := bytes.IndexByte(doc.text[from:end], '\n'); d.OneLine && at >= 0 {
		end, whole = from+at+1, true
	}
	if whole && fits(end) {
		return end
	}
	least := onRune(from + 1)
	most := onRune(least + max(0, sort.Search(end-least, func(n int) bool { return !fits(onRune(least + n + 1)) })))
	for _, gap := range []string{"\n\n", "\n", ". ", "。", " "} {
		at := bytes.LastIndex(doc.text[from:most], []byte(gap))
		if to := from + at + len(gap); at > (most-from)/2 && fits(to) {
			return to
		}
	}
	for to := most; to > (from+most)/2; to-- {
		if to == onRune(to) && !joined(doc.text[:to], doc.text[to:]) && fits(to) {
			return to
		}
	}
	return most
}

// joined reports whether two characters show as one, as a letter and its accent do, or the parts of an emoji.
func joined(before, after []byte) bool {
	const joiner, lightestSkin, darkestSkin = '\u200d', '\U0001F3FB', '\U0001F3FF'
	last, _ := utf8.DecodeLastRune(before)
	next, _ := utf8.DecodeRune(after)
	return last == joiner || next == joiner || unicode.IsMark(next) || lightestSkin <= next && next <= darkestSkin
}

func (d Dialect) write(doc *document, from, to int) string {
	to = from + len(bytes.TrimRight(doc.text[from:to], " \n"))
	from = to - len(bytes.TrimLeft(doc.text[from:to], "\n"))
	var message strings.Builder
	for i := sort.Search(len(doc.runs), func(i int) bool { return doc.runs[i].end > from }); from < to; i++ {
		end := min(doc.runs[i].end, to)
		message.WriteString(d.mark(string(doc.text[from:end]), doc.runs[i].Style))
		from = end
	}
	return message.String()
}

func (d Dialect) mark(text string, style Style) string {
	if style.Block {
		return d.Block(d.Escape(text, style), style.Language)
	}
	// Marks count only where they touch a word.
	words := strings.Trim(text, " \n")
	if words == "" {
		return text
	}
	before, after, _ := strings.Cut(text, words)
	words = d.Escape(words, style)
	wrap := func(wanted bool, marks [2]string) {
		if wanted {
			words = marks[0] + words + marks[1]
		}
	}
	if wrap(style.Code, d.Code); style.URL != "" {
		words = d.Link(words, style.URL)
	}
	wrap(style.Strike, d.Strike)
	wrap(style.Italic, d.Italic)
	wrap(style.Bold, d.Bold)
	return before + words + after
}
