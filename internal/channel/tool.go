package channel

import (
	"cmp"
	"context"
	"errors"

	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/plugin"
)

// Plugin gives agents the tool "message".
type Plugin struct{ Hub *Hub }

// ID implements [plugin.Plugin].
func (Plugin) ID() string { return "chela-message" }

// Close implements [plugin.Plugin].
func (Plugin) Close() error { return nil }

type messageArgs struct {
	Text    string `json:"text,omitempty" jsonschema:"Markdown"`
	File    string `json:"file,omitempty" jsonschema:"an image or other file of the workspace"`
	Channel string `json:"channel,omitempty" jsonschema:"such as telegram; this chat's by default"`
	To      string `json:"to,omitempty" jsonschema:"a chat's or person's id there; this chat by default"`
	Account string `json:"account,omitempty" jsonschema:"if the channel has several"`
}

// Register implements [plugin.Plugin].
func (p Plugin) Register(api plugin.API) error {
	tool := plugin.NewTool("message", "Send a message or a file to a chat.", p.send)
	tool.Group, tool.Describe = "messaging", p.describe
	api.RegisterTool(tool)
	return nil
}

func (p Plugin) describe(caller plugin.Caller) string {
	channels := p.Hub.Sessions.Config().Channels
	if _, inChat := channels[caller.Channel]; inChat && !caller.Owner {
		return "Send a message to this chat now, before your reply. Your reply is sent without it."
	} else if len(channels) > 0 && caller.Owner {
		return "Send a message or a file to a chat. Your reply to this conversation is sent without it."
	}
	return ""
}

func (p Plugin) send(ctx context.Context, caller plugin.Caller, args messageArgs) (plugin.Result, error) {
	h := p.Hub
	l := letter{Channel: cmp.Or(args.Channel, caller.Channel), AccountID: args.Account}
	to := args.To
	if _, inChat := h.Sessions.Config().Channels[caller.Channel]; inChat && l.Channel == caller.Channel {
		l.AccountID, to = cmp.Or(args.Account, caller.AccountID), cmp.Or(to, caller.ChatID)
	} else if args.Channel == "" || to == "" {
		return plugin.Result{}, errors.New("say where it goes, with both channel and to")
	}
	if here := l.Channel == caller.Channel && l.AccountID == caller.AccountID && to == caller.ChatID; !here && !caller.Owner {
		return plugin.Result{}, errors.New("only the owner may have a message sent to another chat")
	}
	l.To = session.SplitAddress(to)
	if args.File != "" {
		file, err := h.readFile(ctx, caller, args.File)
		if err == nil {
			_, err = h.carrierOf(ctx, l)
		}
		if err != nil {
			return plugin.Result{}, err
		}
		l.Files = []plugin.File{file}
	}
	sending := plugin.Event{Name: plugin.MessageSending, Caller: caller, Text: args.Text}
	if args.Text != "" {
		if _ = h.Host.Emit(ctx, &sending); sending.Text == "" { // Only guards fail.
			return plugin.Result{}, errors.New("a hook held the message back")
		}
	}
	l.Text = sending.Text
	if err := h.send(ctx, l); err != nil {
		return plugin.Result{}, err
	}
	_ = h.Host.Emit(ctx, &plugin.Event{Name: plugin.MessageSent, Caller: caller, Text: h.Redactor.Text(l.Text)})
	return plugin.Result{Content: plugin.Text("Sent.")}, nil
}
