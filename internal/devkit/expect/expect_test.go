package expect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/internal/config"
)

func TestDifferences(t *testing.T) {
	for _, c := range []struct{ want, got, says string }{
		{`{a: {b: 1.50}}`, `{a: {b: 1.5, c: 2}, d: 3}`, ""},
		{`{a: null, b: "", c: false}`, `{}`, ""},
		{`{a: {$contains: "b.", $matches: "^a"}}`, `{a: "ab."}`, ""},
		{`{a: {$contains: "b."}}`, `{a: "abc"}`, `want a text with "b." in it`},
		{`{error: {$contains: ""}}`, `{}`, "got  nothing"},
		{`{error: {}}`, `{error: "x"}`, "want {}"},
		{`{a: 9007199254740993}`, `{a: 9007199254740992}`, "want 9007199254740993"},
		{`{a: "1"}`, `{a: 1}`, `want "1"`},
		{`{a: ""}`, `{a: [1]}`, "got  [1]"},
		{`{a: [1]}`, `{a: [1, 2]}`, "got  [1,2]"},
		{`{a: [{b: 1}]}`, `{a: [{b: 2}]}`, "a.0.b:"},
		{`{a: {b: null}}`, `{a: 5}`, "got  5"},
		{`{a: "x\ny\nz"}`, `{a: "x\nY\nz"}`, "-y\n+Y"},
	} {
		want, _ := config.Parse("want", []byte(c.want))
		got, _ := config.Parse("got", []byte(c.got))
		if found := strings.Join(differences("", want, got), "\n"); (found == "") != (c.says == "") || !strings.Contains(found, c.says) {
			t.Errorf("%s against %s says %q, and should say %q", c.want, c.got, found, c.says)
		}
	}
}

func TestATextMatchesItselfAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, got := rapid.StringOf(rapid.SampledFrom([]rune("a\n é"))).Draw(t, "want"), rapid.StringOf(rapid.SampledFrom([]rune("a\n é"))).Draw(t, "got")
		if found := differences("text", want, got); (len(found) == 0) != (want == got) {
			t.Fatalf("it says %q", found)
		}
	})
}

func TestFaultsOfAFileHaveTheirLines(t *testing.T) {
	for _, c := range []struct{ name, content, says string }{
		{"a.yaml", "tests:\n  - tool: x\n  - tool: y\n    expcet: {}\n", `a.yaml:4: unknown key tests.1.expcet (did you mean "expect"?)`},
		{"a.yaml", "tests:\r\n  - tool: x\r\n  - name: idle\r\n", "a.yaml:3: tests.1 must have one of"},
		{"a.yaml", "tests:\n  - hook: before_toolcall\n", `a.yaml:2: tests.0.hook is "before_toolcall" (did you mean "before_tool_call"?)`},
		{"a.yaml", "tests:\n  - hook: agent:end\n    event:\n      txt: hi\n", "a.yaml:4: unknown key tests.0.event.txt"},
		{"a.yaml", "files: {../out: x}\ntests: [{tool: x}]", "a.yaml:1: files has"},
		{"a.yaml", "secrets: {config.dir: /}\ntests: [{tool: x}]", "a.yaml:1: secrets has"},
		{"a.json5", "{tests: [ // [,\n{tool: 'a:{'},\n/* \n */ {tool: 'b',\n 'expect': {text: {$matches: '('}}}]}", "a.json5:5: tests.1.expect.text.$matches"},
		{"a.json5", "{}", "tests must list"},
	} {
		file := filepath.Join(t.TempDir(), c.name)
		if err := os.WriteFile(file, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(file); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%q gives %v, and should say %s", c.content, err, c.says)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("tests:\n  - &a {tool: x, expect: {text: {$matches: a}}}\n  - *a\n", true)
	f.Add("{tests: [{hook: 'agent:end', event: {text: ''}},],}", false)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string, isYAML bool) {
		file := filepath.Join(dir, map[bool]string{true: "a.yaml", false: "a.json5"}[isYAML])
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if suite, err := Read(file); err == nil && !strings.HasPrefix(suite.Cases[0].place, file+":") || err != nil && !strings.Contains(err.Error(), file) {
			t.Errorf("neither a case nor the error names the file: %v", err)
		}
	})
}
