package web

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

func TestAVastTableIsShownAsText(t *testing.T) {
	source := strings.Repeat("|a", 2000) + "\n" + strings.Repeat("|-", 2000) + strings.Repeat("\nb", 2000)
	if rendered := render(t.Context(), markdown(source)); len(rendered) > 2*len(source) {
		t.Errorf("%d bytes became %d", len(source), len(rendered))
	}
}

func FuzzMarkdownFetchesAndRunsNothing(f *testing.F) {
	for _, seed := range []string{
		"<script>alert(1)</script>", "a <img src=x onerror=y> b", "<div\nstyle=x>", "![a](https://a.test/a.png) ![](/ui/x) ![<b>][r]\n\n[r]: //a.test",
		"[![a](b)](https://a.test)", "[a](javascript:b) [a](/ui/system) [a](data:text/html,b) [a](java&#115;cript:b)", "<javascript:a> <a@b.test> www.a.test",
		`[a](https://a.test/"><img "b")`, "| a |\n|--:|\n| <i> |", "```\"><img\n<b>\n```", "![](<https://a.test/\\<img\\>>)", strings.Repeat("<b>[", maxMarkdownLine),
	} {
		f.Add(seed)
	}
	tags := strings.Fields("p br hr h1 h2 h3 h4 h5 h6 em strong del code pre blockquote ul ol li a table thead tbody tr th td")
	attributes := strings.Fields("href title target rel align start class")
	f.Fuzz(func(t *testing.T, source string) {
		rendered := render(t.Context(), markdown(source))
		for tokens := html.NewTokenizer(strings.NewReader(rendered)); tokens.Next() != html.ErrorToken; {
			token := tokens.Token()
			allowed := token.Type == html.TextToken || slices.Contains(tags, token.Data)
			for _, attribute := range token.Attr {
				scheme, _, _ := strings.Cut(strings.ToLower(attribute.Val), ":")
				allowed = allowed && slices.Contains(attributes, attribute.Key) && (attribute.Key != "href" || slices.Contains(outwardSchemes, scheme))
			}
			if !allowed {
				t.Fatalf("%q gave %s in %s", source, token, rendered)
			}
		}
	})
}
