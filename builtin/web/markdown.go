package web

import (
	"net/url"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/chela-gateway/chela/internal/text"
)

var furniture = []atom.Atom{atom.Nav, atom.Svg, atom.Template, atom.Dialog, atom.Select}

// toMarkdown keeps a page's title and main content, with its links made absolute.
func toMarkdown(page string, address *url.URL) (string, error) {
	document, err := html.Parse(strings.NewReader(page))
	if err != nil {
		return "", err
	}
	content, title := document, ""
	var clutter []*html.Node
	for node := range document.Descendants() {
		switch {
		case node.DataAtom == atom.Title && node.Namespace == "" && title == "" && node.FirstChild != nil:
			title = text.OneLine(node.FirstChild.Data)
		case isClutter(node):
			clutter = append(clutter, node)
		case node.DataAtom == atom.Main && content == document:
			content = node
		}
	}
	for _, node := range clutter {
		node.Parent.RemoveChild(node)
	}
	convert := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin()))
	markdown, err := convert.ConvertNode(content, converter.WithDomain(address.String()))
	if title != "" && !strings.HasPrefix(string(markdown), "# ") {
		return "# " + title + "\n\n" + string(markdown), err
	}
	return string(markdown), err
}

// isClutter finds what a reader does not see or want, and images that are spelled out in the page.
func isClutter(node *html.Node) bool {
	return slices.Contains(furniture, node.DataAtom) || slices.ContainsFunc(node.Attr, func(attribute html.Attribute) bool {
		return attribute.Key == "hidden" || attribute.Key == "src" && strings.HasPrefix(attribute.Val, "data:")
	})
}
