package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func asJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func mustParse(t *testing.T, source string) Tree {
	t.Helper()
	tree, err := Parse("c.json", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %.300v, want one with %q", err, part)
	}
}

func TestANoBreakSpaceInAValueIsKept(t *testing.T) {
	if tree, err := Parse("c.yaml", []byte("price:\u00a05\u00a0€ net:\u00a0yes\n")); tree["price"] != "5\u00a0€ net:\u00a0yes" {
		t.Errorf("got %q, %v", tree, err)
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	inUTF16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		}
	}
	savers := map[string]func(string) string{
		"plain":            func(s string) string { return s },
		"BOM":              func(s string) string { return "\uFEFF" + s },
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"trailing spaces":  strings.NewReplacer("\n", "  \n").Replace,
		"no final newline": strings.TrimSpace,
		"no-break spaces":  strings.NewReplacer("\n  ", "\n\u00a0\u00a0", "- ", "-\u00a0", ": ", ":\u00a0").Replace,
		"UTF-16LE":         inUTF16(unicode.LittleEndian),
		"UTF-16BE":         inUTF16(unicode.BigEndian),
	}
	for name, source := range map[string]string{
		"chela.json": "// Mine.\n{\n  name: 'Zoë', // Who.\n  ids: [123456789012345678, true,],\n}\n// The end.\n",
		"chela.YML":  "# Mine.\nname: Zoë # Who.\nids:\n  - 123456789012345678\n  - true\n",
	} {
		for how, save := range savers {
			path := filepath.Join(t.TempDir(), name)
			if err := os.WriteFile(path, []byte(save(source)), 0o600); err != nil {
				t.Fatal(err)
			}
			if tree, err := ReadFile(path); asJSON(tree) != `{"ids":[123456789012345678,true],"name":"Zoë"}` {
				t.Errorf("%s, %s: got %s, %v", name, how, asJSON(tree), err)
			}
		}
	}
}

func TestJSON5Forms(t *testing.T) {
	for source, want := range map[string]string{
		`[0x1F, +1, .5, 5., -0xA, 1e3]`:      `[31,1,0.5,5,-10,1e3]`,
		`/** a **/ {/**/a/**/:/**/1/**/}`:    `{"a":1}`,
		"{a:\u00a01,\u2028b:\t2}":            `{"a":1,"b":2}`,
		`['it\'s', "a // b /* c", '"', "["]`: `["it's","a // b /* c","\"","["]`,
		"{a: 1 // caf\xe9\n}":                `{"a":1}`,
		`{$a_1: null, b : "x"}`:              `{"$a_1":null,"b":"x"}`,
		`12`:                                 `12`,
	} {
		if value, err := ParseValue([]byte(source)); asJSON(value) != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", source, asJSON(value), err, want)
		}
	}
}

func TestErrorsSayWhereAndWhy(t *testing.T) {
	for _, c := range []struct{ name, source, want string }{
		{"c.json", "{\n  a: 1\n  b: 2\n}", "c.json:3:3: "},
		{"c.json", "{\r\n  /* é\r\n */ a: 'é' 2}", "c.json:3:12: "},
		{"c.json", "{}\n}", "c.json:2:1: "},
		{"c.json", "{a: 1, /* b: 2}", "c.json:1:8: this comment is never closed"},
		{"c.json", "{\na: 'caf\xe9'}", "c.json:2:4: it is not UTF-8"},
		{"c.json", "{a: {b: Infinity}}", "a.b: +Inf is not a finite number"},
		{"c.json", "{\x00}\x00", "save it as UTF-8"},
		{"c.json", "[1]", "must hold one object"},
		{"c.yaml", "a: 1\nb: 2\na: 3\n", "c.yaml:3:1: "},
		{"c.yaml", "a: [1, 2\nb: 3\n", "c.yaml:2:"},
		{"c.yaml", "a: caf\xe9\n", "it is not UTF-8"},
		{"c.yaml", "just words\n", "must hold one object"},
	} {
		_, err := Parse(c.name, []byte(c.source))
		wantError(t, err, c.want)
	}
}

