package web

import (
	"context"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Past these, a text is shown as it is, since parsing could take long.
const (
	maxMarkdownBytes = 128 << 10
	maxTableCells    = 100_000
	maxMarkdownLine  = 8 << 10
)

var outwardSchemes = []string{"http", "https", "mailto"}

// converter has no parser of HTML, so markup in a text is text.
var converter = sync.OnceValue(func() goldmark.Markdown {
	isHTML := func(p util.PrioritizedValue) bool {
		return p.Value == any(parser.NewHTMLBlockParser()) || p.Value == any(parser.NewRawHTMLParser())
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(slices.DeleteFunc(parser.DefaultBlockParsers(), isHTML)...),
			parser.WithInlineParsers(slices.DeleteFunc(parser.DefaultInlineParsers(), isHTML)...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
		)),
		goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), extension.Strikethrough, extension.Linkify),
		goldmark.WithRendererOptions(html.WithHardWraps()),
	)
})

// markdown renders what a model wrote. It makes the browser fetch nothing.
func markdown(source string) templ.Component {
	return templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
		lines := strings.Split(source, "\n")
		// A table fills each of its rows out to its header's width.
		isCostly := func(line string) bool {
			return len(line) > maxMarkdownLine || strings.Count(line, "|")*len(lines) > maxTableCells
		}
		if len(source) > maxMarkdownBytes || slices.ContainsFunc(lines, isCostly) {
			return plain(source).Render(ctx, w)
		}
		data := []byte(source)
		document := converter().Parser().Parse(text.NewReader(data))
		defuse(document, data)
		return converter().Renderer().Render(w, data, document)
	})
}

// defuse turns each image into a link, and each link that does not lead out to the web into its words.
func defuse(parent ast.Node, source []byte) {
	for node := parent.FirstChild(); node != nil; {
		next := node.NextSibling()
		defuse(node, source)
		switch n := node.(type) {
		case *ast.Image:
			n.InsertBefore(n, n.FirstChild(), ast.NewString([]byte("Image: ")))
			if n.ChildCount() == 1 {
				n.AppendChild(n, ast.NewString(n.Destination))
			}
			relink(n, n.Destination)
		case *ast.Link:
			relink(n, n.Destination)
		case *ast.AutoLink:
			n.AppendChild(n, ast.NewString(n.Label(source)))
			relink(n, n.URL(source))
		}
		node = next
	}
}

func relink(old ast.Node, destination []byte) {
	var replacement ast.Node = ast.NewEmphasis(1)
	if address, err := url.Parse(string(destination)); err == nil && slices.Contains(outwardSchemes, address.Scheme) {
		outward := ast.NewLink()
		outward.Destination, outward.Title, replacement = destination, destination, outward
		outward.SetAttributeString("target", []byte("_blank"))
		outward.SetAttributeString("rel", []byte("noopener noreferrer"))
	}
	for old.HasChildren() {
		replacement.AppendChild(replacement, old.FirstChild())
	}
	old.Parent().ReplaceChild(old.Parent(), old, replacement)
}
