package llm

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/chela-gateway/chela/internal/pause"
	"github.com/chela-gateway/chela/plugin"
)

type retryPolicy struct {
	attempts   int
	firstDelay time.Duration
	// longestWait caps Retry-After. Someone is waiting for the answer, so beyond it the next model is asked.
	longestWait time.Duration
	sleep       func(context.Context, time.Duration) error
}

var defaultRetryPolicy = retryPolicy{attempts: 3, firstDelay: 500 * time.Millisecond, longestWait: 30 * time.Second, sleep: pause.For}

// delay says how long to wait after a failed attempt, and whether to try again at all.
func (p retryPolicy) delay(attempt int, failed *plugin.ModelError) (time.Duration, bool) {
	if failed.Failure != plugin.FailureTransient || attempt >= p.attempts || failed.RetryAfter > p.longestWait {
		return 0, false
	}
	wait := failed.RetryAfter
	if wait <= 0 {
		wait = p.firstDelay << (attempt - 1)
	}
	// Jitter only lengthens the wait, so a retry never comes before the service asked.
	return wait + rand.N(wait/4+1), true
}

// retryAfter reads the wait that a response asks for, or zero.
func retryAfter(header http.Header, now time.Time) time.Duration {
	if wait, ok := parseWait(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(date.Sub(now), 0)
	}
	wait, _ := parseWait(header.Get("Retry-After"), time.Second)
	return wait
}

func parseWait(number string, unit time.Duration) (time.Duration, bool) {
	const longest = 365 * 24 * time.Hour
	if count, err := strconv.ParseFloat(number, 64); err == nil && count >= 0 {
		return time.Duration(min(count*float64(unit), float64(longest))), true
	}
	return 0, false
}
