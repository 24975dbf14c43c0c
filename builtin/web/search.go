package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	braveURL       = "https://api.search.brave.com"
	defaultResults = 5
	maxResults     = 20
)

// HowToConfigure says what makes web_search appear.
const HowToConfigure = `set tools.web.search to {provider: "searxng", baseUrl: "…"} or {provider: "brave", apiKey: "…"}`

// SearchSettings is the config's tools.web.search.
type SearchSettings struct {
	// Provider is "searxng" or "brave". Left out, it follows from whether there is a key.
	Provider string `json:"provider,omitempty"`
	BaseURL  string `json:"baseUrl,omitempty"`
	APIKey   string `json:"apiKey,omitempty"`
}

// Search is the web_search tool, which is offered once it is configured.
type Search struct{}

// ID implements [plugin.Plugin].
func (Search) ID() string { return "chela-search" }

// Close implements [plugin.Plugin].
func (Search) Close() error { return nil }

// Needs implements [plugin.Needy].
func (Search) Needs() []string { return []string{"net"} }

type searchArgs struct {
	Query string `json:"query"`
	Count uint   `json:"count,omitempty" jsonschema:"how many results, up to 20"`
}

// Register implements [plugin.Plugin].
func (Search) Register(api plugin.API) error {
	var settings SearchSettings
	if err := json.Unmarshal(api.Config(), &settings); err != nil || settings == (SearchSettings{}) {
		return err
	}
	engine, err := settings.engine()
	if err != nil {
		return err
	}
	client := api.HTTPClient()
	if settings.APIKey != "" {
		// Go forwards a header that it does not know to be a credential.
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	tool := plugin.NewTool("web_search", "Search the web.", func(ctx context.Context, _ plugin.Caller, args searchArgs) (plugin.Result, error) {
		if strings.TrimSpace(args.Query) == "" {
			return plugin.Result{}, errors.New("the query is empty")
		}
		count := int(min(cmp.Or(args.Count, defaultResults), maxResults))
		hits, err := engine.search(ctx, client, args.Query, count)
		return plugin.Result{Content: plugin.Text(describe(hits[:min(len(hits), count)]))}, err
	})
	tool.Group = "web"
	api.RegisterTool(tool)
	return nil
}

// An engine is what differs between the search services.
type engine struct {
	name    string
	address func(query string, count int) string
	header  http.Header
	// hints say what to do about a status.
	hints map[int]string
}

// Validate refuses settings that name no usable service.
func (s SearchSettings) Validate() error {
	if s == (SearchSettings{}) {
		return nil
	}
	_, err := s.engine()
	return err
}

func (s SearchSettings) engine() (engine, error) {
	provider, base := strings.ToLower(strings.TrimSpace(s.Provider)), strings.TrimRight(strings.TrimSpace(s.BaseURL), "/")
	switch {
	case (provider == "brave" || provider == "") && s.APIKey != "":
		const checkKey = "check tools.web.search.apiKey"
		return engine{
			name: "Brave", header: http.Header{"X-Subscription-Token": {s.APIKey}, "Accept": {"application/json"}},
			hints: map[int]string{401: checkKey, 403: checkKey, 422: checkKey + ", and keep the query under 400 characters", 429: "the plan's rate or quota is used up"},
			address: func(query string, count int) string {
				return cmp.Or(base, braveURL) + "/res/v1/web/search?" + url.Values{"q": {query}, "count": {strconv.Itoa(count)}}.Encode()
			},
		}, nil
	case (provider == "searxng" || provider == "") && base != "":
		return engine{
			name: "SearXNG", header: http.Header{"Accept": {"application/json"}},
			hints: map[int]string{403: "add json to search.formats in its settings.yml", 429: "turn off its limiter, or let this machine pass it"},
			address: func(query string, _ int) string {
				return strings.TrimSuffix(base, "/search") + "/search?" + url.Values{"q": {query}, "format": {"json"}}.Encode()
			},
		}, nil
	}
	return engine{}, errors.New(`tools.web.search needs provider "searxng" with a baseUrl, or provider "brave" with an apiKey`)
}

// A hit has its text in Content from SearXNG, and in Description from Brave.
type hit struct {
	Title       string `json:"title"`
	URL         string `json:"url"`
	Content     string `json:"content"`
	Description string `json:"description"`
}

func (e engine) search(ctx context.Context, client *http.Client, query string, count int) ([]hit, error) {
	got, err := get(ctx, client, e.address(query, count), e.header.Clone())
	if _, unreachable := errors.AsType[*net.OpError](err); unreachable {
		return nil, fmt.Errorf("%s could not be reached (%w); check tools.web.search, and the network", e.name, err)
	} else if err != nil {
		return nil, err
	}
	if got.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s; %s", e.name, got.Status, cmp.Or(e.hints[got.StatusCode], "check tools.web.search"))
	}
	var answer struct {
		Results      []hit   `json:"results"`
		Unresponsive [][]any `json:"unresponsive_engines"`
		Web          struct {
			Results []hit `json:"results"`
		} `json:"web"`
	}
	if json.Unmarshal(got.body, &answer) != nil {
		return nil, fmt.Errorf("%s did not answer with JSON; check tools.web.search.baseUrl", e.name)
	}
	if len(answer.Results) == 0 && len(answer.Unresponsive) > 0 {
		return nil, fmt.Errorf("%s found nothing, as its engines failed: %v", e.name, answer.Unresponsive)
	}
	return append(answer.Results, answer.Web.Results...), nil
}

// highlight is how Brave marks the words that matched.
var highlight = text.Pattern(`</?strong>`)

func describe(hits []hit) string {
	var entries []string
	for i, hit := range hits {
		summary := cmp.Or(hit.Content, html.UnescapeString(highlight().ReplaceAllString(hit.Description, "")))
		entries = append(entries, strings.TrimSpace(fmt.Sprintf("%d. %s\n%s\n%s", i+1, hit.Title, hit.URL, text.Shorten(summary, 500))))
	}
	return cmp.Or(strings.Join(entries, "\n\n"), "Nothing was found.")
}
