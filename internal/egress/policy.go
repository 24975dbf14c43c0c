package egress

import (
	"net/netip"
	"slices"
)

// Policy says where connections may go. The zero value allows none.
type Policy struct {
	// Unlimited allows every address, for a plugin that has no sandbox.
	Unlimited bool
	// Public allows public internet addresses.
	Public bool
	// Services were each granted by the owner. One is a "HOST:PORT", by name or
	// address, where localhost, 127.0.0.1 and ::1 mean the same. Or it is a CIDR
	// range, which opens every port but no link-local or metadata address.
	Services []string
	// Inferred are "HOST:PORT"s that a plugin's own code named. They open nothing
	// that [NeedsNaming], whatever a name resolves to.
	Inferred []string
}

// mayResolve reports whether any answer could be allowed. If none could, the
// lookup is not made, since a query alone carries data out.
func (p Policy) mayResolve(asked endpoint) bool {
	return p.Unlimited || p.Public || len(p.ranges()) > 0 || lists(p.Services, asked) || p.infers(asked)
}

// grants reports whether a service or range covers an address that asked resolved to.
func (p Policy) grants(asked endpoint, addr netip.Addr) bool {
	resolved := addressEndpoint(addr, asked.port)
	switch {
	case p.Unlimited, lists(p.Services, asked), lists(p.Services, resolved):
		return true
	case isMetadata(addr), isReserved(asked.port):
		return false
	default:
		return within(p.ranges(), addr) || p.infers(asked) || p.infers(resolved)
	}
}

func (p Policy) infers(e endpoint) bool { return !e.needsNaming() && lists(p.Inferred, e) }

func (p Policy) ranges() []netip.Prefix {
	var prefixes []netip.Prefix
	for _, service := range p.Services {
		if prefix, err := netip.ParsePrefix(service); err == nil {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

func lists(services []string, e endpoint) bool {
	return slices.ContainsFunc(services, func(service string) bool {
		listed, err := parseEndpoint(service)
		return err == nil && listed.host == e.host && listed.port == e.port
	})
}
