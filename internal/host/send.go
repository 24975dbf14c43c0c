package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chela-gateway/chela/internal/isolate"
)

// An accountSender is a channel that can write from a given one of its accounts.
type accountSender interface {
	SendFrom(accountID, peerID, content string) error
}

// A Channel is one that is in use.
type Channel struct {
	ID, Plugin string
	// Trusted is as in [Arrival].
	Trusted bool
	// Connector tells a [plugin.Connector]'s channel, which has Accounts, from a [plugin.ChannelAdapter].
	Connector bool
	Accounts  []*Account
	// Standby is set for an adapter that another gateway runs.
	Standby bool
	// Err says why the channel did not start.
	Err error
}

func (s *service) describe() Channel {
	channel := Channel{ID: s.ID, Plugin: s.owner.id, Trusted: s.owner.trusted(), Connector: s.channel == nil, Accounts: s.accounts, Standby: s.standby.Load()}
	if failure := s.failure.Load(); failure != nil {
		channel.Err = *failure
	}
	return channel
}

// Account finds a connector's account. No name means the default one, or else the first.
func (c Channel) Account(id string) (*Account, error) {
	i := slices.IndexFunc(c.Accounts, func(a *Account) bool { return a.ID == cmp.Or(id, DefaultAccount) })
	if id == "" && len(c.Accounts) > 0 {
		i = max(i, 0)
	}
	if i < 0 {
		return nil, fmt.Errorf("%s has no account %q", c.ID, cmp.Or(id, DefaultAccount))
	}
	return c.Accounts[i], c.Accounts[i].Err
}

// Channels lists them.
func (h *Host) Channels() (channels []Channel) {
	for _, found := range h.current().channels.inOrder {
		channels = append(channels, found.value.describe())
	}
	return channels
}

func noSuchChannel(name string) error {
	return fmt.Errorf("no channel %.80q is set up; `chela channels status` shows those that are", name)
}

// Channel finds one by its id or an alias.
func (h *Host) Channel(ctx context.Context, name string) (Channel, error) {
	found, ok := acquire(ctx, h, func(r *registry) (owned[*service], bool) { return r.findChannel(name) })
	if !ok {
		return Channel{}, noSuchChannel(name)
	}
	defer found.owner.release()
	return found.value.describe(), nil
}

// Send writes to someone on a channel, through the outbox, and waits until the service has the message.
func (h *Host) Send(ctx context.Context, channel, peerID, content string) error {
	return h.SendFrom(ctx, channel, "", peerID, content)
}

// SendFrom is [Host.Send] from one of the channel's accounts, if it has several.
func (h *Host) SendFrom(ctx context.Context, channel, accountID, peerID, content string) error {
	return h.options.Chats.Send(ctx, channel, accountID, peerID, content)
}

// HandToAdapter is how the outbox sends on a [plugin.ChannelAdapter].
func (h *Host) HandToAdapter(ctx context.Context, channel, accountID, peerID, content string) error {
	found, ok := acquire(ctx, h, func(r *registry) (owned[*service], bool) { return r.findChannel(channel) })
	if !ok {
		return noSuchChannel(channel)
	}
	defer found.owner.release()
	return isolate.Do(ctx, h.config.Load().ToolTimeout, func(context.Context) error {
		if sender, ok := found.value.channel.(accountSender); ok && accountID != "" {
			return sender.SendFrom(accountID, peerID, content)
		} else if found.value.channel == nil {
			return errors.New("another plugin has taken the channel over")
		}
		return found.value.channel.SendMessage(peerID, content)
	})
}

// HasChannel reports whether a plugin has a channel of that name.
func (h *Host) HasChannel(ctx context.Context, name string) bool {
	h.Settle(ctx)
	_, found := h.current().findChannel(name)
	return found
}
