package adminhook

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/chela-gateway/chela/internal/egress"
	"github.com/chela-gateway/chela/plugin"
)

// report is the body of a webhook.
type report struct {
	Hook    string          `json:"hook"`
	Message string          `json:"message,omitempty"`
	Time    time.Time       `json:"time"`
	Agent   string          `json:"agentId"`
	Session string          `json:"sessionKey"`
	Channel string          `json:"channel"`
	Sender  string          `json:"senderId"`
	CallID  string          `json:"callId"`
	Tool    string          `json:"tool"`
	Plugin  string          `json:"plugin"`
	Args    json.RawMessage `json:"args"`
}

func (r Rule) poster(key string, mask func([]byte) []byte) (plugin.HookHandler, error) {
	target, err := egress.NewWebhook(r.URL, r.Secret, true)
	if err != nil {
		return nil, fmt.Errorf("%s.url: %w", key, err)
	}
	return func(ctx context.Context, event *plugin.Event) error {
		caller, call := event.Caller, event.Tool
		return target.Post(ctx, report{
			r.Name, r.Message, time.Now(), caller.AgentID, caller.SessionKey, caller.Channel, caller.SenderID, call.CallID, call.Name, call.Plugin, mask(call.Args),
		})
	}, nil
}
