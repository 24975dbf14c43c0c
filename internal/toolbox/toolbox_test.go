package toolbox

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/plugin"
)

// conversation plays a model that calls the box's tools.
type conversation struct {
	items    []Item
	reserved int
	history  []plugin.Message
}

func (c *conversation) box() *Box { return Arrange(c.items, c.history, c.reserved) }

func (c *conversation) call(name string, args any) (plugin.Result, bool) {
	encoded, _ := json.Marshal(args)
	result, answered := c.box().Answer(plugin.ToolCall{Name: name, Args: encoded})
	c.history = append(c.history, plugin.Message{Role: plugin.RoleTool, ToolName: name, Content: result.Content, IsError: result.IsError})
	return result, answered
}

func (c *conversation) lists(name string) bool {
	return slices.ContainsFunc(c.box().Listed, func(tool plugin.ToolSpec) bool { return tool.Name == name })
}

func TestEveryToolIsReachableAndNoRequestPassesTheCap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := &conversation{reserved: rapid.IntRange(0, 60).Draw(t, "client tools")}
		for p, count := range rapid.SliceOfN(rapid.IntRange(1, 150), 1, 8).Draw(t, "plugins") {
			category := rapid.SampledFrom([]string{"", "", "mail", "maps"}).Draw(t, "category")
			description := strings.Repeat("word ", rapid.IntRange(1, 100).Draw(t, "words"))
			for i := range count {
				c.items = append(c.items, Item{ToolSpec: plugin.ToolSpec{Name: fmt.Sprintf("p%d_%d", p, i), Description: description}, Plugin: fmt.Sprint(p), Category: category})
			}
		}
		for _, wanted := range rapid.SliceOfN(rapid.SampledFrom(c.items), 1, 20).Draw(t, "wanted") {
			if wanted.Category != "" && !c.lists(wanted.Name) {
				c.call(Activate, map[string]any{"categories": []string{wanted.Category}})
			}
			if !c.lists(wanted.Name) && c.lists(Find) {
				c.call(Find, map[string]any{"query": wanted.Name})
			}
			if !c.lists(wanted.Name) {
				t.Fatalf("%s cannot be reached", wanted.Name)
			}
			if count := len(c.box().Listed) + c.reserved; count > maxTools {
				t.Fatalf("a request has %d tools", count)
			}
		}
	})
}

func TestCategoryMustBeActivatedBeforeItsToolsAreCalled(t *testing.T) {
	c := &conversation{items: []Item{
		{ToolSpec: plugin.ToolSpec{Name: "clock"}},
		{ToolSpec: plugin.ToolSpec{Name: "send"}, Category: "mail", About: "Sends letters"},
	}}
	if listed := c.box().Listed; len(listed) != 2 || !strings.Contains(listed[1].Description, "mail: Sends letters") || !strings.Contains(string(listed[1].Schema), `"enum":["mail"]`) {
		t.Fatalf("listed: %+v", listed)
	}
	if result, answered := c.call("send", nil); !answered || !result.IsError || c.lists("send") {
		t.Errorf("a call before activation: %+v", result)
	}
	if result, _ := c.call(Activate, map[string]any{"categories": []string{"post"}}); !result.IsError || !strings.Contains(result.Content.Text(), "mail") {
		t.Errorf("only an unknown category: %+v", result)
	}
	result, _ := c.call(Activate, map[string]any{"categories": []string{"post", " Mail"}})
	if want := `{"categories":["mail"],"toolsNowAvailable":["send"],"unknownCategories":["post"]}`; result.Content.Text() != want {
		t.Errorf("got %s, want %s", result.Content.Text(), want)
	}
	if _, answered := c.call("send", nil); answered || !c.lists("send") {
		t.Error("the tool is still held back")
	}
}
