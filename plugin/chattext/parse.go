package chattext

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
)

const (
	// Past the first three, parsing can take far longer than reading. Such text is sent as it is.
	maxParsed      = 128 << 10
	maxNesting     = 64
	maxLinksInLine = 256
	maxLanguage    = 20
)

var markdownParser = sync.OnceValue(func() parser.Parser {
	return parser.New(parser.WithExtensions(extension.NewStrikethroughParser(), extension.NewTableParser(), extension.NewLinkifyParser()))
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
		d.blocks(markdownParser().Parse(d.source), "", "\n\n")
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
	for node := range parent.Children() {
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
	case *ast.CodeBlock:
		language, _ := node.Language(d.source)
		if len(language) > maxLanguage || strings.Trim(strings.ToLower(language), "abcdefghijklmnopqrstuvwxyz0123456789+#-") != "" {
			language = ""
		}
		d.add(d.lines(node.Value), Style{Block: true, Language: language})
	case *ast.HTMLBlock:
		d.add(d.lines(node.Value), Style{})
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

func (d *document) lines(lines text.Lines) string {
	return strings.TrimRight(lines.Str(d.source), "\n")
}

func (d *document) list(list *ast.List, margin string) {
	number := list.Start
	for item := range list.Children() {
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
	for _, row := range rowsOf(table) {
		var cells []string
		for cell := range row.Children() {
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

func rowsOf(table *gfm.Table) (rows []ast.Node) {
	for part := range table.Children() {
		if part.Kind() == gfm.KindTableBody {
			rows = slices.AppendSeq(rows, part.Children())
		} else {
			rows = append(rows, part)
		}
	}
	return rows
}

func (d *document) inlines(parent ast.Node, style Style, margin string) {
	for node := range parent.Children() {
		d.inline(node, style, margin)
	}
}

func (d *document) inline(node ast.Node, style Style, margin string) {
	switch node := node.(type) {
	case *ast.Text:
		d.add(d.words(node.Value), style)
		if node.SoftLineBreak() || node.HardLineBreak() {
			d.add("\n"+margin, Style{})
		}
	case *ast.RawHTML:
		d.add(node.Value.Str(d.source), style)
	case *ast.AutoLink:
		label := node.Label.Str(d.source)
		if d.mayLink(label) {
			style.URL = label
		}
		d.add(label, style)
	case *ast.Link:
		d.link(node, d.words(node.Destination), style, margin)
	case *ast.Image:
		d.link(node, d.words(node.Destination), style, margin)
	case *ast.Emphasis:
		style.Italic = true
	case *ast.Strong:
		style.Bold = true
	case *gfm.Strikethrough:
		style.Strike = true
	case *ast.CodeSpan:
		style.Code = true
		d.add(d.words(node.Value), style)
	}
	if kind := node.Kind(); kind != ast.KindLink && kind != ast.KindImage {
		d.inlines(node, style, margin)
	}
}

func (d *document) link(node ast.Node, url string, style Style, margin string) {
	linked, before := style, len(d.text)
	if d.mayLink(url) {
		linked.URL = url
	}
	if d.inlines(node, linked, margin); url != "" && (linked.URL != url || len(d.text) == before) {
		d.add(" ("+url+")", style)
	}
}

// mayLink allows only web addresses, since services give other targets a meaning, such as a mention of everyone.
func (d *document) mayLink(url string) bool {
	isWeb := strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://")
	return isWeb && len(url) <= d.maxURL && !strings.ContainsFunc(url, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`<>|"`, r) })
}

// words reads a value with its escapes and entities resolved.
func (d *document) words(value text.Value) string {
	return strings.ToValidUTF8(value.Value(d.source), "\uFFFD")
}
