package egress

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
)

// website makes a world where site.example is public and served by handler.
func website(t *testing.T, handler http.HandlerFunc) (*world, *Guard) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	w := &world{names: map[string]string{"site.example": "93.184.216.34"}, server: server.Listener.Addr()}
	return w, w.guard(Policy{Public: true})
}

func serveProxy(t *testing.T, guard *Guard) *httptest.Server {
	proxy := httptest.NewServer(guard.Proxy())
	t.Cleanup(proxy.Close)
	return proxy
}

func get(transport http.RoundTripper, address string) (string, error) {
	response, err := (&http.Client{Transport: transport}).Get(address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(body))), err
}

func TestRedirectIsCheckedOnEachHop_D8(t *testing.T) {
	w, guard := website(t, http.RedirectHandler("http://10.0.0.1/admin", http.StatusFound).ServeHTTP)
	if _, err := get(guard.Transport(), "http://site.example/"); !errors.Is(err, ErrDenied) {
		t.Errorf("got %v, want a denial", err)
	}
	if want := []string{"93.184.216.34:80"}; !slices.Equal(w.dialed, want) {
		t.Errorf("dialed %v, want %v", w.dialed, want)
	}
}

func TestTransportKeepsConnectionsAndIgnoresProxyVariables(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://10.0.0.1:3128")
	w, guard := website(t, func(http.ResponseWriter, *http.Request) {})
	for range 3 {
		if _, err := get(guard.Transport(), "http://site.example/"); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"93.184.216.34:80"}; !slices.Equal(w.dialed, want) {
		t.Errorf("dialed %v, want %v", w.dialed, want)
	}
}

func TestProxyServesPlainRequests_U4(t *testing.T) {
	_, guard := website(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Host, r.RequestURI, r.Header.Get("Proxy-Authorization"), r.Header.Get("X-Forwarded-For"))
	})
	proxy := serveProxy(t, guard)
	through := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", User: url.User("me"), Host: proxy.Listener.Addr().String()})}
	for address, want := range map[string]string{
		"http://site.example/a?b=1;c": "200 site.example/a?b=1;c",
		"http://10.0.0.1/":            "403 ask for net:10.0.0.1:80",
		"http://nowhere.example/":     "502 lookup nowhere.example: no suitable address",
	} {
		if got, err := get(through, address); got != want {
			t.Errorf("%s: got %q, %v; want %q", address, got, err, want)
		}
	}
	if got, err := get(proxy.Client().Transport, proxy.URL); !strings.HasPrefix(got, "400 ") {
		t.Errorf("a request for the proxy itself: got %q, %v", got, err)
	}
}

func TestProxyTunnels(t *testing.T) {
	_, guard := website(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") })
	proxy := serveProxy(t, guard)
	for target, want := range map[string][2]string{
		"site.example:80": {"HTTP/1.1 200", "hello"},
		"10.0.0.1:80":     {"HTTP/1.1 403", "ask for net:10.0.0.1:80\n"},
	} {
		conn, err := net.Dial("tcp", proxy.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		// The inner request comes before the proxy has answered.
		fmt.Fprintf(conn, "CONNECT %s HTTP/1.0\r\n\r\nGET / HTTP/1.0\r\n\r\n", target)
		reply, _ := io.ReadAll(conn)
		conn.Close()
		got := strings.Replace(string(reply), "HTTP/1.0", "HTTP/1.1", 1)
		if !strings.HasPrefix(got, want[0]) || !strings.HasSuffix(got, want[1]) {
			t.Errorf("%s: got %q, want %q", target, got, want)
		}
	}
}

func TestRelayCarriesAnAnswerAfterTheRequestHasEnded(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	pair := func() (net.Conn, net.Conn) {
		near, dialErr := net.Dial("tcp", listener.Addr().String())
		far, acceptErr := listener.Accept()
		if err := errors.Join(dialErr, acceptErr); err != nil {
			t.Fatal(err)
		}
		return near, far
	}
	client, a := pair()
	server, b := pair()
	defer client.Close()
	go Relay(t.Context(), a, b)

	fmt.Fprint(client, "ping")
	_ = client.(*net.TCPConn).CloseWrite()
	request, _ := io.ReadAll(server)
	fmt.Fprintf(server, "%s pong", request)
	server.Close()
	if answer, err := io.ReadAll(client); string(answer) != "ping pong" {
		t.Errorf("got %q, %v", answer, err)
	}
}

func TestProxyPassesOnABodyAfterItsAnswerHasBegun(t *testing.T) {
	_, guard := website(t, func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_, _ = control.EnableFullDuplex(), control.Flush()
		_, _ = io.Copy(w, r.Body)
	})
	proxy, _ := url.Parse(serveProxy(t, guard).URL)
	body, sending := io.Pipe()
	defer time.AfterFunc(10*time.Second, func() { sending.CloseWithError(errors.New("no answer began")) }).Stop()
	response, err := (&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}).Post("http://site.example/", "text/plain", body)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	fmt.Fprint(sending, "late")
	sending.Close()
	if echo, err := io.ReadAll(response.Body); string(echo) != "late" {
		t.Errorf("got %q, %v", echo, err)
	}
}
