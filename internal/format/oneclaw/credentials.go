package oneclaw

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/js/bundler"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	maxCredentials = 64
	maxOptions     = 64
	// savedPrefix starts the config key of what the plugin saved itself. It lies apart from the owner's value, as that can grant an address.
	savedPrefix = "saved:"
)

// validKey leaves out the dot, which would be a level of the config.
var validKey = text.Pattern(`^[\w-]{1,128}$`)

// A credential is a field of the plugin's settings form.
type credential struct {
	Key         string `json:"key"`
	Label       string `json:"label"`
	Description string `json:"description"`
	// Options make it a pick list.
	Options []string `json:"options"`
	// ScopedBy is the key of a pick list. There is then a value for each choice, under "<choice>_<key>".
	ScopedBy string `json:"scopedBy"`
}

func checkCredentials(all []credential) error {
	if len(all) > maxCredentials {
		return fmt.Errorf("credentials may list at most %d", maxCredentials)
	}
	for i, c := range all {
		switch {
		case !validKey().MatchString(c.Key):
			return fmt.Errorf("credentials.%d.key must be letters, digits, _ and -", i)
		case len(c.Options) > maxOptions:
			return fmt.Errorf("credentials.%d.options may list at most %d", i, maxOptions)
		case c.ScopedBy != "" && len(optionsOf(all, c.ScopedBy)) == 0:
			return fmt.Errorf("credentials.%d.scopedBy must be the key of a credential that has options", i)
		}
	}
	return nil
}

func optionsOf(all []credential, key string) []string {
	if i := slices.IndexFunc(all, func(c credential) bool { return c.Key == key }); i >= 0 {
		return all[i].Options
	}
	return nil
}

// schemaFor makes credentials the plugin's config. All but the pick lists are secrets, and none is required.
func schemaFor(all []credential) (schema json.RawMessage, sensitive []string) {
	if checkCredentials(all) != nil {
		return nil, nil
	}
	properties := config.Tree{}
	add := func(c credential, key, title string) {
		property := config.Tree{"type": "string", "title": title, "description": c.Description}
		if properties[key] = property; len(c.Options) > 0 {
			property["enum"] = slices.Compact(slices.Sorted(slices.Values(c.Options)))
		} else {
			sensitive = append(sensitive, key)
		}
	}
	for _, c := range all {
		title := cmp.Or(c.Label, c.Key)
		if c.ScopedBy == "" {
			add(c, c.Key, title)
			continue
		}
		for _, choice := range optionsOf(all, c.ScopedBy) {
			add(c, choice+"_"+c.Key, title+" ("+choice+")")
		}
	}
	schema, _ = json.Marshal(config.Tree{"type": "object", "properties": properties})
	return schema, sensitive
}

// A savedValue stands in for the owner's until they change theirs, so that a
// plugin can rotate a token, and the owner can still replace it.
type savedValue struct {
	// Value is nil for one that was deleted.
	Value *string `json:"value"`
	// Over is a digest of the owner's value at the time.
	Over string `json:"over"`
}

// A keyring is a plugin's credentials. It comes from its config, so it reaches no other plugin's, and is empty on a trial.
type keyring struct {
	spec   host.Spec
	owners map[string]*string
	store  func(changes json.RawMessage) error

	mu    sync.Mutex
	saved map[string]savedValue
}

func newKeyring(spec host.Spec, store func(json.RawMessage) error) *keyring {
	k := &keyring{spec: spec, store: store, owners: map[string]*string{}, saved: map[string]savedValue{}}
	var values map[string]json.RawMessage
	_ = json.Unmarshal(spec.Config, &values) // It is an object.
	for name, raw := range values {
		var saved savedValue
		if key, ok := strings.CutPrefix(name, savedPrefix); ok && json.Unmarshal(raw, &saved) == nil {
			k.saved[key] = saved
			k.mask(key, saved.Value)
			continue
		}
		value := new(string(raw))
		_ = json.Unmarshal(raw, &value) // A number stays as it was written.
		k.owners[name] = value
	}
	return k
}

// mask goes by the key, since plugins keep counters and the like here too.
func (k *keyring) mask(key string, value *string) {
	if value != nil && (k.spec.IsHinted(key) || redact.NamesSecret(key)) {
		k.spec.Redactor.AddLikely(*value)
	}
}

func (k *keyring) ownersDigest(key string) string {
	if value := k.owners[key]; value != nil {
		return bundler.Digest([]byte(*value))[:16]
	}
	return ""
}

type keyParams struct {
	Key   string  `json:"key"`
	Value *string `json:"value"`
}

func (k *keyring) get(key string) *string {
	k.mu.Lock()
	defer k.mu.Unlock()
	if saved, ok := k.saved[key]; ok && saved.Over == k.ownersDigest(key) {
		return saved.Value
	}
	return k.owners[key]
}

// save deletes the key if there is no value.
func (k *keyring) save(_ context.Context, params keyParams) (any, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.mask(params.Key, params.Value)
	saved := savedValue{params.Value, k.ownersDigest(params.Key)}
	change := map[string]*savedValue{savedPrefix + params.Key: &saved}
	if saved == (savedValue{}) {
		change[savedPrefix+params.Key] = nil
	}
	data, _ := json.Marshal(change)
	if err := k.store(data); err != nil {
		return nil, fmt.Errorf("could not save %s, which shares one secret with all that the plugin has saved: %w", text.Shorten(params.Key, 100), err)
	}
	if k.saved[params.Key] = saved; saved == (savedValue{}) {
		delete(k.saved, params.Key)
	}
	return nil, nil
}

func (p *loaded) credential(_ context.Context, params keyParams) (*string, error) {
	value := p.keys.get(params.Key)
	if value == nil && p.spec.IsHinted(params.Key) {
		p.hint(fmt.Sprintf("%s is not set; the owner sets it with `chela secrets set %[1]s --plugin %s`", params.Key, p.spec.ID))
	}
	return value, nil
}

// providerKey gives null for a key that is not granted, as the plugin may have another to fall back on.
func (p *loaded) providerKey(_ context.Context, params keyParams) (*string, error) {
	id := strings.ToLower(strings.TrimSpace(params.Key))
	if key := grant.KeyIn(p.spec.Confinement.Env, id); key != "" {
		return &key, nil
	}
	granted := false
	providers, _ := config.Get(p.spec.HostConfig, "models", "providers")
	byID, _ := providers.(config.Tree)
	for name := range byID {
		if strings.EqualFold(name, id) {
			value, _ := config.Get(byID, name, "apiKey")
			if key, _ := value.(string); key != "" {
				p.spec.Redactor.AddLikely(key)
				return &key, nil
			}
			granted = true
		}
	}
	if granted {
		p.hint(fmt.Sprintf("there is no API key for %s; the owner sets one with `chela secrets set %s`", id, grant.KeyVariable(id)))
	} else if need, err := grant.Parse(string(grant.Provider.For(id)), ""); err == nil {
		p.hint(p.spec.Confinement.Deny("read your API key for "+id, need).Error())
	}
	return nil, nil
}
