package chattext

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

const (
	// Past the first three, parsing can take far longer than reading. Such text is sent as it is.
	maxParsed      = 128 << 10
	maxNesting     = 64
	maxLinksInLine = 256
	maxLanguage    = 20
)

var markdownParser = sync.OnceValue(func() parser.Parser {
	return goldmark.New(goldmark.WithExtensions(extension.Strikethrough, extension.Table, extension.Linkify)).Parser()
})

// A run is the stretch of a document's text up to end that has one style.
type run struct {
	end int
	Style
}

// A document is Markdown as plain text with styles, which can be cut anywhere and still be whole.
type document struct {
	text []byte
	runs []run

	source []byte
	// maxURL is the longest that a link may have, as a link cannot be cut.
	maxURL int
}

func parse(markdown string, maxURL int) *document {
	markdown = strings.ReplaceAll(strings.ToValidUTF8(markdown, "\uFFFD"), "\r\n", "\n")
	d := &document{source: []byte(markdown), maxURL: maxURL}
	if len(markdown) > maxParsed || isTangled(markdown) {
		d.add(markdown, Style{})
	} else {
		d.blocks(markdownParser().Parse(text.NewReader(d.source)), "", "\n\n")
	}
	return d
}

func isTangled(markdown string) bool {
	for line := range strings.Lines(markdown) {
		markers := line[:len(line)-len(strings.TrimLeft(line, " \t>-+*.)0123456789"))]
		if strings.Count(markers, ">")+len(strings.Fields(markers)) > maxNesting || strings.Count(line, "](") > maxLinksInLine {
			return true
		}
	}
	return false
}

func (d *document) add(words string, style Style) {
	if words == "" {
		return
	}
	d.text = append(d.text, words...)
	if last := len(d.runs) - 1; last >= 0 && d.runs[last].Style == style {
		d.runs[last].end = len(d.text)
	} else {
		d.runs = append(d.runs, run{len(d.text), style})
	}
}

// blocks adds a node's children, with margin at the start of each line but the first.
func (d *document) blocks(parent ast.Node, margin, gap string) {
	for node := range children(parent) {
		if node.PreviousSibling() != nil {
			d.add(gap+margin, Style{})
		}
		d.block(node, margin)
	}
}

func (d *document) block(node ast.Node, margin string) {
	switch node := node.(type) {
	case *ast.Heading:
		d.inlines(node, Style{Bold: true}, margin)
	case *ast.FencedCodeBlock:
		language := string(node.Language(d.source))
		if len(language) > maxLanguage || strings.Trim(strings.ToLower(language), "abcdefghijklmnopqrstuvwxyz0123456789+#-") != "" {
			language = ""
		}
		d.add(d.lines(node), Style{Block: true, Language: language})
	case *ast.CodeBlock:
		d.add(d.lines(node), Style{Block: true})
	case *ast.HTMLBlock:
		d.add(d.lines(node), Style{})
		if node.HasClosure() {
			d.add("\n"+strings.TrimRight(string(node.ClosureLine.Value(d.source)), "\n"), Style{})
		}
	case *ast.Blockquote:
		d.add("> ", Style{})
		d.blocks(node, margin+"> ", "\n")
	case *ast.List:
		d.list(node, margin)
	case *ast.ThematicBreak:
		d.add("———", Style{})
	case *gfm.Table:
		d.add(d.table(node), Style{Block: true})
	default:
		d.inlines(node, Style{}, margin)
	}
}

func (d *document) lines(node ast.Node) string {
	return strings.TrimRight(string(node.Lines().Value(d.source)), "\n")
}

func (d *document) list(list *ast.List, margin string) {
	number := list.Start
	for item := range children(list) {
		if item.PreviousSibling() != nil {
			d.add("\n"+margin, Style{})
		}
		marker := "• "
		if list.IsOrdered() {
			marker = fmt.Sprintf("%d. ", number)
		}
		number++
		d.add(marker, Style{})
		d.blocks(item, margin+"  ", "\n")
	}
}

// table lines the cells up, as no chat service draws tables.
func (d *document) table(table *gfm.Table) string {
	const widest = 40
	var rows [][]string
	widths := map[int]int{}
	for row := range children(table) {
		var cells []string
		for cell := range children(row) {
			plain := document{source: d.source}
			plain.inlines(cell, Style{}, "")
			widths[len(cells)] = max(widths[len(cells)], min(len(bytes.Runes(plain.text)), widest))
			cells = append(cells, string(plain.text))
		}
		rows = append(rows, cells)
	}
	var lines []string
	for _, cells := range rows {
		for i, cell := range cells {
			cells[i] = fmt.Sprintf("%-*s", widths[i], cell)
		}
		lines = append(lines, strings.TrimRight(strings.Join(cells, " | "), " "))
	}
	return strings.Join(lines, "\n")
}

func (d *document) inlines(parent ast.Node, style Style, margin string) {
	for node := range children(parent) {
		d.inline(node, style, margin)
	}
}

func (d *document) inline(node ast.Node, style Style, margin string) {
	switch node := node.(type) {
	case *ast.Text:
		if words := node.Value(d.source); style.Code {
			d.add(strings.ReplaceAll(string(words), "\n", " "), style)
		} else {
			d.add(unescape(words), style)
		}
		if node.SoftLineBreak() || node.HardLineBreak() {
			d.add("\n"+margin, Style{})
		}
	case *ast.RawHTML:
		d.add(string(node.Segments.Value(d.source)), style)
	case *ast.AutoLink:
		if label := string(node.Label(d.source)); d.mayLink(label) {
			style.URL = label
		}
		d.add(string(node.Label(d.source)), style)
	case *ast.Link:
		d.link(node, unescape(node.Destination), style, margin)
	case *ast.Image:
		d.link(node, unescape(node.Destination), style, margin)
	case *ast.Emphasis:
		style.Bold, style.Italic = style.Bold || node.Level == 2, style.Italic || node.Level == 1
	case *gfm.Strikethrough:
		style.Strike = true
	case *ast.CodeSpan:
		style.Code = true
	}
	if kind := node.Kind(); kind != ast.KindLink && kind != ast.KindImage {
		d.inlines(node, style, margin)
	}
}

func (d *document) link(node ast.Node, url string, style Style, margin string) {
	if d.mayLink(url) && node.HasChildren() {
		style.URL = url
		d.inlines(node, style, margin)
	} else if d.inlines(node, style, margin); url != "" {
		d.add(" ("+url+")", style)
	}
}

// mayLink allows only web addresses, since services give other targets a meaning, such as a mention of everyone.
func (d *document) mayLink(url string) bool {
	isWeb := strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://")
	return isWeb && len(url) <= d.maxURL && !strings.ContainsFunc(url, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`<>|"`, r) })
}

func unescape(words []byte) string {
	return strings.ToValidUTF8(string(util.UnescapePunctuations(util.ResolveEntityNames(util.ResolveNumericReferences(words)))), "\uFFFD")
}

func children(parent ast.Node) func(func(ast.Node) bool) {
	return func(yield func(ast.Node) bool) {
		node := parent.FirstChild()
		for node != nil && yield(node) {
			node = node.NextSibling()
		}
	}
}
