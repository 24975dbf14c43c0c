package irc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/ergochat/irc-go/ircevent"
	"github.com/ergochat/irc-go/ircfmt"
	"github.com/ergochat/irc-go/ircmsg"

	"github.com/chela-gateway/chela/plugin"
)

const replyUserHost = ircevent.RPL_USERHOST

// refusals are the answers to a message or a JOIN that failed.
var refusals = []string{
	ircevent.ERR_NOSUCHNICK, ircevent.ERR_NOSUCHCHANNEL, ircevent.ERR_CANNOTSENDTOCHAN, ircevent.ERR_NEEDREGGEDNICK,
	ircevent.ERR_CHANNELISFULL, ircevent.ERR_INVITEONLYCHAN, ircevent.ERR_BANNEDFROMCHAN, ircevent.ERR_BADCHANNELKEY,
}

// A line is one connection.
type line struct {
	*ircevent.Connection
	ctx context.Context
	end context.CancelCauseFunc

	// asking is held for an exchange, whose answers come by replies.
	asking  sync.Mutex
	replies chan ircmsg.Message
}

func (a *account) newLine(ctx context.Context) *line {
	l := &line{replies: make(chan ircmsg.Message, 64)}
	l.ctx, l.end = context.WithCancelCause(ctx)
	l.Connection = &ircevent.Connection{
		Server: net.JoinHostPort(a.Host, string(a.Port)), UseTLS: *a.TLS, Password: a.Password,
		Nick: a.Nick, User: a.Username, RealName: cmp.Or(a.Realname, "Chela"), QuitMessage: "Goodbye",
		SASLLogin: a.Nick, SASLPassword: a.NickServ.Password,
		Timeout: 30 * time.Second, KeepAlive: 2 * time.Minute, Log: log.New(io.Discard, "", 0),
		// The library takes no context, so the socket is closed under it.
		DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
			conn, err := a.setup.Dial(l.ctx, network, address)
			if err == nil {
				context.AfterFunc(l.ctx, func() { conn.Close() })
			}
			return conn, err
		},
	}
	l.AddDisconnectCallback(func(ircmsg.Message) { l.end(errors.New("the connection was lost")) })
	for _, code := range []string{"ERROR", ircevent.ERR_PASSWDMISMATCH, ircevent.ERR_SASLFAIL} {
		l.AddCallback(code, func(m ircmsg.Message) {
			if reason := lastParam(m); code != "ERROR" || strings.Contains(strings.ToLower(reason), "password") {
				l.end(fmt.Errorf("%w: %s", plugin.ErrUnauthorized, reason))
			} else {
				l.end(fmt.Errorf("the server closed the connection: %s", reason))
			}
		})
	}
	for _, code := range append([]string{"PONG", replyUserHost}, refusals...) {
		l.AddCallback(code, func(m ircmsg.Message) {
			select {
			case l.replies <- m:
			default:
			}
		})
	}
	return l
}

func (l *line) connect() error {
	if err := l.Connect(); err != nil {
		return cmp.Or(context.Cause(l.ctx), err)
	}
	return nil
}

// hangUp waits a moment for the server to free the nick.
func (l *line) hangUp() {
	defer l.end(nil)
	if l.Connected() {
		l.Quit()
		select {
		case <-l.ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// exchange sends a command and then a PING. IRC confirms nothing, but the PONG shows that all answers to the command have come.
func (l *line) exchange(ctx context.Context, command string, params ...string) (replies []ircmsg.Message, err error) {
	l.asking.Lock()
	defer l.asking.Unlock()
	for len(l.replies) > 0 {
		<-l.replies
	}
	mark := rand.Text()
	if err := l.Send(command, params...); errors.Is(err, ircevent.ClientDisconnected) {
		return nil, plugin.ErrOffline
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", plugin.ErrRefused, err)
	}
	_ = l.Send("PING", mark) // A lost connection shows below.
	for {
		select {
		case reply := <-l.replies:
			if reply.Command == "PONG" && lastParam(reply) == mark {
				return replies, nil
			}
			replies = append(replies, reply)
		case <-l.ctx.Done():
			return nil, context.Cause(l.ctx)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (a *account) Listen(ctx context.Context, inbox plugin.Inbox) error {
	l := a.newLine(ctx)
	defer l.end(nil)
	l.AddCallback("PRIVMSG", func(m ircmsg.Message) {
		if in, ok := incoming(m, l.CurrentNick()); ok {
			if err := inbox.Receive(in); err != nil {
				l.end(err)
			}
		}
	})
	if err := l.connect(); err != nil {
		return err
	}
	var shut []string
	for _, room := range a.Channels {
		if words := strings.Fields(room); len(words) > 0 { // A key may follow the name.
			replies, err := l.exchange(ctx, "JOIN", words...)
			if err != nil {
				return err
			} else if refusal := refusalIn(replies, words[0]); refusal != "" {
				shut = append(shut, refusal)
			}
		}
	}
	a.line.Store(l)
	defer a.line.Store(nil)
	if inbox.Connected(l.CurrentNick()); len(shut) > 0 {
		inbox.Warn(strings.Join(shut, "; "))
	}
	<-l.ctx.Done()
	return context.Cause(l.ctx)
}

func incoming(m ircmsg.Message, me string) (in plugin.Incoming, ok bool) {
	sender, err := m.NUH()
	if err != nil || sender.Host == "" || len(m.Params) < 2 || strings.HasPrefix(m.Params[1], "\x01") {
		return in, false
	}
	target, text := m.Params[0], strings.TrimSpace(strings.ToValidUTF8(ircfmt.Strip(m.Params[1]), "\uFFFD"))
	if !isRoom(target) && !strings.EqualFold(target, me) {
		return in, false // It is for a channel's operators, or a whole server.
	}
	in = plugin.Incoming{SenderID: strings.ToLower(m.Source), SenderName: sender.Name, Group: isRoom(target)}
	if in.Group {
		in.ChatID = strings.ToLower(target)
	}
	for i, word := range strings.Fields(text) {
		if strings.EqualFold(strings.Trim(word, "@:,.!?"), me) {
			if in.Mentioned = true; i == 0 {
				text = cmp.Or(strings.TrimSpace(text[len(word):]), text)
			}
		}
	}
	// IRC clients keep "/name" to themselves.
	if in.Text = text; len(text) > 1 && text[0] == '!' && unicode.IsLetter(rune(text[1])) {
		in.Text = "/" + text[1:]
	}
	return in, true
}
