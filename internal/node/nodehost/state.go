package nodehost

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/text"
)

// state is the node's folder: its key, its gateway, and a record of each queued call that it has begun.
type state struct {
	dir  string
	lock *flock.Flock
	key  ed25519.PrivateKey
}

type gateway struct {
	URL         string `json:"url"`
	Fingerprint string `json:"tlsFingerprint,omitempty"`
	Token       string `json:"token"`
	// Name is what the node was last called there.
	Name string `json:"name"`
}

func openState(dir home.Dir) (*state, error) {
	s := &state{dir: dir.Path("node"), lock: flock.New(dir.Path("node", "lock"))}
	if err := os.MkdirAll(s.path("calls"), 0o700); err != nil {
		return nil, err
	}
	if locked, err := s.lock.TryLock(); !locked {
		return nil, cmp.Or(err, fmt.Errorf("a node is already running for %s; set CHELA_HOME to run a second", dir))
	}
	var identity struct {
		Seed []byte `json:"ed25519Seed"`
	}
	found, err := s.read("identity.json", &identity)
	if !found && err == nil {
		identity.Seed = make([]byte, ed25519.SeedSize)
		_, _ = rand.Read(identity.Seed)
		err = s.write("identity.json", identity)
	} else if len(identity.Seed) != ed25519.SeedSize {
		err = cmp.Or(err, fmt.Errorf("%s holds no key; remove it, and pair again", s.path("identity.json")))
	}
	if err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	s.key = ed25519.NewKeyFromSeed(identity.Seed)
	return s, nil
}

func (s *state) close() { _ = s.lock.Close() }

func (s *state) path(name string) string { return filepath.Join(s.dir, name) }

func (s *state) read(name string, into any) (found bool, err error) {
	data, err := text.ReadFile(s.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return true, fmt.Errorf("%s is damaged (%w); remove it, and pair again", s.path(name), err)
	}
	return true, nil
}

func (s *state) write(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return home.WriteFile(s.path(name), data)
}

// locate goes by the flags, then the code, and then what worked last.
func (s *state) locate(options Options) (g gateway, secret string, err error) {
	if _, err := s.read("gateway.json", &g); err != nil {
		return g, "", err
	}
	if options.Code != "" {
		code, err := node.ParseCode(options.Code)
		if err != nil {
			return g, "", fmt.Errorf("--code: %w", err)
		}
		g.URL, g.Fingerprint, secret = code.URL, code.Fingerprint, code.Secret
	}
	address, err := access.ParseURL(cmp.Or(options.URL, g.URL))
	if err != nil {
		return g, "", fmt.Errorf("--url: %w", err)
	} else if address == nil {
		return g, "", errors.New("this node has no gateway yet; run `chela nodes pair` there, and start it with the --url and --code that are printed")
	}
	g.URL, g.Fingerprint = address.String(), cmp.Or(options.Fingerprint, g.Fingerprint)
	if address.Scheme == "http" && !access.IsLoopback(address.Hostname()) {
		if g.Fingerprint != "" {
			return g, "", fmt.Errorf("this gateway has a certificate, but %s would not use it; write the address with wss://", g.URL)
		}
		options.Log.Warn("the gateway's address has no TLS, so the network can read and forge this node's calls")
	}
	return g, secret, nil
}

func (s *state) remember(g gateway) error { return s.write("gateway.json", g) }

// recordOf hashes the id, which the gateway chose.
func recordOf(id string) string { return filepath.Join("calls", access.HashToken(id)) }

// forgetOldCalls drops the records of calls that no gateway can still hold.
func (s *state) forgetOldCalls() {
	records, _ := os.ReadDir(s.path("calls"))
	for _, record := range records {
		if info, err := record.Info(); err == nil && time.Since(info.ModTime()) > 2*node.MaxLifetime {
			_ = os.Remove(filepath.Join(s.path("calls"), record.Name()))
		}
	}
}
