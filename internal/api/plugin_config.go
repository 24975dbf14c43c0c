package api

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/secret/vault"
)

// ConfigParams are those of "plugins.config". Keys have dots between levels.
type ConfigParams struct {
	ID string `json:"pluginId"`
	// Set has values as a person types them: JSON5 where the schema takes that, and else text.
	Set   map[string]string `json:"set,omitempty"`
	Unset []string          `json:"unset,omitempty"`
}

// PluginConfig is the result of "plugins.config".
type PluginConfig struct {
	// Config has the defaults filled in and the secrets hidden.
	Config any `json:"config"`
	// InFile lists the keys that the config file sets.
	InFile []string    `json:"inFile"`
	Plugin host.Report `json:"plugin"`
}

func configIn(layer config.Tree, id string) config.Tree {
	values, _ := fileEntry(layer, id)["config"].(config.Tree)
	return values
}

func (p *Plugins) configure(ctx context.Context, _ Call, params ConfigParams) (PluginConfig, error) {
	report, err := p.Host.Report(params.ID)
	if err == nil && len(params.Set)+len(params.Unset) > 0 {
		if err = p.edit(report.Manifest, params, false); err == nil {
			report, err = p.settled(ctx, params.ID)
		}
	}
	if err != nil {
		return PluginConfig{}, err
	}
	// The file is shown as written, so that no variable's value is.
	overlay, written, _, err := p.Settings.Layers()
	manifest, inFile := report.Manifest, configIn(written, params.ID)
	owners, secrets := config.Merge(configIn(overlay, params.ID), inFile), p.Vault.Scope(params.ID)
	completed, _ := manifest.CompleteConfig(manifest.WithSecrets(owners, secrets))
	shown, _ := config.ParseValue(completed)
	if tree, ok := shown.(config.Tree); ok {
		// What the plugin saved itself may hold a token under any key.
		for key := range host.SavedIn(secrets) {
			if _, set := owners[key]; !set {
				tree[key] = redact.Mask
			}
		}
	}
	return PluginConfig{hideSecrets(manifest, "", shown), append([]string{}, slices.Sorted(maps.Keys(inFile))...), report}, err
}

// A configEdit is a plugin's stored config as it is being changed: part in the settings, part in the vault.
type configEdit struct {
	manifest host.Manifest
	plain    config.Tree
	secrets  map[string]string
	// allSecret sends every value to the vault, whatever its key.
	allSecret bool
}

// edit refuses a value that the schema does. It lets other faults stand, so that keys can be set one at a time.
func (p *Plugins) edit(manifest host.Manifest, params ConfigParams, allSecret bool) error {
	overlay, _, expanded, err := p.Settings.Layers()
	if err != nil {
		return err
	}
	file, before := configIn(expanded, params.ID), p.Vault.Scope(params.ID)
	edit := configEdit{manifest, configIn(overlay, params.ID), maps.Clone(before), allSecret}
	for _, key := range slices.Concat(params.Unset, slices.Sorted(maps.Keys(params.Set))) {
		if _, inFile := config.Get(file, strings.Split(key, ".")...); inFile {
			return p.fileWins(manifest.ConfigKey() + "." + key)
		}
		typed, isSet := params.Set[key]
		if wasSet := edit.unset(key); !wasSet && !isSet {
			return invalid("%s is not set for plugin %s; `chela plugins config %[2]s` shows what is", key, params.ID)
		}
		if isSet {
			value, faults := manifest.Interpret(manifest.WithSecrets(config.Merge(edit.plain, file), edit.secrets), key, typed)
			if len(faults) > 0 {
				return invalid("%v; nothing was changed", faults)
			}
			edit.set(key, value, typed)
		}
	}
	if err := p.replaceSecrets(params.ID, before, edit.secrets); err != nil {
		return err
	}
	return p.Settings.Change(func(overlay config.Tree) config.Tree {
		if len(edit.plain) == 0 {
			return config.Without(overlay, entryPath(params.ID, "config")...)
		}
		return config.With(overlay, edit.plain, entryPath(params.ID, "config")...)
	})
}

func (e *configEdit) unset(key string) (wasSet bool) {
	_, wasSet = config.Get(e.plain, strings.Split(key, ".")...)
	saved := host.SavedIn(e.secrets)
	if _, wasSaved := config.Get(saved, strings.Split(key, ".")...); wasSaved {
		rest, _ := json.Marshal(config.Without(saved, strings.Split(key, ".")...))
		e.secrets[host.SavedConfig], wasSet = string(rest), true
	}
	secrets := len(e.secrets)
	e.plain = config.Without(e.plain, strings.Split(key, ".")...)
	maps.DeleteFunc(e.secrets, func(name, _ string) bool { return strings.HasPrefix(name+".", host.ConfigSecret+key+".") })
	return wasSet || len(e.secrets) < secrets
}

// set takes an object that holds secrets apart, so that only those go to the vault.
func (e *configEdit) set(key string, value any, typed string) {
	members, isObject := value.(config.Tree)
	switch {
	case !e.allSecret && !e.manifest.HoldsSecret(key, value) || typed == "":
		e.plain = config.With(e.plain, value, strings.Split(key, ".")...)
	case isObject && !slices.ContainsFunc(slices.Collect(maps.Keys(members)), func(name string) bool { return strings.Contains(name, ".") }):
		for name, member := range members {
			encoded, _ := json.Marshal(member)
			e.set(key+"."+name, member, string(encoded))
		}
	default:
		e.secrets[host.ConfigSecret+key] = typed
	}
}

func (p *Plugins) replaceSecrets(id string, before, after map[string]string) error {
	for name, value := range after {
		if before[name] != value {
			if err := p.Vault.Set(vault.Ref{Scope: id, Name: name}, value); err != nil {
				return err
			}
			p.Audit("secret", id, "set "+name)
		}
	}
	_, err := p.Vault.Delete(func(ref vault.Ref) bool { return ref.Scope == id && before[ref.Name] != "" && after[ref.Name] == "" })
	return err
}

func hideSecrets(manifest host.Manifest, key string, value any) any {
	switch value := value.(type) {
	case config.Tree:
		for name, member := range value {
			value[name] = hideSecrets(manifest, strings.TrimPrefix(key+"."+name, "."), member)
		}
	case []any:
		for i, item := range value {
			value[i] = hideSecrets(manifest, key, item)
		}
	default:
		if written, _ := value.(string); manifest.HoldsSecret(key, value) && !strings.HasPrefix(written, "${") {
			return redact.Mask
		}
	}
	return value
}
