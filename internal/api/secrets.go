package api

import (
	"context"
	"strings"

	"github.com/chela-gateway/chela/internal/text"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/secret/vault"
)

var variableName = text.Pattern(`^[A-Za-z_]\w{0,127}$`)

// SecretParams are those of the secrets methods. With no plugin, the secret is the owner's.
type SecretParams struct {
	ID    string `json:"pluginId,omitempty"`
	Name  string `json:"name"`
	Value string `json:"value,omitempty"`
}

// SecretList is the result of "secrets.list". No method returns a value.
type SecretList struct {
	Secrets []vault.Ref `json:"secrets"`
}

func (p *Plugins) listSecrets(context.Context, Call, struct{}) (SecretList, error) {
	return SecretList{p.Vault.List()}, nil
}

// setSecret gives a plugin a key of its config, if its manifest has one of that name, and else a variable.
func (p *Plugins) setSecret(ctx context.Context, _ Call, params SecretParams) (vault.Ref, error) {
	ref := vault.Ref{Scope: params.ID, Name: params.Name}
	if params.ID != vault.Owner {
		report, err := p.Host.Report(params.ID)
		if err != nil {
			return ref, err
		}
		name, isConfig := strings.CutPrefix(params.Name, host.ConfigSecret)
		if key, declared := report.Manifest.KeyNamed(name); isConfig || declared {
			ref.Name = host.ConfigSecret + key
			err := p.edit(report.Manifest, ConfigParams{ID: params.ID, Set: map[string]string{key: params.Value}}, true)
			p.Host.Await(ctx, params.ID)
			return ref, err
		}
	}
	if !variableName().MatchString(params.Name) {
		return ref, invalid("a secret's name has only letters, digits and _, as in OPENAI_API_KEY")
	}
	if err := p.Vault.Set(ref, params.Value); err != nil {
		return ref, err
	}
	return ref, p.secretChanged(ctx, params.ID, "set "+params.Name)
}

func (p *Plugins) deleteSecret(ctx context.Context, _ Call, params SecretParams) (vault.Ref, error) {
	ref := vault.Ref{Scope: params.ID, Name: params.Name}
	count, err := p.Vault.Delete(func(stored vault.Ref) bool {
		return stored == ref || stored == vault.Ref{Scope: params.ID, Name: host.ConfigSecret + params.Name}
	})
	if err != nil {
		return ref, err
	}
	if count == 0 {
		return ref, invalid("there is no such secret; `chela secrets list` shows them, with their plugins")
	}
	return ref, p.secretChanged(ctx, params.ID, "removed "+params.Name)
}

// secretChanged applies the config again, since any part of it may refer to the secret.
func (p *Plugins) secretChanged(ctx context.Context, id, what string) error {
	p.Audit("secret", id, what)
	err := p.Settings.Change(func(overlay config.Tree) config.Tree { return overlay })
	p.Host.Summaries(ctx) // Waits for the plugins that it restarts.
	return err
}
