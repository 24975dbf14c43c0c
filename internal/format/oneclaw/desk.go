package oneclaw

import (
	"context"
	"sync"
)

// A desk says whose workspace a script's paths are in. The script has one
// oneclaw.fs for all its calls, so only calls from one workspace may overlap.
type desk struct {
	mu        sync.Mutex
	workspace string
	calls     int
	// free closes when the last of the calls leaves.
	free chan struct{}
}

func (d *desk) enter(ctx context.Context, workspace string) error {
	for {
		d.mu.Lock()
		if d.calls == 0 {
			d.workspace, d.free = workspace, make(chan struct{})
		}
		free, admitted := d.free, d.workspace == workspace
		if admitted {
			d.calls++
		}
		d.mu.Unlock()
		if admitted {
			return nil
		}
		select {
		case <-free:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (d *desk) leave() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.calls--; d.calls == 0 {
		close(d.free)
	}
}

// current is the last caller's workspace, between calls.
func (d *desk) current() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.workspace
}
