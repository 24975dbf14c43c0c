package channel

import (
	"context"
	"time"

	"github.com/chela-gateway/chela/internal/queue"
)

// Shared reports whether other gateways may have the same channels.
func (h *Hub) Shared() bool { return h.Store.Shared() }

// Hold runs something on one gateway at a time, until ctx ends. It calls start when this gateway
// gets the name, and standBy when it finds that another has it.
func (h *Hub) Hold(ctx context.Context, name string, start func() (stop func()), standBy func()) {
	select {
	case <-h.started:
	case <-ctx.Done():
		return
	}
	changed, lease := queue.NewAlarm(), "channel "+name
	h.holders.Store(changed, nil)
	defer h.holders.Delete(changed)
	held, stop := false, func() {}
	changed.Run(ctx, h.Log, func() (time.Time, error) {
		holds, err := h.Store.TakeLease(lease)
		switch {
		case err != nil:
			return time.Time{}, err
		case !holds:
			stop()
			stop = func() {}
			standBy()
		case !held:
			stop = start()
		}
		held = holds
		return time.Time{}, nil
	})
	stop()
	_ = h.Store.FreeLease(lease) // If this fails, it is freed when the gateway leaves.
}

func (h *Hub) wakeHolders() {
	h.holders.Range(func(alarm, _ any) bool { alarm.(queue.Alarm).Wake(); return true })
}
