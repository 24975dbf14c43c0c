package discord

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"github.com/chela-gateway/chela/plugin"
)

const handshakeTimeout = 30 * time.Second

func (a *account) Listen(ctx context.Context, inbox plugin.Inbox) error {
	me, err := a.session.User("@me", discordgo.WithContext(ctx))
	if err != nil {
		return explain(err)
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	// The library takes no context, so the socket is closed under it.
	a.session.Dialer = &websocket.Dialer{HandshakeTimeout: handshakeTimeout, NetDialContext: func(dialing context.Context, network, address string) (net.Conn, error) {
		conn, err := a.setup.Dial(dialing, network, address)
		if err == nil {
			context.AfterFunc(ctx, func() { conn.Close() })
		}
		return conn, err
	}}
	defer a.session.AddHandler(func(*discordgo.Session, *discordgo.Disconnect) { end(errors.New("the connection was lost")) })()
	defer a.session.AddHandler(func(_ *discordgo.Session, event *discordgo.MessageCreate) {
		if m := event.Message; m.Author != nil && !m.Author.Bot && (m.Type == discordgo.MessageTypeDefault || m.Type == discordgo.MessageTypeReply) {
			if err := inbox.Receive(a.incoming(ctx, m, me.ID)); err != nil {
				end(err)
			}
		}
	})()
	late := time.AfterFunc(handshakeTimeout, func() { end(errors.New("the handshake timed out")) })
	err = a.session.Open()
	late.Stop()
	if websocket.IsCloseError(err, closeIntentsDenied) {
		// Without this intent, which the bot's owner must turn on, direct messages and mentions still have their text.
		a.session.Identify.Intents &^= discordgo.IntentMessageContent
	}
	if err != nil {
		return explain(err)
	}
	inbox.Connected(me.Username)
	if a.session.Identify.Intents&discordgo.IntentMessageContent == 0 {
		inbox.Warn("it reads only direct messages and mentions; for the rest, turn on the bot's Message Content intent and restart the gateway")
	}
	<-ctx.Done()
	_ = a.session.CloseWithCode(websocket.CloseServiceRestart) // The socket is gone; this resets the session's own state.
	return context.Cause(ctx)
}

func (a *account) incoming(ctx context.Context, m *discordgo.Message, me string) plugin.Incoming {
	in := plugin.Incoming{
		ID: m.ID, Address: plugin.Address{ChatID: m.ChannelID}, Group: m.GuildID != "", SpaceID: m.GuildID,
		SenderID: m.Author.ID, SenderName: m.Author.Username,
		Text: cmp.Or(strings.TrimSpace(strings.NewReplacer("<@"+me+">", "", "<@!"+me+">", "").Replace(m.Content)), m.Content),
	}
	repliesToMe := m.ReferencedMessage != nil && m.ReferencedMessage.Author != nil && m.ReferencedMessage.Author.ID == me
	in.Mentioned = repliesToMe || slices.ContainsFunc(m.Mentions, func(user *discordgo.User) bool { return user.ID == me })
	if m.Member != nil {
		in.Roles = m.Member.Roles
	}
	if !in.Group {
		a.direct.Store(m.Author.ID, m.ChannelID)
	} else if parent := a.parentOf(ctx, m.ChannelID); parent != "" {
		in.Address = plugin.Address{ChatID: parent, ThreadID: m.ChannelID}
	}
	for _, file := range m.Attachments {
		in.Attachments = append(in.Attachments, plugin.Attachment{Name: file.Filename, Ref: file.URL})
	}
	return in
}

// parentOf gives "" unless the channel is a thread, which a message does not say.
func (a *account) parentOf(ctx context.Context, channelID string) (parent string) {
	if known, ok := a.parents.Load(channelID); ok {
		return known.(string)
	}
	channel, err := a.session.Channel(channelID, discordgo.WithContext(ctx), discordgo.WithRetryOnRatelimit(true))
	if err != nil {
		return "" // It is then taken for a channel of its own, which a reply reaches too.
	} else if channel.IsThread() {
		parent = channel.ParentID
	}
	a.parents.Store(channelID, parent)
	return parent
}
