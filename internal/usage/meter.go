package usage

import (
	"sync/atomic"
	"time"

	"github.com/chela-gateway/chela/internal/text"
)

const maxErrorBytes = 500

// A Meter counts calls, with their time and their failures. Its zero value is ready, and it is safe for concurrent use.
type Meter struct {
	calls, errors, nanoseconds atomic.Int64
	last                       atomic.Pointer[failure]
}

type failure struct {
	text string
	at   time.Time
}

// A Reading is what a [Meter] has counted.
type Reading struct {
	Calls   int64   `json:"calls"`
	Errors  int64   `json:"errors"`
	TotalMS float64 `json:"totalMs"`
	// LastError is empty if there has been none.
	LastError   string    `json:"lastError"`
	LastErrorAt time.Time `json:"lastErrorAt,omitzero"`
}

// Note counts a call that has just ended.
func (m *Meter) Note(began time.Time, err error) {
	m.calls.Add(1)
	m.nanoseconds.Add(int64(time.Since(began)))
	if err != nil {
		m.errors.Add(1)
		m.last.Store(&failure{text.Shorten(err.Error(), maxErrorBytes), time.Now()})
	}
}

// Read gives the counts so far.
func (m *Meter) Read() Reading {
	reading := Reading{Calls: m.calls.Load(), Errors: m.errors.Load(), TotalMS: float64(m.nanoseconds.Load()/1e3) / 1e3}
	if last := m.last.Load(); last != nil {
		reading.LastError, reading.LastErrorAt = last.text, last.at
	}
	return reading
}
