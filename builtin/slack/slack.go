// Package slack is the channel for Slack, in Socket Mode.
package slack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/chela-gateway/chela/plugin"
	"github.com/chela-gateway/chela/plugin/chattext"
)

// Plugin is the channel "slack".
type Plugin struct{ plugin.OnlyConnects }

// ID implements [plugin.Plugin].
func (Plugin) ID() string { return "chela-slack" }

// Channel implements [plugin.Connector].
func (Plugin) Channel() string { return "slack" }

type account struct {
	setup plugin.AccountSetup
	api   *slack.Client
	root  string
}

// Open implements [plugin.Connector].
func (Plugin) Open(setup plugin.AccountSetup) (plugin.Account, error) {
	var settings struct{ BotToken, AppToken, APIRoot, Mode string }
	if err := json.Unmarshal(setup.Settings, &settings); err != nil {
		return nil, err
	}
	botToken, appToken := strings.TrimSpace(settings.BotToken), strings.TrimSpace(settings.AppToken)
	if cmp.Or(settings.Mode, "socket") != "socket" {
		return nil, errors.New(`mode must be "socket"; turn on Socket Mode in the Slack app's settings`)
	} else if !strings.HasPrefix(botToken, "xox") || !strings.HasPrefix(appToken, "xapp-") {
		return nil, errors.New("botToken must be the app's bot token (xoxb-…), and appToken an app-level token (xapp-…) with connections:write")
	}
	root := strings.TrimRight(cmp.Or(settings.APIRoot, "https://slack.com"), "/")
	return &account{setup, slack.New(botToken, slack.OptionAppLevelToken(appToken), slack.OptionHTTPClient(setup.HTTP), slack.OptionAPIURL(root+"/api/")), root}, nil
}

var (
	badToken = []string{"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type"}
	passing  = []string{"internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited", "rate_limited"}
)

// explain says what the gateway can do about an error.
func explain(err error) error {
	if limit, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return plugin.RateLimited(limit.RetryAfter)
	}
	failure, answered := errors.AsType[slack.SlackErrorResponse](err)
	switch {
	case !answered, slices.Contains(passing, failure.Err):
		return err
	case slices.Contains(badToken, failure.Err):
		return fmt.Errorf("%w: %w", plugin.ErrUnauthorized, err)
	}
	return fmt.Errorf("%w: %w", plugin.ErrRefused, err)
}

// CommandPrefix implements [plugin.Stickler].
func (*account) CommandPrefix() string { return "/chela " }

// CheckID implements [plugin.Stickler].
func (*account) CheckID(id string) error {
	if id != strings.ToUpper(id) || strings.IndexAny(id, "UW") != 0 {
		return errors.New(`on Slack an id is like U012AB3CD, as "Copy member ID" in a profile gives it`)
	}
	return nil
}

func (a *account) Check(ctx context.Context) (string, error) {
	me, err := a.api.AuthTestContext(ctx)
	if err != nil {
		return "", fmt.Errorf("botToken: %w", explain(err))
	}
	if _, _, err := a.api.StartSocketModeContext(ctx); err != nil {
		return "", fmt.Errorf("appToken: %w", explain(err))
	}
	return me.User, nil
}

// Pace is for a workspace, which may post some hundreds of messages a minute.
func (*account) Pace() (time.Duration, int) { return time.Second / 4, 20 }

// Format escapes each "<", with which every mention starts.
func (*account) Format(markdown string) []string {
	escaper := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	return chattext.Dialect{
		Limit:  4000,
		Escape: func(text string, style chattext.Style) string { return escaper.Replace(chattext.Unfence(text, style)) },
		Bold:   [2]string{"*", "*"}, Italic: [2]string{"_", "_"}, Strike: [2]string{"~", "~"}, Code: [2]string{"`", "`"},
		Block: func(code, _ string) string { return "```\n" + code + "\n```" },
		Link:  func(label, url string) string { return "<" + escaper.Replace(url) + "|" + label + ">" },
	}.Format(markdown)
}

func idOf(to plugin.Address) string {
	return strings.TrimPrefix(strings.TrimPrefix(to.ChatID, "channel:"), "user:")
}

// Send asks for no link preview, as Slack would fetch an address that the model made up, with whatever it put in it.
func (a *account) Send(ctx context.Context, message plugin.Outgoing) error {
	options := []slack.MsgOption{slack.MsgOptionText(message.Text, false), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl()}
	if message.ThreadID != "" {
		options = append(options, slack.MsgOptionTS(message.ThreadID))
	}
	_, _, err := a.api.PostMessageContext(ctx, idOf(message.Address), options...)
	return explain(err)
}

// conversation finds a person's direct chat, for the methods that do not take their id.
func (a *account) conversation(ctx context.Context, to plugin.Address) (string, error) {
	id := idOf(to)
	if !strings.HasPrefix(id, "U") && !strings.HasPrefix(id, "W") {
		return id, nil
	}
	chat, _, _, err := a.api.OpenConversationContext(ctx, &slack.OpenConversationParameters{Users: []string{id}})
	if err != nil {
		return "", err
	}
	return chat.ID, nil
}

// Typing sets a thread's status. Elsewhere a bot has no way to show it.
func (a *account) Typing(ctx context.Context, to plugin.Address) error {
	if to.ThreadID == "" {
		return errors.ErrUnsupported
	}
	id, err := a.conversation(ctx, to)
	if err == nil {
		err = a.api.SetAssistantThreadsStatusContext(ctx, slack.AssistantThreadsSetStatusParameters{ChannelID: id, ThreadTS: to.ThreadID, Status: "is typing…"})
	}
	return explain(err)
}

func (a *account) SendFile(ctx context.Context, to plugin.Address, file plugin.File) error {
	id, err := a.conversation(ctx, to)
	if err == nil {
		_, err = a.api.UploadFileContext(ctx, slack.UploadFileParameters{
			Channel: id, ThreadTimestamp: to.ThreadID, Filename: file.Name, FileSize: len(file.Data), Reader: bytes.NewReader(file.Data),
		})
	}
	return explain(err)
}

// Fetch shows the token to Slack alone. A file that is kept elsewhere has an address of its sender's choosing.
func (a *account) Fetch(ctx context.Context, file plugin.Attachment, into io.Writer) error {
	address, err := url.Parse(file.Ref)
	if err != nil || !strings.HasPrefix(file.Ref, a.root+"/") && (address.Scheme != "https" || address.Host != "files.slack.com") {
		return errors.New("it is not kept by Slack")
	}
	return explain(a.api.GetFileContext(ctx, file.Ref, into))
}
