package remote

import (
	"context"
	"encoding/json"

	"github.com/chela-gateway/chela/internal/remote/protocol"
	"github.com/chela-gateway/chela/internal/rpc"
	"github.com/chela-gateway/chela/plugin"
)

// host is the API that the plugin last registered with.
func (p *Plugin) host() plugin.API {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.api
}

func (p *Plugin) gateway() plugin.Gateway { return p.host().Gateway() }

// requestHandlers pass on what a process asks of the gateway. The host checks its grants.
func (p *Plugin) requestHandlers() map[string]rpc.Handler {
	return map[string]rpc.Handler{
		"tool.progress":   rpc.Typed(p.progress.report),
		"channel.receive": rpc.Typed(p.receive),
		"gateway.complete": rpc.Typed(func(ctx context.Context, request plugin.ModelRequest) (plugin.ModelReply, error) {
			return p.gateway().Complete(ctx, request)
		}),
		"gateway.speak": rpc.Typed(func(ctx context.Context, request plugin.SpeechRequest) (plugin.Speech, error) {
			return p.gateway().Speak(ctx, request)
		}),
		"gateway.converse": rpc.Typed(func(ctx context.Context, said protocol.Said) (string, error) {
			return p.gateway().Converse(ctx, said.Conversation, said.Text)
		}),
		"gateway.delegate": rpc.Typed(func(ctx context.Context, said protocol.Said) (string, error) {
			return p.gateway().Delegate(ctx, said.Conversation, said.Label, said.Text)
		}),
		"gateway.remind": rpc.Typed(func(_ context.Context, note protocol.Said) (any, error) {
			return nil, p.gateway().Remind(note.Conversation, note.Text)
		}),
		"gateway.send": rpc.Typed(func(ctx context.Context, message protocol.ChannelMessage) (any, error) {
			return nil, p.gateway().Send(ctx, message.Channel, message.PeerID, message.Text)
		}),
		"gateway.jobs": rpc.Typed(func(ctx context.Context, order plugin.JobOrder) (json.RawMessage, error) {
			return p.gateway().Jobs(ctx, order)
		}),
		"gateway.notify": rpc.Typed(func(_ context.Context, notice protocol.Notice) (any, error) {
			return nil, p.gateway().Notify(notice.Title, notice.Text)
		}),
		"gateway.saveConfig": func(_ context.Context, changes json.RawMessage) (any, error) {
			return nil, p.gateway().SaveConfig(changes)
		},
	}
}
