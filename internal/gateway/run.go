package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"

	"github.com/chela-gateway/chela/internal/api/wire"
	"github.com/chela-gateway/chela/internal/footprint"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/plugin"
)

var errRestart = errors.New("restart")

// Run serves until ctx ends or a client stops the gateway. It calls ready after each start.
func Run(ctx context.Context, options Options, ready func(Status)) error {
	if err := options.Home.Create(); err != nil {
		return err
	}
	lock, err := claim(ctx, options.Home)
	if err != nil {
		return err
	}
	defer lock.Close()
	for err = errRestart; errors.Is(err, errRestart); {
		err = serve(ctx, &options, ready)
	}
	if taken, ok := errors.AsType[portError](err); ok {
		return taken
	}
	return err
}

func serve(ctx context.Context, options *Options, ready func(Status)) (err error) {
	g, err := open(*options, true)
	if err != nil {
		return err
	}
	if options.Port != nil {
		options.Port = new(int(g.port.address().Port())) // "Any free port" stays the same over a restart.
	}
	ctx, cancel := context.WithCancel(ctx)
	var starting sync.WaitGroup
	starting.Go(func() {
		if g.host.Settle(ctx); ctx.Err() == nil {
			_ = g.host.Emit(ctx, &plugin.Event{Name: plugin.GatewayStart}) // Observers cannot fail.
			status := g.status(ctx)
			status.SignInLink = g.signInLink()
			ready(status)
			footprint.EndStart()
		}
	})
	select {
	case <-ctx.Done():
	case err = <-g.stop:
	}
	cancel()
	starting.Wait()

	reason := "gateway stopping"
	if errors.Is(err, errRestart) {
		reason = "gateway restarting"
	}
	g.log.Info(reason)
	withdrawContact(options.Home)
	_ = g.host.Emit(ctx, &plugin.Event{Name: plugin.GatewayStop, Text: reason})
	if closeErr := g.close(reason); closeErr != nil {
		return closeErr
	}
	return err
}

// Connect returns how to dial the running gateway. If none runs, it opens one
// inside this process with no port, so that a command takes the same path either way.
func Connect(ctx context.Context, options Options) (dialer wire.Dialer, done func() error, err error) {
	dialer, g, err := reach(ctx, options)
	if err != nil {
		return dialer, nil, err
	}
	if g == nil {
		return dialer, func() error { return nil }, nil
	}
	return dialer, func() error {
		defer g.automation.handOver(ctx, options)
		return g.close("the command is over")
	}, nil
}

// reach also returns the gateway, if it had to open one.
func reach(ctx context.Context, options Options) (dialer wire.Dialer, g *gateway, err error) {
	contact, err := Find(ctx, options.Home)
	if err != nil {
		return dialer, nil, err
	}
	if contact != nil && options.ConfigFile != "" && home.RealPath(options.ConfigFile) != home.RealPath(contact.ConfigFile) {
		return dialer, nil, fmt.Errorf("the running gateway uses %s, not %s; drop --config, or stop it with `chela gateway stop`", contact.ConfigFile, options.ConfigFile)
	}
	if contact != nil {
		return contact.Dialer(), nil, nil
	}
	if g, err = open(options, false); err != nil {
		return dialer, nil, err
	}
	pipes := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	go func() { _ = g.server.Serve(pipes) }() // It ends when the gateway closes.
	dialer = wire.Dialer{URL: "ws://localhost", Token: g.cliKey, Transport: &http.Transport{DialContext: pipes.dial}}
	return dialer, g, nil
}

// Dialer logs in as the CLI.
func (c Contact) Dialer() wire.Dialer { return wire.Dialer{URL: "ws://" + c.Address, Token: c.Key} }

// A pipeListener accepts connections that never leave the process.
type pipeListener struct {
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (*pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "in-process"} }
