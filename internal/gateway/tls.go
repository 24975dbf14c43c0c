package gateway

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/home"
)

const (
	// plainVariable is for a container, where a published port makes the host's own programs look like other machines.
	plainVariable  = "CHELA_ALLOW_PLAIN_HTTP"
	selfSignedFile = "tls.pem"

	firstBytePatience = 10 * time.Second
	acceptRetry       = 50 * time.Millisecond
	handshakeRecord   = 0x16
)

// tlsSettings is the config's gateway.tls.
type tlsSettings struct {
	// Enabled is by default true off loopback, or with a certificate.
	Enabled  *bool  `json:"enabled"`
	CertPath string `json:"certPath"`
	KeyPath  string `json:"keyPath"`
	// Required refuses plain HTTP from other machines.
	Required *bool `json:"required"`
}

// An exposure is how other machines reach the gateway.
type exposure struct {
	bind netip.Addr
	// certificate is nil without TLS.
	certificate *access.Certificate
	public      *url.URL
}

// expose also adds to the rules what the exposure needs of them.
func (s serverSettings) expose(state home.Dir, bind netip.Addr, rules *access.Rules, serving bool) (e *exposure, err error) {
	e = &exposure{bind: bind}
	if e.public, err = access.ParseURL(s.PublicURL); err != nil {
		return nil, fmt.Errorf("gateway.publicUrl: %w", err)
	} else if e.public != nil {
		rules.Hosts = append(rules.Hosts, e.public.Hostname())
	}
	if (s.TLS.CertPath == "") != (s.TLS.KeyPath == "") {
		return nil, errors.New("gateway.tls needs both certPath and keyPath, or neither for a self-signed certificate")
	}
	if !serving || !*cmp.Or(s.TLS.Enabled, new(!bind.IsLoopback() || s.TLS.CertPath != "")) {
		return e, nil
	}
	allowPlain, _ := strconv.ParseBool(os.Getenv(plainVariable))
	if rules.RequireTLS = *cmp.Or(s.TLS.Required, new(!allowPlain)); s.TLS.CertPath == "" {
		e.certificate = &access.Certificate{CertFile: state.Path(selfSignedFile), KeyFile: state.Path(selfSignedFile), SelfSigned: true}
		return e, nil
	}
	certFile, certErr := home.Resolve(string(state), s.TLS.CertPath)
	keyFile, keyErr := home.Resolve(string(state), s.TLS.KeyPath)
	e.certificate = &access.Certificate{CertFile: certFile, KeyFile: keyFile}
	if _, err := e.certificate.Get(); cmp.Or(certErr, keyErr, err) != nil {
		return nil, fmt.Errorf("gateway.tls: %w", cmp.Or(certErr, keyErr, err))
	}
	return e, nil
}

// entrance is the address for a pairing code: the one given, the public one, or else this machine's.
func (g *gateway) entrance(given string) (entrance api.Entrance, err error) {
	if g.port == nil {
		return entrance, errors.New("no gateway is running for a node to join; start one with `chela gateway`")
	}
	e, local := g.port.exposure.Load(), g.port.address()
	address, err := access.ParseURL(given)
	if err != nil {
		return entrance, err
	}
	if address = cmp.Or(address, e.public); address == nil {
		address = e.ownAddress(local)
	}
	if err := g.guard.CheckHost(address.Host); err != nil {
		return entrance, err
	}
	entrance.URL = address.String()
	_, notNumeric := netip.ParseAddr(address.Hostname())
	if access.IsLoopback(address.Hostname()) {
		entrance.Warning = `Only this machine can reach that address. For another, set gateway.bind to "lan", or gateway.publicUrl to your proxy's address.`
	} else if address.Scheme == "http" {
		entrance.Warning = "That address has no TLS: the network can read all that the node does, and a phone's browser will refuse the page."
	}
	// A name on another port is a proxy's, which has a certificate of its own.
	if e.certificate == nil || address.Scheme != "https" || notNumeric != nil && (!e.certificate.SelfSigned || address.Port() != strconv.Itoa(int(local.Port()))) {
		return entrance, nil
	}
	certificate, err := e.certificate.Get()
	if err == nil {
		entrance.Fingerprint = access.Fingerprint(certificate.Certificate[0])
	}
	return entrance, err
}

func (e *exposure) ownAddress(local netip.AddrPort) *url.URL {
	if others := access.LocalAddresses(); e.bind.IsUnspecified() && len(others) > 0 {
		local = netip.AddrPortFrom(others[0], local.Port())
	}
	if e.certificate == nil {
		return &url.URL{Scheme: "http", Host: local.String()}
	}
	return &url.URL{Scheme: "https", Host: local.String()}
}

// A sortedListener gives each connection in TLS if it begins so. One port then serves the CLI and other machines alike.
type sortedListener struct {
	*pipeListener
	socket net.Listener
}

func (l sortedListener) Addr() net.Addr { return l.socket.Addr() }

func (l sortedListener) Close() error { return errors.Join(l.pipeListener.Close(), l.socket.Close()) }

func (l sortedListener) pass(conn net.Conn) {
	select {
	case l.conns <- conn:
	case <-l.closed:
		_ = conn.Close()
	}
}

func (p *port) sort(socket net.Listener) net.Listener {
	sorted := sortedListener{&pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}, socket}
	go func() {
		defer sorted.Close()
		for {
			conn, err := socket.Accept()
			switch certificate := p.exposure.Load().certificate; {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				time.Sleep(acceptRetry) // The process is out of descriptors.
			case certificate == nil:
				sorted.pass(conn)
			default:
				go func() { sorted.pass(sniff(conn.(*net.TCPConn), certificate)) }()
			}
		}
	}()
	return sorted
}

func sniff(conn *net.TCPConn, certificate *access.Certificate) net.Conn {
	first := make([]byte, 1)
	_ = conn.SetReadDeadline(time.Now().Add(firstBytePatience))
	if _, err := io.ReadFull(conn, first); err != nil {
		_ = conn.Close()
		return conn
	}
	_ = conn.SetReadDeadline(time.Time{})
	if first[0] != handshakeRecord {
		return &peeked{conn, first}
	}
	return tls.Server(&peeked{conn, first}, &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate.Get() }})
}

// peeked gives back what was read ahead.
type peeked struct {
	*net.TCPConn
	ahead []byte
}

func (c *peeked) Read(into []byte) (int, error) {
	if len(c.ahead) == 0 {
		return c.TCPConn.Read(into)
	}
	n := copy(into, c.ahead)
	c.ahead = c.ahead[n:]
	return n, nil
}
