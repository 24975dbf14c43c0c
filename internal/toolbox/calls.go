package toolbox

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

// The box's own tools. They change only what is listed, so no policy or hook applies to them.
const (
	Activate = "activate_tools"
	Find     = "find_tools"
)

const (
	maxFound = 8
	// maxIndexBytes bounds what each of the two tools says of those that it leads to.
	maxIndexBytes = 4 << 10
)

// Owns reports whether a name is one of the box's own tools.
func Owns(name string) bool { return name == Activate || name == Find }

// loaded is the result of both tools.
type loaded struct {
	Categories []string `json:"categories,omitempty"`
	Tools      []string `json:"toolsNowAvailable"`
	Unknown    []string `json:"unknownCategories,omitempty"`
}

func readLoaded(content plugin.Content) (result loaded) {
	_ = json.Unmarshal([]byte(content.Text()), &result) // The model can ask again.
	return result
}

// Answer takes a call that the box answers itself: to its own tools, or to one whose category is not active.
func (b *Box) Answer(call plugin.ToolCall) (result plugin.Result, answered bool) {
	if !Owns(call.Name) {
		i := slices.IndexFunc(b.hidden, func(item *Item) bool { return item.Name == call.Name })
		if i < 0 || !b.locked(b.hidden[i]) {
			return result, false
		}
		return refusal("%s is in the category %q; call %s with that first", call.Name, b.hidden[i].Category, Activate), true
	}
	var args struct {
		Categories []string `json:"categories"`
		Query      string   `json:"query"`
	}
	if err := json.Unmarshal(call.Args, &args); err != nil {
		return refusal("the arguments do not match the schema of %s", call.Name), true
	}
	if call.Name == Activate {
		return b.activate(args.Categories), true
	}
	return b.find(args.Query), true
}

func refusal(format string, args ...any) plugin.Result {
	return plugin.Result{Content: plugin.Text(fmt.Sprintf(format, args...)), IsError: true}
}

func (l loaded) result() plugin.Result {
	body, _ := json.Marshal(l)
	return plugin.Result{Content: plugin.Text(string(body))}
}

// categories has the descriptions of each category's plugins.
func (b *Box) categories() map[string][]string {
	about := map[string][]string{}
	for _, item := range b.items {
		if item.Category != "" && !slices.Contains(about[item.Category], item.About) {
			about[item.Category] = append(about[item.Category], item.About)
		}
	}
	return about
}

func (b *Box) activateSpec() []plugin.ToolSpec {
	about := b.categories()
	if len(about) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(about))
	var index strings.Builder
	for _, name := range names {
		if index.Len() < maxIndexBytes {
			fmt.Fprintf(&index, "\n- %s: %s", name, text.Shorten(strings.Join(about[name], "; "), 400))
		}
	}
	enum, _ := json.Marshal(names)
	return []plugin.ToolSpec{{
		Name: Activate, Description: "Get the tools of some categories, for the rest of this conversation." + index.String(),
		Schema: fmt.Appendf(nil, `{"type":"object","properties":{"categories":{"type":"array","items":{"type":"string","enum":%s}}},"required":["categories"]}`, enum),
	}}
}

func (b *Box) activate(asked []string) plugin.Result {
	var result loaded
	known := b.categories()
	for _, name := range asked {
		if name = strings.ToLower(strings.TrimSpace(name)); known[name] == nil {
			result.Unknown = append(result.Unknown, name)
		} else {
			result.Categories = append(result.Categories, name)
		}
	}
	if len(result.Categories) == 0 {
		return refusal("name at least one of the categories: %s", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	for _, item := range b.items {
		if slices.Contains(result.Categories, item.Category) {
			result.Tools = append(result.Tools, item.Name)
		}
	}
	return result.result()
}

func (b *Box) findSpec() []plugin.ToolSpec {
	var plugins []string
	count := 0
	for _, item := range b.hidden {
		if b.locked(item) {
			continue
		}
		if count++; len(plugins) == 0 || plugins[len(plugins)-1] != item.Plugin {
			plugins = append(plugins, item.Plugin)
		}
	}
	if count == 0 {
		return nil
	}
	return []plugin.ToolSpec{{
		Name: Find,
		Description: fmt.Sprintf("Search %d more tools by keywords or name. The best matches become available to you. They come from: %s",
			count, text.Shorten(strings.Join(plugins, ", "), maxIndexBytes/4)),
		Schema: json.RawMessage(`{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`),
	}}
}

func (b *Box) find(query string) plugin.Result {
	var names, about []string
	for i := range b.items {
		if item := &b.items[i]; !b.locked(item) {
			names, about = append(names, item.Name), append(about, item.Plugin+" "+item.Description)
		}
	}
	var result loaded
	for _, i := range text.Rank(query, names, about, maxFound) {
		result.Tools = append(result.Tools, names[i])
	}
	if len(result.Tools) == 0 {
		return plugin.Result{Content: plugin.Text("No tool matches. Try other words, or a plugin's name.")}
	}
	return result.result()
}
