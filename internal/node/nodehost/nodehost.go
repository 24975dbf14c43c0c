// Package nodehost is the headless node: it connects this machine to a gateway, and does what its own allow list lets the gateway ask.
package nodehost

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/api/wire"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/pause"
	"github.com/chela-gateway/chela/plugin"
)

const (
	dialTimeout = 20 * time.Second
	firstRetry  = 200 * time.Millisecond
	lastRetry   = 15 * time.Second
	// approvalRetry keeps the wait short once the owner has approved.
	approvalRetry = 2 * time.Second
)

// Options are what a node is started with. Where the gateway is, is remembered.
type Options struct {
	Home                   home.Dir
	URL, Code, Fingerprint string
	Name                   string
	Allow                  []string
	// Browser is the command that starts Chromium, if it is not to be looked for.
	Browser string
	Log     *slog.Logger
}

// Run serves until ctx ends, or the gateway refuses the node for good.
func Run(ctx context.Context, options Options) error {
	allowed, err := parseAllowList(options.Allow, options.Home)
	if err != nil {
		return err
	}
	state, err := openState(options.Home)
	if err != nil {
		return err
	}
	defer state.close()
	gateway, secret, err := state.locate(options)
	if err != nil {
		return err
	}
	machine := newMachine(allowed, options, state)
	defer machine.close()
	ctx, stop := context.WithCancel(ctx)
	calls := newCalls(ctx, machine.commands, state, options.Log)
	defer calls.working.Wait()
	defer stop()

	hostname, _ := os.Hostname()
	session := session{state: state, gateway: gateway, calls: calls, log: options.Log, login: wire.NodeLogin{
		Key: state.key, Name: cmp.Or(options.Name, gateway.Name, hostname), Platform: runtime.GOOS, Code: secret, Token: gateway.Token,
		Caps: append(machine.caps(), node.CapRedelivery), Commands: slices.Sorted(maps.Keys(machine.commands)), Permissions: machine.permitted,
	}}
	options.Log.Info("starting", "name", session.login.Name, "gateway", gateway.URL, "allowed", allowed)
	return session.keepConnected(ctx)
}

// A session is the node's tie to its gateway, over any number of connections.
type session struct {
	state   *state
	gateway gateway
	login   wire.NodeLogin
	calls   *calls
	log     *slog.Logger
}

func (s *session) keepConnected(ctx context.Context) error {
	var said string
	for wait := firstRetry; ; wait = min(2*wait, lastRetry) {
		began := time.Now()
		connected, err := s.connect(ctx)
		switch refusal := refusalCode(err); {
		case ctx.Err() != nil:
			return nil
		case refusal == node.BadCode || refusal == node.BadToken || connected && err != nil:
			return err
		case refusal == node.PairingRequired:
			wait = min(wait, approvalRetry)
		case connected:
			if err, said = errors.New("the connection was lost"), ""; time.Since(began) > wait {
				wait = firstRetry
			}
		}
		if err.Error() != said {
			said = err.Error()
			s.log.Warn(said + "; trying again")
		}
		if pause.For(ctx, wait/2+rand.N(wait/2)) != nil { //nolint:gosec // It only spreads out the nodes of a gateway that restarts.
			return nil
		}
	}
}

func refusalCode(err error) string {
	refusal, ok := errors.AsType[*plugin.MethodError](err)
	if !ok {
		return ""
	}
	details, _ := refusal.Details.(map[string]any)
	code, _ := details["code"].(string)
	return code
}

// connect returns when the connection has ended.
func (s *session) connect(ctx context.Context) (connected bool, err error) {
	line := &line{open: make(chan struct{})}
	var hangUp context.CancelFunc
	line.ctx, hangUp = context.WithCancel(ctx)
	defer hangUp()
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	line.client, err = wire.Dialer{
		URL: s.gateway.URL, Node: &s.login, Transport: &http.Transport{TLSClientConfig: access.Pinned(s.gateway.Fingerprint), DisableKeepAlives: true},
		OnEvent: func(name string, payload json.RawMessage) { s.calls.hear(line, name, payload) },
	}.Dial(dialing)
	if err != nil {
		return false, err
	}
	defer line.client.Close()
	s.login.Code, s.login.Token = "", cmp.Or(line.client.DeviceToken, s.login.Token)
	s.gateway.Token, s.gateway.Name = s.login.Token, s.login.Name
	if err := s.state.remember(s.gateway); err != nil {
		return true, fmt.Errorf("keep the pairing: %w", err)
	}
	close(line.open)
	s.log.Info("connected")
	select {
	case <-ctx.Done():
	case <-line.client.Gone():
	}
	return true, nil
}

// A line is one connection. Calls may come on it before it is open.
type line struct {
	ctx    context.Context
	open   chan struct{}
	client *wire.Client
}

func (l *line) send(result node.Result) error {
	select {
	case <-l.open:
	case <-l.ctx.Done():
		return l.ctx.Err()
	}
	_, err := l.client.Call(l.ctx, node.ResultMethod, result)
	return err
}
