package gateway

import (
	"errors"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/secret/vault"
	"github.com/chela-gateway/chela/internal/session"
)

// unseal gives the secret of a key that is [config.Sealed] in the overlay.
func (g *gateway) unseal(key string) string {
	ref := api.SealedKey(key)
	secret := g.vault.Scope(ref.Scope)[ref.Name]
	g.redactor.AddLikely(secret)
	return secret
}

func (g *gateway) discardSealed(key string) error {
	_, err := g.vault.Delete(func(ref vault.Ref) bool { return ref == api.SealedKey(key) })
	return err
}

// sift drops the keys that Chela lacks from a part of a config, and checks what can be checked of the rest by itself.
func (g *gateway) sift(part config.Tree) (known config.Tree, unknown []string, err error) {
	known, unknown = config.Known[Settings](part)
	var s Settings
	if _, err := config.Decode(known, &s); err != nil {
		return nil, nil, err
	}
	_, rosterErr := s.Agents.Roster(g.options.Home)
	_, channelsErr := session.ReadChannels(s.Channels)
	tools := policy.Level{Key: "tools", Rules: s.Tools.Rules}
	return known, unknown, errors.Join(rosterErr, channelsErr, s.Models.Validate(), tools.Validate(), s.Tools.validate(), s.Messages.TTS.Validate())
}
