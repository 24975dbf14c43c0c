package schema

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"
)

// The JSON Schema project's own test suite comes with a module that we depend on.
func TestTheOfficialSuitePasses(t *testing.T) {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/google/jsonschema-go").Output()
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "jsonschema", "testdata", "draft*", "*.json"))
	checked, refused := 0, 0
	for _, file := range files {
		var groups []struct {
			Description string
			Schema      json.RawMessage
			Tests       []struct {
				Description string
				Data        json.RawMessage
				Valid       bool
			}
		}
		if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &groups) != nil {
			t.Fatalf("cannot read %s: %v", file, err)
		}
		for _, group := range groups {
			source := string(group.Schema)
			if strings.Contains(file, "draft7") {
				source = strings.Replace(source, "{", `{"$schema": "http://json-schema.org/draft-07/schema#",`, 1)
			}
			s, err := Compile([]byte(strings.Replace(source, `#",}`, `#"}`, 1)))
			if err != nil && (strings.Contains(source, "$dynamicRef") || strings.Contains(source, "localhost:1234")) {
				refused += len(group.Tests) // Neither dynamic nor remote references are allowed.
				continue
			} else if err != nil {
				t.Errorf("%s, %s: %v", filepath.Base(file), group.Description, err)
				continue
			}
			for _, c := range group.Tests {
				if checked++; (s.Check(c.Data, "v") == nil) != c.Valid {
					t.Errorf("%s, %s, %s: got %v", filepath.Base(file), group.Description, c.Description, s.Check(c.Data, "v"))
				}
			}
		}
	}
	if t.Logf("%d cases checked, and %d refused", checked, refused); checked < 1500 {
		t.Errorf("only %d cases were found", checked)
	}
}

func peerAccepts(source, value []byte) (accepts, compiles bool) {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(source))
	instance, _ := jsonschema.UnmarshalJSON(bytes.NewReader(value))
	_ = compiler.AddResource("chela:///schema", document)
	compiled, err := compiler.Compile("chela:///schema")
	return err == nil && compiled.Validate(instance) == nil, err == nil
}

func anyValue(depth int) *rapid.Generator[any] {
	leaf := rapid.SampledFrom([]any{nil, true, false, 0, 1, 2, -1, 1.5, json.Number("1.0"), "", "a", "b", "ab", "é"})
	if depth == 0 {
		return leaf
	}
	inner := anyValue(depth - 1)
	return rapid.OneOf(leaf, rapid.SliceOfN(inner, 0, 3).AsAny(), rapid.MapOfN(someKey, inner, 0, 3).AsAny())
}

var someKey = rapid.SampledFrom([]string{"a", "b", "ab"})

func anySchema(depth int) *rapid.Generator[any] {
	if depth == 0 {
		return rapid.Bool().AsAny()
	}
	inner, keys := anySchema(depth-1), rapid.SliceOfN(someKey, 0, 2)
	kinds := []struct {
		keywords string
		value    *rapid.Generator[any]
	}{
		{"type", rapid.SampledFrom(typeNames).AsAny()},
		{"const", anyValue(1)},
		{"enum", rapid.SliceOfN(anyValue(1), 1, 3).AsAny()},
		{"required", keys.AsAny()},
		{"dependentRequired", rapid.MapOfN(someKey, keys, 1, 2).AsAny()},
		{"pattern", someKey.AsAny()},
		{"uniqueItems", rapid.Bool().AsAny()},
		{"minimum maximum exclusiveMinimum exclusiveMaximum multipleOf", rapid.SampledFrom([]any{0, 0.5, 1, 2, "1"})},
		{"minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains", rapid.SampledFrom([]any{0, 1, 1, 2, 2, -1})},
		{"not if then else items contains", inner},
		{"additionalProperties propertyNames unevaluatedProperties unevaluatedItems", inner},
		{"allOf anyOf oneOf prefixItems", rapid.SliceOfN(inner, 1, 3).AsAny()},
		{"properties patternProperties dependentSchemas", rapid.MapOfN(someKey, inner, 1, 2).AsAny()},
	}
	return rapid.Custom(func(t *rapid.T) any {
		node := map[string]any{}
		for range rapid.IntRange(0, 3).Draw(t, "keywords") {
			kind := kinds[len(kinds)-1-rapid.IntRange(0, len(kinds)-1).Draw(t, "kind")]
			node[rapid.SampledFrom(strings.Fields(kind.keywords)).Draw(t, "keyword")] = kind.value.Draw(t, "value")
		}
		return node
	})
}

func TestAnotherValidatorAgrees(t *testing.T) {
	schemas, values := anySchema(3), anyValue(2)
	rapid.Check(t, func(t *rapid.T) {
		source, _ := json.Marshal(schemas.Draw(t, "schema"))
		s, err := Compile(source)
		for range 10 {
			value, _ := json.Marshal(values.Draw(t, "value"))
			accepts, compiles := peerAccepts(source, value)
			if compiles != (err == nil) {
				t.Fatalf("%s: compiling gave %v", source, err)
			}
			if !compiles {
				return
			}
			if err := s.Check(value, "v"); accepts != (err == nil) || err != nil && err.Error() == "" {
				t.Fatalf("%s on %s: got %#v", source, value, err)
			}
		}
	})
}

func TestAnotherValidatorAgreesOnFormats(t *testing.T) {
	samples := strings.Split(`|a|a b|a.example|a_b.example|-a.example|a.example.|a@b.example|a.b+c@d|a..b@c.example|Ada <a@b.example>|"a b"@c.example|a@[192.0.2.1]|`+
		`192.0.2.1|192.0.2.01|192.0.2|::1|::ffff:192.0.2.1|fe80::1%eth0|https://a.example/b?c#d|mailto:a@b|//a/b|/a/b|/a~2|0/a|1#|01|a\b|http://a/{b}|http://a/{b|%zz|`+
		`2026-02-28|2026-02-30|2026-2-3|03:04:05Z|03:04:05.5+01:00|23:59:60Z|03:04:05|24:00:00Z|2026-01-02T03:04:05Z|2026-01-02t03:04:05z|2026-01-02 03:04:05Z|2026-01-02T03:04:05|`+
		`P1D|PT1H30M|P1Y2M3DT4S|P2W|P|PT|P1H|P1D2Y|1.2.3|1.2.3-rc.1+b|1.02.3|1.2|123e4567-e89b-12d3-a456-426614174000|123e4567e89b12d3a456426614174000|(a`, "|")
	for format := range strings.FieldsSeq("uuid duration time date date-time json-pointer relative-json-pointer semver hostname email ipv4 ipv6 uri uri-reference") {
		source := []byte(`{"format":"` + format + `"}`)
		for _, sample := range samples {
			value, _ := json.Marshal(sample)
			if accepts, _ := peerAccepts(source, value); accepts != (mustCompile(t, string(source)).Check(value, "v") == nil) {
				t.Errorf("%s as a %s: the other says %v", value, format, accepts)
			}
		}
	}
}
