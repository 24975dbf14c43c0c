package hook

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chela-gateway/chela/plugin"
)

func TestObserversTakeTurnsByPriorityAndPassAStuckOne(t *testing.T) {
	type observer struct {
		name     string
		priority int
		takes    time.Duration
	}
	for want, observers := range map[[3]string][]observer{
		{"high", "middle", "low"}:  {{"low", -1, 0}, {"high", 9, headStart / 2}, {"middle", 0, headStart / 4}},
		{"quick", "slow", "low"}:   {{"slow", 1, headStart / 2}, {"quick", 1, 0}, {"low", 0, 0}},
		{"middle", "low", "stuck"}: {{"stuck", 9, 3 * headStart}, {"middle", 0, 0}, {"low", -1, headStart}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			var finished []string
			var handlers []*Handler
			for _, o := range observers {
				handlers = append(handlers, &Handler{Event: plugin.MessageSent, Priority: o.priority, Run: func(context.Context, *plugin.Event) error {
					time.Sleep(o.takes)
					mu.Lock()
					defer mu.Unlock()
					finished = append(finished, o.name)
					return nil
				}})
			}
			if err := NewBus(handlers).Emit(t.Context(), &plugin.Event{Name: plugin.MessageSent}); err != nil {
				t.Fatal(err)
			}
			for _, handler := range handlers {
				handler.Drain(t.Context())
			}
			if !slices.Equal(finished, want[:]) {
				t.Errorf("they finished as %v, want %v", finished, want)
			}
		})
	}
}
