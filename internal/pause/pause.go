// Package pause waits in a way that can be cancelled.
package pause

import (
	"context"
	"time"
)

// For returns once the time is up, or else with the cause of ctx's end.
func For(ctx context.Context, wait time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(wait):
		return nil
	}
}
