// Package discord is the channel for Discord.
package discord

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"github.com/chela-gateway/chela/plugin"
	"github.com/chela-gateway/chela/plugin/chattext"
)

// The codes with which Discord closes a socket for good.
const (
	closeBadToken      = 4004
	closeIntentsDenied = 4014
)

// Plugin is the channel "discord".
type Plugin struct{ plugin.OnlyConnects }

// ID implements [plugin.Plugin].
func (Plugin) ID() string { return "chela-discord" }

// Channel implements [plugin.Connector].
func (Plugin) Channel() string { return "discord" }

type account struct {
	setup plugin.AccountSetup
	// session outlives each connection, so that the next resumes it and gets what was missed.
	session *discordgo.Session
	// direct has the channel of each person's direct chat, and parents that of each thread, or "" for what is no thread.
	direct, parents sync.Map
}

// Open implements [plugin.Connector].
func (Plugin) Open(setup plugin.AccountSetup) (plugin.Account, error) {
	var settings struct{ Token, APIRoot string }
	if err := json.Unmarshal(setup.Settings, &settings); err != nil {
		return nil, err
	}
	token := strings.TrimPrefix(strings.TrimSpace(settings.Token), "Bot ")
	if token == "" {
		return nil, errors.New("token must be the bot's token, from Discord's developer portal")
	}
	session, err := discordgo.New("Bot " + token)
	if err != nil {
		return nil, err
	}
	session.Client = &http.Client{Transport: setup.HTTP.Transport, Timeout: time.Minute}
	if settings.APIRoot != "" {
		root, err := url.Parse(settings.APIRoot)
		if err != nil || root.Host == "" {
			return nil, errors.New("apiRoot must be a URL")
		}
		session.Client.Transport = rerouted{setup.HTTP.Transport, root}
	}
	// The gateway does the waiting, retrying and logging.
	session.ShouldReconnectOnError, session.ShouldRetryOnRateLimit, session.MaxRestRetries, session.LogLevel = false, false, 0, -1
	session.StateEnabled, session.SyncEvents = false, true
	session.Identify.Intents = discordgo.IntentGuildMessages | discordgo.IntentDirectMessages | discordgo.IntentMessageContent
	return &account{setup: setup, session: session}, nil
}

// rerouted sends the API's requests to another server, as the library's own address for them is global.
type rerouted struct {
	http.RoundTripper
	root *url.URL
}

func (r rerouted) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Scheme, request.URL.Host, request.Host = r.root.Scheme, r.root.Host, ""
	return r.RoundTripper.RoundTrip(request)
}

// explain says what the gateway can do about an error.
func explain(err error) error {
	if limit, ok := errors.AsType[*discordgo.RateLimitError](err); ok {
		return plugin.RateLimited(limit.RetryAfter)
	}
	status := 0
	if failure, ok := errors.AsType[*discordgo.RESTError](err); ok {
		status = failure.Response.StatusCode
	}
	switch {
	case status == http.StatusUnauthorized, websocket.IsCloseError(err, closeBadToken):
		return fmt.Errorf("%w: %w", plugin.ErrUnauthorized, err)
	case status >= http.StatusBadRequest && status < http.StatusInternalServerError:
		return fmt.Errorf("%w: %w", plugin.ErrRefused, err)
	}
	return err
}

func (a *account) Check(ctx context.Context) (string, error) {
	me, err := a.session.User("@me", discordgo.WithContext(ctx))
	if err != nil {
		return "", explain(err)
	}
	return me.Username, nil
}

func (*account) Pace() (time.Duration, int) { return time.Second / 40, 10 }

func (*account) Format(markdown string) []string { return chattext.Markdown(2000).Format(markdown) }

// inChannel does something in the channel that an address means. People's ids look like channels', and are tried as such first.
func (a *account) inChannel(ctx context.Context, to plugin.Address, act func(channelID string) error) error {
	id, isPerson := strings.CutPrefix(strings.TrimPrefix(to.ChatID, "channel:"), "user:")
	if to.ThreadID != "" {
		id = to.ThreadID
	}
	if id == "" || strings.Trim(id, "0123456789") != "" {
		return fmt.Errorf("%w: %q is not the id of a channel or a person", plugin.ErrRefused, id)
	}
	if known, ok := a.direct.Load(id); ok {
		return explain(act(known.(string)))
	}
	if !isPerson {
		err := act(id)
		if failure, ok := errors.AsType[*discordgo.RESTError](err); !ok || failure.Message == nil || failure.Message.Code != discordgo.ErrCodeUnknownChannel {
			return explain(err)
		}
	}
	chat, err := a.session.UserChannelCreate(id, discordgo.WithContext(ctx))
	if err != nil {
		return explain(err)
	}
	a.direct.Store(id, chat.ID)
	return explain(act(chat.ID))
}

// post allows no mention to ping anyone.
func (a *account) post(ctx context.Context, channelID string, message discordgo.MessageSend) error {
	message.AllowedMentions = &discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}}
	_, err := a.session.ChannelMessageSendComplex(channelID, &message, discordgo.WithContext(ctx))
	return err
}

// Send asks for no link preview, as Discord would fetch an address that the model made up, with whatever it put in it.
func (a *account) Send(ctx context.Context, message plugin.Outgoing) error {
	return a.inChannel(ctx, message.Address, func(id string) error {
		return a.post(ctx, id, discordgo.MessageSend{Content: message.Text, Flags: discordgo.MessageFlagsSuppressEmbeds})
	})
}

func (a *account) SendFile(ctx context.Context, to plugin.Address, file plugin.File) error {
	return a.inChannel(ctx, to, func(id string) error {
		return a.post(ctx, id, discordgo.MessageSend{Files: []*discordgo.File{{Name: file.Name, ContentType: http.DetectContentType(file.Data), Reader: bytes.NewReader(file.Data)}}})
	})
}

func (a *account) Typing(ctx context.Context, to plugin.Address) error {
	return a.inChannel(ctx, to, func(id string) error { return a.session.ChannelTyping(id, discordgo.WithContext(ctx)) })
}

func (a *account) Fetch(ctx context.Context, file plugin.Attachment, into io.Writer) error {
	return a.setup.Download(ctx, file.Ref, into)
}
