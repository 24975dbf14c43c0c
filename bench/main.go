// Command bench builds Chela as it is released, measures it from the outside, beside
// OpenClaw if that is given, and prints a Markdown table. It reads /proc, so it needs Linux.
// docs/performance.md describes the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/chela-gateway/chela/conformance/netns"
	"github.com/chela-gateway/chela/conformance/published"
)

// giveUpAfter ends a benchmark whose gateway hangs.
const giveUpAfter = 20 * time.Minute

// scale is how much work the experiments do.
type scale struct {
	plugins, manyPlugins int
	messages             int
	resultBytes          int
	// calls, turns, commands and starts are how many of each one run times.
	calls, turns, commands, starts int
	// rest is how long the gateway is left alone before it counts as idle, and watch, how long it is then observed.
	rest, watch time.Duration
	// beat is the soak's unit of time.
	beat time.Duration
	// keepsGateway lets an experiment go on with the gateway of the one before.
	keepsGateway bool
}

var (
	full = scale{
		plugins: 50, manyPlugins: 500, messages: 10_000, resultBytes: 10_000_000,
		calls: 10_000, turns: 1000, commands: 9, starts: 9, rest: 2 * time.Second, watch: 3 * time.Second, beat: time.Second,
	}
	quick = scale{
		plugins: 3, manyPlugins: 6, messages: 100, resultBytes: 100_000,
		calls: 100, turns: 32, commands: 2, starts: 1, rest: 20 * time.Millisecond, watch: 50 * time.Millisecond, beat: 100 * time.Millisecond,
	}
)

// forOpenClaw repeats less, as all would take hours, and rests for longer, as OpenClaw works on for a while after a start.
func (s scale) forOpenClaw() scale {
	s.calls, s.turns, s.commands, s.starts = s.calls/20, max(s.turns/20, 2), max(s.commands/3, 1), 1
	s.rest, s.watch, s.keepsGateway = 8*s.rest, 2*s.watch, true
	return s
}

type options struct {
	only, binary, openClaw, downloads string
	quick, offline                    bool
	runs                              int
	budget, soak                      time.Duration
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parse(args []string, complaints io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(complaints)
	flags.StringVar(&o.only, "only", "", "the experiments to run, with commas between them: "+strings.Join(names(), ", "))
	flags.BoolVar(&o.quick, "quick", false, "one run at a tiny scale, to see that all works")
	flags.IntVar(&o.runs, "runs", 5, "how often to run each experiment")
	flags.DurationVar(&o.budget, "budget", 11*time.Minute, "after the first round, begin none that would end later than this")
	flags.StringVar(&o.binary, "binary", "", "measure this `program` rather than build one")
	flags.StringVar(&o.openClaw, "openclaw", "", "measure OpenClaw too, from this `folder` of its npm package, with the Node on the PATH")
	flags.StringVar(&o.downloads, "downloads", "", "measure published plugins too, and keep their downloads in this `folder`")
	flags.DurationVar(&o.soak, "soak", 0, "run the soak for this long, rather than the experiments")
	flags.BoolVar(&o.offline, "offline", false, "the second phase, which the first starts")
	return o, flags.Parse(args)
}

func run(ctx context.Context, args []string, out, progress io.Writer) error {
	began := time.Now()
	o, err := parse(args, progress)
	if err != nil {
		return err
	}
	size := full
	if o.quick {
		size, o.runs = quick, 1
	}
	ctx, cancel := context.WithTimeout(ctx, o.budget+2*o.soak+giveUpAfter)
	defer cancel()
	if o.offline {
		if err := netns.RequireOnlyLoopback(); err != nil {
			return err
		}
		return measure(ctx, o, size, out, progress)
	}

	scratch, err := os.MkdirTemp("", "chela-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if o.openClaw != "" {
		o.downloads = cmp.Or(o.downloads, scratch)
	}
	if _, err := choose(o); err != nil {
		return err
	}
	if o.binary == "" {
		o.binary = filepath.Join(scratch, "chela")
		if err := cmp.Or(build(ctx, size, o.binary, module+"/cmd/chela"), evict(ctx, o.binary)); err != nil {
			return err
		}
	}
	if o.downloads == "" {
		return measure(ctx, o, size, out, progress)
	}
	// Downloading runs nothing. Others' code runs only in the second phase, which has no network.
	for _, p := range publishedPlugins {
		if err := published.Download(ctx, p.source, o.downloads); err != nil {
			return err
		}
	}
	left := o.budget - time.Since(began)
	return netns.Rerun(ctx, append(args, "-offline", "-binary", o.binary, "-downloads", o.downloads, "-budget", left.String()))
}

func names() (all []string) {
	for _, e := range experiments {
		all = append(all, e.name)
	}
	return all
}

func choose(o options) (chosen []experiment, err error) {
	wanted := names()
	if o.only != "" {
		wanted = strings.Split(o.only, ",")
	}
	for _, name := range wanted {
		switch i := slices.Index(names(), strings.TrimSpace(name)); {
		case i < 0:
			return nil, fmt.Errorf("there is no experiment %q; choose from %s", name, strings.Join(names(), ", "))
		case experiments[i].name != publishedExperiment || o.downloads != "":
			chosen = append(chosen, experiments[i])
		case o.only != "":
			return nil, fmt.Errorf("the experiment %q needs -downloads", name)
		}
	}
	return chosen, nil
}
