// Package irc is the channel for IRC.
//
// Anyone can take a nick that is free, so a person's id is all of nick!user@host, in lower case.
package irc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/ergochat/irc-go/ircmsg"

	"github.com/chela-gateway/chela/plugin"
	"github.com/chela-gateway/chela/plugin/chattext"
)

// lineBytes leaves room, of a line's 512, for the sender and the target that the server puts before it.
const lineBytes = 350

// Plugin is the channel "irc".
type Plugin struct{ plugin.OnlyConnects }

// ID implements [plugin.Plugin].
func (Plugin) ID() string { return "chela-irc" }

// Channel implements [plugin.Connector].
func (Plugin) Channel() string { return "irc" }

type settings struct {
	Host, Nick, Username, Realname, Password string
	Port                                     port
	TLS                                      *bool
	Channels                                 []string
	NickServ                                 struct{ Password string }
}

// A port may be written as a number or as text.
type port string

func (p *port) UnmarshalJSON(written []byte) error {
	var number json.Number
	if json.Unmarshal(written, &number) != nil {
		return errors.New("port must be a number, such as 6697")
	}
	*p = port(number)
	return nil
}

type account struct {
	settings
	setup plugin.AccountSetup
	// line is nil while there is no connection.
	line atomic.Pointer[line]
}

// Open implements [plugin.Connector].
func (Plugin) Open(setup plugin.AccountSetup) (plugin.Account, error) {
	a := &account{setup: setup}
	if err := json.Unmarshal(setup.Settings, &a.settings); err != nil {
		return nil, err
	}
	if a.Host, a.Nick = strings.TrimSpace(a.Host), strings.TrimSpace(a.Nick); a.Host == "" || !isName(a.Nick) {
		return nil, errors.New("it needs a host and a nick, as in host=irc.example.org nick=chela")
	}
	if _, _, err := net.SplitHostPort(a.Host); err == nil {
		return nil, fmt.Errorf("the host %q must be a name alone; give the port apart, as in host=irc.example.org port=6697", a.Host)
	}
	if a.TLS == nil && a.Port == "6667" {
		return nil, errors.New("port 6667 seldom has TLS; give tls=false to use it unencrypted, or leave the port out")
	}
	if a.TLS = cmp.Or(a.TLS, new(true)); *a.TLS {
		a.Port = cmp.Or(a.Port, "6697")
	}
	a.Port = cmp.Or(a.Port, "6667")
	return a, nil
}

// isName refuses what a server would read as several targets, or as all of its users.
func isName(target string) bool {
	return target != "" && !strings.ContainsAny(target, ",*?$:") && !strings.ContainsFunc(target, func(r rune) bool { return r <= ' ' })
}

func isRoom(target string) bool {
	return strings.HasPrefix(target, "#") || strings.HasPrefix(target, "&")
}

func (a *account) Check(ctx context.Context) (string, error) {
	if l := a.line.Load(); l != nil {
		return l.CurrentNick(), nil
	}
	l := a.newLine(ctx)
	defer l.hangUp()
	return a.Nick, l.connect()
}

// CommandPrefix implements [plugin.Stickler].
func (*account) CommandPrefix() string { return "!" }

// CheckID implements [plugin.Stickler].
func (*account) CheckID(id string) error {
	if sender, err := ircmsg.ParseNUH(id); err != nil || sender.User == "" || sender.Host == "" || strings.Contains(id, "*") || id != strings.ToLower(id) {
		return errors.New("on IRC an id is the whole nick!user@host in lower case, as `chela channels list` shows it once that person has written to the bot")
	}
	return nil
}

// Pace stays under the flood limits that servers commonly have.
func (*account) Pace() (time.Duration, int) { return time.Second, 8 }

// Format leaves out the model's control characters, with which a line could be a CTCP request or a command of its own.
func (*account) Format(markdown string) []string {
	return chattext.Dialect{
		Limit: lineBytes, InBytes: true, OneLine: true,
		Escape: func(text string, _ chattext.Style) string {
			return strings.Map(func(r rune) rune {
				if unicode.IsControl(r) {
					return ' '
				}
				return r
			}, text)
		},
		Bold: [2]string{"\x02", "\x02"}, Italic: [2]string{"\x1d", "\x1d"}, Strike: [2]string{"\x1e", "\x1e"},
		Block: func(code, _ string) string { return code },
		Link: func(label, url string) string {
			if label == url {
				return url
			}
			return label + " (" + url + ")"
		},
	}.Format(markdown)
}

// Send writes to a whole id only while the nick is still that person's.
func (a *account) Send(ctx context.Context, message plugin.Outgoing) error {
	l := a.line.Load()
	if l == nil {
		return plugin.ErrOffline
	}
	target, userHost, isPerson := strings.Cut(message.ChatID, "!")
	if isRoom(message.ChatID) {
		target, isPerson = message.ChatID, false
	}
	if !isName(target) {
		return fmt.Errorf("%w: %q is not one nick or channel", plugin.ErrRefused, target)
	}
	if isPerson {
		replies, err := l.exchange(ctx, "USERHOST", target)
		if err != nil {
			return err
		} else if !strings.EqualFold(userHostIn(replies), userHost) {
			return fmt.Errorf("%w: %s is not on the server", plugin.ErrRefused, message.ChatID)
		}
	}
	replies, err := l.exchange(ctx, "PRIVMSG", target, message.Text)
	if refusal := refusalIn(replies, target); refusal != "" {
		return fmt.Errorf("%w: %s", plugin.ErrRefused, refusal)
	}
	return err
}

func refusalIn(replies []ircmsg.Message, target string) string {
	for _, reply := range replies {
		if len(reply.Params) > 2 && strings.EqualFold(reply.Params[1], target) {
			return strings.Join(reply.Params[1:], ": ")
		}
	}
	return ""
}

// userHostIn reads an answer such as "ann=+ann@example.org", where the sign says whether she is away.
func userHostIn(replies []ircmsg.Message) string {
	for _, reply := range replies {
		if _, found, _ := strings.Cut(lastParam(reply), "="); reply.Command == replyUserHost && found != "" {
			return strings.TrimSpace(found[1:])
		}
	}
	return ""
}

func lastParam(m ircmsg.Message) string {
	if len(m.Params) == 0 {
		return ""
	}
	return m.Params[len(m.Params)-1]
}
