package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	httpsPort = 443
	// proxiedLookup is short, as a network with a proxy often answers no question about outside names.
	proxiedLookup = 3 * time.Second
)

// upstreamFor gives the proxy for a connection, or nil if it is to be made and judged as any other.
// A proxy looks the name up anew, so it gets only the port on which a certificate vouches for the answer.
func (g *Guard) upstreamFor(ctx context.Context, asked endpoint) (*url.URL, error) {
	if g.Upstream == nil || !g.Policy.Public || asked.port != httpsPort || IsLocal(asked.host) || asked.needsNaming() {
		return nil, nil
	}
	proxy, err := g.Upstream(&http.Request{URL: &url.URL{Scheme: "https", Host: asked.String()}})
	if proxy == nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, proxiedLookup)
	defer cancel()
	addrs, _ := g.resolve(ctx, "tcp", asked) // A name that is unknown here is left to the proxy.
	if public, _, err := (&Guard{Policy: Policy{Public: true}}).check(asked, addrs); err != nil || len(public) < len(addrs) {
		return nil, err
	}
	return proxy, nil
}

// dialThrough asks a proxy for a tunnel. The proxy's own address is the owner's choice, and so is not checked.
func (g *Guard) dialThrough(ctx context.Context, proxy *url.URL, asked endpoint) (net.Conn, error) {
	port, known := map[string]string{"http": "80", "https": "443"}[proxy.Scheme]
	if !known {
		return nil, errors.New("HTTPS_PROXY must name an http:// or https:// proxy")
	}
	direct := &Guard{Policy: Policy{Unlimited: true}, Resolve: g.Resolve, Dial: g.Dial}
	conn, err := direct.DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), port)))
	if err == nil {
		if proxy.Scheme == "https" {
			conn = tls.Client(conn, &tls.Config{ServerName: proxy.Hostname()})
		}
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		if err = askForTunnel(conn, proxy.User, asked); err == nil {
			return conn, nil
		}
		conn.Close()
	}
	return nil, fmt.Errorf("the proxy %s of HTTPS_PROXY: %w", proxy.Host, cmp.Or(ctx.Err(), err))
}

func askForTunnel(conn net.Conn, user *url.Userinfo, asked endpoint) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: asked.String()}, Host: asked.String(), Header: http.Header{}}
	if password, _ := user.Password(); user != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// In TLS the client speaks first, so the buffer takes nothing of the tunnel's.
	answer, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxHeaderBytes)), request) //nolint:bodyclose // The body is the tunnel.
	if err == nil && answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("it answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	}
	return err
}
