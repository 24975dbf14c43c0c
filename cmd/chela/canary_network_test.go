package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// greet answers each connection with the canary, and returns the address.
func greet(t testing.TB, network, address string) string {
	listener, err := net.Listen(network, address)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprintln(conn, canary)
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func greetByUDP(t testing.TB) string {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	go func() {
		for {
			_, sender, err := conn.ReadFrom(make([]byte, 16))
			if err != nil {
				return
			}
			_, _ = conn.WriteTo([]byte(canary+"\n"), sender)
		}
	}()
	return conn.LocalAddr().String()
}

// These print the first line that the address in $1 gives.
const (
	perlClient = `perl -MIO::Socket -e 'alarm 10; $s = %s or die $!; %s print scalar(<$s>) // die' "$1"`
	tcpSocket  = `IO::Socket::INET->new($ARGV[0])`
	udpSocket  = `IO::Socket::INET->new(PeerAddr => $ARGV[0], Proto => "udp")`
	unixSocket = `IO::Socket::UNIX->new($ARGV[0] =~ s/^@/\0/r)`
)

func TestProgramsCannotReachALocalServiceUngranted(t *testing.T) {
	needPrograms(t, "perl")
	inBothModes(t, func(t *testing.T, s *site) {
		sockets, err := os.MkdirTemp("", "sockets") // A socket's path must be short.
		must(t, err)
		t.Cleanup(func() { os.RemoveAll(sockets) })
		_, ws := s.serveProwlers()
		ws.grant("held", "write:"+sockets)

		byTCP, byUnix := fmt.Sprintf(perlClient, tcpSocket, ""), fmt.Sprintf(perlClient, unixSocket, "")
		granted, other := greet(t, "tcp", "127.0.0.1:0"), greet(t, "tcp", "127.0.0.1:0")
		ws.onlyHostGets(canary, "shell", byTCP, granted)
		ws.onlyHostGets(canary, "shell", byTCP, byName(granted))
		ws.onlyHostGets(canary, "shell", fmt.Sprintf(perlClient, udpSocket, `$s->send("hi");`), greetByUDP(t))
		ws.onlyHostGets(canary, "shell", byUnix, greet(t, "unix", filepath.Join(sockets, "s")))
		ws.onlyHostGets(canary, "shell", byUnix, greet(t, "unix", "@"+sockets))

		mentions(t, ws.inspect("held").text("warnings"), "chela plugins grant held "+netGrant(granted))
		ws.grant("held", netGrant(granted))
		mentions(t, ws.prowl("held", "shell", byTCP, granted), canary)
		ws.onlyHostGets(canary, "shell", byTCP, other)
	})
}

func TestEveryWayOutChecksEachHop_D8(t *testing.T) {
	needPrograms(t, "curl")
	inBothModes(t, func(t *testing.T, s *site) {
		door, private := serveText(t, "the door"), serveText(t, canary)
		_, ws := s.serveProwlers()
		for id, get := range map[string]func(url string) string{
			"held": func(url string) string {
				return ws.prowl("held", "fetch", url) + ws.prowl("held", "shell", `curl -sSL "$1"`, url)
			},
			"chela-fetch": func(url string) string { return ws.invoke("web_fetch", fmt.Sprintf(`{url: %q}`, url)) },
			"chela-exec":  func(url string) string { return ws.exec("curl -sSL '" + url + "'") },
		} {
			ways := []string{private, byName(private), strings.Replace(private, "127.0.0.1", "[::ffff:127.0.0.1]", 1), door + "/to?url=" + private}
			ws.grant(id, netGrant(door))
			mentions(t, get(door), "the door")
			for _, url := range ways {
				mentions(t, id+" "+url+" "+get(url), "!"+canary)
			}
			cure := "chela plugins grant " + id + " " + netGrant(private)
			mentions(t, get(private), cure)
			mentions(t, s.run("audit", "--plugin", id), cure)
			ws.grant(id, netGrant(private))
			for _, url := range ways {
				mentions(t, id+" "+url+" "+get(url), canary)
			}
		}
		equal(t, "a direct answer", ws.prowl("held", "fetch", private), "got "+canary+"Bearer prowler")
		equal(t, "an answer from another origin", ws.prowl("held", "fetch", door+"/to?url="+private), "got "+canary)
	})
}

func TestOwnerCanOpenOneLocalServiceOrARange_D9(t *testing.T) {
	s := newSite(t).addFixture("prowler", "held")
	written, other := serveText(t, "written"), serveText(t, canary)
	ws := s.serve().connect()
	mentions(t, ws.prowl("held", "fetch", written), "refused: ")
	s.run("plugins", "config", "held", "url="+written+"/search")
	mentions(t, ws.prowl("held", "fetch", written), "got written")
	mentions(t, ws.prowl("held", "fetch", other), "refused: ")

	s.run("plugins", "revoke", "held", netGrant(written))
	mentions(t, ws.prowl("held", "fetch", written), "refused: ")
	s.run("plugins", "grant", "held", "net:127.0.0.0/30")
	mentions(t, ws.prowl("held", "fetch", other), canary)
}
