package nodehost

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	// maxOpenCalls is above what a gateway queues for one node.
	maxOpenCalls   = 256
	maxLoggedBytes = 2000
	pruneInterval  = 24 * time.Hour
)

// calls runs what the gateway asks for: a direct call at once, and queued ones in order and each once.
type calls struct {
	ctx      context.Context
	commands map[string]command
	state    *state
	log      *slog.Logger
	working  sync.WaitGroup

	mu   sync.Mutex
	open map[*node.Request]context.CancelFunc
	// lastQueued is closed when the newest queued call is over.
	lastQueued chan struct{}
	pruned     time.Time
}

func newCalls(ctx context.Context, commands map[string]command, state *state, log *slog.Logger) *calls {
	c := &calls{ctx: ctx, commands: commands, state: state, log: log, open: map[*node.Request]context.CancelFunc{}, lastQueued: make(chan struct{})}
	close(c.lastQueued)
	return c
}

// hear does not block, as it runs in the connection's reader.
func (c *calls) hear(from *line, event string, payload json.RawMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var request node.Request
	var cancelled node.Cancel
	switch {
	case event == node.RequestEvent && json.Unmarshal(payload, &request) == nil:
		c.begin(from, &request)
	case event == node.CancelEvent && json.Unmarshal(payload, &cancelled) == nil:
		for request, cancel := range c.open {
			if request.ID == cancelled.InvokeID {
				cancel()
			}
		}
	}
}

// begin ties a direct call to its connection, since nobody waits for it after that.
func (c *calls) begin(from *line, request *node.Request) {
	if !request.Durable && len(c.open) >= maxOpenCalls {
		c.working.Go(func() {
			_ = from.send(failed(request, node.Fail(node.Unavailable, "the node has %d calls open already", maxOpenCalls)))
		})
		return
	}
	parent, previous, over := from.ctx, c.lastQueued, make(chan struct{})
	if request.Durable {
		parent, c.lastQueued = c.ctx, over
	}
	ctx, cancel := context.WithCancel(parent)
	c.open[request] = cancel
	c.working.Go(func() {
		defer func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			cancel()
			delete(c.open, request)
		}()
		if !request.Durable {
			_ = from.send(c.run(ctx, request)) // If the connection is lost, the gateway says so.
			return
		}
		<-previous
		result, begun := c.runOnce(ctx, request)
		if close(over); begun && from.send(result) == nil {
			// The record has to stay, but no longer its payload.
			_ = c.state.write(recordOf(request.ID), failed(request, errors.New("the node ran this call before, and its result was delivered")))
		}
	})
}

// runOnce records a call before it begins, so that not even a crash makes it run twice.
func (c *calls) runOnce(ctx context.Context, request *node.Request) (result node.Result, begun bool) {
	if ctx.Err() != nil {
		return result, false
	}
	if time.Since(c.pruned) > pruneInterval {
		c.pruned = time.Now()
		c.state.forgetOldCalls()
	}
	record := recordOf(request.ID)
	found, err := c.state.read(record, &result)
	if found && err == nil {
		c.log.Info("a queued call came again, and is not run again", "id", request.ID)
		return result, true
	}
	if err == nil {
		err = c.state.write(record, failed(request, errors.New("the node stopped during this call, and will not run it again")))
	}
	if err != nil {
		return failed(request, err), true
	}
	result = c.run(ctx, request)
	if err := c.state.write(record, result); err != nil {
		c.log.Error("could not keep a call's result", "error", err)
	}
	return result, true
}

func (c *calls) run(ctx context.Context, request *node.Request) node.Result {
	timeout := node.Milliseconds(request.TimeoutMS)
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, node.Fail(node.TimedOut, "%s was stopped after %s", request.Command, timeout))
		defer cancel()
	}
	command, known := c.commands[request.Command]
	if !known {
		return failed(request, node.Fail(node.Invalid, "this node has no command %.100q", request.Command))
	}
	c.log.Info(request.Command, "params", text.Shorten(request.ParamsJSON, maxLoggedBytes))
	answer, err := command(ctx, json.RawMessage(cmp.Or(request.ParamsJSON, "{}")))
	result := node.Result{ID: request.ID, NodeID: request.NodeID, OK: true}
	if err == nil {
		result.Payload, err = json.Marshal(answer)
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		c.log.Warn(request.Command+" failed", "error", err)
		return failed(request, err)
	}
	return result
}

func failed(request *node.Request, err error) node.Result {
	failure, ok := errors.AsType[*node.Failure](err)
	if !ok {
		failure = node.Fail(node.Unavailable, "%v", err)
	}
	return node.Result{ID: request.ID, NodeID: request.NodeID, Error: failure}
}
