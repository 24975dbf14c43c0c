package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/chela-gateway/chela/plugin"
)

const (
	pollSeconds = 50
	pollTimeout = (pollSeconds + 20) * time.Second
)

// Listen polls by itself, since asking for the next updates confirms the last, and the library's loop asks before its handlers have returned.
func (a *account) Listen(ctx context.Context, inbox plugin.Inbox) error {
	checking, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	me, err := a.bot.GetMe(checking)
	if err != nil {
		return explain(err)
	}
	// The first poll does not wait, and shows whether a webhook or another program has the bot's messages.
	for seconds := 0; ; seconds = pollSeconds {
		updates, err := a.poll(ctx, seconds)
		if err != nil {
			return explain(err)
		} else if seconds == 0 {
			inbox.Connected("@" + me.Username)
		}
		for _, update := range updates {
			var message models.Message
			if json.Unmarshal(update.Message, &message) == nil && message.From != nil && !message.From.IsBot && message.SenderChat == nil {
				if err := inbox.Receive(incoming(&message, me)); err != nil {
					return err
				}
			}
			a.offset = update.ID + 1
		}
	}
}

// An update's message is decoded apart, so that one of a new shape does not hold up the rest.
type update struct {
	ID      int64           `json:"update_id"`
	Message json.RawMessage `json:"message"`
}

func (a *account) poll(ctx context.Context, seconds int) ([]update, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	query := url.Values{"offset": {fmt.Sprint(a.offset)}, "timeout": {fmt.Sprint(seconds)}, "allowed_updates": {`["message"]`}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.methods+"getUpdates?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	response, err := a.setup.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Result      []update
		Description string
		Parameters  struct {
			RetryAfter int `json:"retry_after"`
		}
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	switch response.StatusCode {
	case http.StatusOK:
		return answer.Result, err
	case http.StatusUnauthorized:
		return nil, bot.ErrorUnauthorized
	case http.StatusTooManyRequests:
		return nil, &bot.TooManyRequestsError{RetryAfter: answer.Parameters.RetryAfter}
	}
	return nil, fmt.Errorf("getUpdates: %s", cmp.Or(answer.Description, response.Status))
}

func incoming(m *models.Message, me *models.User) plugin.Incoming {
	in := plugin.Incoming{
		ID: strconv.Itoa(m.ID), Address: plugin.Address{ChatID: strconv.FormatInt(m.Chat.ID, 10)}, Group: m.Chat.Type != models.ChatTypePrivate,
		SenderID: strconv.FormatInt(m.From.ID, 10), SenderName: strings.TrimSpace(m.From.FirstName + " " + m.From.LastName),
	}
	if m.IsTopicMessage {
		in.ThreadID = strconv.Itoa(m.MessageThreadID)
	}
	in.Text, in.Mentioned = withoutMention(cmp.Or(m.Text, m.Caption), slices.Concat(m.Entities, m.CaptionEntities), me)
	// In a topic, every message counts as a reply to the one that opened it.
	if to := m.ReplyToMessage; to != nil && to.From != nil && to.From.ID == me.ID && to.ForumTopicCreated == nil {
		in.Mentioned = true
	}
	attach := func(name, id string) { in.Attachments = append(in.Attachments, plugin.Attachment{Name: name, Ref: id}) }
	switch {
	case len(m.Photo) > 0:
		attach("photo.jpg", slices.MaxFunc(m.Photo, func(a, b models.PhotoSize) int { return a.Width - b.Width }).FileID)
	case m.Document != nil:
		attach(cmp.Or(m.Document.FileName, "file"), m.Document.FileID)
	case m.Voice != nil:
		attach("voice.ogg", m.Voice.FileID)
	case m.Audio != nil:
		attach(cmp.Or(m.Audio.FileName, "audio"), m.Audio.FileID)
	case m.Video != nil:
		attach(cmp.Or(m.Video.FileName, "video.mp4"), m.Video.FileID)
	}
	return in
}

// withoutMention goes by Telegram's entities, which count in UTF-16 units. A command is a mention too, unless it names another bot.
func withoutMention(text string, entities []models.MessageEntity, me *models.User) (rest string, mentioned bool) {
	units := utf16.Encode([]rune(text))
	for _, entity := range entities {
		end := entity.Offset + entity.Length
		if entity.Offset < 0 || entity.Length < 0 || end > len(units) {
			continue
		}
		_, name, named := strings.Cut(string(utf16.Decode(units[entity.Offset:end])), "@")
		isMe := strings.EqualFold(name, me.Username) || entity.User != nil && entity.User.ID == me.ID
		switch entity.Type {
		case models.MessageEntityTypeBotCommand:
			mentioned = mentioned || entity.Offset == 0 && (!named || isMe)
		case models.MessageEntityTypeMention, models.MessageEntityTypeTextMention:
			if isMe {
				return cmp.Or(strings.TrimSpace(string(utf16.Decode(slices.Delete(units, entity.Offset, end)))), text), true
			}
		}
	}
	return text, mentioned
}
