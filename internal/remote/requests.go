package remote

import (
	"context"
	"encoding/json"

	"github.com/chela-gateway/chela/internal/rpc"
	"github.com/chela-gateway/chela/plugin"
)

type conversationText struct {
	Conversation string `json:"conversation"`
	Text         string `json:"text"`
	Label        string `json:"label"`
}

func (p *Plugin) gateway() plugin.Gateway {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.api.Gateway()
}

// requestHandlers pass on what a process asks of the gateway. The host checks its grants.
func (p *Plugin) requestHandlers() map[string]rpc.Handler {
	return map[string]rpc.Handler{
		"channel.receive": rpc.Typed(p.receive),
		"gateway.complete": rpc.Typed(func(ctx context.Context, request plugin.ModelRequest) (plugin.ModelReply, error) {
			return p.gateway().Complete(ctx, request)
		}),
		"gateway.speak": rpc.Typed(func(ctx context.Context, request plugin.SpeechRequest) (plugin.Speech, error) {
			return p.gateway().Speak(ctx, request)
		}),
		"gateway.converse": rpc.Typed(func(ctx context.Context, said conversationText) (string, error) {
			return p.gateway().Converse(ctx, said.Conversation, said.Text)
		}),
		"gateway.delegate": rpc.Typed(func(ctx context.Context, said conversationText) (string, error) {
			return p.gateway().Delegate(ctx, said.Conversation, said.Label, said.Text)
		}),
		"gateway.remind": rpc.Typed(func(_ context.Context, note conversationText) (any, error) {
			return nil, p.gateway().Remind(note.Conversation, note.Text)
		}),
		"gateway.send": rpc.Typed(func(ctx context.Context, message channelMessage) (any, error) {
			return nil, p.gateway().Send(ctx, message.Channel, message.PeerID, message.Text)
		}),
		"gateway.notify": rpc.Typed(func(_ context.Context, notice struct{ Title, Text string }) (any, error) {
			return nil, p.gateway().Notify(notice.Title, notice.Text)
		}),
		"gateway.saveConfig": func(_ context.Context, changes json.RawMessage) (any, error) {
			return nil, p.gateway().SaveConfig(changes)
		},
	}
}
