package sandbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/chela-gateway/chela/internal/egress"
)

// connectTimeout bounds how long a program waits in connect, which always blocks here.
const connectTimeout = 10 * time.Second

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// A network is a program's own loopback, and its way out through the gateway's proxy.
type network struct {
	// own is where the program's listeners really are. Without a namespace it is an
	// address of their own, so that none can pose as one of the host's local services.
	own   netip.Addr
	proxy netip.AddrPort // not valid if there is no way out
	// unixPrefix starts the abstract names of the program's Unix sockets.
	unixPrefix string
	files      *layout
}

func (p *program) prepareNetwork(files *layout) (*network, error) {
	n := &network{own: randomLoopback(), unixPrefix: "@chela/" + rand.Text() + "/", files: files}
	if p.Mode == Namespaces {
		n.own = loopback
		if err := RaiseLoopback(); err != nil {
			return nil, fmt.Errorf("bring up the sandbox's loopback: %w", err)
		}
	}
	for i, port := range p.Listen {
		listener, err := tcpListener(os.NewFile(uintptr(firstListenerFD+i), "listener"))
		if err != nil {
			return nil, err
		}
		go n.relayInbound(&cappedListener{Listener: listener}, uint16(port))
	}
	if p.Proxy {
		return n, p.offerProxy(n)
	}
	return n, nil
}

// offerProxy opens the listener that the gateway will serve, and tells the program of it.
func (p *program) offerProxy(n *network) error {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: randomLoopback().AsSlice()})
	if err != nil {
		return err
	}
	defer listener.Close()
	n.proxy = netip.MustParseAddrPort(listener.Addr().String())
	for name, value := range map[string]string{
		"HTTP_PROXY":  "http://" + n.proxy.String(),
		"HTTPS_PROXY": "http://" + n.proxy.String(),
		// Only the supervisor can tell the program's own loopback from the host's.
		"NO_PROXY": "localhost,127.0.0.1,0.0.0.0," + n.own.String(),
	} {
		p.setenv(name, value)
		p.setenv(strings.ToLower(name), value)
	}
	p.setenv("NODE_USE_ENV_PROXY", "1")
	p.proxy, err = listener.File()
	return err
}

// RaiseLoopback brings up the one interface of a new network namespace.
func RaiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// randomLoopback is one of 16 million, clear of 127.0.x.x, where hosts have services, and of the broadcast address.
func randomLoopback() netip.Addr {
	var b [3]byte
	_, _ = rand.Read(b[:])
	return netip.AddrFrom4([4]byte{127, 1 + b[0]%254, b[1], b[2]})
}

// isLocal reports whether a program means this machine by an address.
func isLocal(addr netip.Addr) bool { return addr.IsLoopback() || addr.IsUnspecified() }

// dial connects for the program: to a listener of its own if it has one there, or else through the proxy.
func (n *network) dial(target netip.AddrPort) (*net.TCPConn, error) {
	if target == n.proxy {
		return dialExactly(target)
	}
	if isLocal(target.Addr()) {
		conn, err := dialExactly(netip.AddrPortFrom(n.own, target.Port()))
		if err == nil || !n.proxy.IsValid() {
			return conn, err
		}
		if target.Addr() == n.own || target.Addr().IsUnspecified() {
			target = netip.AddrPortFrom(loopback, target.Port())
		}
	}
	if !n.proxy.IsValid() {
		return nil, unix.ENETUNREACH
	}
	conn, err := dialExactly(n.proxy)
	if err != nil {
		return nil, err
	}
	if err := openTunnel(conn, target); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// dialExactly reaches only a listener that is bound to this very address. A host
// service that listens on all addresses would answer there too, so the port is held
// on another address meanwhile, which the kernel allows only while there is no such service.
func dialExactly(target netip.AddrPort) (*net.TCPConn, error) {
	hold, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(hold)
	if unix.Bind(hold, &unix.SockaddrInet4{Addr: randomLoopback().As4(), Port: int(target.Port())}) != nil {
		return nil, unix.ECONNREFUSED
	}
	dialer := net.Dialer{Timeout: connectTimeout, KeepAlive: -1}
	return dialer.DialTCP(context.Background(), "tcp4", netip.AddrPort{}, target)
}

// openTunnel asks the proxy for a target, and leaves conn at the first byte that comes from there.
func openTunnel(conn *net.TCPConn, target netip.AddrPort) error {
	_ = conn.SetDeadline(time.Now().Add(connectTimeout))
	if _, err := fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", target); err != nil {
		return err
	}
	var head []byte
	for next := make([]byte, 1); !bytes.HasSuffix(head, []byte("\r\n\r\n")); head = append(head, next[0]) {
		if _, err := conn.Read(next); err != nil {
			return err
		}
	}
	switch {
	case bytes.HasPrefix(head, []byte("HTTP/1.1 200")):
		return nil
	case bytes.HasPrefix(head, []byte("HTTP/1.1 403")) && !isLocal(target.Addr()):
		return unix.EACCES
	default: // On loopback, a program that waits for its own server expects to be refused.
		return unix.ECONNREFUSED
	}
}

// relayInbound passes the host's connections on to a port of the program.
func (n *network) relayInbound(listener net.Listener, port uint16) {
	for {
		outside, err := listener.Accept()
		if err != nil { // Out of descriptors, for now.
			time.Sleep(watchInterval)
			continue
		}
		go func() {
			defer outside.Close()
			if inside, err := dialExactly(netip.AddrPortFrom(n.own, port)); err == nil {
				egress.Relay(context.Background(), outside, inside)
			}
		}()
	}
}
