package main

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"

	"github.com/chela-gateway/chela/internal/usage"
)

// A report is the table of docs/performance.md.
type report struct {
	ours   *contestant
	theirs []*contestant
	// version is OpenClaw's.
	version   string
	fullScale bool
}

func (p report) print(out io.Writer) {
	fmt.Fprintf(out, "%s/%s, %d cores, %s. A figure is the median of its runs; in brackets are the lowest, the highest and how many there were.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	if len(p.theirs) == 0 {
		fmt.Fprintln(out, "OpenClaw was not run, so no ratio is given.")
	} else {
		fmt.Fprintf(out, "OpenClaw %s ran in the same run, in two settings, and each row has the better one.\n", p.version)
	}
	if !p.fullScale {
		fmt.Fprintln(out, "This quick run used far smaller sizes than the rows name. Its figures compare with nothing.")
	}
	fmt.Fprintln(out, "\n| Measure | Chela | OpenClaw | Ratio | Target | Method |\n|---|--:|--:|--:|---|---|")
	for _, e := range p.ours.experiments {
		for _, r := range e.rows {
			method := "`" + e.name + "`"
			if r.method != "" {
				method += ": " + r.method
			}
			fmt.Fprintf(out, "| %s | %s | %s | %s |\n", r.title, r.cell(p.ours), p.compare(r), method)
		}
	}
}

func (r row) cell(c *contestant) string {
	values := c.samples[r.title]
	if values == nil {
		return "**failed**"
	}
	spread := "once"
	if len(values) > 1 {
		spread = fmt.Sprintf("%s–%s, %d", figure(slices.Min(values)), figure(slices.Max(values)), len(values))
	}
	return fmt.Sprintf("%s %s (%s)", figure(usage.Median(values)), r.unit, spread)
}

// lead is how many times better one contestant did than another.
func (r row) lead(c, other *contestant) float64 {
	ratio := usage.Median(other.samples[r.title]) / usage.Median(c.samples[r.title])
	if r.unit == perSecond {
		return 1 / ratio
	}
	return ratio
}

// compare gives the cells for OpenClaw, the ratio and the target.
func (p report) compare(r row) string {
	var best *contestant
	for _, c := range p.theirs {
		if r.compared() && c.samples[r.title] != nil && (best == nil || r.lead(c, best) > 1) {
			best = c
		}
	}
	var theirs, ratio, target string
	missed := false
	if best != nil {
		lead := r.lead(p.ours, best)
		theirs, ratio, missed = r.cell(best)+", "+best.name, figure(lead)+"x", lead < r.target
		if math.IsInf(lead, 1) {
			ratio = "none used"
		}
	}
	if r.target > 0 {
		target = figure(r.target) + "x"
	} else if r.limit > 0 {
		target, missed = "at most "+figure(r.limit)+" "+r.unit, usage.Median(p.ours.samples[r.title]) > r.limit
	}
	if missed && p.fullScale {
		target += ", **missed**"
	}
	return theirs + " | " + ratio + " | " + target
}

// figure keeps three digits, which is more than a run repeats.
func figure(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
