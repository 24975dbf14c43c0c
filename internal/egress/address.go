package egress

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// Ranges are parsed on first use, because every child process pays for init.
var (
	// specialRanges are not the public internet, after IANA's special-purpose
	// registries. IPv6 outside 2000::/3 is special as a whole.
	specialRanges = ranges(
		"0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", // this host and this link
		"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", // private and carrier NAT
		"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20", // documentation
		"192.0.0.0/24", "198.18.0.0/15", "2001::/23", // protocols, benchmarks and Teredo
		"192.88.99.0/24", "2002::/16", // 6to4
		"224.0.0.0/3",                  // multicast, reserved and broadcast
		"::/3", "4000::/2", "8000::/1", // among them NAT64, unique local, link-local and multicast
	)

	// metadataRanges are where clouds hand out a machine's credentials.
	metadataRanges = ranges(
		"169.254.0.0/16", "fe80::/10", // link-local
		"64:ff9b::a9fe:0/112", "2002:a9fe::/32", // the same through NAT64 and 6to4
		"fd00:ec2::/32", "fd20:ce::254/128", // AWS and Google over IPv6
		"100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32", // Alibaba, Azure and Oracle
	)

	metadataNames = []string{"metadata", "metadata.google.internal", "metadata.goog", "instance-data"}

	localSuffixes = []string{
		".localhost", ".localdomain", ".local", ".lan", ".internal", ".intranet", ".home", ".home.arpa", ".corp", ".private",
	}

	// controlPorts belong to services that tend to obey whoever reaches them.
	controlPorts = []uint16{
		22, 23, 3389, 5900, 6000, // logins and screens
		2375, 2376, 2377, 2379, 2380, 6443, 10250, 10255, // Docker, etcd and Kubernetes
		2019, 4646, 8200, 8500, // Caddy, Nomad, Vault and Consul
		2345, 4444, 5005, 5037, 5858, 9222, 9229, 9230, 9515, // debuggers and browser drivers
		1433, 1521, 3306, 5432, 5984, 6379, 6432, 9042, 9200, 11211, 26257, 27017, // databases
	}
)

// endpoint is a host and port in one spelling, so that equal ones compare equal.
type endpoint struct {
	host string     // "localhost" for 127.0.0.1 and ::1 too
	addr netip.Addr // valid when the host was written as an address
	port uint16
}

const localhost = "localhost"

var loopbackV4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})

func parseEndpoint(hostPort string) (endpoint, error) {
	host, digits, err := net.SplitHostPort(hostPort)
	if err != nil {
		return endpoint{}, err
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port == 0 || host == "" {
		return endpoint{}, fmt.Errorf("address %q: want a host and a port from 1 to 65535", hostPort)
	}
	return newEndpoint(host, uint16(port)), nil
}

func newEndpoint(host string, port uint16) endpoint {
	host = strings.TrimSuffix(host, ".")
	if addr, err := netip.ParseAddr(host); err == nil {
		return addressEndpoint(addr.Unmap(), port)
	}
	return endpoint{host: strings.ToLower(host), port: port}
}

func addressEndpoint(addr netip.Addr, port uint16) endpoint {
	if addr == loopbackV4 || addr == netip.IPv6Loopback() {
		return endpoint{localhost, addr, port}
	}
	return endpoint{addr.String(), addr, port}
}

func (e endpoint) String() string {
	return net.JoinHostPort(e.host, strconv.Itoa(int(e.port)))
}

// Canonical spells a "HOST:PORT" as a [Denial] does, so that one service has one grant.
func Canonical(hostPort string) (string, bool) {
	e, err := parseEndpoint(hostPort)
	isName := e.host != "" && !strings.HasSuffix(e.host, ".") && !strings.ContainsFunc(e.host, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	})
	return e.String(), err == nil && (isName || e.addr.IsValid())
}

// IsLocal reports whether a host is off the public internet, by its spelling alone.
func IsLocal(host string) bool {
	e := newEndpoint(strings.Trim(host, "[]"), 0)
	if e.addr.IsValid() {
		return isSpecial(e.addr)
	}
	dot := strings.LastIndexByte(e.host, '.')
	if dot < 0 || dot == len(e.host)-1 {
		return true
	}
	// No top-level domain starts with a digit: this is an address in disguise, like 0x7f.1.
	if first := e.host[dot+1]; '0' <= first && first <= '9' {
		return true
	}
	return slices.ContainsFunc(localSuffixes, func(suffix string) bool { return strings.HasSuffix("."+e.host, suffix) })
}

// NeedsNaming reports whether only the owner may grant a "HOST:PORT": it is
// link-local, a cloud's metadata service or a control port, or it is malformed.
func NeedsNaming(hostPort string) bool {
	e, err := parseEndpoint(hostPort)
	return err != nil || e.needsNaming()
}

func (e endpoint) needsNaming() bool {
	return slices.Contains(controlPorts, e.port) || isReserved(e.port) || slices.Contains(metadataNames, e.host) || isMetadata(e.addr)
}

func isSpecial(addr netip.Addr) bool {
	return addr.Zone() != "" || within(specialRanges(), addr) || isMetadata(addr)
}

func isMetadata(addr netip.Addr) bool { return within(metadataRanges(), addr) }

func within(prefixes []netip.Prefix, addr netip.Addr) bool {
	addr = addr.WithZone("") // No prefix contains an address with a zone.
	return slices.ContainsFunc(prefixes, func(prefix netip.Prefix) bool { return prefix.Contains(addr) })
}

func ranges(cidrs ...string) func() []netip.Prefix {
	return sync.OnceValue(func() []netip.Prefix {
		prefixes := make([]netip.Prefix, len(cidrs))
		for i, cidr := range cidrs {
			prefixes[i] = netip.MustParsePrefix(cidr)
		}
		return prefixes
	})
}

// interfaceAddrs is replaced in tests.
var interfaceAddrs = net.InterfaceAddrs

// ownRanges lists this machine's addresses, which may look public. For IPv6
// it lists their whole subnets, because a home network's devices have global addresses.
func ownRanges() ([]netip.Prefix, error) {
	addrs, err := interfaceAddrs()
	if err != nil {
		return nil, fmt.Errorf("list this machine's addresses: %w", err)
	}
	var own []netip.Prefix
	for _, addr := range addrs {
		prefix, err := netip.ParsePrefix(addr.String())
		if err != nil {
			continue
		}
		bits := min(prefix.Bits(), 64)
		if prefix.Addr().Is4() {
			bits = 32
		}
		own = append(own, netip.PrefixFrom(prefix.Addr(), bits))
	}
	return own, nil
}
