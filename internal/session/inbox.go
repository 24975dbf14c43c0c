package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	pairingLife = time.Hour
	// maxPairings is for each channel, so that a flood on one does not shut out the others.
	maxPairings = 50
)

// ChannelSettings is what the gateway reads of channels.<id>. The rest is the channel's own.
type ChannelSettings struct {
	// AllowFrom lists senders by their whole ids, and Paired those that `chela channels approve` added.
	AllowFrom []any `json:"allowFrom"`
	Paired    []any `json:"paired"`
	// DMPolicy is "pairing" (the default), "allowlist", "open" or "disabled".
	DMPolicy string `json:"dmPolicy"`
}

// ReadChannels picks the gateway's settings out of the config's "channels" section.
func ReadChannels(sections map[string]config.Tree) (map[string]ChannelSettings, error) {
	channels := map[string]ChannelSettings{}
	for id, section := range sections {
		var settings ChannelSettings
		if _, err := config.Decode(section, &settings, "channels", id); err != nil {
			return nil, err
		}
		// Decoding turns a number into a float, which would round a long id.
		settings.AllowFrom, _ = config.Respell[ChannelSettings](section)["allowFrom"].([]any)
		settings.DMPolicy = cmp.Or(strings.ToLower(strings.TrimSpace(settings.DMPolicy)), "pairing")
		if !slices.Contains([]string{"pairing", "allowlist", "open", "disabled"}, settings.DMPolicy) {
			return nil, fmt.Errorf(`channels.%s.dmPolicy must be "pairing", "allowlist", "open" or "disabled"`, id)
		}
		channels[id] = settings
	}
	return channels, nil
}

func isID(id string) func(any) bool {
	return func(listed any) bool { return strings.TrimSpace(fmt.Sprint(listed)) == id }
}

func (c ChannelSettings) names(peerID string) bool {
	return slices.ContainsFunc(slices.Concat(c.AllowFrom, c.Paired), isID(peerID))
}

func (c ChannelSettings) admits(peerID string) bool {
	listed := c.names(peerID) || slices.ContainsFunc(c.AllowFrom, isID("*"))
	return c.DMPolicy == "open" || c.DMPolicy != "disabled" && listed
}

// A Pairing is a stranger who waits to be let in.
type Pairing struct {
	Code    string    `json:"code"`
	Channel string    `json:"channel"`
	PeerID  string    `json:"peerId"`
	Expires time.Time `json:"expires"`
}

// An Inbox takes what channels and plugins bring to the agents.
type Inbox struct {
	Manager *Manager

	mu       sync.Mutex
	pairings []Pairing
}

// Receive answers an admitted sender, in a conversation of their own and never
// as the owner. A stranger gets a pairing code, once, and nothing else.
func (in *Inbox) Receive(ctx context.Context, channel, accountID, peerID, content string) (string, error) {
	cfg := in.Manager.Config()
	settings := cfg.Channels[channel]
	if peerID == "" || peerID == "*" || len(peerID) > maxKeyBytes {
		return "", nil
	}
	if !settings.admits(peerID) {
		if cmp.Or(settings.DMPolicy, "pairing") != "pairing" {
			return "", nil
		}
		return in.offerPairing(channel, peerID), nil
	}
	caller, err := cfg.Locate("", strings.Join([]string{"channel", channel, url.QueryEscape(accountID), url.QueryEscape(peerID)}, ":"))
	if err != nil {
		return "", err
	}
	caller.Channel, caller.AccountID, caller.SenderID = channel, accountID, peerID
	caller.ChatID, caller.Control = peerID, cfg.ControlChats[chat{channel, peerID}]
	return in.Manager.answer(ctx, caller, content)
}

func (in *Inbox) offerPairing(channel, peerID string) string {
	in.mu.Lock()
	defer in.mu.Unlock()
	waiting := slices.DeleteFunc(slices.Clone(in.fresh()), func(p Pairing) bool { return p.Channel != channel })
	if len(waiting) >= maxPairings || slices.ContainsFunc(waiting, func(p Pairing) bool { return p.PeerID == peerID }) {
		return ""
	}
	code := rand.Text()[:8]
	in.pairings = append(in.pairings, Pairing{code, channel, peerID, time.Now().Add(pairingLife)})
	in.Manager.Log.Info("a stranger wrote; to let them in, run `chela channels approve "+code+"`", "channel", channel, "sender", text.Shorten(peerID, 100))
	return "This assistant does not know you yet. Ask its owner to run: chela channels approve " + code
}

func (in *Inbox) fresh() []Pairing {
	in.pairings = slices.DeleteFunc(in.pairings, func(p Pairing) bool { return time.Now().After(p.Expires) })
	return in.pairings
}

// Pairings lists the strangers who wait. They are forgotten at a restart, and get a new code when they write again.
func (in *Inbox) Pairings() []Pairing {
	in.mu.Lock()
	defer in.mu.Unlock()
	return append([]Pairing{}, in.fresh()...)
}

// TakePairing uses up a code.
func (in *Inbox) TakePairing(code string) (Pairing, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	i := slices.IndexFunc(in.fresh(), func(p Pairing) bool { return strings.EqualFold(p.Code, strings.TrimSpace(code)) })
	if i < 0 {
		return Pairing{}, badRequest("nobody is waiting with the code %q; `chela channels list` shows who is", code)
	}
	taken := in.pairings[i]
	in.pairings = slices.Delete(in.pairings, i, i+1)
	return taken, nil
}
