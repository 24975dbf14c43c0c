package api

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/llm"
	"github.com/chela-gateway/chela/internal/text"
)

const checkPatience = 30 * time.Second

var providerName = text.Pattern(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// SetupMethods add a model with no config file.
func (m *Models) SetupMethods() Methods { return Methods{"models.add": Handle(ScopeAdmin, m.add)} }

// AddModelParams are those of "models.add". The model becomes the default, unless the config file names one.
type AddModelParams struct {
	Provider string `json:"provider"`
	// Model may be left out where the provider has a default.
	Model   string `json:"model,omitempty"`
	APIKey  string `json:"apiKey,omitempty"`
	BaseURL string `json:"baseUrl,omitempty"`
	// Check has the model answer first, and keeps nothing if it cannot.
	Check bool `json:"check,omitempty"`
}

func (p AddModelParams) name() string {
	if p.Model == "" {
		return ""
	}
	return p.Provider + "/" + p.Model
}

// check lets a model pass that has not refused by the deadline, as a local one may take minutes to load.
func (m *Models) check(ctx context.Context, params AddModelParams, baseURL string) error {
	chain, err := m.Sessions.Config().Models.With(params.Provider, baseURL, params.APIKey, m.Vault.Getenv).Chain(llm.Choice{Primary: params.name()})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	if err := chain.Try(ctx); !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return err
	}
	return nil
}

func (m *Models) add(ctx context.Context, call Call, params AddModelParams) (ModelList, error) {
	address, err := url.Parse(params.BaseURL)
	if !providerName().MatchString(params.Provider) {
		return ModelList{}, invalid("a provider's name has only small letters, digits, - and _")
	} else if (params.BaseURL != "" || !llm.IsBuiltIn(params.Provider)) && (err != nil || address.Host == "" || !strings.HasPrefix(address.Scheme, "http")) {
		return ModelList{}, invalid("give the server's address, as in http://127.0.0.1:8000/v1")
	}
	_, _, file, err := m.Settings.Layers()
	if err != nil {
		return ModelList{}, err
	}
	baseURL := params.BaseURL
	if written, wins := config.Get(file, "models", "providers", params.Provider, "baseUrl"); wins {
		baseURL, _ = written.(string)
	}
	strayKey, strayHeaders := m.Sessions.Config().Models.KeptForAnother(params.Provider, baseURL)
	if params.APIKey == "" && strayKey {
		return ModelList{}, invalid("the key that %s has is for another address; give this server's key, or any word if it needs none", params.Provider)
	}
	if strayHeaders {
		return ModelList{}, invalid("the headers that %s has are for another address; add this server under another name", params.Provider)
	}
	if params.Check {
		if err := m.check(ctx, params, baseURL); err != nil {
			return ModelList{}, invalid("the model did not answer, so nothing was saved: %v", err)
		}
	}
	if params.APIKey != "" {
		if err := m.Vault.Set(LoginKey(params.Provider), params.APIKey); err != nil {
			return ModelList{}, invalid("%v", err)
		}
	}
	m.Audit("login", "", strings.TrimSuffix(params.Provider+" at "+params.BaseURL, " at "))
	err = m.Settings.Change(func(overlay config.Tree) config.Tree {
		if params.Model != "" {
			overlay = config.With(overlay, params.name(), "agents", "defaults", "model")
		}
		if params.APIKey != "" {
			overlay = config.Without(overlay, "models", "providers", params.Provider, "apiKey") // An imported one would win.
		}
		return config.With(overlay, params.BaseURL, "models", "providers", params.Provider, "baseUrl")
	})
	if err != nil {
		return ModelList{}, err
	}
	return m.list(ctx, call, struct{}{})
}
