package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"time"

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

func reload(l *lab) ([]float64, error) {
	g, err := l.warmGateway(l.plugins)
	if err != nil {
		return nil, err
	}
	// Each run has revisions of its own, which no cache has seen.
	linked := testPlugin{number: l.plugins, revision: int(time.Now().UnixMilli())}
	if err := g.link(linked); err != nil {
		return nil, err
	}
	millis, err := usage.MedianMillis(l.commands, func(int) error {
		old := linked
		linked.revision++
		return cmp.Or(linked.writeSource(l.linkedDir(linked)), g.awaitRevision(old, linked))
	})
	return []float64{millis}, cmp.Or(err, l.cli(g.state, new(any), "plugins", "uninstall", linked.id()))
}

func (l *lab) linkedDir(p testPlugin) string { return filepath.Join(l.dir, p.id()) }

// link installs a plugin that stays in its own folder, as its author would have it.
func (g *gateway) link(p testPlugin) error {
	dir := g.lab.linkedDir(p)
	return cmp.Or(p.write(dir), g.lab.cli(g.state, new(any), "plugins", "install", "--link", dir), g.call(p, 1))
}

// awaitRevision calls a tool until its new code answers. Until then, the old code must.
func (g *gateway) awaitRevision(old, saved testPlugin) error {
	for range 5000 {
		answer, err := g.invoke(saved, 1, 0)
		if err != nil || answer != old.answer(1) {
			return cmp.Or(err, expect(answer, saved.answer(1)))
		}
		time.Sleep(2 * time.Millisecond)
	}
	return errors.New("the saved code never answered")
}

func listPlugins(l *lab) ([]float64, error) {
	g, err := l.warmGateway(l.plugins)
	if err != nil {
		return nil, err
	}
	list := func(int) error {
		var listing struct {
			Plugins []struct{ Format, Status string }
		}
		err, loaded := l.cli(g.state, &listing, "plugins", "list"), 0
		for _, p := range listing.Plugins {
			if p.Format == "openclaw" && p.Status == "loaded" {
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
