package access

import (
	"crypto/ed25519"
	"testing"

	"pgregory.net/rapid"
)

func TestSignatureHoldsForItsOwnClaimsAndChallengeAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringMatching(`[a-z0-9]{1,8}`)
		key := ed25519.NewKeyFromSeed(rapid.SliceOfN(rapid.Byte(), ed25519.SeedSize, ed25519.SeedSize).Draw(t, "seed"))
		claims, nonce := Claims{Scopes: []string{"a"}}, word.Draw(t, "nonce")
		fields := []*string{&claims.ClientID, &claims.Mode, &claims.Role, &claims.Scopes[0], &claims.Token, &claims.Platform, &claims.Family, &nonce}
		for _, field := range fields {
			*field = word.Draw(t, "field")
		}
		device := claims.Sign(key, nonce, rapid.Int64().Draw(t, "at"))
		if fault := claims.Verify(device, nonce); fault != "" {
			t.Fatal(fault)
		}
		*rapid.SampledFrom(append(fields, &device.ID, &device.PublicKey, &device.Signature, &device.Nonce)).Draw(t, "changed") += "x"
		if claims.Verify(device, nonce) == "" {
			t.Fatal("a changed login was taken")
		}
	})
}
