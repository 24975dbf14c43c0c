package llm

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/llm/llmtest"
	"github.com/chela-gateway/chela/plugin"
)

func only(id string, provider ProviderSettings) Settings {
	return Settings{Providers: map[string]ProviderSettings{id: provider}}
}

func TestAddressesAndKeys(t *testing.T) {
	keys := []string{"OPENAI_API_KEY", "o", "ANTHROPIC_API_KEY", "a", "OPENROUTER_API_KEY", "r", "GOOGLE_API_KEY", "g"}
	const google = "https://generativelanguage.googleapis.com/v1beta"
	for _, test := range []struct {
		id       string
		entry    ProviderSettings
		env      []string
		url, key string
	}{
		{id: "openai", url: "https://api.openai.com/v1/chat/completions", key: "Bearer o"},
		{id: "anthropic", url: "https://api.anthropic.com/v1/messages", key: "a"},
		{id: "openrouter", url: "https://openrouter.ai/api/v1/chat/completions", key: "Bearer r"},
		{id: "gemini", url: google + "/openai/chat/completions", key: "Bearer g"},
		{id: "ollama", url: "http://127.0.0.1:11434/v1/chat/completions"},
		{"google", ProviderSettings{BaseURL: google}, nil, google + "/openai/chat/completions", "Bearer g"},
		{"anthropic", ProviderSettings{BaseURL: "https://api.anthropic.com/"}, nil, "https://api.anthropic.com/v1/messages", "a"},
		{"anthropic", ProviderSettings{}, []string{"ANTHROPIC_BASE_URL", "https://p.test/a"}, "https://p.test/a/v1/messages", "a"},
		{"openai", ProviderSettings{}, []string{"OPENAI_BASE_URL", "https://p.test/v1/"}, "https://p.test/v1/chat/completions", "Bearer o"},
		{"openai", ProviderSettings{APIKey: "mine\n"}, nil, "https://api.openai.com/v1/chat/completions", "Bearer mine"},
		{"openai", ProviderSettings{BaseURL: "https://p.test/b"}, []string{"OPENAI_BASE_URL", "https://p.test/a"}, "https://p.test/b/chat/completions", ""},
		{"anthropic", ProviderSettings{BaseURL: "http://api.anthropic.com"}, nil, "http://api.anthropic.com/v1/messages", ""},
		{"own", ProviderSettings{BaseURL: "http://box.test:1", API: apiOllama}, nil, "http://box.test:1/v1/chat/completions", ""},
		{"own", ProviderSettings{BaseURL: "https://p.test/d?api-version=1"}, nil, "https://p.test/d/chat/completions?api-version=1", ""},
	} {
		at := endpointOf(NewRouter(only(test.id, test.entry), env(append(test.env, keys...)...), nil), test.id)
		equal(t, "address", at.url.String(), test.url)
		equal(t, "key for "+test.url, at.header.Get("Authorization")+at.header.Get("X-Api-Key"), test.key)
	}
}

func TestDefaultModel(t *testing.T) {
	listed := Settings{Providers: map[string]ProviderSettings{
		"a": {}, "c": {Models: []ModelSettings{{ID: "z"}}}, "b": {Models: []ModelSettings{{ID: "x/y", ContextWindow: 9000}}},
	}}
	bothKeys := env("ANTHROPIC_API_KEY", "a", "OPENAI_API_KEY", "o")
	var suggested struct{ Models Settings }
	advice := errNoModel.Error()
	equal(t, "advice", json.Unmarshal([]byte(advice[strings.Index(advice, "{"):strings.LastIndex(advice, "}")+1]), &suggested), nil)
	equal(t, "advice", suggested.Models.Validate(), nil)

	for _, test := range []struct {
		settings Settings
		env      func(string) string
		name     string
		window   int
	}{
		{listed, bothKeys, "b/x/y", 9000},
		{Settings{}, bothKeys, defaultModels[0], 200_000},
		{Settings{}, env("OPENAI_API_KEY", "o"), defaultModels[1], 128_000},
		{only("openai", ProviderSettings{APIKey: "o"}), env(), defaultModels[1], 128_000},
		{suggested.Models, env(), "ollama/llama3.2", 32_768},
	} {
		chain := (&rig{TB: t, router: NewRouter(test.settings, test.env, nil)}).chain("")
		equal(t, "name", chain.Name(), test.name)
		equal(t, "window", chain.ContextWindow(), test.window)
	}
	for _, router := range []*Router{NewRouter(Settings{}, env(), nil), NewRouter(Settings{Mode: modeReplace}, bothKeys, nil)} {
		_, err := router.Chain(Choice{})
		equal(t, "error", err, errNoModel)
	}
}

