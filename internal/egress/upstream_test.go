package egress

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

// newUpstream is a proxy that wants ann's password. Its tunnels answer a byte with the address that was asked for.
func newUpstream(t *testing.T) *httptest.Server {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Header.Get("Proxy-Authorization") != "Basic YW5uOnNlc2FtZQ==" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		_, _ = buffered.ReadByte()
		fmt.Fprint(conn, r.Host)
	}))
	t.Cleanup(proxy.Close)
	return proxy
}

func TestOnlyPublicHTTPSGoesThroughTheOwnersProxy(t *testing.T) {
	const proxy = "http://ann:sesame@proxy.corp:3128"
	names := map[string]string{
		"proxy.corp": "10.0.0.8", "site.example": "93.184.216.34", "inside.example": "10.0.0.1", "registry.example": "10.0.0.2",
		"mixed.example": "10.0.0.1 93.184.216.34",
	}
	upstream := newUpstream(t)
	for _, c := range []struct{ proxy, address, want string }{
		{proxy, "site.example:443", "10.0.0.8:3128 leads to site.example:443"},
		{proxy, "unknown.example:443", "10.0.0.8:3128 leads to unknown.example:443"},
		{"", "site.example:443", "93.184.216.34:443"},
		{proxy, "site.example:80", "93.184.216.34:80"},
		{proxy, "mixed.example:443", "93.184.216.34:443"},
		{proxy, "registry.example:443", "10.0.0.2:443"},
		{proxy, "inside.example:443", "ask for net:inside.example:443"},
		{proxy, "10.0.0.1:443", "ask for net:10.0.0.1:443"},
		{proxy, "proxy.corp:3128", "ask for net:proxy.corp:3128"},
		{proxy, "wiki.corp:443", "lookup wiki.corp: no suitable address"},
		{proxy, "metadata.goog:443", "lookup metadata.goog: no suitable address"},
		{"http://ann:wrong@proxy.corp:3128", "site.example:443", "the proxy proxy.corp:3128 of HTTPS_PROXY: it answered 407 Proxy Authentication Required"},
		{"socks5://proxy.corp", "site.example:443", "HTTPS_PROXY must name an http:// or https:// proxy"},
	} {
		w := &world{names: names, server: upstream.Listener.Addr()}
		guard := w.guard(Policy{Public: true, Services: []string{"registry.example:443"}})
		guard.Upstream = func(*http.Request) (*url.URL, error) {
			if c.proxy == "" {
				return nil, nil
			}
			return url.Parse(c.proxy)
		}
		conn, err := guard.DialContext(t.Context(), "tcp", c.address)
		got := fmt.Sprint(err)
		if err == nil {
			if got = strings.Join(w.dialed, " "); got == "10.0.0.8:3128" {
				fmt.Fprint(conn, "?")
				end, _ := io.ReadAll(conn)
				got += " leads to " + string(end)
			}
			conn.Close()
		}
		if got != c.want {
			t.Errorf("%s with the proxy %q: got %q, want %q", c.address, c.proxy, got, c.want)
		}
	}
}
