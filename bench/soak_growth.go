package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/usage"
)

// minReadings is five minutes of them. Before that, caches are still filling.
const minReadings = 30

// gauges are what must level off. The slack is what comes and goes with the requests under way.
var gauges = [...]struct {
	title, metric string
	unit, slack   float64
}{
	{"Memory in MiB", "chela_memory_bytes", 1 << 20, 4},
	{"Goroutines", "go_goroutines", 1, 20},
	{"Descriptors", "process_open_fds", 1, 10},
	{"Processes", "chela_processes", 1, 2},
}

// A reading has the value of each gauge.
type reading [len(gauges)]float64

func (r reading) String() string {
	var parts []string
	for i, gauge := range gauges {
		parts = append(parts, gauge.title+" "+figure(r[i]))
	}
	return strings.Join(parts, ", ")
}

// metric reads one series of /metrics.
func (g *gateway) metric(series string) (float64, error) {
	metrics, _, err := g.send(http.MethodGet, "/metrics", "", nil)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(metrics), "\n"+series+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseFloat(value, 64)
}

func (g *gateway) read() (now reading, err error) {
	for i := 0; i < len(gauges) && err == nil; i++ {
		now[i], err = g.metric(gauges[i].metric)
		now[i] /= gauges[i].unit
	}
	return now, err
}

// judgeGrowth fails if a gauge's median in the last third of the soak is above that of the middle third.
func judgeGrowth(out io.Writer, readings []reading) (err error) {
	fmt.Fprintln(out, "| Median | First third | Middle third | Last third | |\n|---|--:|--:|--:|---|")
	for i, gauge := range gauges {
		var thirds [3][]float64
		for at, r := range readings {
			thirds[3*at/len(readings)] = append(thirds[3*at/len(readings)], r[i])
		}
		early, middle, late, verdict := usage.Median(thirds[0]), usage.Median(thirds[1]), usage.Median(thirds[2]), "level"
		if len(readings) < minReadings {
			verdict = "too short to tell"
		} else if late > middle+gauge.slack {
			verdict, err = "**grows**", errors.Join(err, fmt.Errorf("%s did not level off", gauge.metric))
		}
		fmt.Fprintf(out, "| %s | %s | %s | %s | %s |\n", gauge.title, figure(early), figure(middle), figure(late), verdict)
	}
	return err
}
