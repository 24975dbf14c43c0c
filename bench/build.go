package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
)

// releaseFlags are those of .goreleaser.yaml and the Dockerfile, as a test checks.
var releaseFlags = []string{"-trimpath", "-gcflags=all=-l", "-gcflags=std=", "-gcflags=modernc.org/...=", "-ldflags=-s -w -funcalign=4"}

// build compiles a package, which the last argument names.
func build(ctx context.Context, size scale, binary string, args ...string) error {
	flags := releaseFlags
	if size == quick {
		flags = []string{"-ldflags=-s -w"} // Any other would compile every library a second time.
	}
	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{"build", "-o", binary}, flags, args)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build: %w\n%s", err, output)
	}
	return nil
}

// evict has a new program read from the disk, as an installed one is. The linker leaves its
// pages cached in large blocks, each of which would count whole toward a process that touches it.
func evict(ctx context.Context, binary string) error {
	if output, err := exec.CommandContext(ctx, "dd", "of="+binary, "count=0", "conv=notrunc,fdatasync", "oflag=nocache").CombinedOutput(); err != nil {
		return fmt.Errorf("drop the program from the file cache: %w\n%s", err, output)
	}
	return nil
}
