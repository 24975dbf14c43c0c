package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/schema"
	"github.com/chela-gateway/chela/internal/secret/redact"
)

// ConfigSecret starts the name of a plugin's secret that is a key of its config. Any other is a variable.
const ConfigSecret = "config."

// A ConfigError is a plugin's config failing its schema.
type ConfigError struct {
	ID  string
	Err error
}

func (e ConfigError) Error() string {
	return fmt.Sprintf("%v; change it in the config file, or with `chela plugins config %s KEY=VALUE`", e.Err, e.ID)
}

func (e ConfigError) Unwrap() error { return e.Err }

// ConfigKey is where the plugin's config stands in the gateway's.
func (m Manifest) ConfigKey() string { return "plugins.entries." + m.ID + ".config" }

// CompleteConfig checks a plugin's config against its schema, and fills in the defaults.
func (m Manifest) CompleteConfig(values config.Tree) (json.RawMessage, error) {
	data, err := json.Marshal(config.Merge(values, nil))
	if err != nil || len(m.ConfigSchema) == 0 {
		return data, err
	}
	compiled, err := schema.Compile(m.ConfigSchema)
	if err != nil {
		return nil, fmt.Errorf("the manifest's configSchema is not a valid JSON Schema: %w", err)
	}
	if data, err = compiled.Complete(data, m.ConfigKey()); err != nil {
		return data, ConfigError{m.ID, err}
	}
	return data, nil
}

// Interpret reads a value as a person types it for one key: as JSON5 where the
// schema takes that, and else as text. It returns what is wrong with that key alone.
func (m Manifest) Interpret(values config.Tree, key, typed string) (value any, faults schema.Problems) {
	faultsWith := func(value any) schema.Problems {
		_, err := m.CompleteConfig(config.With(values, value, strings.Split(key, ".")...))
		problems, _ := errors.AsType[schema.Problems](err)
		return problems.At(m.ConfigKey() + "." + key)
	}
	parsed, err := config.ParseValue([]byte(typed))
	if err != nil {
		return typed, faultsWith(typed)
	}
	if faults = faultsWith(parsed); len(faults) > 0 && len(faultsWith(typed)) == 0 {
		return typed, nil
	}
	return parsed, faults
}

// KeyNamed finds the config key that a name stands for in any letter case, if the manifest speaks of one.
func (m Manifest) KeyNamed(name string) (string, bool) {
	var declared struct{ Properties map[string]json.RawMessage }
	_ = json.Unmarshal(m.ConfigSchema, &declared) // A schema of another shape declares none.
	if first, _, _ := strings.Cut(name, "."); declared.Properties[first] != nil || m.IsHinted(name) {
		return name, true
	}
	for _, key := range slices.Sorted(maps.Keys(declared.Properties)) {
		// A name in capitals is a variable, even beside a key such as "token".
		if strings.EqualFold(key, name) && name != strings.ToUpper(name) {
			return key, true
		}
	}
	return name, false
}

// IsHinted reports whether the manifest marks a config key, or one above it, as sensitive.
func (m Manifest) IsHinted(key string) bool {
	slashed := func(key string) string { return strings.NewReplacer("[]", "", ".", "/").Replace(key) }
	return slices.ContainsFunc(m.Sensitive, func(pattern string) bool {
		for part := slashed(key); part != "." && part != "/"; part = path.Dir(part) {
			if matched, _ := path.Match(slashed(pattern), part); matched {
				return true
			}
		}
		return false
	})
}

// HoldsSecret reports whether a value at a config key is a secret or has one in it, by its hints or its name.
func (m Manifest) HoldsSecret(key string, value any) bool {
	holds := m.IsHinted(key)
	eachString(value, key, func(key, _ string) { holds = holds || m.IsHinted(key) || redact.NamesSecret(key) })
	return holds
}

// WithSecrets lays a plugin's config over those of its secrets that are config keys.
func (m Manifest) WithSecrets(values config.Tree, secrets map[string]string) config.Tree {
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		if key, ok := strings.CutPrefix(name, ConfigSecret); ok {
			if _, set := config.Get(values, strings.Split(key, ".")...); !set {
				value, _ := m.Interpret(values, key, secrets[name])
				values = config.With(values, value, strings.Split(key, ".")...)
			}
		}
	}
	return values
}

// learnSecrets keeps whatever secret a plugin is given out of logs and prompts, wherever it was kept.
func (w want) learnSecrets(redactor *redact.Set) {
	eachString([]any{w.config, w.channels}, "", func(key, value string) {
		if w.IsHinted(key) {
			redactor.Add(value)
		} else if redact.NamesSecret(key) {
			redactor.AddLikely(value)
		}
	})
	for name, value := range w.env {
		if redact.NamesSecret(name) || w.named.Has(grant.Env.For(name)) {
			redactor.AddLikely(value)
		}
	}
}
