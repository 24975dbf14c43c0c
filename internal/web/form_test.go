package web

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/config"
)

func TestAValueComesBackFromItsInputAsItWas(t *testing.T) {
	word := rapid.StringMatching(`[a-z0-9"\\<{\[,é]([a-z "]*[a-z\]])?`)
	values := map[string]*rapid.Generator[any]{
		`{"type": ["string", "null"]}`:                     word.AsAny(),
		`{"type": "integer"}`:                              rapid.Int64().AsAny(),
		`{"type": "boolean"}`:                              rapid.Bool().AsAny(),
		`{"enum": [1, "1", ""]}`:                           rapid.SampledFrom([]any{1, "1", ""}),
		`{"type": "array", "items": {"type": "string"}}`:   rapid.SliceOfN(word, 1, 5).AsAny(),
		`{"type": "array", "items": {"type": "number"}}`:   rapid.SliceOfN(rapid.Int(), 1, 5).AsAny(),
		`{"type": "array", "items": {"enum": ["a", "b"]}}`: rapid.SampledFrom([]any{[]string{}, []string{"b"}, []string{"a", "b"}}),
		`{"type": "object"}`:                               rapid.MapOf(word, word).AsAny(),
	}
	for schema, generator := range values {
		rapid.Check(t, func(t *rapid.T) {
			value := generator.Draw(t, "value")
			stored, _ := config.ParseValue([]byte(toJSON(object{"outer": object{"inner": value}})))
			form := api.Form{Schema: []byte(`{"properties": {"outer": {"properties": {"inner": ` + schema + `}}}}`)}
			f := inputs(formSource{Form: form, values: stored}.fields())[0]
			back, err := config.ParseValue([]byte(f.typed(f.written())))
			if err != nil || f.key != "outer.inner" || toJSON(back) != toJSON(value) {
				t.Fatalf("%s: %s came back as %s (%v)", schema, toJSON(value), toJSON(back), err)
			}
		})
	}
}

func TestKeysBecomeLabels(t *testing.T) {
	for key, want := range map[string]string{"maxResults": "Max results", "base_url": "Base url", "baseURL": "Base URL", "API": "API", "é": "É"} {
		if got := spaced(key); got != want {
			t.Errorf("%s: got %q, want %q", key, got, want)
		}
	}
}
