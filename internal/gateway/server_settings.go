package gateway

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"strings"

	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/api/httpapi"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	// A token of fewer characters is refused where other machines can try it, and one under soundToken is warned of.
	shortestToken = 16
	soundToken    = 24
)

type serverSettings struct {
	httpapi.Settings
	Mode string `json:"mode"`
	Port *int   `json:"port"`
	Bind string `json:"bind"`
	Auth struct {
		Mode  string `json:"mode"`
		Token string `json:"token"`
	} `json:"auth"`
	TLS            tlsSettings  `json:"tls"`
	PublicURL      string       `json:"publicUrl"`
	Nodes          nodeSettings `json:"nodes"`
	AllowedHosts   []string     `json:"allowedHosts"`
	TrustedProxies []string     `json:"trustedProxies"`
	ControlUI      struct {
		AllowedOrigins []string `json:"allowedOrigins"`
	} `json:"controlUi"`
}

func (s serverSettings) address(override *int) (netip.AddrPort, error) {
	port := *cmp.Or(override, s.Port, new(defaultPort))
	if port < 0 || port > 65535 {
		return netip.AddrPort{}, fmt.Errorf("gateway.port is %d, but must be from 1 to 65535, or 0 for any free one", port)
	}
	named := map[string]string{"": "127.0.0.1", "loopback": "127.0.0.1", "localhost": "127.0.0.1", "lan": "0.0.0.0"}
	bind := strings.ToLower(strings.TrimSpace(s.Bind))
	addr, err := netip.ParseAddr(cmp.Or(named[bind], bind))
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf(`gateway.bind is %q, but must be "loopback", "lan" or an IP address`, s.Bind)
	}
	return netip.AddrPortFrom(addr, uint16(port)), nil
}

func (g *gateway) accessRules(loaded config.Loaded[Settings]) (*access.Rules, error) {
	s := loaded.Settings.Gateway
	if !strings.EqualFold(cmp.Or(s.Auth.Mode, "token"), "token") {
		return nil, fmt.Errorf(`gateway.auth.mode is %q, but Chela always needs a token; set it to "token"`, s.Auth.Mode)
	}
	proxies, err := access.ParseProxies(s.TrustedProxies)
	if err != nil {
		return nil, fmt.Errorf("gateway.trustedProxies: %w", err)
	}
	rules := &access.Rules{Hosts: s.AllowedHosts, Origins: s.ControlUI.AllowedOrigins, Proxies: proxies}
	if g.port == nil {
		return rules, nil // Nothing but the CLI can connect.
	}
	if err := loaded.Unset.Under("gateway"); err != nil {
		return nil, err
	}
	if rules.Token, rules.TokenSource = strings.TrimSpace(s.Auth.Token), "gateway.auth.token in the config"; rules.Token != "" {
		return rules, nil
	}
	if rules.Token, rules.TokenSource = strings.TrimSpace(os.Getenv(tokenVariable)), "$"+tokenVariable; rules.Token != "" {
		return rules, nil
	}
	rules.TokenSource = g.options.Home.Token()
	rules.Token, err = storedToken(g.options.Home)
	return rules, err
}

// checkToken also counts as reachable a loopback port that has a proxy in front.
func (s serverSettings) checkToken(rules *access.Rules, bind netip.Addr) (warnings []string, err error) {
	const cure = "take it out to have one generated, or use what `openssl rand -hex 32` prints"
	reachable := !bind.IsLoopback() || s.PublicURL != "" || len(s.TrustedProxies) > 0
	switch length := len(rules.Token); {
	case length == 0 || length >= soundToken:
		return nil, nil
	case length < shortestToken && reachable:
		return nil, fmt.Errorf("the token of %s has under %d characters, and other machines could guess it; %s", rules.TokenSource, shortestToken, cure)
	}
	return []string{fmt.Sprintf("the token of %s has under %d characters, and may be guessed; %s", rules.TokenSource, soundToken, cure)}, nil
}

// storedToken makes the token on first use.
func storedToken(state home.Dir) (string, error) {
	data, err := text.ReadFile(state.Token())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if token := strings.TrimSpace(string(data)); token != "" {
		return token, nil
	}
	token := rand.Text() + rand.Text()
	return token, home.WriteFile(state.Token(), []byte(token+"\n"))
}
