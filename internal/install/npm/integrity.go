package npm

import (
	"crypto"
	_ "crypto/sha1" // Packages from before 2017 have no other checksum.
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A Checksum is what an archive's bytes must hash to.
type Checksum struct {
	algorithm crypto.Hash
	// anyOf are digests, in hex.
	anyOf []string
	// givenBy is who says so.
	givenBy string
}

// SHA256 reads a checksum in hex.
func SHA256(digits, givenBy string) (Checksum, error) {
	if digest, err := hex.DecodeString(digits); err != nil || len(digest) != crypto.SHA256.Size() {
		return Checksum{}, fmt.Errorf("a SHA-256 has 64 hex digits, and %s has %.80q", givenBy, digits)
	}
	return Checksum{crypto.SHA256, []string{strings.ToLower(digits)}, givenBy}, nil
}

// parseIntegrity reads Subresource Integrity, of which only the strongest algorithm counts.
func parseIntegrity(text, givenBy string) (Checksum, bool) {
	for _, algorithm := range []crypto.Hash{crypto.SHA512, crypto.SHA384, crypto.SHA256, crypto.SHA1} {
		sum := Checksum{algorithm: algorithm, givenBy: givenBy}
		prefix := strings.ToLower(strings.ReplaceAll(algorithm.String(), "-", "")) + "-"
		for field := range strings.FieldsSeq(text) {
			if encoded, ok := strings.CutPrefix(field, prefix); ok {
				encoded, _, _ = strings.Cut(encoded, "?")
				digest, _ := base64.StdEncoding.DecodeString(encoded) // One that is garbled matches nothing.
				sum.anyOf = append(sum.anyOf, hex.EncodeToString(digest))
			}
		}
		if len(sum.anyOf) > 0 {
			return sum, true
		}
	}
	return Checksum{}, false
}

func (m *Manifest) checksum() (Checksum, error) {
	const givenBy = "the registry"
	if sum, ok := parseIntegrity(m.Dist.Integrity, givenBy); ok {
		return sum, nil
	}
	if m.Dist.Shasum == "" {
		return Checksum{}, errors.New("the registry gives no checksum for it")
	}
	return Checksum{crypto.SHA1, []string{strings.ToLower(m.Dist.Shasum)}, givenBy}, nil
}

// Verify reads an archive from its start, and checks it against each checksum.
func Verify(archive io.ReadSeeker, sums ...Checksum) error {
	for _, sum := range sums {
		hash := sum.algorithm.New()
		if _, err := archive.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if _, err := io.Copy(hash, archive); err != nil {
			return err
		}
		if got := hex.EncodeToString(hash.Sum(nil)); !slices.Contains(sum.anyOf, got) {
			return fmt.Errorf("it fails its integrity check: its %s is %.64s, and %s says %.64s", sum.algorithm, got, sum.givenBy, sum.anyOf[0])
		}
	}
	_, err := archive.Seek(0, io.SeekStart)
	return err
}
