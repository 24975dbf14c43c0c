package schema

import (
	"errors"
	"strings"
	"sync"
	"testing"
)

func nest(open, middle, end string, depth int) string {
	return strings.Repeat(open, depth) + middle + strings.Repeat(end, depth)
}

func TestACostlySchemaIsRefused_D10(t *testing.T) {
	doubling := func(keyword string) string {
		return `{"$ref":"#/$defs/0","$defs":{` + series(`"%d":{"`+keyword+`":[{"$ref":"#/$defs/%n"},{"$ref":"#/$defs/%n"}]}`, 80) + `,"80":false}}`
	}
	const expands = "refers to itself, or expands to over 10000 rules"
	for source, want := range map[string]string{
		`{"$ref":"#"}`: expands,
		`{"properties":{"a":{"anyOf":[{"not":{"$ref":"#/properties/a"}}]}}}`: "#/properties/a " + expands,
		`{"dependencies":{"a":{"$ref":"#"}}}`:                                expands,
		doubling("anyOf"):                                                    expands,
		doubling("allOf"):                                                    expands,
		`{"items":{"$recursiveRef":"#"}}`:                                    "use $ref",
		nest(`{"not":`, "{}", "}", 5000):                                     "nests over 100 levels",
		`{"allOf":[` + series("true", 100_000) + `]}`:                        "over 10000 values",
		`{"minimum":1e99999999}`:                                             "out of range",
		`{"title":"` + strings.Repeat("a", 1<<20) + `"}`:                     "over 1 MiB",
	} {
		_, err := Compile([]byte(source))
		wantError(t, err, want)
	}
}

func TestACostlyCheckIsCutShort_D10(t *testing.T) {
	const tooMuch = "too much work"
	backtracks := `"` + strings.Repeat("a", 60) + `!"`
	for _, c := range []struct{ source, value, want string }{
		{`{"items":{"allOf":[{"$ref":"#"},{"$ref":"#"}]}}`, nest("[", "", "]", 80), tooMuch},
		{`{"items":{"allOf":[` + series("true", 2000) + `]}}`, "[" + series("1", 10_000) + "]", tooMuch},
		{`{"items":{"pattern":"^(a+)+$"}}`, "[" + series(backtracks, 1000) + "]", tooMuch},
		{`{"not":{"pattern":"^(a+)+$"}}`, backtracks, tooMuch},
		{`{"properties":{"a":{"$ref":"#","default":{}},"b":{"$ref":"#","default":{}}}}`, `{}`, "without end"},
		{`{"properties":{"a":{"$ref":"#","default":{"b":"` + strings.Repeat("b", 500_000) + `"}}}}`, `{}`, "too large"},
		{`{"maximum":1}`, `1e99999999`, "out of range"},
		{`{"items":{"$ref":"#"}}`, nest("[", "", "]", 5000), "nests over 100 levels"},
	} {
		s := mustCompile(t, c.source)
		_, err := s.Complete([]byte(c.value), "c")
		wantError(t, errors.Join(err, s.Check([]byte(c.value), "c")), c.want)
		if err := s.Check([]byte(`null`), "c"); err != nil && strings.Contains(err.Error(), tooMuch) {
			t.Errorf("%.80s stays exhausted", c.source)
		}
	}
}

func TestLargeAndRecursiveValuesStillPass(t *testing.T) {
	s := mustCompile(t, `{"anyOf":[{"type":"null"},{"type":"integer"},{"type":"array","items":{"$ref":"#"}}]}`)
	var checks sync.WaitGroup
	for _, value := range []string{nest("[", "1", "]", 90), "[" + series("%d", 100_000) + "]", "null"} {
		checks.Go(func() {
			if err := s.Check([]byte(value), "c"); err != nil {
				t.Errorf("%.20s: %v", value, err)
			}
		})
	}
	checks.Wait()
}
