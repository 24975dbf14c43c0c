package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/pause"
	"github.com/chela-gateway/chela/plugin"
)

const (
	firstWait   = 500 * time.Millisecond
	longestWait = 2 * time.Minute
	// A connection that has lasted so long was a good one, and the waits start afresh.
	steady = time.Minute
	// Services block an address that keeps trying a bad token.
	unauthorizedWait = 15 * time.Minute
)

// A link keeps one account connected. It is the account's [plugin.Inbox].
type link struct {
	hub     *Hub
	account *host.Account
	pace    *rate.Limiter

	mu sync.Mutex
	// state is one of the State constants, and problem the last error.
	state, bot, problem string
	pausedUntil         time.Time
	hangUp              context.CancelCauseFunc
}

// Run keeps an account connected until ctx ends, whenever no other gateway has it.
func (h *Hub) Run(ctx context.Context, account *host.Account) {
	if account.Err != nil {
		h.Log.Warn("an account cannot be used", "channel", account.Channel, "account", account.ID, "error", account.Err)
		return
	}
	interval, burst := account.Pace()
	l := &link{hub: h, account: account, pace: rate.NewLimiter(rate.Every(interval), burst), state: StateConnecting}
	h.links.Store(account, l)
	defer h.links.Delete(account)
	h.Hold(ctx, accountKey(account.Channel, account.ID), func() func() { return l.start(ctx) }, func() { l.set(StateStandby, nil) })
}

func (h *Hub) linkOf(account *host.Account) *link {
	found, _ := h.links.Load(account)
	l, _ := found.(*link)
	return l
}

func (l *link) start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	l.set(StateConnecting, nil)
	running.Go(func() { l.keepConnected(ctx) })
	return func() { cancel(); running.Wait() }
}

func (l *link) keepConnected(ctx context.Context) {
	for backoff := firstWait; ; backoff = min(2*backoff, longestWait) {
		began := time.Now()
		err := l.listen(ctx)
		if ctx.Err() != nil || errors.Is(err, errStopping) {
			return
		}
		if time.Since(began) > steady {
			backoff = firstWait
		}
		asked, _ := errors.AsType[plugin.RateLimited](err)
		state, wait := StateConnecting, max(backoff+rand.N(backoff/2), time.Duration(asked))
		if errors.Is(err, plugin.ErrUnauthorized) {
			state, wait = StateUnauthorized, unauthorizedWait
		}
		l.hub.Log.Warn("not connected, and will try again", "channel", l.account.Channel, "account", l.account.ID, "in", wait.Round(time.Second), "error", err)
		if l.set(state, err) && state == StateUnauthorized {
			l.hub.Notify("channels", l.account.Channel+" has stopped working", fmt.Sprintf("%v; `chela channels add %s` takes new ones", err, l.account.Channel))
		}
		if pause.For(ctx, wait) != nil {
			return
		}
	}
}

func (l *link) listen(ctx context.Context) (err error) {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	l.mu.Lock()
	l.hangUp = hangUp
	l.mu.Unlock()
	defer func() {
		if problem := recover(); problem != nil {
			l.hub.Log.Error("a channel panicked", "channel", l.account.Channel, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", problem)
		}
	}()
	err = l.account.Listen(ctx, l)
	return cmp.Or(context.Cause(ctx), err, errors.New("the connection was closed"))
}

func (l *link) set(state string, problem error) (changed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	changed, l.state, l.problem = l.state != state, state, ""
	if problem != nil {
		l.problem = l.hub.Redactor.Text(problem.Error())
	}
	return changed
}

func (l *link) Connected(botName string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state, l.bot, l.problem = StateConnected, botName, ""
	l.hub.Log.Info("connected", "channel", l.account.Channel, "account", l.account.ID, "as", botName)
}

func (l *link) Warn(problem string) {
	l.hub.Log.Warn(problem, "channel", l.account.Channel, "account", l.account.ID)
	l.set(StateConnected, errors.New(problem))
}

func (l *link) Receive(message plugin.Incoming) error {
	return l.hub.receive(host.Arrival{Channel: l.account.Channel, AccountID: l.account.ID, Trusted: true, Message: message})
}

// admit waits until the account may send. A nil link, an adapter's, always may.
func (l *link) admit(ctx context.Context) error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	state, wait := l.state, time.Until(l.pausedUntil)
	l.mu.Unlock()
	if state == StateUnauthorized {
		return plugin.ErrUnauthorized
	} else if wait > 0 {
		return plugin.RateLimited(wait)
	}
	return l.pace.Wait(ctx)
}

// note learns from a send's error. A socket may stay open after its token is revoked.
func (l *link) note(err error) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if wait, limited := errors.AsType[plugin.RateLimited](err); limited {
		l.pausedUntil = time.Now().Add(time.Duration(wait))
	} else if errors.Is(err, plugin.ErrUnauthorized) && l.hangUp != nil {
		l.hangUp(err)
	}
}
