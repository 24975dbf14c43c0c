// Package llm talks to language models. A [Router] turns an agent's [Choice]
// into a [Chain], which fits a conversation to each model in turn, retries,
// and falls back.
package llm

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

// errNoModel means that neither the config nor the environment offers a model.
var errNoModel = errors.New(`no model is set up: run "chela secrets set ANTHROPIC_API_KEY" (or OPENAI_API_KEY), or for a local model ` +
	`put {"models": {"providers": {"ollama": {"models": [{"id": "llama3.2"}]}}}} in chela.json`)

// A Router knows the providers. It is safe for concurrent use.
type Router struct {
	settings Settings
	// routes holds the configured providers and the built-in services.
	routes       map[string]route
	extra        func(id string) (plugin.Provider, bool)
	defaultModel string
	retry        retryPolicy
}

// A route is a provider, or the reason why it cannot be used.
type route struct {
	provider plugin.Provider
	err      error
}

// NewRouter does no I/O. Extra, which may be nil, finds the providers that
// plugins registered, and is asked at each use. A configured provider wins
// over a plugin's, and a plugin's over a built-in service.
func NewRouter(s Settings, getenv func(string) string, extra func(id string) (plugin.Provider, bool)) *Router {
	entries := map[string]ProviderSettings{}
	if s.Mode != modeReplace {
		for id := range services {
			entries[id] = ProviderSettings{}
		}
	}
	maps.Copy(entries, s.Providers)
	r := &Router{
		settings: s, routes: map[string]route{}, extra: extra,
		defaultModel: defaultModel(s, entries, getenv), retry: defaultRetryPolicy,
	}
	for id, entry := range entries {
		provider, err := newProvider(id, entry, getenv)
		r.routes[id] = route{provider, err}
	}
	return r
}

func defaultModel(s Settings, entries map[string]ProviderSettings, getenv func(string) string) string {
	for _, id := range slices.Sorted(maps.Keys(s.Providers)) {
		if models := s.Providers[id].Models; len(models) > 0 {
			return id + "/" + models[0].ID
		}
	}
	for _, name := range defaultModels {
		id, _, _ := strings.Cut(name, "/")
		if entry, ok := entries[id]; ok && (entry.APIKey != "" || services[id].envKey(getenv) != "") {
			return name
		}
	}
	return ""
}

// IsBuiltIn reports whether a provider works without an entry in the config.
func IsBuiltIn(id string) bool {
	_, known := services[id]
	return known
}

// Listed names the models that the config lists.
func (r *Router) Listed() []string {
	names := []string{}
	for _, id := range slices.Sorted(maps.Keys(r.settings.Providers)) {
		for _, model := range r.settings.Providers[id].Models {
			names = append(names, id+"/"+model.ID)
		}
	}
	return names
}

// Chain resolves a choice. An empty primary means the first model of the
// configured providers, or else the default of a service whose key is set.
// Whether a provider exists is found out when the chain is used.
func (r *Router) Chain(c Choice) (*Chain, error) {
	if c.Primary == "" {
		c.Primary = r.defaultModel
	}
	if c.Primary == "" {
		return nil, errNoModel
	}
	chain := &Chain{router: r}
	for _, name := range append([]string{c.Primary}, c.Fallbacks...) {
		next, err := r.model(name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(chain.models, func(m model) bool { return m.name == name }) {
			chain.models = append(chain.models, next)
		}
	}
	return chain, nil
}

// Check says why a model cannot be called now, without calling it.
func (r *Router) Check(name string) error {
	found, err := r.model(name)
	if err == nil {
		_, err = r.provider(found.provider)
	}
	return err
}

// A model is one link of a chain.
type model struct {
	ModelSettings
	// name is "<provider>/<ID>".
	name, provider string
}

func (r *Router) model(name string) (model, error) {
	provider, id, _ := strings.Cut(name, "/")
	if provider == "" || id == "" {
		return model{}, fmt.Errorf(`model %q: write it as "<provider>/<model>", such as %q`, name, defaultModels[0])
	}
	found := model{ModelSettings{ID: id}, name, provider}
	entry := r.settings.Providers[provider]
	if i := slices.IndexFunc(entry.Models, func(m ModelSettings) bool { return m.ID == id }); i >= 0 {
		found.ModelSettings = entry.Models[i]
	}
	if found.ContextWindow == 0 {
		found.ContextWindow = guessContextWindow(id, provider == "ollama" || entry.API == apiOllama)
	}
	return found, nil
}

// guessContextWindow errs low: compacting early is cheaper than a refused or silently cut prompt.
func guessContextWindow(id string, local bool) int {
	switch {
	case local:
		return 32_768
	case isClaude(id), isGemini(id):
		return 200_000
	default:
		return 128_000
	}
}

func (r *Router) provider(id string) (plugin.Provider, error) {
	if _, configured := r.settings.Providers[id]; !configured && r.extra != nil {
		if provider, ok := r.extra(id); ok {
			return provider, nil
		}
	}
	if route, ok := r.routes[id]; ok {
		return route.provider, route.err
	}
	return nil, fmt.Errorf("unknown provider %q%s: add it under models.providers, or enable the plugin that offers it",
		id, text.Suggest(id, slices.Collect(maps.Keys(r.routes))))
}
