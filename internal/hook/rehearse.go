package hook

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/chela-gateway/chela/plugin"
)

// ErrNoHook is returned for an event that nothing listens to.
var ErrNoHook = errors.New("the plugin has no hook on that event")

// Rehearse is [Bus.Emit] for a test of one plugin: it waits for the observers, and returns each hook's failure.
func (b Bus) Rehearse(ctx context.Context, pluginID string, event *plugin.Event) error {
	var own []*Handler
	var mu sync.Mutex
	var failures error
	for _, h := range b[event.Name] {
		failed := func(err error) {
			mu.Lock()
			defer mu.Unlock()
			failures = errors.Join(failures, fmt.Errorf("hook %s of %s: %w", h.Name, h.owner(), err))
		}
		if h.Plugin == pluginID {
			own = append(own, &Handler{Plugin: h.Plugin, Name: h.Name, Event: h.Event, Timeout: h.Timeout, Run: h.Run, When: h.When, Background: h.Background, Failed: failed})
		}
	}
	if len(own) == 0 {
		return ErrNoHook
	}
	denial := NewBus(own).Emit(ctx, event)
	for _, handler := range own {
		handler.Drain(ctx)
	}
	mu.Lock()
	defer mu.Unlock()
	return errors.Join(denial, failures)
}
