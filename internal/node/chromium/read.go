package chromium

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
)

const maxText = 24 << 10

// controls are the roles that get a ref.
var controls = []string{"button", "checkbox", "combobox", "link", "listbox", "menuitem", "option", "radio", "searchbox", "slider", "spinbutton", "switch", "tab", "textbox"}

// A Page is the tab as a screen reader would tell it.
type Page struct {
	URL   string `json:"url"`
	Title string `json:"title"`
	// Text has a line for each piece of text, and one such as `[ref 12] button "Send"` for each control.
	Text string `json:"text"`
	// NextOffset is where to read on, if there is more.
	NextOffset int `json:"nextOffset,omitempty"`
}

// ReadParams are those of [Browser.Read].
type ReadParams struct {
	Offset int `json:"offset"`
}

// Read tells the page as it is now.
func (b *Browser) Read(ctx context.Context, params ReadParams) (page Page, err error) {
	err = b.with(ctx, func() error {
		page, err = b.read(ctx, params.Offset)
		return err
	})
	return page, err
}

type axValue struct{ Value any }

func (v axValue) String() string {
	if v.Value == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprint(v.Value))
}

type axNode struct {
	NodeID            string
	ChildIDs          []string
	Ignored           bool
	Role, Name, Value axValue
	BackendDOMNodeID  int
	Properties        []struct {
		Name  string
		Value axValue
	}
}

func (b *Browser) read(ctx context.Context, offset int) (Page, error) {
	var tree struct{ Nodes []axNode }
	var about struct{ TargetInfo Page }
	if err := b.call(ctx, "Accessibility.getFullAXTree", nil, &tree); err != nil || len(tree.Nodes) == 0 {
		return Page{}, err
	}
	if err := b.call(ctx, "Target.getTargetInfo", nil, &about); err != nil {
		return Page{}, err
	}
	byID := make(map[string]axNode, len(tree.Nodes))
	for _, node := range tree.Nodes {
		byID[node.NodeID] = node
	}
	var all strings.Builder
	tell(&all, byID, tree.Nodes[0], false)
	page, offset := about.TargetInfo, max(0, min(offset, all.Len()))
	if page.Text = text.Head(all.String()[offset:], maxText); offset+len(page.Text) < all.Len() {
		page.NextOffset = offset + len(page.Text)
	}
	return page, nil
}

// tell leaves out the text inside a control, which its name and value have said.
func tell(out *strings.Builder, byID map[string]axNode, node axNode, inControl bool) {
	switch role, name := node.Role.String(), node.Name.String(); {
	case node.Ignored:
	case slices.Contains(controls, role):
		inControl = true
		if fmt.Fprintf(out, "[ref %d] %s %q", node.BackendDOMNodeID, role, name); node.Value.String() != "" {
			fmt.Fprintf(out, " = %q", node.Value)
		}
		for _, property := range node.Properties {
			if slices.Contains([]string{"checked", "selected", "disabled"}, property.Name) && property.Value.String() == "true" {
				out.WriteString(" " + property.Name)
			}
		}
		out.WriteString("\n")
	case name == "" || inControl:
	case role == "StaticText":
		out.WriteString(name + "\n")
	case role == "image":
		fmt.Fprintf(out, "image %q\n", name)
	}
	for _, id := range node.ChildIDs {
		tell(out, byID, byID[id], inControl)
	}
}
