package main

import (
	"cmp"
	"strings"

	"github.com/chela-gateway/chela/internal/usage"
)

const connections = 32

func invoke(l *lab) ([]float64, error) {
	g, err := l.warmGateway(l.plugins)
	if err != nil {
		return nil, err
	}
	call := func(i int) error { return g.call(first, i) }
	alone, aloneErr := usage.MedianMillis(l.calls/5, call)
	rate, err := ratePerSecond(l.calls, connections, call)
	return []float64{alone, rate}, cmp.Or(aloneErr, err)
}

func largeResult(l *lab) ([]float64, error) {
	g, err := l.warmGateway(l.plugins)
	if err != nil {
		return nil, err
	}
	fetch := func(width int) func(int) error {
		want := first.answer(1) + strings.Repeat(".", width-len(first.answer(1)))
		return func(int) error {
			got, err := g.invoke(first, 1, width)
			return cmp.Or(err, expect(got, want))
		}
	}
	return medianOfEach(3, fetch(l.resultBytes/10), fetch(l.resultBytes))
}

func listPlugins(l *lab) ([]float64, error) {
	g, err := l.warmGateway(l.plugins)
	if err != nil {
		return nil, err
	}
	list := func(int) error {
		var listing struct {
			Plugins []struct{ ID, Status string }
		}
		err, loaded := l.cli(g.state, &listing, "plugins", "list"), 0
		for _, p := range listing.Plugins {
			if strings.HasPrefix(p.ID, "scale-") && p.Status == "loaded" {
				loaded++
			}
		}
		return cmp.Or(err, expect(loaded, l.plugins))
	}
	running, runningErr := usage.MedianMillis(l.commands, list)
	l.stopGateway()
	stopped, err := usage.MedianMillis(l.commands, list)
	return []float64{running, stopped}, cmp.Or(runningErr, err)
}
