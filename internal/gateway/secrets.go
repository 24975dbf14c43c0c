package gateway

import (
	"encoding/json"
	"maps"
	"os"
	"strings"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/llm"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/secret/vault"
)

// learnEnvironment keeps the keys that the gateway was started with out of all that it writes.
func learnEnvironment(redactor *redact.Set) {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); redact.NamesSecret(name) {
			redactor.AddLikely(value)
		}
	}
}

func learnModelKeys(redactor *redact.Set, models llm.Settings) {
	for _, provider := range models.Providers {
		redactor.AddLikely(provider.APIKey)
		for name, value := range provider.Headers {
			if redact.NamesSecret(name) {
				redactor.AddLikely(strings.TrimPrefix(value, "Bearer "))
			}
		}
	}
}

// withKeys fills in the keys that logins gave, and keeps the text "${NAME}" from being sent to a service as one.
func (g *gateway) withKeys(models llm.Settings, unset config.Unsets) llm.Settings {
	for id, provider := range models.Providers {
		if provider.APIKey == "" || unset.Under("models", "providers", id, "apiKey") != nil {
			login := api.LoginKey(id)
			provider.APIKey = g.vault.Scope(login.Scope)[login.Name]
			models.Providers[id] = provider
		}
	}
	return models
}

// saveConfig keeps what a plugin saves in the vault, since it may hold a token. A null takes a key out.
func (g *gateway) saveConfig(pluginID string, changes json.RawMessage) error {
	changed, err := config.Parse("the config", changes)
	if err != nil {
		return err
	}
	saved := config.Merge(host.SavedIn(g.vault.Scope(pluginID)), nil)
	maps.Copy(saved, changed)
	maps.DeleteFunc(saved, func(_ string, value any) bool { return value == nil })
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	return g.vault.Set(vault.Ref{Scope: pluginID, Name: host.SavedConfig}, string(data))
}

// providerView is what a plugin with provider:<id> finds under models.providers.<id>.
func providerView(models llm.Settings, getenv func(string) string) func(id string) config.Tree {
	return func(id string) config.Tree {
		provider := models.Providers[id]
		if provider.APIKey == "" {
			provider.APIKey = getenv(grant.KeyVariable(id))
		}
		return config.Tree{"apiKey": provider.APIKey, "baseUrl": provider.BaseURL, "api": provider.API}
	}
}
