package text

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestDecodeFollowsTheByteOrderMark(t *testing.T) {
	for saved, want := range map[string]string{
		"": "", "a": "a", "né": "né", "\xef\xbb\xbfné": "né", "\xff\xfen\x00\xe9\x00": "né", "\xfe\xff\x00n\x00\xe9": "né",
	} {
		whole, err := Decode([]byte(saved))
		streamed, streamErr := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(saved))))
		if string(whole) != want || string(streamed) != want || err != nil || streamErr != nil {
			t.Errorf("%q gave %q (%v), and streamed, %q (%v); want %q", saved, whole, err, streamed, streamErr, want)
		}
	}
}

func TestHeadIsTheLongestWholePrefix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, limit := rapid.String().Draw(t, "s"), rapid.IntRange(0, 40).Draw(t, "limit")
		head := Head(s, limit)
		_, next := utf8.DecodeRuneInString(s[len(head):])
		if !strings.HasPrefix(s, head) || !utf8.ValidString(head) || len(head) > limit || head != s && len(head)+next <= limit {
			t.Fatalf("got %q", head)
		}
	})
}

func TestHeadMakesProgressThroughBytesThatAreNotText(t *testing.T) {
	if head := Head(strings.Repeat("\x80", 100), 10); len(head) != 10 {
		t.Errorf("got %d bytes, want 10", len(head))
	}
}

func TestShortenMarksOnlyACut(t *testing.T) {
	if whole, cut := Shorten("héllo", 6), Shorten("héllo", 2); whole != "héllo" || cut != "h…" {
		t.Errorf("got %q and %q", whole, cut)
	}
}

func TestSuggest(t *testing.T) {
	for word, want := range map[string]string{
		"gatway": ` (did you mean "gateway"?)`, "TOOLS": ` (did you mean "tools"?)`, "cools": ` (did you mean "pools"?)`,
		"weather": "", "js": "", "g0": ` (did you mean "go"?)`, strings.Repeat("tools", 100): "",
	} {
		if got := Suggest(word, []string{"tools", "pools", "gateway", "go"}); got != want {
			t.Errorf("%.20s: got %q, want %q", word, got, want)
		}
	}
}

func TestVisibleShowsWhatAScreenWouldHide(t *testing.T) {
	if got := Visible("ls\r\x1b[2K\u202erm\ufe0f\n\té"); got != `ls\r\x1b[2K\u202erm\ufe0f`+"\n\té" {
		t.Error(got)
	}
}
