package plugin

import (
	"context"
	"fmt"
	"sync"

	"github.com/chela-gateway/chela/internal/remote/protocol"
)

// A job is a service or a channel.
type job struct {
	Service
	// mu is held while it starts or stops.
	mu  sync.Mutex
	end context.CancelFunc
}

func (g *guest) startJob(ctx context.Context, name protocol.Job) (any, error) {
	j := g.jobs[name]
	if j == nil {
		return nil, fmt.Errorf("it no longer has the %s %s", name.Kind, name.ID)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	lifetime, end := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, end)() // The gateway may give up on a start.
	if err := j.Start(lifetime); err != nil {
		end()
		return nil, err
	}
	j.end = end
	return nil, nil
}

func (g *guest) stopJob(ctx context.Context, name protocol.Job) (any, error) {
	j := g.jobs[name]
	if j == nil {
		return nil, nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.end == nil {
		return nil, nil
	}
	j.end()
	if j.end = nil; j.Stop == nil {
		return nil, nil
	}
	return nil, j.Stop(ctx)
}

func (g *guest) listenTo(c ChannelAdapter) {
	receive := func(ctx context.Context, accountID string, m Incoming) (string, error) {
		message := protocol.ChannelMessage{
			Channel: c.ID(), AccountID: accountID, PeerID: m.SenderID, Text: m.Text, ID: m.ID, PeerName: m.SenderName, ThreadID: m.ThreadID, Mentioned: m.Mentioned,
		}
		if m.Group {
			message.GroupID = m.ChatID
		}
		return ask[string](ctx, g, "channel.receive", message)
	}
	Listen(c, receive)
}

func (g *guest) sendMessage(_ context.Context, message protocol.ChannelMessage) (any, error) {
	channel, err := named(g.channels, message.Channel, ChannelAdapter.ID)
	if err != nil {
		return nil, err
	}
	return nil, channel.SendMessage(message.PeerID, message.Text)
}
