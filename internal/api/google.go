package api

import (
	"context"
	"fmt"

	"github.com/chela-gateway/chela/internal/secret/google"
)

// Google is the methods with which the owner signs in to Google, and out.
type Google struct {
	Account *google.Account
	Plugins *Plugins
}

// Methods lists them.
func (g *Google) Methods() Methods {
	return Methods{
		"google.status": Handle(ScopeRead, func(context.Context, Call, struct{}) (GoogleStatus, error) {
			return GoogleStatus{Status: g.Account.Status()}, nil
		}),
		"google.login.begin":  Handle(ScopeAdmin, g.begin),
		"google.login.finish": Handle(ScopeAdmin, g.finish),
		"google.logout":       Handle(ScopeAdmin, g.logout),
	}
}

// GoogleStatus is the result of all of them but "google.login.begin".
type GoogleStatus struct {
	google.Status
	Note string `json:"note,omitempty"`
}

// GoogleLogin carries an address: from "google.login.begin" the page to open, and to "google.login.finish" the one that the browser ends on.
type GoogleLogin struct {
	URL string `json:"url"`
}

func (g *Google) begin(_ context.Context, _ Call, request google.Request) (GoogleLogin, error) {
	page, err := g.Account.Begin(request)
	if err != nil {
		return GoogleLogin{}, invalid("%v", err)
	}
	return GoogleLogin{page}, nil
}

func (g *Google) finish(ctx context.Context, _ Call, answer GoogleLogin) (GoogleStatus, error) {
	if err := g.Account.Finish(ctx, answer.URL); err != nil {
		return GoogleStatus{}, invalid("%v", err)
	}
	status := g.Account.Status()
	return GoogleStatus{Status: status}, g.Plugins.secretChanged(ctx, "", "signed in to Google as "+status.Email)
}

func (g *Google) logout(ctx context.Context, _ Call, _ struct{}) (status GoogleStatus, err error) {
	notRevoked, err := g.Account.SignOut(ctx)
	if err != nil {
		return status, err
	}
	if notRevoked != nil {
		status.Note = fmt.Sprintf("Google could not be told (%v); remove the app at https://myaccount.google.com/permissions.", notRevoked)
	}
	return status, g.Plugins.secretChanged(ctx, "", "signed out of Google")
}
