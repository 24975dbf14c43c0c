// Package telegram is the channel for Telegram's Bot API.
package telegram

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/chela-gateway/chela/plugin"
	"github.com/chela-gateway/chela/plugin/chattext"
)

// Plugin is the channel "telegram".
type Plugin struct{ plugin.OnlyConnects }

// ID implements [plugin.Plugin].
func (Plugin) ID() string { return "chela-telegram" }

// Channel implements [plugin.Connector].
func (Plugin) Channel() string { return "telegram" }

type account struct {
	setup plugin.AccountSetup
	bot   *bot.Bot
	// methods starts the URL of each of the API's methods.
	methods string
	// offset is the first update that has not been stored. Only Listen uses it.
	offset int64
}

// Open implements [plugin.Connector].
func (Plugin) Open(setup plugin.AccountSetup) (plugin.Account, error) {
	var settings struct{ BotToken, APIRoot string }
	if err := json.Unmarshal(setup.Settings, &settings); err != nil {
		return nil, err
	}
	token, root := strings.TrimSpace(settings.BotToken), strings.TrimRight(cmp.Or(settings.APIRoot, "https://api.telegram.org"), "/")
	if !strings.Contains(token, ":") || strings.ContainsAny(token, "/?#% \n") {
		return nil, errors.New("botToken must be the token that @BotFather gave, of the form 123456:ABC")
	}
	client, err := bot.New(token, bot.WithSkipGetMe(), bot.WithServerURL(root), bot.WithHTTPClient(time.Minute, setup.HTTP))
	return &account{setup: setup, bot: client, methods: root + "/bot" + token + "/"}, err
}

// explain says what the gateway can do about an error, and leaves out the URL, which has the token in it.
func explain(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	if limit, ok := errors.AsType[*bot.TooManyRequestsError](err); ok {
		return plugin.RateLimited(time.Duration(limit.RetryAfter) * time.Second)
	}
	switch {
	case errors.Is(err, bot.ErrorUnauthorized), errors.Is(err, bot.ErrorNotFound):
		return fmt.Errorf("%w: %w", plugin.ErrUnauthorized, err)
	case errors.Is(err, bot.ErrorBadRequest), errors.Is(err, bot.ErrorForbidden), bot.IsMigrateError(err):
		return fmt.Errorf("%w: %w", plugin.ErrRefused, err)
	}
	return err
}

func (a *account) Check(ctx context.Context) (string, error) {
	me, err := a.bot.GetMe(ctx)
	if err != nil {
		return "", explain(err)
	}
	return "@" + me.Username, nil
}

func (*account) Pace() (time.Duration, int) { return time.Second / 30, 30 }

func (*account) Format(markdown string) []string {
	escaper := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	return chattext.Dialect{
		Limit:  4096,
		Escape: func(text string, _ chattext.Style) string { return escaper.Replace(text) },
		Bold:   [2]string{"<b>", "</b>"}, Italic: [2]string{"<i>", "</i>"}, Strike: [2]string{"<s>", "</s>"}, Code: [2]string{"<code>", "</code>"},
		Block: func(code, language string) string {
			if language != "" {
				code = `<code class="language-` + language + `">` + code + "</code>"
			}
			return "<pre>" + code + "</pre>"
		},
		Link: func(label, url string) string { return `<a href="` + html.EscapeString(url) + `">` + label + "</a>" },
	}.Format(markdown)
}

// topic gives 0 for none.
func topic(to plugin.Address) int {
	id, _ := strconv.Atoi(to.ThreadID)
	return id
}

// Send asks for no link preview, as Telegram would fetch an address that the model made up, with whatever it put in it.
func (a *account) Send(ctx context.Context, message plugin.Outgoing) error {
	_, err := a.bot.SendMessage(ctx, &bot.SendMessageParams{
		ChatID: message.ChatID, MessageThreadID: topic(message.Address), Text: message.Text,
		ParseMode: models.ParseModeHTML, LinkPreviewOptions: &models.LinkPreviewOptions{IsDisabled: new(true)},
	})
	return explain(err)
}

func (a *account) Typing(ctx context.Context, to plugin.Address) error {
	_, err := a.bot.SendChatAction(ctx, &bot.SendChatActionParams{ChatID: to.ChatID, MessageThreadID: topic(to), Action: models.ChatActionTyping})
	return explain(err)
}

func (a *account) SendFile(ctx context.Context, to plugin.Address, file plugin.File) error {
	upload := func() models.InputFile {
		return &models.InputFileUpload{Filename: file.Name, Data: bytes.NewReader(file.Data)}
	}
	if kind := http.DetectContentType(file.Data); kind == "image/png" || kind == "image/jpeg" {
		// One whose shape Telegram will not take as a photo goes as a document.
		_, err := a.bot.SendPhoto(ctx, &bot.SendPhotoParams{ChatID: to.ChatID, MessageThreadID: topic(to), Photo: upload()})
		if !errors.Is(err, bot.ErrorBadRequest) {
			return explain(err)
		}
	}
	_, err := a.bot.SendDocument(ctx, &bot.SendDocumentParams{ChatID: to.ChatID, MessageThreadID: topic(to), Document: upload()})
	return explain(err)
}

func (a *account) Fetch(ctx context.Context, attachment plugin.Attachment, into io.Writer) error {
	file, err := a.bot.GetFile(ctx, &bot.GetFileParams{FileID: attachment.Ref})
	if err == nil {
		err = a.setup.Download(ctx, a.bot.FileDownloadLink(file), into)
	}
	return explain(err)
}
