// Command bench builds Chela as it is released, measures it from the outside,
// and prints a Markdown table. It reads /proc, so it needs Linux.
// docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// giveUpAfter ends a benchmark whose gateway hangs.
const giveUpAfter = 8 * time.Minute

// scale is how much work the experiments do.
type scale struct {
	plugins, manyPlugins int
	messages             int
	resultBytes          int
	// calls, turns and commands are how many of each one run times.
	calls, turns, commands int
	// rest is how long the gateway is left alone before it counts as idle, and watch, how long it is then observed.
	rest, watch time.Duration
	// beat is the soak's unit of time.
	beat time.Duration
}

var (
	full = scale{
		plugins: 50, manyPlugins: 500, messages: 10_000, resultBytes: 10_000_000,
		calls: 10_000, turns: 1000, commands: 9, rest: 2 * time.Second, watch: 3 * time.Second, beat: time.Second,
	}
	quick = scale{
		plugins: 3, manyPlugins: 6, messages: 100, resultBytes: 100_000,
		calls: 100, turns: 32, commands: 2, rest: 20 * time.Millisecond, watch: 50 * time.Millisecond, beat: 100 * time.Millisecond,
	}
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out, progress io.Writer) error {
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(progress)
	only := flags.String("only", "", "the experiments to run, with commas between them: "+strings.Join(names(), ", "))
	isQuick := flags.Bool("quick", false, "one run at a tiny scale, to see that all works")
	runs := flags.Int("runs", 5, "how often to run each experiment")
	budget := flags.Duration("budget", 100*time.Second, "begin no further round of runs after this long")
	binary := flags.String("binary", "", "measure this `program` rather than build one")
	soakFor := flags.Duration("soak", 0, "run the soak for this long, rather than the experiments")
	if err := flags.Parse(args); err != nil {
		return err
	}
	chosen, err := choose(*only)
	if err != nil {
		return err
	}
	size := full
	if *isQuick {
		size, *runs = quick, 1
	}

	ctx, cancel := context.WithTimeout(ctx, *budget+2**soakFor+giveUpAfter)
	defer cancel()
	l, err := newLab(ctx, size, *binary)
	if err != nil {
		return err
	}
	defer l.close()
	if *soakFor > 0 {
		return runSoak(l, *soakFor, out, progress)
	}

	// Rounds take the experiments in turn, so that a busy minute does not fall on one of them alone.
	results, round := samples{}, 0
	for began := time.Now(); round == 0 || round < *runs && time.Since(began) < *budget; round++ {
		for _, e := range chosen {
			fmt.Fprintf(progress, "round %d: %s\n", round+1, e.name)
			if err := results.take(l, e); err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
		}
	}
	fmt.Fprintf(out, "%s/%s, %d cores, %s. The median of %d runs, with the lowest and the highest.\n\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), round)
	results.print(out, chosen, size == full)
	return nil
}

func names() (all []string) {
	for _, e := range experiments {
		all = append(all, e.name)
	}
	return all
}

func choose(only string) (chosen []experiment, err error) {
	if only == "" {
		return experiments, nil
	}
	for name := range strings.SplitSeq(only, ",") {
		i := slices.Index(names(), strings.TrimSpace(name))
		if i < 0 {
			return nil, fmt.Errorf("there is no experiment %q; choose from %s", name, strings.Join(names(), ", "))
		}
		chosen = append(chosen, experiments[i])
	}
	return chosen, nil
}