func TestChoice(t *testing.T) {
	for text, want := range map[string]Choice{
		`"a/b"`:                                 {Primary: "a/b"},
		`{"primary":"a/b","fallbacks":["c/d"]}`: {"a/b", []string{"c/d"}},
	} {
		var got Choice
		equal(t, text, json.Unmarshal([]byte(text), &got), nil)
		equal(t, text, got, want)
	}
	_, err := NewRouter(Settings{}, env(), nil).Chain(Choice{"a/b", []string{"gpt"}})
	failsWith(t, err, plugin.FailureUnavailable, `"gpt"`, "<provider>/<model>")
}

func TestValidateNamesEachKey(t *testing.T) {
	err := Settings{Mode: "mix", Providers: map[string]ProviderSettings{
		"a/b": {BaseURL: "http://h.test"}, "bare": {}, "openai": {BaseURL: "localhost:1"},
		"ollama":  {Headers: map[string]string{"A B": "c"}, Models: []ModelSettings{{ID: "m", MaxTokens: -1}, {}}},
		"bedrock": {API: "bedrock-converse-stream"},
	}}.Validate()
	failsWith(t, err, plugin.FailureUnavailable, "models.mode", "providers.a/b:", "bare.baseUrl", "openai.baseUrl",
		"ollama.headers", "ollama.models[0]:", "ollama.models[1].id", "!bedrock")
}

func TestUnusableProvidersExplainThemselvesAndGiveWay(t *testing.T) {
	settings := only("odd", ProviderSettings{API: "openai-responses"})
	settings.Providers["good"] = ProviderSettings{BaseURL: serve(t, llmtest.Handler(llmtest.Obey))}
	r := &rig{TB: t, router: NewRouter(settings, env(), nil)}
	_, err := r.try(hello, "odd/m", "antropic/m", "openai/m")
	failsWith(t, err, plugin.FailureUnavailable, "odd/m: models.providers.odd.api", apiOpenAI, `did you mean "anthropic"`, "set OPENAI_API_KEY")
	equal(t, "model", r.ask(hello, "odd/m", "good/m").Message.Model, "good/m")
}

type providerFunc func(plugin.ModelRequest) (plugin.ModelReply, error)

func (providerFunc) ID() string { return "func" }

func (f providerFunc) Stream(_ context.Context, req plugin.ModelRequest, _ func(string)) (plugin.ModelReply, error) {
	return f(req)
}

func TestPluginProvidersAreFoundAtUse(t *testing.T) {
	registered := map[string]plugin.Provider{}
	settings := only("mine", ProviderSettings{BaseURL: serve(t, llmtest.Handler(llmtest.Obey))})
	r := &rig{TB: t, router: NewRouter(settings, env(), func(id string) (plugin.Provider, bool) {
		provider, ok := registered[id]
		return provider, ok
	})}
	chain := r.chain("openai/x/y")
	broken := errors.New("broken")
	registered["mine"] = providerFunc(func(plugin.ModelRequest) (plugin.ModelReply, error) { return plugin.ModelReply{}, broken })
	registered["other"] = registered["mine"]
	registered["openai"] = providerFunc(func(req plugin.ModelRequest) (plugin.ModelReply, error) {
		equal(t, "model", req.Model, "x/y")
		equal(t, "aliased", needsAlias(req.Tools[0].Name), false)
		return plugin.ModelReply{Message: plugin.Message{Calls: []plugin.ModelCall{call("1", req.Tools[0].Name, "")}}}, nil
	})
	reply, err := chain.Stream(t.Context(), plugin.ModelRequest{Tools: []plugin.ToolSpec{{Name: "a.b"}}}, nil)
	equal(t, "error", err, nil)
	equal(t, "reply", reply, plugin.ModelReply{Stop: plugin.StopTools, Message: plugin.Message{
		Role: plugin.RoleAssistant, Model: "openai/x/y", Calls: []plugin.ModelCall{call("1", "a.b", "{}")},
	}})
	equal(t, "configured wins", r.ask(hello, "other/m", "mine/m").Message.Content.Text(), "Echo: hi")
	_, err = r.try(hello, "other/m")
	equal(t, "wrapped", errors.Is(err, broken), true)
}
