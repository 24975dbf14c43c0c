package main

import (
	"crypto/tls"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chela-gateway/chela/internal/access"
)

func TestOwnersCertificateIsServedAndRenewedBesideThePlainCLI(t *testing.T) {
	s := newSite(t)
	issue := func(age time.Duration) (fingerprint string) {
		file := s.path("issued.pem")
		made, err := (&access.Certificate{CertFile: file, KeyFile: file, SelfSigned: true}).Get()
		must(t, err)
		must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-age)))
		must(t, os.Rename(file, s.path("state/own.pem")))
		return access.Fingerprint(made.Certificate[0])
	}
	s.configure(`gateway: {tls: {certPath: "own.pem"}}`)
	mentions(t, s.fail("gateway", "--port", "0"), "both certPath and keyPath")
	s.configure(`gateway: {tls: {certPath: "own.pem", keyPath: "own.pem"}, allowedHosts: ["chela.test"]}`)
	mentions(t, s.fail("gateway", "--port", "0"), "gateway.tls", "own.pem")

	first := issue(time.Hour)
	g := s.serve()
	serves := func(fingerprint string) {
		conn, err := tls.Dial("tcp", strings.TrimPrefix(g.url, "http://"), access.Pinned(fingerprint))
		must(t, err)
		conn.Close()
	}
	serves(first)
	s.json("nodes", "pair").want(fmt.Sprintf(`{url: "~^wss://127.0.0.1:", tlsFingerprint: %q}`, first))
	s.json("nodes", "pair", "--url", "HTTPS://Chela.test:443/").want(`{url: "wss://chela.test", page: "~^https://chela.test/node/#", tlsFingerprint: null}`)
	mentions(t, s.fail("nodes", "pair", "--url", "https://other.test"), "gateway.allowedHosts")
	serves(issue(0))

	s.reconfigure(g, `gateway: {publicUrl: "https://proxy.test/chela"}`)
	s.json("nodes", "pair").want(`{url: "wss://proxy.test/chela", tlsFingerprint: null, warning: null}`)
	g.request("GET /node/", "", "Host: proxy.test", "Authorization: ").status(200)
}
