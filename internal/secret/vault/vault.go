// Package vault keeps secrets encrypted in the database.
//
// Each is sealed with AES-256-GCM and stored in base64, the nonce first. Its
// scope and name are authenticated with it, so it cannot be moved to another
// plugin. The key is the SHA-256 of $CHELA_VAULT_KEY, or else of the key file.
package vault

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	// KeyVariable holds the key in place of the key file.
	KeyVariable = "CHELA_VAULT_KEY"
	// DocumentPrefix starts the names of what is kept here only to have it encrypted.
	DocumentPrefix = "saved."
	// Owner is the scope of the secrets that belong to no plugin.
	Owner = ""

	maxValueBytes = 64 << 10
)

// A Ref names a secret.
type Ref struct {
	Scope string `json:"plugin,omitempty"`
	Name  string `json:"name"`
}

func (r Ref) label() []byte { return []byte(r.Scope + "\x00" + r.Name) }

// Vault holds the secrets, decrypted in memory.
type Vault struct {
	store    *store.Store
	keyFile  string
	redactor *redact.Set

	// changing is held over calls to the store. Readers do not wait for it, as they may be inside a transaction.
	changing sync.Mutex

	mu     sync.Mutex
	values map[Ref]string
	// unreadable were sealed with another key. They are kept, in case it turns up.
	unreadable map[Ref]bool
}

// Open reads the secrets, and teaches them to the redactor.
func Open(db *store.Store, keyFile string, redactor *redact.Set) (*Vault, error) {
	v := &Vault{store: db, keyFile: keyFile, redactor: redactor}
	return v, v.Reload()
}

// Reload reads the secrets again, after another gateway has changed them.
func (v *Vault) Reload() error {
	v.changing.Lock()
	defer v.changing.Unlock()
	stored, err := v.store.Secrets()
	if err != nil {
		return err
	}
	var aead cipher.AEAD
	if len(stored) > 0 {
		if aead, err = v.cipher(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	values, unreadable := map[Ref]string{}, map[Ref]bool{}
	for _, secret := range stored {
		ref := Ref{secret.Scope, secret.Name}
		if value, ok := unseal(aead, ref, secret.Sealed); ok {
			values[ref] = value
			v.learn(ref, value)
		} else {
			unreadable[ref] = true
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.values, v.unreadable = values, unreadable
	return nil
}

// learn has a secret masked everywhere. A document may hold secrets, but is not one itself.
func (v *Vault) learn(ref Ref, value string) {
	if !strings.HasPrefix(ref.Name, DocumentPrefix) {
		v.redactor.Add(value)
	}
}

func unseal(aead cipher.AEAD, ref Ref, encoded string) (string, bool) {
	sealed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || aead == nil {
		return "", false
	}
	value, err := aead.Open(nil, nil, sealed, ref.label())
	return string(value), err == nil
}

func (v *Vault) cipher() (cipher.AEAD, error) {
	phrase := os.Getenv(KeyVariable)
	if phrase == "" {
		data, err := text.ReadFile(v.keyFile)
		if err != nil {
			return nil, err
		}
		phrase = string(data)
	}
	const shortestKey = 26
	if phrase = strings.TrimSpace(phrase); len(phrase) < shortestKey {
		return nil, fmt.Errorf("the vault's key ($%s, or else %s) must be at least %d random characters", KeyVariable, v.keyFile, shortestKey)
	}
	v.redactor.Add(phrase)
	key := sha256.Sum256([]byte(phrase))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// createKey never replaces a key, and has it on disk before anything is sealed with it.
func (v *Vault) createKey() error {
	file, err := os.OpenFile(v.keyFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(rand.Text() + rand.Text() + "\n")
	return errors.Join(err, file.Sync(), file.Close())
}

// Problem says which secrets cannot be read, if any.
func (v *Vault) Problem() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.problem(len(v.unreadable))
}

func (v *Vault) problem(unreadable int) error {
	if unreadable == 0 {
		return nil
	}
	cure := fmt.Sprintf("restore %s or $%s", v.keyFile, KeyVariable)
	if v.store.Shared() {
		cure = fmt.Sprintf("the gateways of one database need one key, so copy theirs to %s or $%s", v.keyFile, KeyVariable)
	}
	return fmt.Errorf("%d of the vault's secrets were sealed with another key; %s, or remove them with `chela secrets rm`", unreadable, cure)
}

// Set stores a secret.
func (v *Vault) Set(ref Ref, value string) error {
	if value == "" || len(value) > maxValueBytes {
		return fmt.Errorf("a secret must have from 1 byte to %d KiB", maxValueBytes>>10)
	}
	v.changing.Lock()
	defer v.changing.Unlock()
	aead, err := v.cipherForSealing()
	if err != nil {
		return err
	}
	v.learn(ref, value)
	sealed := base64.StdEncoding.EncodeToString(aead.Seal(nil, nil, []byte(value), ref.label()))
	if err := v.store.PutSecret(store.SealedSecret{Scope: ref.Scope, Name: ref.Name, Sealed: sealed}); err != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.values[ref] = value
	delete(v.unreadable, ref)
	return nil
}

// cipherForSealing refuses a second key, which would leave no one key that opens the vault.
func (v *Vault) cipherForSealing() (cipher.AEAD, error) {
	aead, keyErr := v.cipher()
	if keyErr != nil && !errors.Is(keyErr, fs.ErrNotExist) {
		return nil, keyErr
	}
	stored, err := v.store.Secrets() // The key may have gone or changed since they were read.
	if err != nil {
		return nil, err
	}
	stored = slices.DeleteFunc(stored, func(secret store.SealedSecret) bool {
		_, opens := unseal(aead, Ref{secret.Scope, secret.Name}, secret.Sealed)
		return opens
	})
	if err := v.problem(len(stored)); err != nil || keyErr == nil {
		return aead, err
	}
	if err := v.createKey(); err != nil {
		return nil, err
	}
	return v.cipher()
}

// Delete removes the secrets that match, and returns how many there were.
func (v *Vault) Delete(match func(Ref) bool) (count int, err error) {
	v.changing.Lock()
	defer v.changing.Unlock()
	for _, ref := range v.List() {
		if !match(ref) {
			continue
		}
		if err := v.store.DeleteSecret(ref.Scope, ref.Name); err != nil {
			return count, err
		}
		v.mu.Lock()
		delete(v.values, ref)
		delete(v.unreadable, ref)
		v.mu.Unlock()
		count++
	}
	return count, nil
}

// List names the secrets.
func (v *Vault) List() []Ref {
	v.mu.Lock()
	defer v.mu.Unlock()
	refs := slices.AppendSeq(slices.AppendSeq([]Ref{}, maps.Keys(v.values)), maps.Keys(v.unreadable))
	slices.SortFunc(refs, func(a, b Ref) int { return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Name, b.Name)) })
	return refs
}

// Scope returns one plugin's secrets by name.
func (v *Vault) Scope(scope string) map[string]string {
	v.mu.Lock()
	defer v.mu.Unlock()
	secrets := map[string]string{}
	for ref, value := range v.values {
		if ref.Scope == scope {
			secrets[ref.Name] = value
		}
	}
	return secrets
}

// Getenv returns one of the owner's secrets, or else the environment variable of that name.
func (v *Vault) Getenv(name string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return cmp.Or(v.values[Ref{Owner, name}], os.Getenv(name))
}
