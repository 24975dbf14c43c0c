package llm

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/plugin"
)

// The values of a provider's "api".
const (
	apiOpenAI    = "openai-completions"
	apiAnthropic = "anthropic-messages"
	apiOllama    = "ollama"
	apiGoogle    = "google-generative-ai"
)

// A protocol is where an api lives under a base URL.
type protocol struct {
	// version is the part of the path that a base URL may or may not end with.
	version []string
	path    string
}

var protocols = map[string]protocol{
	apiOpenAI:    {nil, "chat/completions"},
	apiAnthropic: {[]string{"v1"}, "messages"},
	apiOllama:    {[]string{"v1"}, "chat/completions"},
	apiGoogle:    {[]string{"v1beta", "openai"}, "chat/completions"},
}

func (p protocol) locate(baseURL string) (*url.URL, bool) {
	base, ok := parseBaseURL(baseURL)
	if !ok {
		return nil, false
	}
	base.Path = strings.TrimRight(base.Path, "/")
	for _, segment := range slices.Backward(p.version) {
		base.Path = strings.TrimSuffix(base.Path, "/"+segment)
	}
	base.Path += "/"
	return base.JoinPath(p.version...).JoinPath(p.path), true
}

// A service is a provider that works without an entry in the config.
type service struct {
	api, baseURL string
	// urlVar and keyVars are environment variables.
	urlVar      string
	keyVars     []string
	keyOptional bool
}

var gemini = service{
	api: apiGoogle, baseURL: "https://generativelanguage.googleapis.com/v1beta/openai",
	keyVars: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
}

var services = map[string]service{
	"anthropic":  {api: apiAnthropic, baseURL: "https://api.anthropic.com/v1", urlVar: "ANTHROPIC_BASE_URL", keyVars: []string{"ANTHROPIC_API_KEY"}},
	"openai":     {api: apiOpenAI, baseURL: "https://api.openai.com/v1", urlVar: "OPENAI_BASE_URL", keyVars: []string{"OPENAI_API_KEY"}},
	"openrouter": {api: apiOpenAI, baseURL: "https://openrouter.ai/api/v1", keyVars: []string{"OPENROUTER_API_KEY"}},
	"ollama":     {api: apiOllama, baseURL: "http://127.0.0.1:11434/v1", keyVars: []string{"OLLAMA_API_KEY"}, keyOptional: true},
	"google":     gemini,
	"gemini":     gemini,
}

// defaultModels are tried in order, for the first whose service has a key.
// OpenAI's later models take tools only through its Responses API.
var defaultModels = []string{"anthropic/claude-sonnet-5-5", "openai/gpt-6-sol"}

func (s service) envURL(getenv func(string) string) string {
	if s.urlVar == "" {
		return ""
	}
	return getenv(s.urlVar)
}

func (s service) envKey(getenv func(string) string) string {
	for _, name := range s.keyVars {
		if key := strings.TrimSpace(getenv(name)); key != "" {
			return key
		}
	}
	return ""
}

// newProvider lays settings over the built-in service of that id, if there is one.
func newProvider(id string, settings ProviderSettings, getenv func(string) string) (plugin.Provider, error) {
	service := services[id]
	api := cmp.Or(settings.API, service.api, apiOpenAI)
	protocol, ok := protocols[api]
	if !ok {
		return nil, fmt.Errorf("models.providers.%s.api is %q, which Chela does not speak: use one of %s",
			id, api, strings.Join(slices.Sorted(maps.Keys(protocols)), ", "))
	}
	envURL := service.envURL(getenv)
	address, ok := protocol.locate(cmp.Or(settings.BaseURL, envURL, service.baseURL))
	if !ok {
		return nil, fmt.Errorf("set %s to an http or https address", whereToSet(id, "baseUrl", service.urlVar))
	}
	isAt := func(baseURL string) bool {
		other, ok := protocol.locate(baseURL)
		return ok && other.String() == address.String()
	}
	key, keyVar := strings.TrimSpace(settings.APIKey), ""
	// A key from the environment is meant for the service itself, not for whatever the config names.
	if key == "" && (isAt(service.baseURL) || isAt(envURL)) {
		key, keyVar = service.envKey(getenv), service.keyVars[0]
	}
	urlVar := ""
	if settings.BaseURL == "" && envURL != "" {
		urlVar = service.urlVar
	}
	keySetting := whereToSet(id, "apiKey", keyVar)
	if key == "" && isAt(service.baseURL) && !service.keyOptional && len(settings.Headers) == 0 {
		return nil, fmt.Errorf("no API key: set %s", keySetting)
	}
	at := &endpoint{
		id: id, api: api, url: address, header: requestHeader(api, key, settings.Headers),
		secrets: secretsOf(key, settings.Headers), keySetting: keySetting, urlVar: urlVar,
		client: sharedClient, limits: defaultLimits,
	}
	if api == apiAnthropic {
		return anthropic{at}, nil
	}
	return openAI{at}, nil
}

func whereToSet(id, key, envVar string) string {
	setting := "models.providers." + id + "." + key
	if envVar == "" {
		return setting
	}
	return envVar + " or " + setting
}

func requestHeader(api, key string, extra map[string]string) http.Header {
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"chela"}}
	keyName, keyPrefix := "Authorization", "Bearer "
	if api == apiAnthropic {
		keyName, keyPrefix = "X-Api-Key", ""
		header.Set("Anthropic-Version", "2023-06-01")
	}
	if key != "" {
		header.Set(keyName, keyPrefix+key)
	}
	for name, value := range extra {
		header.Set(name, value)
	}
	return header
}

// secretsOf lists what a service's error must not repeat.
func secretsOf(key string, headers map[string]string) []string {
	secrets := []string{key}
	for _, value := range headers {
		secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:])
	}
	const shortestSecret = 4
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestSecret })
}
