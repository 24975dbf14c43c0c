package host

import (
	"context"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/plugin"
)

// Chats is the logic that all channels share.
type Chats interface {
	// Answer gives the reply to a message from a [plugin.ChannelAdapter]. If by then the adapter
	// that asked has stopped, as waiting tells, the reply is sent in the usual way instead.
	Answer(ctx context.Context, arrival Arrival, waiting func() bool) (string, error)
	// Run keeps a [plugin.Connector]'s account connected until ctx ends.
	Run(ctx context.Context, account *Account)
	// Send returns once the service has the message.
	Send(ctx context.Context, channel, accountID, to, text string) error
}

// An Arrival is a message, and where it came in.
type Arrival struct {
	Channel   string `json:"channel"`
	AccountID string `json:"accountId"`
	// Trusted is set for a channel whose plugin could act as the owner anyway. Any other could forge the owner's id.
	Trusted bool            `json:"trusted,omitempty"`
	Message plugin.Incoming `json:"message"`
}

func (r *record) trusted() bool { return r.compiled || r.has.Has(grant.Host) }

// successor finds the channel as the same plugin has it now.
func (s *service) successor(r *registry) (owned[*service], bool) {
	found, ok := r.channels.find(s.ID)
	return found, ok && found.owner.id == s.owner.id
}

// listenTo gives an adapter its handler.
func (h *Host) listenTo(lifetime context.Context, s *service) {
	receive := func(asking context.Context, accountID string, message plugin.Incoming) (string, error) {
		// The turn may outlive the process that asked for it. The plugin's next process then delivers the reply.
		ctx, abort := context.WithCancel(context.WithoutCancel(asking))
		defer abort()
		defer context.AfterFunc(asking, func() {
			if _, remains := s.successor(h.current()); !remains {
				abort()
			}
		})()
		waiting := func() bool { return asking.Err() == nil && lifetime.Err() == nil }
		return h.options.Chats.Answer(ctx, Arrival{s.ID, accountID, s.owner.trusted(), message}, waiting)
	}
	plugin.Listen(s.channel, receive)
}
