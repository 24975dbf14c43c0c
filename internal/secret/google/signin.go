package google

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
)

const (
	scopePrefix = "https://www.googleapis.com/auth/"
	// defaultScopes are what OneClaw's own Google plugins need.
	defaultScopes = "gmail.modify gmail.settings.basic calendar tasks contacts drive documents spreadsheets presentations forms.body.readonly forms.responses.readonly"

	secretVariable = "GOOGLE_CLIENT_SECRET"
)

// A Request starts a sign-in.
type Request struct {
	// Client may be left out, to use the last one again.
	Client Client `json:"client,omitzero"`
	// Redirect is the loopback address that Google sends the browser back to.
	Redirect string `json:"redirect"`
	// Scopes are URLs, or their last parts, such as "calendar.readonly".
	Scopes []string `json:"scopes,omitempty"`
}

// An attempt is a sign-in that waits for its code.
type attempt struct {
	client          Client
	config          *oauth2.Config
	state, verifier string
}

// Begin gives the page on which the owner agrees. The sign-in in force stays until [Account.Finish] succeeds.
func (a *Account) Begin(request Request) (page string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	client := request.Client
	if client.ID == "" {
		client = a.read().Client
	}
	client.Secret = cmp.Or(client.Secret, a.Vault.Getenv(secretVariable))
	if client, err = client.complete(); err != nil {
		return "", err
	}
	switch {
	case client.ID == "":
		return "", errors.New(`signing in needs an OAuth client of your own: in Google Cloud's console, make one of the type "Desktop app", download its JSON, and add --client-file FILE`)
	case client.Secret == "":
		return "", errors.New("the client's secret is missing; set it with `chela secrets set " + secretVariable + "`")
	case !isLoopback(request.Redirect):
		return "", errors.New("the redirect must be a loopback address, such as http://127.0.0.1:8085")
	}
	a.mask(record{Client: client})
	a.pending = &attempt{client, client.config(request.Redirect, fullScopes(request.Scopes)), rand.Text(), oauth2.GenerateVerifier()}
	// Without the prompt, Google may leave out the refresh token for someone who has agreed before.
	return a.pending.config.AuthCodeURL(a.pending.state, oauth2.AccessTypeOffline, oauth2.ApprovalForce, oauth2.S256ChallengeOption(a.pending.verifier)), nil
}

func fullScopes(names []string) []string {
	scopes := []string{"openid", "email"}
	for name := range strings.FieldsSeq(cmp.Or(strings.Join(names, " "), defaultScopes)) {
		if !strings.Contains(name, "://") && name != "openid" && name != "email" && name != "profile" {
			name = scopePrefix + name
		}
		scopes = append(scopes, name)
	}
	return scopes
}

// Finish takes the address that the browser was sent back to, or only the code in it.
func (a *Account) Finish(ctx context.Context, answer string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pending == nil {
		return errors.New("no sign-in is under way; start one with `chela google login`")
	}
	code, err := codeIn(answer, a.pending.state)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	token, err := a.pending.config.Exchange(ctx, code, oauth2.VerifierOption(a.pending.verifier))
	if err != nil {
		return fmt.Errorf("the code was not accepted: %w", err)
	}
	if token.RefreshToken == "" {
		return errors.New("no refresh token came, so the sign-in would not last; remove the app at https://myaccount.google.com/permissions and sign in again")
	}
	granted, _ := token.Extra("scope").(string)
	identity, _ := token.Extra("id_token").(string)
	signedIn := record{a.pending.client, token, emailIn(identity), strings.Fields(granted)}
	a.pending = nil
	return a.write(signedIn)
}

func codeIn(answer, state string) (string, error) {
	answer = strings.TrimSpace(answer)
	_, query, isAddress := strings.Cut(answer, "?")
	if !isAddress {
		return url.PathUnescape(answer) // It was copied out of an address.
	}
	values, _ := url.ParseQuery(query) // What cannot be read counts as missing.
	switch {
	case values.Get("state") != state:
		return "", errors.New("that address is from another sign-in; start again, and use the newest link")
	case values.Has("error"):
		return "", fmt.Errorf("the sign-in was refused: %s", values.Get("error"))
	case values.Get("code") == "":
		return "", errors.New("that address has no code; paste the one that the browser ends on, after you have agreed")
	}
	return values.Get("code"), nil
}

// emailIn does not check the ID token's signature, as it came straight from the token endpoint.
func emailIn(idToken string) string {
	_, rest, _ := strings.Cut(idToken, ".")
	payload, _, _ := strings.Cut(rest, ".")
	data, _ := base64.RawURLEncoding.DecodeString(payload)
	var claims struct{ Email string }
	_ = json.Unmarshal(data, &claims) // The address is only a label.
	return claims.Email
}
