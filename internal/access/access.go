// Package access decides who may talk to the gateway. Being on the same machine earns nothing.
package access

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// Rules are the settings of a [Guard].
type Rules struct {
	Token string
	// TokenSource tells the owner where to find it.
	TokenSource string
	// Hosts are the names, beside localhost and addresses, under which the gateway is reached.
	Hosts []string
	// Origins are the other sites whose pages may call it.
	Origins []string
	// Proxies may say, in X-Forwarded-For, whom they speak for.
	Proxies []netip.Prefix
	// RequireTLS refuses plain HTTP from other machines, the proxies aside.
	RequireTLS bool
}

// Guard checks requests.
type Guard struct {
	// cliKey is known only to whoever can read the state folder. It passes
	// during a lockout, so that a guesser cannot shut the owner out.
	cliKey   string
	rules    atomic.Pointer[Rules]
	failures *failures
}

// New makes a guard, which needs [Guard.Configure] before use.
func New(cliKey string, now func() time.Time) *Guard {
	return &Guard{cliKey: cliKey, failures: newFailures(now)}
}

// Configure applies to the requests that come from now on.
func (g *Guard) Configure(rules *Rules) { g.rules.Store(rules) }

// TokenSource says where the token in force is kept.
func (g *Guard) TokenSource() string { return g.rules.Load().TokenSource }

// ParseProxies reads addresses and CIDR ranges.
func ParseProxies(written []string) (proxies []netip.Prefix, err error) {
	for _, entry := range written {
		entry = strings.TrimSpace(entry)
		prefix, err := netip.ParsePrefix(entry)
		if addr, addrErr := netip.ParseAddr(entry); addrErr == nil {
			prefix = netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen())
		} else if err != nil {
			return nil, fmt.Errorf("%q is neither an IP address nor a CIDR range", entry)
		}
		proxies = append(proxies, prefix)
	}
	return proxies, nil
}

// CheckSite refuses a request that another site's page made a browser send,
// directly or by pointing its own name at this machine, and one that the network could read.
func (g *Guard) CheckSite(r *http.Request) error {
	rules := g.rules.Load()
	if err := cmp.Or(checkEncrypted(r, rules), g.CheckHost(r.Host)); err != nil {
		return err
	}
	origin := r.Header.Get("Origin")
	if origin == "" || containsFold(rules.Origins, origin) {
		return nil
	}
	if page, err := url.Parse(origin); err != nil || !strings.EqualFold(page.Host, r.Host) {
		return fmt.Errorf("pages from %q are not allowed; add it to gateway.controlUi.allowedOrigins", origin)
	}
	return nil
}

// CheckHost refuses a name that the owner has not given the gateway.
func (g *Guard) CheckHost(host string) error {
	name := strings.TrimSuffix((&url.URL{Host: host}).Hostname(), ".")
	if _, err := netip.ParseAddr(name); err != nil && !strings.EqualFold(name, "localhost") && !containsFold(g.rules.Load().Hosts, name) {
		return fmt.Errorf("the host name %q is not allowed; add it to gateway.allowedHosts", name)
	}
	return nil
}

func containsFold(list []string, s string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return strings.EqualFold(strings.Trim(entry, " /"), s) })
}

// A Refusal is a failed login.
type Refusal struct {
	Missing bool
	// RetryAfter is set if the address is locked out.
	RetryAfter time.Duration
}

func (r *Refusal) Error() string {
	switch {
	case r.RetryAfter > 0:
		return fmt.Sprintf("too many failed logins; try again in %s", r.RetryAfter.Round(time.Second))
	case r.Missing:
		return "unauthorized: the gateway token is missing"
	}
	return "unauthorized: the gateway token is wrong"
}

// Login checks a token. Each wrong one counts against the sender's address, whatever the route.
func (g *Guard) Login(r *http.Request, token string) *Refusal {
	if token == "" {
		return &Refusal{Missing: true} // Not a guess, and any web page can make a browser send one.
	}
	if equal(token, g.cliKey) {
		return nil
	}
	rules := g.rules.Load()
	right := equal(token, rules.Token)
	if wait := g.failures.attempt(sender(r, rules.Proxies), right); wait > 0 || !right {
		return &Refusal{RetryAfter: wait}
	}
	return nil
}

// StillValid reports whether a token that once logged in would now.
func (g *Guard) StillValid(token string) bool {
	return equal(token, g.cliKey) || equal(token, g.rules.Load().Token)
}

func equal(a, b string) bool {
	sumA, sumB := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(sumA[:], sumB[:]) == 1
}

// Bearer returns the token in a request's Authorization header.
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// Sender is the address that a request is from.
func (g *Guard) Sender(r *http.Request) netip.Addr { return sender(r, g.rules.Load().Proxies) }

// sender walks back through the named proxies to the first address that is not one.
func sender(r *http.Request, proxies []netip.Prefix) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	addr := peer.Addr().Unmap().WithZone("")
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		forwarded, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !slices.ContainsFunc(proxies, func(proxy netip.Prefix) bool { return proxy.Contains(addr) }) {
			break
		}
		addr = forwarded.Unmap().WithZone("")
	}
	return addr
}
