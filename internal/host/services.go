package host

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/plugin"
)

// A service is a plugin's background work, or one of its channels.
type service struct {
	plugin.Service
	owner *record
	// A channel has an adapter, or else a connector's accounts.
	channel  plugin.ChannelAdapter
	accounts []*Account
	// failure says why it did not start.
	failure atomic.Pointer[error]
	// standby is set while it is left to another gateway.
	standby atomic.Bool

	end     context.CancelFunc
	started bool
}

type serviceSet struct {
	mu      sync.Mutex
	running []*service
}

func (r *record) hasServices() bool { return r != nil && len(r.services)+len(r.channels) > 0 }

// syncServices makes the running services those of the registry. It stops
// before it starts, as two pollers of one chat would each answer.
func (h *Host) syncServices() {
	if !h.options.Serving {
		return
	}
	h.services.mu.Lock()
	defer h.services.mu.Unlock()

	r := h.current()
	var wanted []*service
	for _, owner := range r.records {
		wanted = append(wanted, owner.services...)
	}
	for _, channel := range r.channels.inOrder {
		wanted = append(wanted, channel.value)
	}
	wanted = slices.DeleteFunc(wanted, func(s *service) bool { return s.owner.interim.Load() })
	for _, s := range slices.Backward(h.services.running) {
		if !slices.Contains(wanted, s) {
			s.stop()
		}
	}
	for _, s := range wanted {
		if !slices.Contains(h.services.running, s) && !h.startShared(s) {
			h.start(s)
		}
	}
	h.services.running = wanted
}

func (h *Host) start(s *service) {
	var lifetime context.Context
	lifetime, s.end = context.WithCancel(context.Background())
	err := isolate.Do(lifetime, loadTimeout, func(context.Context) error {
		if s.channel != nil {
			h.listenTo(lifetime, s)
		}
		return s.Start(lifetime)
	})
	if s.started = err == nil; !s.started {
		s.end()
		s.failure.Store(&err)
		s.owner.Warn(fmt.Sprintf("%s did not start: %v", s.ID, err))
	}
}

func (s *service) stop() {
	s.end()
	if !s.started || s.Stop == nil {
		return
	}
	if err := isolate.Do(context.Background(), closeTimeout, s.Stop); err != nil {
		s.owner.log.Warn("did not stop cleanly", "service", s.ID, "error", err)
	}
}
