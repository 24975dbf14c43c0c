// Package egress is the one way out to the network for whatever a plugin or a
// model asks for: a dialer that checks each address, and a proxy in front of it.
package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"
)

// ErrDenied matches, through [errors.Is], every refusal by a [Guard]'s policy.
var ErrDenied = errors.New("connection denied")

// A Denial describes a refused connection.
type Denial struct {
	// Address is the host and port as they were asked for.
	Address string
	// Grant would allow it: "net" or "net:HOST:PORT".
	Grant string
}

// A Guard makes the connections that its policy allows. It is safe for
// concurrent use, and must not be changed or copied once used.
type Guard struct {
	Policy Policy
	// Deny makes the error for a denial. It is called once for each, and may be nil.
	Deny func(Denial) error
	// Resolve looks up a name; nil uses the system's resolver.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	// Dial connects to a checked address; nil uses the system's TCP.
	Dial func(ctx context.Context, addr netip.AddrPort) (net.Conn, error)
	// Upstream, if set, may name a proxy for HTTPS to public addresses. Those are then checked
	// less closely, so it is for Chela's own downloads, and never for a plugin's connections.
	Upstream func(*http.Request) (*url.URL, error)

	once      sync.Once
	transport *http.Transport
}

const (
	// connectTimeout bounds the lookup and all attempts together.
	connectTimeout = 30 * time.Second
	maxHeaderBytes = 1 << 20
)

// DialContext connects over TCP. It resolves a name once and dials the very
// addresses that it checked, so a second answer cannot lead elsewhere.
func (g *Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if network != "tcp" && network != "tcp4" && network != "tcp6" {
		return nil, net.UnknownNetworkError(network)
	}
	asked, err := parseEndpoint(address)
	if err != nil {
		return nil, err
	}
	if !asked.addr.IsValid() && asked.host != localhost && !g.Policy.mayResolve(asked) {
		return nil, g.deny(address, asked, !IsLocal(asked.host) && !isReserved(asked.port))
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if proxy, err := g.upstreamFor(ctx, asked); err != nil {
		return nil, err
	} else if proxy != nil {
		return g.dialThrough(ctx, proxy, asked)
	}
	addrs, err := g.resolve(ctx, network, asked)
	if err != nil {
		return nil, err
	}
	allowed, anyPublic, err := g.check(asked, addrs)
	if err != nil {
		return nil, err
	}
	if len(allowed) == 0 {
		return nil, g.deny(address, asked, anyPublic)
	}
	return g.dialFirst(ctx, allowed)
}

// Transport returns the guard's HTTP transport, which keeps connections alive.
// Each hop of a redirect is dialed, and so checked, anew.
func (g *Guard) Transport() *http.Transport {
	g.once.Do(func() {
		g.transport = &http.Transport{
			DialContext:            g.DialContext,
			ForceAttemptHTTP2:      true,
			MaxIdleConns:           32,
			MaxIdleConnsPerHost:    8,
			IdleConnTimeout:        90 * time.Second,
			TLSHandshakeTimeout:    10 * time.Second,
			ExpectContinueTimeout:  time.Second,
			MaxResponseHeaderBytes: maxHeaderBytes,
		}
	})
	return g.transport
}

// resolve gives the normalised addresses of asked that suit the network.
func (g *Guard) resolve(ctx context.Context, network string, asked endpoint) ([]netip.Addr, error) {
	found, err := g.lookUp(ctx, asked)
	if err != nil {
		return nil, err
	}
	var addrs []netip.Addr
	for _, addr := range found {
		addr = addr.Unmap()
		if addr.Is4() && network != "tcp6" || addr.Is6() && network != "tcp4" {
			addrs = append(addrs, addr)
		}
	}
	if len(addrs) == 0 {
		return nil, &net.DNSError{Err: "no suitable address", Name: asked.host, IsNotFound: true}
	}
	return addrs, nil
}

func (g *Guard) lookUp(ctx context.Context, asked endpoint) ([]netip.Addr, error) {
	switch {
	case asked.addr.IsValid():
		return []netip.Addr{asked.addr}, nil
	case asked.host == localhost:
		return []netip.Addr{loopbackV4, netip.IPv6Loopback()}, nil
	case g.Resolve != nil:
		return g.Resolve(ctx, asked.host)
	default:
		return net.DefaultResolver.LookupNetIP(ctx, "ip", asked.host)
	}
}

// check keeps the addresses that the policy allows.
func (g *Guard) check(asked endpoint, addrs []netip.Addr) (allowed []netip.AddrPort, anyPublic bool, err error) {
	own := sync.OnceValues(ownRanges)
	for _, addr := range addrs {
		granted := g.Policy.grants(asked, addr)
		if !granted && !isSpecial(addr) && !isReserved(asked.port) {
			ours, err := own()
			if err != nil {
				return nil, false, err
			}
			if !within(ours, addr) {
				granted, anyPublic = g.Policy.Public, true
			}
		}
		if granted {
			allowed = append(allowed, netip.AddrPortFrom(addr, asked.port))
		}
	}
	return allowed, anyPublic, nil
}

func (g *Guard) deny(address string, asked endpoint, public bool) error {
	denial := Denial{Address: address, Grant: "net"}
	if !public {
		denial.Grant += ":" + asked.String()
	}
	if g.Deny != nil {
		if err := g.Deny(denial); err != nil {
			return deniedError{err}
		}
	}
	return deniedError{fmt.Errorf("connecting to %s needs the grant %s", denial.Address, denial.Grant)}
}

// deniedError marks an error as a denial and leaves its text alone.
type deniedError struct{ error }

func (e deniedError) Unwrap() []error { return []error{e.error, ErrDenied} }
