package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/chela-gateway/chela/plugin"
)

const handshakeTimeout = 30 * time.Second

// A payload is an event or a slash command.
type payload struct {
	TeamID string `json:"team_id"`
	Event  struct {
		Type, Subtype, User, Text, Channel, TS string
		BotID                                  string `json:"bot_id"`
		ThreadTS                               string `json:"thread_ts"`
		ParentUserID                           string `json:"parent_user_id"`
		Files                                  []struct {
			Name string
			URL  string `json:"url_private"`
		}
	}

	Text      string
	UserID    string `json:"user_id"`
	ChannelID string `json:"channel_id"`
	TriggerID string `json:"trigger_id"`
}

// Listen leaves to the library the new socket that Slack asks for every few hours.
func (a *account) Listen(ctx context.Context, inbox plugin.Inbox) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	checking, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	me, err := a.api.AuthTestContext(checking)
	if err != nil {
		return fmt.Errorf("botToken: %w", explain(err))
	}
	client := socketmode.New(a.api, socketmode.OptionDialer(&websocket.Dialer{NetDialContext: a.setup.Dial, HandshakeTimeout: handshakeTimeout}))
	go func() { end(fmt.Errorf("appToken: %w", explain(cmp.Or(client.RunContext(ctx), plugin.ErrOffline)))) }()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case event := <-client.Events:
			if failure, ok := event.Data.(*slack.ConnectionErrorEvent); ok {
				return explain(failure.ErrorObj)
			} else if event.Type == socketmode.EventTypeHello {
				inbox.Connected(me.User)
			} else if event.Request != nil && event.Request.EnvelopeID != "" {
				if err := take(event.Request, me.UserID, inbox); err != nil {
					return err // Slack sends it again.
				}
				_ = client.AckCtx(ctx, event.Request.EnvelopeID, nil) // If this fails, the repeat is known by its id.
			}
		}
	}
}

func take(request *socketmode.Request, me string, inbox plugin.Inbox) error {
	var p payload
	_ = json.Unmarshal(request.Payload, &p) // Events of other kinds have other shapes.
	e := p.Event
	isMessage := e.Type == "app_mention" || e.Type == "message" && (e.Subtype == "" || e.Subtype == "file_share" || e.Subtype == "thread_broadcast")
	var in plugin.Incoming
	switch {
	case request.Type == socketmode.RequestTypeSlashCommands:
		// Slack keeps unknown commands to itself, so the app's one command carries them all: "/chela new".
		in = plugin.Incoming{ID: p.TriggerID, SenderID: p.UserID, Address: plugin.Address{ChatID: p.ChannelID}, Mentioned: true,
			Text: "/" + cmp.Or(strings.TrimLeft(plain(p.Text), "/ "), "help")}
	case isMessage && e.BotID == "" && e.User != me:
		// A mention comes twice, as app_mention and as message, with one id.
		mention := "<@" + me + ">"
		in = plugin.Incoming{ID: e.TS, SenderID: e.User, Address: plugin.Address{ChatID: e.Channel, ThreadID: e.ThreadTS},
			Mentioned: e.Type == "app_mention" || strings.Contains(e.Text, mention) || e.ParentUserID == me,
			Text:      cmp.Or(strings.TrimSpace(plain(strings.ReplaceAll(e.Text, mention, ""))), e.Text)}
		for _, file := range e.Files {
			in.Attachments = append(in.Attachments, plugin.Attachment{Name: file.Name, Ref: file.URL})
		}
	default:
		return nil
	}
	in.Group, in.SpaceID = !strings.HasPrefix(in.ChatID, "D"), p.TeamID
	return inbox.Receive(in)
}

// plain undoes the three escapes that Slack makes.
func plain(text string) string {
	return strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(text)
}
