package egress

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// SignatureHeader carries "sha256=" and the HMAC of a webhook's body, in hex.
const SignatureHeader = "X-Chela-Signature"

// A Webhook is an address that the gateway posts JSON to.
type Webhook struct {
	address *url.URL
	secret  string
	guard   *Guard
}

// NewWebhook checks an address. Only one that the owner wrote may lead anywhere but the public internet.
func NewWebhook(address, secret string, ownersOwn bool) (*Webhook, error) {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("a webhook needs an address that starts with https:// or http://")
	}
	guard := &Guard{Policy: Policy{Public: true}, Deny: func(d Denial) error {
		return fmt.Errorf("%s is not a public address, and only the owner may send a webhook to another kind", d.Address)
	}}
	port := cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme])
	if service, ok := Canonical(net.JoinHostPort(parsed.Hostname(), port)); ok && ownersOwn {
		guard.Policy.Services = []string{service}
	}
	return &Webhook{parsed, secret, guard}, nil
}

// Post makes one attempt, and follows no redirect. Its error leaves out the path, which is often a secret.
func (w *Webhook) Post(ctx context.Context, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.address.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	if w.secret != "" {
		request.Header.Set(SignatureHeader, Sign(w.secret, body))
	}
	client := http.Client{Transport: w.guard.Transport(), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("post to %s: %w", w.address.Host, cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered %s", w.address.Host, response.Status)
	}
	return nil
}

// Sign gives the value of [SignatureHeader] for a body.
func Sign(secret string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}
