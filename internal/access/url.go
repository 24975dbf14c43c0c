package access

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"
)

// ParseURL reads a gateway's address as http:// or https://, and returns nil for none.
func ParseURL(written string) (*url.URL, error) {
	if written = strings.TrimSpace(written); written == "" {
		return nil, nil
	}
	schemes := map[string]string{"http": "http", "ws": "http", "https": "https", "wss": "https"}
	address, err := url.Parse(written)
	if err != nil || schemes[address.Scheme] == "" || address.Hostname() == "" || address.User != nil {
		return nil, fmt.Errorf("%.200q is not an address such as https://chela.example.com", written)
	}
	scheme := schemes[address.Scheme]
	host := strings.TrimSuffix(strings.ToLower(address.Host), map[string]string{"http": ":80", "https": ":443"}[scheme])
	return &url.URL{Scheme: scheme, Host: host, Path: strings.TrimRight(address.Path, "/")}, nil
}

// IsLoopback takes a host's name or address.
func IsLoopback(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return addr.IsLoopback() || host == "localhost"
}
