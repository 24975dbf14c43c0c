package node

import (
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

func TestCodeSurvivesBeingWrappedOverLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		code := Code{rapid.String().Draw(t, "url"), rapid.StringN(1, 40, -1).Draw(t, "secret"), rapid.String().Draw(t, "fingerprint")}
		written := code.String()
		cut := rapid.IntRange(0, len(written)).Draw(t, "cut")
		if read, err := ParseCode(" " + written[:cut] + "\r\n  " + written[cut:] + "\n"); err != nil || read != code {
			t.Fatalf("got %+v, %v", read, err)
		}
		if _, err := ParseCode(written[:min(cut, len(written)-1)]); err == nil {
			t.Fatal("a code that was cut short was taken")
		}
	})
}

func FuzzWhatANodeSays(f *testing.F) {
	f.Add(Code{URL: "ws://a", Secret: "s"}.String())
	f.Add("../..\\x\x1b[2J\u202e/..")
	f.Fuzz(func(t *testing.T, said string) {
		if code, err := ParseCode(said); err == nil && code.Secret == "" {
			t.Error("a code with no secret was taken")
		}
		if name := label(said); len(name) > maxLabel || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("the label is %q", name)
		}
		if name := fileName(said, "jpg") + fileName("", said); strings.Contains(name, "/") {
			t.Errorf("the file's name is %q", name)
		}
	})
}
