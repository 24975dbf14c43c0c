package gateway

import (
	"errors"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/text"
)

// Together these fit in one message of the chat service with the lowest limit, Discord's 2,000 characters.
const (
	maxNoticeTitle = 200
	maxNoticeText  = 1600
)

// noticeSettings is the config's "notifications" section: the owner's chat.
type noticeSettings struct {
	Channel string `json:"channel"`
	// To is the owner's id there, which people write as text or as a number.
	To any `json:"to"`
}

func (s noticeSettings) validate() error {
	if (s.Channel == "") != (s.To == nil || s.To == "") {
		return errors.New(`notifications needs both channel and to, as in {channel: "telegram", to: "123456789"}`)
	}
	return nil
}

// notify is the one way to tell the owner something. It does not wait for any of them.
func (g *gateway) notify(source, title, body string) {
	notice := api.Notification{
		Source: source, Time: time.Now().UnixMilli(),
		Title: text.Shorten(g.redactor.Text(title), maxNoticeTitle), Text: text.Shorten(g.redactor.Text(body), maxNoticeText),
	}
	g.log.Info("notification", "source", source, "title", notice.Title, "text", notice.Text)
	notice.SendTo(g.clients())
	g.nodes.Notify(strings.TrimSpace("["+source+"] "+notice.Title), notice.Text)
	g.notifyInChats(notice.String())
}
