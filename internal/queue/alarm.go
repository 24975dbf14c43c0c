package queue

import (
	"context"
	"log/slog"
	"time"
)

const (
	retryDelay = time.Second
	// A timer stands still while the machine sleeps, so the wall clock is read again after longestNap.
	longestNap = 30 * time.Second
)

// An Alarm is one timer for the next thing that is due.
type Alarm chan struct{}

// NewAlarm makes an alarm.
func NewAlarm() Alarm { return make(Alarm, 1) }

// Wake makes the alarm look again. It does not block.
func (a Alarm) Wake() {
	select {
	case a <- struct{}{}:
	default:
	}
}

// Run calls look at once, and then at the time that it gives or when woken, until ctx ends. The zero time is never.
func (a Alarm) Run(ctx context.Context, log *slog.Logger, look func() (next time.Time, err error)) {
	for failing := false; ctx.Err() == nil; {
		next, err := look()
		if err != nil {
			if next = time.Now().Add(retryDelay); !failing {
				log.Error("scheduled work is held up, and will go on when the database works again", "error", err)
			}
		}
		failing = err != nil
		a.sleep(ctx, next.Round(0))
	}
}

func (a Alarm) sleep(ctx context.Context, until time.Time) {
	for until.IsZero() || time.Until(until) > 0 {
		var due <-chan time.Time
		if !until.IsZero() {
			due = time.After(min(time.Until(until), longestNap))
		}
		select {
		case <-due:
		case <-a:
			return
		case <-ctx.Done():
			return
		}
	}
}
