package web

import (
	"context"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// Past these, a text is shown as it is, since parsing could take long.
const (
	maxMarkdownBytes = 128 << 10
	maxTableCells    = 100_000
	maxMarkdownLine  = 8 << 10
)

var outwardSchemes = []string{"http", "https", "mailto"}

// markdownParser is CommonMark's without its two parsers of HTML, so markup in a text is text.
var markdownParser = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(ranked(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(), parser.NewCodeBlockParser(),
			parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(), parser.NewParagraphParser(),
		)...),
		parser.WithInlineParsers(ranked(parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), parser.NewEmphasisParser())...),
		parser.WithParagraphTransformers(ranked[parser.ParagraphTransformer](parser.LinkReferenceParagraphTransformer)...),
		parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser(), extension.NewLinkifyParser()),
	)
})

// ranked counts in hundreds, as the extensions expect of CommonMark's parsers.
func ranked[T any](parsers ...T) (all []util.PrioritizedValue[T]) {
	for i, p := range parsers {
		all = append(all, util.Prioritized(p, 100*(i+1)))
	}
	return all
}

var markdownRenderer = sync.OnceValue(func() html.Renderer {
	tables := extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	return html.New(html.WithHardWraps(), html.WithExtensions(tables, extension.NewStrikethroughHTMLRenderer()))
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
		document := markdownParser().Parse(data)
		defuse(document, data)
		return markdownRenderer().Render(w, data, document)
	})
}

// defuse turns each image into a link, and each link that does not lead out to the web into its words.
func defuse(parent ast.Node, source []byte) {
	for node := parent.FirstChild(); node != nil; {
		next := node.NextSibling()
		defuse(node, source)
		switch n := node.(type) {
		case *ast.Image:
			n.InsertBefore(n.FirstChild(), ast.NewText(text.NewSingleLineValue("Image: ", text.IdentityDecoder)))
			relink(n, n.Destination.Value(source))
		case *ast.Link:
			relink(n, n.Destination.Value(source))
		case *ast.AutoLink:
			n.AppendChild(ast.NewText(n.Label))
			relink(n, n.Destination.Value(source))
		}
		node = next
	}
}

func relink(old ast.Node, destination string) {
	var replacement ast.Node = ast.NewEmphasis()
	if address, err := url.Parse(destination); err == nil && slices.Contains(outwardSchemes, address.Scheme) {
		literal := func(value string) text.MultiLineValue { return text.NewMultiLineValue(value, text.IdentityDecoder) }
		replacement = ast.NewLink(text.NewSingleLineValue(destination, text.IdentityDecoder), ast.WithLinkTitle(literal(destination)))
		replacement.SetAttribute("target", literal("_blank"))
		replacement.SetAttribute("rel", literal("noopener noreferrer"))
	}
	for old.HasChildren() {
		replacement.AppendChild(old.FirstChild())
	}
	old.Parent().ReplaceChild(old, replacement)
}
