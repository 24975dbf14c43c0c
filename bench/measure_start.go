package main

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/usage"
)

// startAndCall asks for the last plugin's tool, which gains nothing from the order of loading.
func (l *lab) startAndCall(state home.Dir, plugins int) (g *gateway, millis float64, err error) {
	began := time.Now()
	if g, err = l.start(state); err != nil {
		return nil, 0, err
	}
	err = l.product.firstCall(g, testPlugin{number: plugins - 1})
	return g, usage.MillisSince(began), err
}

func warmStart(l *lab) ([]float64, error) {
	state, err := l.warmState(l.plugins)
	if err != nil {
		return nil, err
	}
	times := make([]float64, l.starts)
	for i := range times {
		l.stopGateway()
		if _, times[i], err = l.startAndCall(state, l.plugins); err != nil {
			return nil, err
		}
	}
	return []float64{usage.Median(times)}, nil
}

func firstStart(l *lab) ([]float64, error) {
	state, err := l.newState(l.plugins)
	if err != nil {
		return nil, err
	}
	l.stopGateway()
	began := time.Now()
	g, answered, err := l.startAndCall(state, l.plugins)
	if err != nil {
		return nil, err
	}
	if err = g.awaitLoaded(l.plugins); l.warmed[l.plugins] == "" {
		l.warmed[l.plugins] = state
	}
	return []float64{answered, usage.MillisSince(began)}, err
}

func manyPlugins(l *lab) ([]float64, error) {
	state, err := l.warmState(l.manyPlugins)
	if err != nil {
		return nil, err
	}
	g, answered, err := l.startAndCall(state, l.manyPlugins)
	if err != nil {
		return nil, err
	}
	loadErr := g.awaitLoaded(l.manyPlugins)
	memory, memoryErr := usage.Memory(g.cmd.Process.Pid)
	turn, turnErr := usage.MedianMillis(l.commands, g.turn)
	return []float64{answered, memory, turn}, errors.Join(loadErr, memoryErr, turnErr)
}

func idle(l *lab) ([]float64, error) {
	g, err := l.warmGateway(l.plugins)
	if err != nil {
		return nil, err
	}
	time.Sleep(l.rest)
	cpu, cpuErr := usage.CPUDuring(g.cmd.Process.Pid, func() error { time.Sleep(l.watch); return nil })
	memory, err := usage.Memory(g.cmd.Process.Pid)
	return []float64{memory, cpu * 30 / l.watch.Seconds()}, cmp.Or(cpuErr, err)
}

func allAwake(l *lab) ([]float64, error) {
	g, err := l.warmGateway(l.plugins)
	if err != nil {
		return nil, err
	}
	waking, wakeErr := usage.MedianMillis(l.plugins, func(i int) error { return g.call(testPlugin{number: i}, i) })
	time.Sleep(time.Second) // As in the idle row, what starting took has been given back by then.
	memory, err := usage.Memory(g.cmd.Process.Pid)
	return []float64{memory, waking}, cmp.Or(wakeErr, err)
}

func installedSize(l *lab) ([]float64, error) {
	var bytes int64
	for _, root := range l.product.files(l) {
		root, err := filepath.EvalSymlinks(root)
		if err == nil {
			err = filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
				if err == nil && info.Mode().IsRegular() {
					bytes += info.Size()
				}
				return err
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return []float64{float64(bytes) / (1 << 20)}, nil
}
