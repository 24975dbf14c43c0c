package access

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/text"
)

// checkEncrypted lets plain HTTP through only where it has crossed no network, or comes from a proxy that the owner named.
func checkEncrypted(r *http.Request, rules *Rules) error {
	if r.TLS != nil || !rules.RequireTLS {
		return nil
	}
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	addr := peer.Addr().Unmap().WithZone("")
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if addr.IsLoopback() || local != nil && local.IP.Equal(addr.AsSlice()) ||
		slices.ContainsFunc(rules.Proxies, func(proxy netip.Prefix) bool { return proxy.Contains(addr) }) {
		return nil
	}
	return fmt.Errorf("from another machine, use https:// or wss://; if %s is your proxy, add it to gateway.trustedProxies", addr)
}

// A Certificate is the gateway's. It is read on need, and again when its file changes, as it does at each renewal.
type Certificate struct {
	CertFile, KeyFile string
	// SelfSigned makes CertFile, with the key in it, if it is not there.
	SelfSigned bool

	mu       sync.Mutex
	loaded   *tls.Certificate
	modified time.Time
}

// Get keeps to the last good certificate while a renewal is half written.
func (c *Certificate) Get() (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.load(); err != nil && c.loaded == nil {
		return nil, err
	}
	return c.loaded, nil
}

func (c *Certificate) load() error {
	info, err := os.Stat(c.CertFile)
	if errors.Is(err, fs.ErrNotExist) && c.SelfSigned {
		if err = writeSelfSigned(c.CertFile); err == nil {
			info, err = os.Stat(c.CertFile)
		}
	}
	if err != nil || info.ModTime().Equal(c.modified) {
		return err
	}
	chain, chainErr := text.ReadFile(c.CertFile)
	key, keyErr := text.ReadFile(c.KeyFile)
	if err := errors.Join(chainErr, keyErr); err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return fmt.Errorf("%s and %s are not a PEM certificate and its key: %w", c.CertFile, c.KeyFile, err)
	}
	c.loaded, c.modified = &pair, info.ModTime()
	return nil
}

func writeSelfSigned(path string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // Browsers take no Ed25519 certificate.
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Chela gateway"}, DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(10, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, addr := range LocalAddresses() {
		template.IPAddresses = append(template.IPAddresses, addr.AsSlice())
	}
	certificate, signErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(signErr, err); err != nil {
		return err
	}
	return home.WriteFile(path, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...))
}

// LocalAddresses are those at which other machines may reach this one, IPv4 first.
func LocalAddresses() (addrs []netip.Addr) {
	assigned, _ := net.InterfaceAddrs() // Android refuses, and then there are none.
	for _, one := range assigned {
		if prefix, err := netip.ParsePrefix(one.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			addrs = append(addrs, prefix.Addr())
		}
	}
	slices.SortStableFunc(addrs, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return addrs
}

// Fingerprint is the SHA-256 of a certificate, in hex.
func Fingerprint(der []byte) string { return HashToken(string(der)) }

// Pinned trusts the one certificate with a fingerprint, whatever its names and dates. With none, it trusts the system's authorities.
func Pinned(fingerprint string) *tls.Config {
	if fingerprint == "" {
		return nil
	}
	wanted := strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(fingerprint)), "sha256:"), ":", "")
	return &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // The check below is stricter.
		VerifyConnection: func(state tls.ConnectionState) error {
			if shown := Fingerprint(state.PeerCertificates[0].Raw); shown != wanted {
				return fmt.Errorf("its certificate has the fingerprint %s, not %s; if you replaced it, pair again with a new code", shown, wanted)
			}
			return nil
		},
	}
}
