package access

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
)

// HashToken needs no salt or stretching, as a token is too long to guess.
func HashToken(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// A Device proves that a login comes from whoever holds an Ed25519 key.
type Device struct {
	ID        string `json:"id"`
	PublicKey string `json:"publicKey"`
	Signature string `json:"signature"`
	SignedAt  int64  `json:"signedAt"`
	Nonce     string `json:"nonce"`
}

// Claims are the parts of a login that a device signs.
type Claims struct {
	ClientID, Mode, Role string
	Scopes               []string
	Token                string
	Platform, Family     string
}

// deviceID is the name that a key goes by.
func deviceID(key ed25519.PublicKey) string { return HashToken(string(key)) }

// Sign answers a challenge.
func (c Claims) Sign(key ed25519.PrivateKey, nonce string, at int64) *Device {
	public := key.Public().(ed25519.PublicKey)
	device := &Device{ID: deviceID(public), PublicKey: base64.RawURLEncoding.EncodeToString(public), SignedAt: at, Nonce: nonce}
	newer, _ := c.texts(device)
	device.Signature = base64.RawURLEncoding.EncodeToString(ed25519.Sign(key, newer))
	return device
}

// Verify returns the protocol's code for what is wrong with a proof, or "".
// The nonce is this connection's alone, so the device's clock does not matter.
func (c Claims) Verify(device *Device, nonce string) (fault string) {
	if device == nil {
		return "DEVICE_IDENTITY_REQUIRED"
	}
	key, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(device.PublicKey, "="))
	signature, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(device.Signature, "="))
	newer, older := c.texts(device)
	switch {
	case err != nil || len(key) != ed25519.PublicKeySize:
		return "DEVICE_AUTH_PUBLIC_KEY_INVALID"
	case device.ID != deviceID(key):
		return "DEVICE_AUTH_DEVICE_ID_MISMATCH"
	case device.Nonce != nonce:
		return "DEVICE_AUTH_NONCE_MISMATCH"
	case !ed25519.Verify(key, newer, signature) && !ed25519.Verify(key, older, signature):
		return "DEVICE_AUTH_SIGNATURE_INVALID"
	}
	return ""
}

// texts are the two forms that clients sign.
func (c Claims) texts(device *Device) (newer, older []byte) {
	shared := strings.Join([]string{device.ID, c.ClientID, c.Mode, c.Role, strings.Join(c.Scopes, ","), strconv.FormatInt(device.SignedAt, 10), c.Token, device.Nonce}, "|")
	return []byte("v3|" + shared + "|" + strings.ToLower(strings.TrimSpace(c.Platform)+"|"+strings.TrimSpace(c.Family))), []byte("v2|" + shared)
}
