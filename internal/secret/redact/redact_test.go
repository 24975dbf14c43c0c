package redact

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/plugin"
)

func setOf(secrets ...string) *Set {
	s := &Set{}
	s.Add(secrets...)
	return s
}

func TestTextMasksEachSpelling(t *testing.T) {
	const secret = `p@ss "w/<ö>rd`
	inJSON, _ := json.Marshal(secret)
	for _, spelled := range []string{
		secret, strings.Trim(string(inJSON), `"`), strings.Trim(strconv.Quote(secret), `"`), url.QueryEscape(secret), url.PathEscape(secret),
		"p%40ss%20%22w%2F%3C%C3%B6%3Erd", // As encodeURIComponent has it.
		base64.RawStdEncoding.EncodeToString([]byte(secret)),
	} {
		if got := setOf(secret).Text("(" + spelled + ")"); got != "("+Mask+")" {
			t.Errorf("%s gave %s", spelled, got)
		}
	}
}

func TestTextLeavesNoPartOfASecret(t *testing.T) {
	for _, c := range []struct {
		secrets    []string
		text, want string
	}{
		{[]string{"abcdef", "abcdefgh"}, "abcdefgh abcdef", Mask + " " + Mask},
		{[]string{"abcdefgh", "ghijklmn"}, "abcdefghijklmn", Mask},
		{[]string{"abcabc"}, "abcabcabc", Mask},
		{[]string{"long-secret", "redact"}, "long-secret", Mask},
		{[]string{" padded\n"}, "padded", Mask},
		{[]string{"short", ""}, "short", "short"},
	} {
		if got := setOf(c.secrets...).Text(c.text); got != c.want {
			t.Errorf("%q in %q gave %q; want %q", c.secrets, c.text, got, c.want)
		}
	}
}

func TestPlaceholdersAreNotSecrets(t *testing.T) {
	var s Set
	s.AddLikely("ollama", "not-needed", "${SOME_KEY}", "sk-Real-123")
	if got := s.Text("ollama not-needed ${SOME_KEY} sk-Real-123"); got != "ollama not-needed ${SOME_KEY} "+Mask {
		t.Error(got)
	}
	for name, want := range map[string]bool{"OPENAI_API_KEY": true, "botToken": true, "db.password": true, "maxTokens": false, "sortKey": false} {
		if NamesSecret(name) != want {
			t.Errorf("whether %s names a secret: want %t", name, want)
		}
	}
}

func TestMaskingKeepsTheOriginals(t *testing.T) {
	s := setOf("secret-1")
	err := s.Error(fmt.Errorf("secret-1: %w", fs.ErrNotExist))
	if !strings.HasPrefix(err.Error(), Mask) || !errors.Is(err, fs.ErrNotExist) || s.Error(nil) != nil {
		t.Errorf("got the error %v", err)
	}
	messages := []plugin.Message{{Content: plugin.Text("secret-1")}}
	if masked := s.Messages(messages); masked[0].Content.Text() != Mask || messages[0].Content.Text() != "secret-1" {
		t.Errorf("got %v from %v", masked, messages)
	}
}

func TestNoSecretSurvivesInText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[XY]{6,9}`), 1, 3).Draw(t, "secrets")
		pieces := rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(secrets), rapid.StringMatching(`[XY ]{0,4}`))).Draw(t, "pieces")
		s, text := setOf(secrets...), strings.Join(pieces, "")
		got := s.Text(text)
		if s.In([]byte(got)) || strings.Count(got, " ") != strings.Count(text, " ") || s.In([]byte(text)) == (got == text) {
			t.Fatalf("got %q", got)
		}
	})
}

func FuzzJSONStaysValid(f *testing.F) {
	f.Add(`quo"te\`, `\`, `"`)
	f.Add("u003cabc", "<abc", "")
	f.Add(`","key`, "", "")
	f.Add("two\nlines\u2028", "é", "\x00")
	f.Fuzz(func(t *testing.T, secret, before, after string) {
		secret = strings.TrimSpace(strings.ToValidUTF8(secret, ""))
		if len(secret) < Shortest || strings.ContainsAny(secret, "[]") || strings.Contains(Mask, secret) {
			return // It is not masked, or the mask itself could spell it.
		}
		data, _ := json.Marshal([]string{before + secret + after, "key"})
		var got []string
		if err := json.Unmarshal(setOf(secret).JSON(data), &got); err != nil || len(got) != 2 || strings.Contains(got[0], secret) {
			t.Fatalf("%s gave %q, %v", data, got, err)
		}
	})
}
