package host

import (
	"context"
	"encoding/json"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/secret/vault"
	"github.com/chela-gateway/chela/plugin"
)

// SavedConfig is the name of the secret that holds what a plugin saved of its own config.
const SavedConfig = vault.DocumentPrefix + "config"

// SavedIn reads that config from among a plugin's secrets.
func SavedIn(secrets map[string]string) config.Tree {
	saved, _ := config.Parse("saved.json", []byte(secrets[SavedConfig]))
	return saved
}

// Agents does for plugins what [plugin.Gateway] offers, once the host has checked their grants.
type Agents interface {
	Complete(ctx context.Context, request plugin.ModelRequest) (plugin.ModelReply, error)
	Converse(ctx context.Context, pluginID, conversation, message string) (string, error)
	Delegate(ctx context.Context, pluginID, conversation, label, message string) (string, error)
	Remind(pluginID, sessionKey, text string) error
}

// requests is one plugin's [plugin.Gateway].
type requests struct{ *record }

func (r *record) Gateway() plugin.Gateway { return requests{r} }

func (r requests) permit(action string) error {
	if r.compiled || r.has.Has(grant.Agent) {
		return nil
	}
	return r.confinement.Deny(action, grant.Agent)
}

func (r requests) Complete(ctx context.Context, request plugin.ModelRequest) (plugin.ModelReply, error) {
	if err := r.permit("call the model"); err != nil {
		return plugin.ModelReply{}, err
	}
	return r.host.options.Agents.Complete(ctx, request)
}

func (r requests) Speak(ctx context.Context, request plugin.SpeechRequest) (plugin.Speech, error) {
	if err := r.permit("use text-to-speech"); err != nil {
		return plugin.Speech{}, err
	}
	return r.host.options.Speak(ctx, request)
}

func (r requests) Converse(ctx context.Context, conversation, message string) (string, error) {
	if err := r.permit("start a turn"); err != nil {
		return "", err
	}
	return r.host.options.Agents.Converse(ctx, r.id, conversation, message)
}

func (r requests) Delegate(ctx context.Context, conversation, label, message string) (string, error) {
	if err := r.permit("start a subagent"); err != nil {
		return "", err
	}
	return r.host.options.Agents.Delegate(ctx, r.id, conversation, label, message)
}

func (r requests) Send(ctx context.Context, channel, peerID, text string) error {
	if own, ok := r.host.current().findChannel(channel); !ok || own.owner.id != r.id {
		if err := r.permit("send a message on " + channel); err != nil {
			return err
		}
	}
	return r.host.Send(ctx, channel, peerID, text)
}

// Remind needs "conversation" too, as the note is read by an agent with the owner's rights.
func (r requests) Remind(sessionKey, text string) error {
	if err := r.permit("add a note to a conversation"); err != nil {
		return err
	}
	if !r.mayConverse() {
		return r.confinement.Deny("add a note to a conversation", grant.Conversation)
	}
	return r.host.options.Agents.Remind(r.id, sessionKey, text)
}

func (r requests) SaveConfig(changes json.RawMessage) error {
	if r.onTrial {
		return nil // A trial leaves nothing behind.
	}
	return r.host.options.SaveConfig(r.id, changes)
}
