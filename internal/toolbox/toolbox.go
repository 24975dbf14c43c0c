// Package toolbox chooses which of an agent's tools go into a model request, and lets the model reach the others.
//
// What a conversation has activated or found is read from its messages, so it needs no storing.
package toolbox

import (
	"cmp"
	"maps"
	"slices"

	"github.com/chela-gateway/chela/plugin"
)

const (
	// maxTools is the least that the model services accept in one request.
	maxTools = 128
	// Past these, the largest plugins' tools are held back until the rest fit half of them.
	crowdedTools = 100
	crowdedBytes = 64 << 10
)

// An Item is a tool that the policy allows.
type Item struct {
	plugin.ToolSpec
	Plugin string
	// About describes its plugin.
	About string
	// Category is empty for a tool that needs no activating.
	Category string
	// Pinned tools are never held back for room.
	Pinned bool
}

// Size is about how many bytes a tool adds to a request.
func Size(tool plugin.ToolSpec) int { return len(tool.Name) + len(tool.Description) + len(tool.Schema) }

// A Box is the tools of one step of a conversation.
type Box struct {
	// Listed goes to the model.
	Listed []plugin.ToolSpec

	items []Item
	// hidden are the items that are not listed.
	hidden []*Item
	active map[string]bool
}

// Arrange fills a box for a conversation, leaving room for reserved tools of the client's.
func Arrange(items []Item, history []plugin.Message, reserved int) *Box {
	b := &Box{items: items}
	room := maxTools - reserved - 2 // For our own two.
	heldBack := crowdedOut(items, min(crowdedTools, room))
	listed := make([]bool, len(items))
	count := 0
	for i, item := range items {
		if listed[i] = item.Category == "" && (item.Pinned || !heldBack[item.Plugin]); listed[i] {
			count++
		}
	}
	if count < len(items) {
		for _, i := range b.wantedBy(history) {
			if !listed[i] && count < room {
				listed[i] = true
				count++
			}
		}
	}
	b.Listed = make([]plugin.ToolSpec, 0, count+2)
	for i := range items {
		if listed[i] {
			b.Listed = append(b.Listed, items[i].ToolSpec)
		} else {
			b.hidden = append(b.hidden, &items[i])
		}
	}
	b.Listed = append(append(b.Listed, b.activateSpec()...), b.findSpec()...)
	return b
}

// crowdedOut names the plugins whose tools are held back, so that one large plugin does not push out many small ones.
func crowdedOut(items []Item, limit int) map[string]bool {
	type share struct{ tools, bytes int }
	var total share
	for _, item := range items {
		if item.Category == "" {
			total = share{total.tools + 1, total.bytes + Size(item.ToolSpec)}
		}
	}
	if total.tools <= limit && total.bytes <= crowdedBytes {
		return nil
	}
	shares := map[string]share{}
	for _, item := range items {
		if item.Category == "" && !item.Pinned {
			shares[item.Plugin] = share{shares[item.Plugin].tools + 1, shares[item.Plugin].bytes + Size(item.ToolSpec)}
		}
	}
	heldBack := map[string]bool{}
	for _, id := range slices.SortedFunc(maps.Keys(shares), func(a, b string) int { return cmp.Or(shares[b].bytes-shares[a].bytes, cmp.Compare(b, a)) }) {
		if total.tools <= limit/2 && total.bytes <= crowdedBytes/2 {
			break
		}
		heldBack[id], total = true, share{total.tools - shares[id].tools, total.bytes - shares[id].bytes}
	}
	return heldBack
}

// wantedBy gives the places of the items that a conversation activated, found or used, the latest first.
func (b *Box) wantedBy(history []plugin.Message) (places []int) {
	var names []string
	b.active = map[string]bool{}
	for _, message := range slices.Backward(history) {
		if message.Role != plugin.RoleTool || message.IsError {
			continue
		}
		if !Owns(message.ToolName) {
			names = append(names, message.ToolName)
			continue
		}
		loaded := readLoaded(message.Content)
		names = append(names, loaded.Tools...)
		for _, category := range loaded.Categories {
			b.active[category] = true
		}
	}
	if len(names) == 0 {
		return nil
	}
	byName := make(map[string]int, len(b.items))
	for i, item := range b.items {
		byName[item.Name] = i
	}
	for _, name := range names {
		if i, present := byName[name]; present {
			places = append(places, i)
		}
	}
	for i, item := range b.items {
		if b.active[item.Category] {
			places = append(places, i) // It may have been installed since.
		}
	}
	return places
}

// Reach says, by tool name, how the model gets each tool that is not listed.
func (b *Box) Reach() map[string]string {
	ways := make(map[string]string, len(b.hidden))
	for _, item := range b.hidden {
		if ways[item.Name] = "there are too many tools to list, so the model finds it with " + Find; b.locked(item) {
			ways[item.Name] = "the model gets it after " + Activate + " with the category " + item.Category
		}
	}
	return ways
}

func (b *Box) locked(item *Item) bool { return item.Category != "" && !b.active[item.Category] }
