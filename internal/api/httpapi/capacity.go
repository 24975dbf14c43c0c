package httpapi

import (
	"errors"
	"net/http"
	"sync"
)

const (
	maxCalls = 1024
	// A call takes one more place for each placeBytes of its body, which it holds until it ends.
	placeBytes = 256 << 10
)

var errTooManyCalls = errors.New("too many tool calls are under way; try again shortly")

// A capacity bounds the tool calls under way on a route, so that a flood is refused rather than queued.
type capacity struct {
	mu    sync.Mutex
	taken int64
}

// limit calls next if there is room, which is decided before any of the body is read.
func (c *capacity) limit(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		size := r.ContentLength
		if size < 0 {
			size = maxInvokeBody
		}
		leave, err := c.admit(size)
		if err != nil {
			refuseAsBusy(w, err.Error())
			return
		}
		defer leave()
		next(w, r)
	}
}

func (c *capacity) admit(size int64) (leave func(), err error) {
	places := 1 + min(size, maxOtherBody)/placeBytes
	if !c.take(places) {
		return nil, errTooManyCalls
	}
	return func() { c.take(-places) }, nil
}

func (c *capacity) take(places int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.taken+places > maxCalls {
		return false
	}
	c.taken += places
	return true
}

func refuseAsBusy(w http.ResponseWriter, message string) {
	w.Header().Set("Retry-After", "1")
	writeError(w, http.StatusTooManyRequests, "rate_limited", message)
}
