package host

import (
	"context"
	"slices"
	"sync"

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
	// Shared reports whether there may be other gateways, among which Hold runs a thing on one at a time.
	Shared() bool
	Hold(ctx context.Context, name string, start func() (stop func()), standBy func())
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

// startShared starts an adapter on one gateway of several, if that is called for. One whose plugin names a webhook runs on all, as any may get it.
func (h *Host) startShared(s *service) bool {
	hasPath := func(webhook plugin.Webhook) bool { return webhook.Path != "" }
	if s.channel == nil || !h.options.Chats.Shared() || slices.ContainsFunc(s.owner.webhooks, hasPath) || len(h.config.Load().Channels[s.ID]) == 0 {
		return false
	}
	ctx, cancel := context.WithCancel(context.Background())
	var holding sync.WaitGroup
	s.end = func() { cancel(); holding.Wait() }
	s.standby.Store(true)
	holding.Go(func() {
		h.options.Chats.Hold(ctx, s.ID, func() func() {
			term := &service{Service: s.Service, owner: s.owner, channel: s.channel}
			h.start(term)
			s.failure.Store(term.failure.Load())
			s.standby.Store(false)
			return term.stop
		}, func() { s.standby.Store(true) })
	})
	return true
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
