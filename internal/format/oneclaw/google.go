package oneclaw

import (
	"context"
	"errors"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/secret/google"
)

// isSignedIn needs no grant, so that a plugin which lacks one gets as far as the denial that names it.
func (p *loaded) isSignedIn(context.Context, struct{}) (bool, error) {
	signedIn := p.account.Status().SignedIn
	if !signedIn {
		p.hint(google.ErrSignedOut.Error())
	}
	return signedIn, nil
}

func (p *loaded) permitGoogle() error {
	if p.spec.Confinement.Grants.Has(grant.Google) {
		return nil
	}
	return p.spec.Confinement.Deny("use your Google account", grant.Google)
}

func (p *loaded) accessToken(ctx context.Context, _ struct{}) (*string, error) {
	if err := p.permitGoogle(); err != nil {
		return nil, err
	}
	token, err := p.account.AccessToken(ctx)
	if errors.Is(err, google.ErrSignedOut) {
		p.hint(err.Error())
		return nil, nil
	}
	return &token, err
}

func (p *loaded) accountEmail(context.Context, struct{}) (*string, error) {
	if err := p.permitGoogle(); err != nil {
		return nil, err
	}
	if email := p.account.Status().Email; email != "" {
		return &email, nil
	}
	return nil, nil
}
