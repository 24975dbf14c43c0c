package gateway

import (
	"context"
	"fmt"
	"time"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/automation/sop"
	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	defaultNodePing = 15 * time.Second
	maxNodeReport   = 16 << 10
)

// nodeSettings is the config's gateway.nodes.
type nodeSettings struct {
	PingSeconds float64 `json:"pingSeconds"`
}

func (s nodeSettings) validate() error {
	if s.PingSeconds != 0 && (s.PingSeconds < 0.1 || s.PingSeconds > 3600) {
		return fmt.Errorf("gateway.nodes.pingSeconds is %v, but must be from 0.1 to 3600", s.PingSeconds)
	}
	return nil
}

func (g *gateway) assembleNodes(chat *api.Chat) api.Methods {
	face := &api.Nodes{Hub: &g.nodes, Host: g.host, Sessions: g.sessions, Entrance: g.entrance, Clients: g.clients}
	g.nodes.Store, g.nodes.Log, g.nodes.Redactor, g.nodes.Audit, g.nodes.Announce = g.store, g.log, &g.redactor, g.audit, face.Announce
	g.nodes.Report = func(ctx context.Context, work node.Work, nodeName string) error {
		return g.reportWork(ctx, chat, work, nodeName)
	}
	return face.Methods()
}

// reportWork puts a queued call's result into the conversation that asked for it, and into its chat.
func (g *gateway) reportWork(ctx context.Context, chat *api.Chat, work node.Work, nodeName string) error {
	asker, outcome := *work.Asker, work.Error
	if work.State == node.Done {
		content, err := node.Present(work.Payload, asker.Workspace, true)
		if err != nil {
			return err
		}
		outcome = content.Text()
	}
	sending := plugin.Event{Name: plugin.MessageSending, Caller: asker, Text: fmt.Sprintf("%s on %s, queued as %s: %s.\n%s",
		work.Command, nodeName, work.ID, work.State, text.Shorten(g.redactor.Text(outcome), maxNodeReport))}
	if _ = g.host.Emit(ctx, &sending); sending.Text == "" {
		return nil
	}
	// Another machine's words must not pass for the agent's own.
	id, note := "node-work:"+work.ID, "[A queued call to a node is over.]\n"+sop.AsData(sending.Text)+"\n"+sop.DataNotice
	if err := g.sessions.Post(asker.SessionKey, id, note, "Noted."); err != nil {
		return err
	}
	if chat.Show(asker.SessionKey, id, sending.Text); !g.host.HasChannel(ctx, asker.Channel) {
		return nil
	}
	// From here the outbox has it, and tries again by itself.
	if err := g.host.SendFrom(ctx, asker.Channel, asker.AccountID, asker.ChatID, sending.Text); err != nil {
		g.log.Warn("a node's result has not reached its chat", "channel", asker.Channel, "error", err)
	}
	return nil
}