func TestAFileWithNoSettingsIsEmpty(t *testing.T) {
	for _, source := range []string{"", " \r\n", "// Nothing yet.\n"} {
		if _, err := Parse("c.json", []byte(source)); !errors.Is(err, ErrEmpty) {
			t.Errorf("%q: got %v", source, err)
		}
	}
}

func TestDeepNestingIsRefused_D10(t *testing.T) {
	nest := func(open, end string, depth int) string {
		return strings.Repeat(open, depth) + "1" + strings.Repeat(end, depth)
	}
	var indented strings.Builder
	for i := range 2 * maxDepth {
		fmt.Fprintf(&indented, "%*sa:\n", i, "")
	}
	for name, source := range map[string]string{
		"lists.json": nest("[", "]", 5_000_000), "objects.json": nest("{a:", "}", 300_000), "comments.json": nest("[/*]*/", "]", 1000),
		"lists.yaml": nest("[", "]", 50_000), "dashes.yaml": nest("- ", "", 50_000), "indents.yaml": indented.String(),
	} {
		_, err := Parse(name, []byte(source))
		wantError(t, err, "nests over 100 levels")
	}
	mustParse(t, nest("{a:", "}", maxDepth))
}

func TestYAMLAliasesWorkButCannotMultiply_D10(t *testing.T) {
	tree, err := Parse("c.yaml", []byte("a: &base {x: 1}\nb:\n  <<: *base\n  z: 2\n"))
	if asJSON(tree) != `{"a":{"x":1},"b":{"x":1,"z":2}}` {
		t.Errorf("got %s, %v", asJSON(tree), err)
	}
	var source strings.Builder
	source.WriteString("a0: &a0 [x]\n")
	for i := range 100 {
		fmt.Fprintf(&source, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	_, err = Parse("c.yaml", []byte(source.String()))
	wantError(t, err, "aliases expand")
}

func TestOnlyASmallRegularFileIsRead(t *testing.T) {
	dir := t.TempDir()
	large := filepath.Join(dir, "large.json")
	if err := os.WriteFile(large, make([]byte, maxFileBytes+1), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{dir, large} {
		_, err := ReadFile(path)
		wantError(t, err, "not a regular file of at most 2 MiB")
	}
}

func trees(depth int) *rapid.Generator[Tree] {
	values := []*rapid.Generator[any]{
		rapid.String().AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil),
		rapid.Map(rapid.Int64(), func(n int64) any { return json.Number(fmt.Sprint(n)) }),
	}
	if depth > 0 {
		values = append(values, trees(depth-1).AsAny(), rapid.SliceOfN(trees(depth-1).AsAny(), 0, 3).AsAny())
	}
	return rapid.MapOfN(rapid.OneOf(rapid.StringMatching(`[ab]`), rapid.String()), rapid.OneOf(values...), 0, 4)
}

func TestAnyJSONReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tree := trees(3).Draw(t, "tree")
		if read, err := Parse("c.json", []byte(asJSON(tree))); asJSON(read) != asJSON(tree) {
			t.Fatalf("got %s, %v", asJSON(read), err)
		}
	})
}

// Whatever is accepted must be plain JSON, which reads back the same.
func FuzzParse(f *testing.F) {
	for _, source := range []string{`{a: [1, 'b', {c: null}], /* d */ e: 0x1F} // f`, "a:\n  - &b {c: 1}\n  - *b\nd: !!str |\n  e\n", "a: &a [*a]", `{"a":"\`} {
		f.Add([]byte(source), true)
		f.Add([]byte(source), false)
	}
	f.Fuzz(func(t *testing.T, source []byte, isYAML bool) {
		name := map[bool]string{true: "c.yaml", false: "c.json"}[isYAML]
		tree, err := Parse(name, source)
		if err != nil {
			wantError(t, err, name+":")
		} else if again := mustParse(t, asJSON(tree)); !reflect.DeepEqual(again, tree) {
			t.Errorf("%v reads back as %v", tree, again)
		}
	})
}
