// Package google keeps the owner signed in to Google, with an OAuth client of their own.
package google

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/secret/vault"
)

const (
	// vaultScope can be no plugin's id.
	vaultScope = "account:google"
	vaultName  = vault.DocumentPrefix + "sign-in"

	requestTimeout = 30 * time.Second
	// shortestLife is how long a token that is handed out is still good for, which covers a tool call.
	shortestLife = 5 * time.Minute
)

// ErrSignedOut is wrapped by the error for having no sign-in, or one that Google has ended.
var ErrSignedOut = errors.New("nobody is signed in to Google; the owner signs in with `chela google login`")

// An Account is the owner's sign-in. All of it is in the vault, and only access tokens leave.
type Account struct {
	Vault    *vault.Vault
	Redactor *redact.Set

	// mu is held over each change, so that calls which overlap refresh once.
	mu      sync.Mutex
	pending *attempt
}

// record is what the vault holds. The client outlasts a sign-in that Google ends.
type record struct {
	Client Client        `json:"client"`
	Token  *oauth2.Token `json:"token,omitempty"`
	Email  string        `json:"email,omitempty"`
	Scopes []string      `json:"scopes,omitempty"`
}

func (a *Account) read() (r record) {
	_ = json.Unmarshal([]byte(a.Vault.Scope(vaultScope)[vaultName]), &r) // None means signed out.
	a.mask(r)
	return r
}

func (a *Account) write(r record) error {
	a.mask(r)
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return a.Vault.Set(vault.Ref{Scope: vaultScope, Name: vaultName}, string(data))
}

func (a *Account) mask(r record) {
	if a.Redactor.Add(r.Client.Secret); r.Token != nil {
		a.Redactor.Add(r.Token.AccessToken, r.Token.RefreshToken)
	}
}

// Status is what may be told of a sign-in.
type Status struct {
	SignedIn bool   `json:"signedIn"`
	Email    string `json:"email,omitempty"`
	// Scopes are those that the owner agreed to, which may be fewer than were asked for.
	Scopes []string `json:"scopes,omitempty"`
}

// Status does not ask Google.
func (a *Account) Status() Status {
	r := a.read()
	return Status{r.Token != nil, r.Email, r.Scopes}
}

// AccessToken refreshes the token if it is about to expire.
func (a *Account) AccessToken(ctx context.Context) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.read()
	if r.Token == nil {
		return "", ErrSignedOut
	}
	if time.Until(r.Token.Expiry) > shortestLife {
		return r.Token.AccessToken, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	token, err := r.Client.config("", nil).TokenSource(ctx, &oauth2.Token{RefreshToken: r.Token.RefreshToken}).Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode == "invalid_grant" {
		return "", errors.Join(fmt.Errorf("the sign-in has expired or was revoked, so %w", ErrSignedOut), a.write(record{Client: r.Client}))
	} else if err != nil {
		return "", fmt.Errorf("could not refresh the Google sign-in: %w", err)
	}
	r.Token = token
	return token.AccessToken, a.write(r)
}

// SignOut forgets the sign-in and the client. It does so even if Google cannot be told, and then says why not.
func (a *Account) SignOut(ctx context.Context) (notRevoked, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.read()
	if _, err := a.Vault.Delete(func(ref vault.Ref) bool { return ref.Scope == vaultScope }); err != nil || r.Token == nil {
		return nil, err
	}
	return revoke(ctx, r), nil
}

func revoke(ctx context.Context, r record) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	address, err := url.JoinPath(r.Client.TokenURL, "..", "revoke")
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(url.Values{"token": {r.Token.RefreshToken}}.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", address, response.Status)
	}
	return nil
}
