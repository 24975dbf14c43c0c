// Package channel is what all chat channels share: it admits and stores what comes in, has it answered once,
// and sends what goes out, in order and until it arrives. A channel's plugin only speaks its service's protocol.
package channel

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/queue"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/store"
)

const (
	outboxWorkers = 32
	// idsKept is longer than any service repeats a message for.
	idsKept    = 7 * 24 * time.Hour
	pruneEvery = time.Hour
)

// Parts are what a hub works with.
type Parts struct {
	Store    *store.Store
	Queue    *queue.Queue
	Host     *host.Host
	Sessions *session.Manager
	Redactor *redact.Set
	Log      *slog.Logger
	// Serving is false in a lone command, which runs no channels.
	Serving bool
	// Notify tells the owner.
	Notify func(source, title, text string)
}

// A Hub is the [host.Chats]. The host needs it first, so [Hub.Assemble] gives it its parts later.
type Hub struct {
	Parts
	tasks queue.Kind[string]
	// started closes once the config is in force and the queue runs.
	started chan struct{}
	// lifetime ends when the gateway begins to stop.
	lifetime context.Context
	end      context.CancelFunc
	working  sync.WaitGroup
	prunedAt atomic.Int64

	// links has a *link for each *host.Account that runs.
	links sync.Map
	// holders has an alarm for each call of [Hub.Hold].
	holders sync.Map
	// watchers has an alarm for each letter that someone here waits for.
	watchers sync.Map

	mu sync.Mutex
	// latest has, for each conversation, a channel that closes once its last message has been handed to the agent.
	latest map[string]chan struct{}
}

// Assemble must come before the queue starts.
func (h *Hub) Assemble(parts Parts) {
	h.Parts, h.started, h.latest = parts, make(chan struct{}), map[string]chan struct{}{}
	h.lifetime, h.end = context.WithCancel(context.Background())
	h.tasks = queue.Register(h.Queue, "outbox", outboxWorkers, h.deliver)
}

// Start lets the accounts connect, and takes up what dead gateways left.
func (h *Hub) Start() error {
	close(h.started)
	h.Store.OnSignal(store.Departed, func(string) { h.recover(); h.wakeHolders() })
	h.Store.OnSignal(store.LeaseFreed, func(string) { h.wakeHolders() })
	h.Store.OnSignal(letterWaits, func(string) { h.Queue.Expect() })
	h.Store.OnSignal(letterOver, h.wakeWatcher)
	h.recover()
	return h.requeue()
}

// Drain takes no more messages. One that was stored but not begun is answered after the next start.
func (h *Hub) Drain() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.end()
}

// Settle waits, until ctx ends, for the messages that are being answered, so that their replies leave before the queue stops.
func (h *Hub) Settle(ctx context.Context) {
	ctx, settled := context.WithCancel(ctx)
	defer settled()
	go func() { h.working.Wait(); settled() }()
	<-ctx.Done()
}

// Close waits until the replies of the turns, which must be over, are in the outbox.
func (h *Hub) Close() { h.working.Wait() }

// begin counts a piece of work that Close waits for, unless the gateway is stopping.
func (h *Hub) begin() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lifetime.Err() != nil {
		return false
	}
	h.working.Add(1)
	return true
}

// prune rides on messages, so that an idle gateway does nothing.
func (h *Hub) prune() {
	now, last := time.Now(), h.prunedAt.Load()
	if now.Sub(time.Unix(last, 0)) > pruneEvery && h.prunedAt.CompareAndSwap(last, now.Unix()) {
		if err := h.Store.PruneChats(now.Add(-idsKept)); err != nil {
			h.Log.Warn("could not remove the records of old chat messages", "error", err)
		}
	}
}
