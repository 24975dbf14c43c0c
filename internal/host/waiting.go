package host

import (
	"context"
	"slices"
)

// Settle waits for the loads under way. A gateway does not wait for slow ones;
// any other host first starts the plugins that have not been probed.
func (h *Host) Settle(ctx context.Context) {
	if h.options.Serving {
		h.wait(ctx, nil, false)
	} else {
		h.Await(ctx)
	}
}

// Await waits for the given plugins to load, or for all, probing them if need be.
func (h *Host) Await(ctx context.Context, ids ...string) {
	h.wait(ctx, ids, true)
	h.mu.Lock()
	for _, s := range h.selected(ids) {
		if !s.probe && s.status == StatusPending && !h.closed {
			h.schedule(s, request{})
		}
		s.probe = true
	}
	h.mu.Unlock()
	h.wait(ctx, ids, true)
	for _, r := range h.current().records {
		if slow, ok := r.plugin.(SlowStarter); ok && (len(ids) == 0 || slices.Contains(ids, r.id)) {
			slow.Await(ctx)
			h.wait(ctx, []string{r.id}, true)
		}
	}
}

// awaitEdit makes a call that follows a save run the new code. It also waits
// for the earlier plugins that are still loading, as the name may be theirs.
func (h *Host) awaitEdit(ctx context.Context, id string) {
	var busy []string
	h.mu.Lock()
	for _, s := range h.order {
		if s.attempt != nil && (s.live == nil || s.id == id) || s.id == id && h.changed.touches(s.want.source) {
			busy = append(busy, s.id)
		}
		if s.id == id {
			break
		}
	}
	h.mu.Unlock()
	if len(busy) > 0 {
		h.wait(ctx, busy, false)
	}
}

func (h *Host) selected(ids []string) []*slot {
	if len(ids) == 0 {
		return h.order
	}
	var slots []*slot
	for _, id := range ids {
		if s := h.slots[id]; s != nil {
			slots = append(slots, s)
		}
	}
	return slots
}

func (h *Host) wait(ctx context.Context, ids []string, evenIfSlow bool) {
	h.mu.Lock()
	settling := h.settling
	h.mu.Unlock()
	if settling != nil {
		waitFor(ctx, settling)
	}

	var loads []chan struct{}
	h.mu.Lock()
	for _, s := range h.selected(ids) {
		if s.attempt != nil && evenIfSlow {
			loads = append(loads, s.attempt.done)
		} else if s.attempt != nil {
			loads = append(loads, s.attempt.awaited)
		}
	}
	h.mu.Unlock()
	waitFor(ctx, loads...)
}

func waitFor(ctx context.Context, signals ...chan struct{}) {
	for _, signal := range signals {
		select {
		case <-signal:
		case <-ctx.Done():
		}
	}
}
