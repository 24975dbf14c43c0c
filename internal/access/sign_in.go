package access

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
)

// Bind gives a proof of a secret that changes with the token, so that a new token ends what the old one let in.
func (g *Guard) Bind(secret string) string {
	mac := hmac.New(sha256.New, []byte(g.rules.Load().Token))
	mac.Write([]byte(secret))
	return hex.EncodeToString(mac.Sum(nil))
}

// Refuse counts a failed login that was by something other than the token.
func (g *Guard) Refuse(r *http.Request) *Refusal {
	return &Refusal{RetryAfter: g.failures.attempt(sender(r, g.rules.Load().Proxies), false)}
}
