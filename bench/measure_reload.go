package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/chela-gateway/chela/internal/usage"
)

// An editing is a plugin that someone works on while the gateway runs.
type editing struct {
	*gateway
	plugin testPlugin
	dir    string
	// announce tells the gateway of a save, if it needs telling, and finish leaves the state folder as it was.
	announce, finish func() error
}

// save writes a revision, and calls the tool until the new code answers. Until then, the old code must.
func (e *editing) save(revision int) error {
	old := e.plugin
	e.plugin.revision = revision
	if err := cmp.Or(e.plugin.writeSource(e.dir), e.announce()); err != nil {
		return err
	}
	for range 10_000 {
		answer, err := e.invoke(old, 1, 0)
		if err != nil || answer != old.answer(1) {
			return cmp.Or(err, expect(answer, e.plugin.answer(1)))
		}
		time.Sleep(2 * time.Millisecond)
	}
	return errors.New("the saved code never answered")
}

func reload(l *lab) ([]float64, error) {
	g, err := l.warmGateway(l.plugins)
	if err != nil {
		return nil, err
	}
	e, err := l.product.edit(g)
	if err != nil {
		return nil, err
	}
	// Each run has revisions of its own, which no cache has seen.
	unseen := int(time.Now().UnixMilli())
	millis, err := usage.MedianMillis(l.commands, func(i int) error { return e.save(unseen + i) })
	return []float64{millis}, cmp.Or(err, e.finish())
}
