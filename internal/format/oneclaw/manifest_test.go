package oneclaw

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/schema"
	"github.com/chela-gateway/chela/internal/secret/redact"
)

func FuzzManifestGivesAFormOrNamesItsFile(f *testing.F) {
	f.Add(`{id: "a", name: "A", version: "1", tools: [{name: "t", parameters: {type: "object"}}],
		credentials: [{key: "k", scopedBy: "s"}, {key: "s", options: ["x", "x", "[y"]}]}`)
	f.Add(`{id: 1, tools: [null], credentials: [{key: "a.b"}]}`)
	f.Fuzz(func(t *testing.T, written string) {
		if _, err := Check([]byte(written)); err != nil {
			if !strings.HasPrefix(err.Error(), ManifestFile) {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		tree, _ := config.Parse(ManifestFile, []byte(written))
		m, _ := decodeManifest(ManifestFile, tree)
		form, _ := schemaFor(m.Credentials)
		if _, err := schema.Compile(form); err != nil {
			t.Fatalf("%v in %s", err, form)
		}
	})
}

func TestCredentialIsWhatWasLastWrittenByEitherSide(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stored, want := map[string]json.RawMessage{}, map[string]*string{}
		var keys *keyring
		restart := func() {
			data, _ := json.Marshal(stored)
			keys = newKeyring(host.Spec{Config: data, Redactor: &redact.Set{}}, func(data json.RawMessage) error {
				var changes map[string]json.RawMessage
				err := json.Unmarshal(data, &changes)
				maps.Copy(stored, changes)
				maps.DeleteFunc(stored, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
				return err
			})
		}
		restart()
		names, edits := []string{"a", "b.c", ""}, 0
		t.Repeat(map[string]func(*rapid.T){
			"restart": func(*rapid.T) { restart() },
			"the owner sets": func(t *rapid.T) {
				key := rapid.SampledFrom(names).Draw(t, "key")
				edits++
				want[key] = new(strings.Repeat("o", edits))
				stored[key], _ = json.Marshal(want[key])
				restart()
			},
			"the plugin saves or deletes": func(t *rapid.T) {
				key := rapid.SampledFrom(names).Draw(t, "key")
				want[key] = rapid.Ptr(rapid.String(), true).Draw(t, "value")
				if _, err := keys.save(t.Context(), keyParams{key, want[key]}); err != nil {
					t.Fatal(err)
				}
			},
			"": func(t *rapid.T) {
				for _, key := range names {
					if got := keys.get(key); (got == nil) != (want[key] == nil) || got != nil && *got != *want[key] {
						t.Fatalf("%q is %v, want %v", key, got, want[key])
					}
				}
			},
		})
	})
}
