package chattext

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// tagged shows each style.
func tagged(limit int) Dialect {
	return Dialect{
		Limit:  limit,
		Escape: func(text string, _ Style) string { return strings.ReplaceAll(text, "<", "&lt;") },
		Bold:   [2]string{"<b>", "</b>"}, Italic: [2]string{"<i>", "</i>"}, Strike: [2]string{"<s>", "</s>"}, Code: [2]string{"<c>", "</c>"},
		Block: func(code, language string) string { return "<pre " + language + ">" + code + "</pre>" },
		Link:  func(label, url string) string { return "<a " + url + ">" + label + "</a>" },
	}
}

func TestFormat(t *testing.T) {
	for markdown, want := range map[string]string{
		"# Plan\r\n\r\n**a *b*** ~~c~~ `*d*`":       "<b>Plan</b>\n\n<b>a</b> <b><i>b</i></b> <s>c</s> <c>*d*</c>",
		"3. one\n4. two\n   - deep":                 "3. one\n4. two\n  • deep",
		"![](https://a.test/i.png)":                 " (https://a.test/i.png)",
		"> quoted\n> twice":                         "> quoted\n> twice",
		"```go\nif a < b {\n\tc()\n}\n```":          "<pre go>if a &lt; b {\n\tc()\n}</pre>",
		"```\"><x\ncode\n```":                       "<pre >code</pre>",
		"| a | bb |\n|---|---|\n| ccc | d |":        "<pre >a   | bb\nccc | d</pre>",
		"[x](https://a.test/) [all](!channel)":      "<a https://a.test/>x</a> all (!channel)",
		"see https://a.test/x_y_z, \\*so\\* &amp;c": "see <a https://a.test/x_y_z>https://a.test/x_y_z</a>, *so* &c",
		"<div>\nraw\n</div>\n\nsnake_case <br>":     "&lt;div>\nraw\n&lt;/div>\n\nsnake_case &lt;br>",
	} {
		if got := tagged(2000).Format(markdown); !slices.Equal(got, []string{want}) {
			t.Errorf("%q\n got %q\nwant %q", markdown, got, want)
		}
	}
}

func TestCutsFallBetweenParagraphsAndKeepAnEmojiWhole(t *testing.T) {
	first, second := strings.Repeat("one ", 35)+"end.", strings.Repeat("two ", 35)+"end."
	if got := tagged(MinLimit).Format(first + "\n\n" + second); !slices.Equal(got, []string{first, second}) {
		t.Errorf("got %q", got)
	}
	const family = "👩🏽\u200d👩\u200d👧"
	for _, message := range tagged(MinLimit + 3).Format(strings.Repeat(family, 100)) {
		if strings.ReplaceAll(message, family, "") != "" {
			t.Errorf("an emoji was cut: %q", message)
		}
	}
}

func checkMessages(t interface{ Fatalf(string, ...any) }, d Dialect, markdown string) []string {
	messages := d.Format(markdown)
	for _, message := range messages {
		if d.size(message) > d.Limit || !utf8.ValidString(message) || strings.TrimSpace(message) == "" || d.OneLine && strings.Contains(message, "\n") {
			t.Fatalf("not a message of at most %d: %q", d.Limit, message)
		}
		for _, tag := range []string{"b", "i", "s", "c", "pre", "a"} {
			if strings.Count(message, "<"+tag) != strings.Count(message, "</"+tag) {
				t.Fatalf("<%s> is left open in %q", tag, message)
			}
		}
	}
	return messages
}

func TestMessagesFitStandAloneAndLoseNothing(t *testing.T) {
	// Only the words' letters are outside ASCII, so that they can be told from markup.
	letters := func(text string) string {
		return strings.Map(func(r rune) rune {
			if strings.ContainsRune("é語😀ж", r) {
				return r
			}
			return -1
		}, text)
	}
	words := rapid.StringMatching(`([é語😀ж]{1,40}[ <\n]?){1,12}[é語]`)
	shapes := rapid.SampledFrom([]string{"%", "**%**", "`%`", "\n\n```go\n%\n```\n\n", "\n\n- %\n- x\n\n", "\n\n> %\n\n", "[%](https://a.test/)", "\n\n# %\n\n"})
	rapid.Check(t, func(t *rapid.T) {
		var markdown strings.Builder
		for range rapid.IntRange(1, 12).Draw(t, "pieces") {
			markdown.WriteString(strings.Replace(shapes.Draw(t, "shape"), "%", words.Draw(t, "words"), 1) + " ")
		}
		d := tagged(rapid.IntRange(MinLimit, 600).Draw(t, "limit"))
		d.InBytes, d.OneLine = rapid.Bool().Draw(t, "inBytes"), rapid.Bool().Draw(t, "oneLine")
		if got := letters(strings.Join(checkMessages(t, d, markdown.String()), "")); got != letters(markdown.String()) {
			t.Fatalf("the words came out as %q", got)
		}
		for _, message := range Markdown(d.Limit).Format(markdown.String()) {
			if strings.Count(message, "```")%2 != 0 {
				t.Fatalf("a fence is left open in %q", message)
			}
		}
	})
}

func FuzzFormat(f *testing.F) {
	f.Add("**a `b` [c](https://d.test)**\n\n| e |\n|-|\n| \xff |\n\n> - ```\n> x")
	f.Add(strings.Repeat(">", 5000) + strings.Repeat("*a", 300))
	f.Fuzz(func(t *testing.T, markdown string) { checkMessages(t, tagged(MinLimit), markdown) })
}
