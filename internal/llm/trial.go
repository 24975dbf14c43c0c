package llm

import (
	"cmp"
	"context"
	"maps"
	"sync/atomic"

	"github.com/chela-gateway/chela/plugin"
)

// With gives a router in which one provider has another address or key, so that they can be tried before they are kept.
func (r *Router) With(id, baseURL, apiKey string, getenv func(string) string) *Router {
	settings, entry := r.settings, r.settings.Providers[id]
	entry.BaseURL, entry.APIKey = baseURL, cmp.Or(apiKey, entry.APIKey)
	settings.Providers = map[string]ProviderSettings{}
	maps.Copy(settings.Providers, r.settings.Providers)
	settings.Providers[id] = entry
	return NewRouter(settings, getenv, r.extra)
}

// KeptForAnother reports whether a provider has a key, and headers that may hold one, which are meant for another address.
func (r *Router) KeptForAnother(id, baseURL string) (key, headers bool) {
	entry := r.settings.Providers[id]
	if entry.BaseURL == baseURL {
		return false, false
	}
	return entry.APIKey != "", len(entry.Headers) > 0
}

// Try sends one short message, and hangs up at the first word of the reply.
func (c *Chain) Try(ctx context.Context) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	var answered atomic.Bool
	question := plugin.Message{Role: plugin.RoleUser, Content: plugin.Text("Answer with the one word OK.")}
	_, err := c.Stream(ctx, plugin.ModelRequest{Messages: []plugin.Message{question}}, func(string) {
		answered.Store(true)
		hangUp()
	})
	if answered.Load() {
		return nil
	}
	return err
}
