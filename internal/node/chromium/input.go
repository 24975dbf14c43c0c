package chromium

import (
	"context"
	"errors"
	"fmt"
)

// An Element is named by its number in [Page.Text], or by a CSS selector.
type Element struct {
	Ref      int    `json:"ref"`
	Selector string `json:"selector"`
}

type domNode struct {
	BackendNodeID int
	NodeName      string
}

// find also brings the element into view.
func (b *Browser) find(ctx context.Context, element Element) (domNode, error) {
	which := object{"backendNodeId": element.Ref}
	if element.Selector != "" {
		var found struct {
			Root   struct{ NodeID int }
			NodeID int
		}
		err := b.call(ctx, "DOM.getDocument", object{"depth": 0}, &found)
		if err == nil {
			err = b.call(ctx, "DOM.querySelector", object{"nodeId": found.Root.NodeID, "selector": element.Selector}, &found)
		}
		if err != nil || found.NodeID == 0 {
			return domNode{}, errors.Join(fmt.Errorf("nothing on the page matches %.200q", element.Selector), err)
		}
		which = object{"nodeId": found.NodeID}
	} else if element.Ref == 0 {
		return domNode{}, errors.New("give a ref from the page's text, or a selector")
	}
	var described struct{ Node domNode }
	err := b.call(ctx, "DOM.describeNode", which, &described)
	if err == nil {
		err = b.call(ctx, "DOM.scrollIntoViewIfNeeded", which, nil)
	}
	if err != nil {
		return domNode{}, fmt.Errorf("that element is hidden or gone (%w); read the page again", err)
	}
	return described.Node, nil
}

// Click presses the middle of an element, as a mouse would.
func (b *Browser) Click(ctx context.Context, element Element) (Page, error) {
	return b.act(ctx, func() error {
		node, err := b.find(ctx, element)
		if err != nil {
			return err
		}
		var shape struct{ Quads [][8]float64 }
		if err := b.call(ctx, "DOM.getContentQuads", object{"backendNodeId": node.BackendNodeID}, &shape); err != nil || len(shape.Quads) == 0 {
			return errors.Join(errors.New("that element has no place on the page"), err)
		}
		corners := shape.Quads[0]
		mouse := func(kind string) object {
			return object{"type": kind, "x": (corners[0] + corners[4]) / 2, "y": (corners[1] + corners[5]) / 2, "button": "left", "clickCount": 1}
		}
		return b.send(ctx, "Input.dispatchMouseEvent", mouse("mousePressed"), mouse("mouseReleased"))
	})
}

// TypeParams are those of [Browser.Type].
type TypeParams struct {
	Element
	Text string `json:"text"`
	// Submit presses Enter afterwards.
	Submit bool `json:"submit"`
}

// Type replaces what a field holds or, in a drop-down list, picks the option that starts with the text.
func (b *Browser) Type(ctx context.Context, params TypeParams) (Page, error) {
	return b.act(ctx, func() error {
		node, err := b.find(ctx, params.Element)
		if err != nil {
			return err
		}
		if err := b.call(ctx, "DOM.focus", object{"backendNodeId": node.BackendNodeID}, nil); err != nil {
			return fmt.Errorf("that element takes no text: %w", err)
		}
		if err := b.enter(ctx, node, params.Text); err != nil || !params.Submit {
			return err
		}
		key := func(kind string) object {
			return object{"type": kind, "key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"}
		}
		return b.send(ctx, "Input.dispatchKeyEvent", key("keyDown"), key("keyUp"))
	})
}

func (b *Browser) enter(ctx context.Context, node domNode, text string) error {
	if node.NodeName == "SELECT" {
		var keys []object
		for _, letter := range text {
			keys = append(keys, object{"type": "char", "text": string(letter)})
		}
		return b.send(ctx, "Input.dispatchKeyEvent", keys...)
	}
	if err := b.send(ctx, "Input.dispatchKeyEvent", object{"type": "rawKeyDown", "commands": []string{"selectAll", "deleteBackward"}}, object{"type": "keyUp"}); err != nil {
		return err
	}
	return b.send(ctx, "Input.insertText", object{"text": text})
}

func (b *Browser) send(ctx context.Context, method string, events ...object) error {
	for _, event := range events {
		if err := b.call(ctx, method, event, nil); err != nil {
			return err
		}
	}
	return nil
}
