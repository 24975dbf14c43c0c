package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/api/wire"
	"github.com/chela-gateway/chela/internal/usage"
)

const openConnections = 1000

// withNode measures on a gateway that `chela node start` has joined.
func (l *lab) withNode(measure func(g *gateway, dialer wire.Dialer, invoke func(*wire.Client) error) ([]float64, error)) ([]float64, error) {
	g, err := l.warmGateway(0)
	if err != nil {
		return nil, err
	}
	var pairing api.PairingCode
	if err := l.cli(g.state, &pairing, "nodes", "pair"); err != nil {
		return nil, err
	}
	node := l.command(g.state, "node", "start", "--name", "bench", "--code", pairing.Code)
	log, err := node.StderrPipe()
	if err := cmp.Or(err, node.Start()); err != nil {
		return nil, err
	}
	defer func() { _, _ = node.Process.Kill(), node.Wait() }()
	lines := bufio.NewScanner(log)
	for lines.Scan() {
		if strings.Contains(lines.Text(), "msg=connected") {
			break
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return measure(g, wire.Dialer{URL: pairing.URL, Token: l.token}, func(client *wire.Client) error {
		var invoked api.Invoked
		payload, err := client.Call(l.ctx, "node.invoke", api.InvokeParams{NodeID: "bench", Command: "system.which", Params: map[string]any{"bins": []string{}}})
		return cmp.Or(err, json.Unmarshal(payload, &invoked), expect(invoked.PayloadJSON, `{"bins":{}}`))
	})
}

func callsToANode(l *lab) ([]float64, error) {
	return l.withNode(func(_ *gateway, dialer wire.Dialer, invoke func(*wire.Client) error) ([]float64, error) {
		client, err := dialer.Dial(l.ctx)
		if err != nil {
			return nil, err
		}
		defer client.Close()
		call := func(int) error { return invoke(client) }
		alone, aloneErr := usage.MedianMillis(l.calls/5, call)
		rate, err := ratePerSecond(l.calls, connections, call)
		return []float64{alone, rate}, cmp.Or(aloneErr, err)
	})
}

func manyConnections(l *lab) ([]float64, error) {
	return l.withNode(func(g *gateway, dialer wire.Dialer, invoke func(*wire.Client) error) ([]float64, error) {
		before, err := usage.Memory(g.cmd.Process.Pid)
		if err != nil {
			return nil, err
		}
		clients, began := make([]*wire.Client, openConnections), time.Now()
		for i := range clients {
			if clients[i], err = dialer.Dial(l.ctx); err != nil {
				return nil, err
			}
			defer clients[i].Close()
		}
		opening := time.Since(began)
		after, memoryErr := usage.Memory(g.cmd.Process.Pid)
		roundTrip, err := usage.MedianMillis(openConnections, func(i int) error { return invoke(clients[i%openConnections]) })
		return []float64{float64(opening.Milliseconds()), after - before, roundTrip}, errors.Join(memoryErr, err)
	})
}
