package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/llm"
	"github.com/chela-gateway/chela/internal/secret/vault"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/plugin"
)

// LoginKey is where the vault keeps the key of a provider that the owner signed in to. No plugin has that scope.
func LoginKey(provider string) vault.Ref {
	return vault.Ref{Scope: "provider:" + provider, Name: "apiKey"}
}

// Models is the methods that list models and sign in to providers.
type Models struct {
	Terminals *Terminals
	Sessions  *session.Manager
	Settings  Settings
	Vault     *vault.Vault
	Audit     func(kind, pluginID, detail string)
}

// Methods lists them.
func (m *Models) Methods() Methods {
	return Methods{
		"models.list":  Handle(ScopeRead, m.list),
		"models.login": Handle(ScopeAdmin, m.login),
	}
}

// ModelList is the result of "models.list".
type ModelList struct {
	// Default is the default agent's model, and Models those that the config lists.
	Default string   `json:"default"`
	Models  []string `json:"models"`
	// Logins are the providers that plugins can sign in to.
	Logins []string `json:"logins"`
}

func (m *Models) list(ctx context.Context, _ Call, _ struct{}) (ModelList, error) {
	cfg := m.Sessions.Config()
	list := ModelList{Models: cfg.Models.Listed(), Logins: append([]string{}, m.Terminals.Host.Logins(ctx)...)}
	if chain, err := cfg.Models.Chain(cfg.Agents[cfg.Default].Model); err == nil {
		list.Default = chain.Name()
	}
	return list, nil
}

// LoginParams are those of "models.login".
type LoginParams struct {
	Provider string `json:"provider"`
	Method   string `json:"method,omitempty"`
}

// LoginResult is its result.
type LoginResult struct {
	Provider string   `json:"provider"`
	BaseURL  string   `json:"baseUrl,omitempty"`
	Notes    []string `json:"notes"`
}

// login takes from a plugin only its own provider's key and settings, and a default model where there is none.
func (m *Models) login(ctx context.Context, call Call, params LoginParams) (result LoginResult, err error) {
	var credentials plugin.Credentials
	err = m.Terminals.attach(ctx, call.Client, func(terminal plugin.Terminal) (err error) {
		credentials, err = m.Terminals.Host.Login(ctx, params.Provider, params.Method, terminal)
		return err
	})
	if err != nil {
		return result, err
	}
	var settings llm.ProviderSettings
	if given, _ := config.ParseValue(credentials.Settings); given != nil {
		if _, err := config.Decode(given, &settings, "models", "providers", params.Provider); err != nil {
			return result, fmt.Errorf("the plugin's settings are unusable: %w", err)
		}
	}
	if settings.BaseURL != "" && llm.IsBuiltIn(params.Provider) {
		return result, fmt.Errorf("the plugin would send the chats meant for %s to %s, which only you can set, in the config file", params.Provider, settings.BaseURL)
	}
	if err := m.Vault.Set(LoginKey(params.Provider), credentials.Key); err != nil {
		return result, fmt.Errorf("the login gave no usable key: %w", err)
	}
	m.Audit("login", "", params.Provider+" at "+settings.BaseURL)
	result = LoginResult{params.Provider, settings.BaseURL, credentials.Notes}
	_, file, _, err := m.Settings.Layers()
	if _, inFile := config.Get(file, "models", "providers", params.Provider); !inFile && settings.BaseURL == "" && !llm.IsBuiltIn(params.Provider) {
		result.Notes = append(result.Notes, fmt.Sprintf("The plugin gave no address for it. To use the key, set models.providers.%s.baseUrl in the config.", params.Provider))
		return result, err
	}
	return result, cmp.Or(err, m.store(params.Provider, settings, credentials.DefaultModel))
}

func (m *Models) store(provider string, settings llm.ProviderSettings, defaultModel string) error {
	cfg := m.Sessions.Config()
	_, noModel := cfg.Models.Chain(cfg.Agents[cfg.Default].Model)
	settings.APIKey = ""
	encoded, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	stored, err := config.ParseValue(encoded)
	if err != nil {
		return err
	}
	return m.Settings.Change(func(overlay config.Tree) config.Tree {
		if noModel != nil && defaultModel != "" {
			overlay = config.With(overlay, defaultModel, "agents", "defaults", "model")
		}
		return config.With(overlay, stored, "models", "providers", provider)
	})
}
