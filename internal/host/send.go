package host

import (
	"context"
	"errors"
	"fmt"

	"github.com/chela-gateway/chela/internal/isolate"
)

// Send writes to someone on a channel.
func (h *Host) Send(ctx context.Context, channel, peerID, content string) error {
	return h.SendFrom(ctx, channel, "", peerID, content)
}

// SendFrom is [Host.Send] from one of the channel's accounts, if it has several.
func (h *Host) SendFrom(ctx context.Context, channel, accountID, peerID, content string) error {
	if !h.options.Serving {
		return errors.New("channels run only in the gateway; start one with `chela gateway`")
	}
	found, ok := acquire(ctx, h, func(r *registry) (owned[*service], bool) { return r.findChannel(channel) })
	if !ok {
		return fmt.Errorf("there is no channel %q", channel)
	}
	defer found.owner.release()
	content = h.options.Redactor.Text(content)
	return isolate.Do(ctx, h.config.Load().ToolTimeout, func(context.Context) error {
		if sender, ok := found.value.channel.(accountSender); ok && accountID != "" {
			return sender.SendFrom(accountID, peerID, content)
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
