// Command conformance installs published OpenClaw plugins with the real binary, puts them to work,
// and writes docs/compatibility.md. It downloads first, running nothing, and then starts itself
// again in a network namespace that has only loopback. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/chela-gateway/chela/conformance/netns"
	"github.com/chela-gateway/chela/conformance/published"
)

type options struct {
	only, list, binary, downloads, out string
	offline, verbose                   bool
}

func main() {
	var o options
	flag.StringVar(&o.only, "only", "", "run the plugins whose source matches this `pattern`, and print the report")
	flag.StringVar(&o.list, "list", "", "read the plugins from this `file`, and print the report")
	flag.StringVar(&o.binary, "binary", "", "use this `program` rather than build one")
	flag.StringVar(&o.downloads, "downloads", "", "keep the downloads in this `folder`, and use those that are there")
	flag.StringVar(&o.out, "out", "docs/compatibility.md", "the `file` for a whole run's report")
	flag.BoolVar(&o.verbose, "v", false, "show each command's output and the gateway's log")
	flag.BoolVar(&o.offline, "offline", false, "the second phase, which the first starts")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	subjects, err := readSubjects(o.list, o.only)
	if err != nil {
		return err
	}
	if o.offline {
		return runOffline(ctx, o, subjects)
	}
	scratch, err := os.MkdirTemp("", "chela-conformance-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if o.downloads == "" {
		o.downloads = scratch
	}
	if o.binary == "" {
		o.binary = filepath.Join(scratch, "chela")
		build := exec.CommandContext(ctx, "go", "build", "-o", o.binary, "github.com/chela-gateway/chela/cmd/chela")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build: %w\n%s", err, output)
		}
	}
	for _, s := range subjects {
		if err := published.Download(ctx, s.Source, o.downloads); err != nil {
			return err
		}
	}
	return netns.Rerun(ctx, append(os.Args[1:], "-offline", "-binary", o.binary, "-downloads", o.downloads))
}

func runOffline(ctx context.Context, o options, subjects []subject) error {
	if err := netns.RequireOnlyLoopback(); err != nil {
		return err
	}
	var outcomes []outcome
	regressed := false
	for _, s := range subjects {
		result := try(ctx, o, s)
		fmt.Fprintf(os.Stderr, "%s: %s\n", s.Source, result.verdict())
		outcomes, regressed = append(outcomes, result), regressed || result.unexpected()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if o.only != "" || o.list != "" {
		fmt.Print(report(outcomes))
	} else if err := os.WriteFile(o.out, []byte(report(outcomes)), 0o600); err != nil {
		return err
	}
	if regressed {
		return errors.New("a plugin did not do as the list expects; see the report")
	}
	return nil
}
