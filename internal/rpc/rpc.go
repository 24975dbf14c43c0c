// Package rpc speaks JSON-RPC 2.0 in both directions, one message to a line.
package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/chela-gateway/chela/internal/text"
)

const (
	// MaxMessage is the longest line that a peer may send.
	MaxMessage = 64 << 20
	// maxServing bounds the requests of one peer that are served at once.
	maxServing = 512

	cancelMethod = "$/cancel"
	codeFailed   = -32000
)

// ErrClosed is returned by calls that the peer will never answer.
var ErrClosed = errors.New("connection closed")

// Error is a failure that the peer reported.
type Error struct {
	Code    int       `json:"code"`
	Message string    `json:"message"`
	Data    ErrorData `json:"data,omitzero"`
}

// ErrorData is what a peer may add to an [Error].
type ErrorData struct {
	Stack string `json:"stack,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// A Handler serves one method. Requests are served concurrently; notifications
// are served in order and must not block.
type Handler func(ctx context.Context, params json.RawMessage) (any, error)

// Typed makes a [Handler] that decodes its params.
func Typed[Params, Result any](handle func(context.Context, Params) (Result, error)) Handler {
	return func(ctx context.Context, raw json.RawMessage) (any, error) {
		var params Params
		if err := json.Unmarshal(raw, &params); err != nil {
			return nil, fmt.Errorf("invalid params: %w", err)
		}
		return handle(ctx, params)
	}
}

type message[Body any] struct {
	Version string `json:"jsonrpc"`
	ID      *int64 `json:"id,omitempty"`
	Method  string `json:"method,omitempty"`
	Params  Body   `json:"params,omitempty"`
	Result  Body   `json:"result,omitempty"`
	Error   *Error `json:"error,omitempty"`
}

type (
	inbound  = message[json.RawMessage]
	outbound = message[any]
)

type cancelParams struct {
	ID int64 `json:"id"`
}

// Peer is one end of a connection.
type Peer struct {
	handlers map[string]Handler
	closed   chan struct{}
	// calling is set for a guest, and has a place for each request that it may have open.
	calling chan struct{}

	writing sync.Mutex
	out     io.Writer

	mu      sync.Mutex
	lastID  int64
	waiting map[int64]chan inbound
	serving map[int64]context.CancelFunc
}

// NewPeer makes a peer that writes to out. It reads nothing until [Peer.Serve].
func NewPeer(out io.Writer, handlers map[string]Handler) *Peer {
	return &Peer{
		handlers: handlers,
		closed:   make(chan struct{}),
		out:      out,
		waiting:  map[int64]chan inbound{},
		serving:  map[int64]context.CancelFunc{},
	}
}

// NewGuest makes the plugin's end. It serves any number of requests at once, and has its own wait rather than pass the gateway's limit.
func NewGuest(out io.Writer, handlers map[string]Handler) *Peer {
	p := NewPeer(out, handlers)
	p.calling = make(chan struct{}, maxServing*3/4) // The rest is for those that were cancelled, and are not over yet.
	return p
}

// Serve reads until the input ends, which is no error, or breaks the protocol.
// It then cancels the requests that it is serving and fails the calls that wait.
func (p *Peer) Serve(in io.Reader) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer close(p.closed)

	for line, err := range lines(in) {
		if err != nil {
			return err
		}
		var msg inbound
		if err := json.Unmarshal(line, &msg); err != nil || msg.Method == "" && msg.ID == nil {
			return fmt.Errorf("wrote something that is not JSON-RPC: %q", text.Shorten(string(line), 120))
		}
		if err := p.dispatch(ctx, msg); err != nil {
			return err
		}
	}
	return nil
}

func (p *Peer) dispatch(ctx context.Context, msg inbound) error {
	switch {
	case msg.Method == "":
		if answer := p.forget(*msg.ID); answer != nil {
			answer <- msg
		}
	case msg.Method == cancelMethod:
		var params cancelParams
		if json.Unmarshal(msg.Params, &params) == nil {
			p.cancelServing(params.ID)
		}
	case msg.ID == nil:
		_, _ = p.handle(ctx, msg) // A notification has nobody to report to.
	default:
		return p.serveRequest(ctx, msg)
	}
	return nil
}

func (p *Peer) cancelServing(id int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cancel := p.serving[id]; cancel != nil {
		cancel()
	}
}

func (p *Peer) serveRequest(ctx context.Context, msg inbound) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, reused := p.serving[*msg.ID]; reused {
		return fmt.Errorf("reused the id %d of an open request", *msg.ID)
	}
	if p.calling == nil && len(p.serving) >= maxServing {
		return fmt.Errorf("had over %d requests open at once", maxServing)
	}
	ctx, cancel := context.WithCancel(ctx)
	p.serving[*msg.ID] = cancel

	go func() {
		defer cancel()
		line := p.answer(ctx, msg)
		// The request counts as open until its turn to be written, and no longer: the peer may then reuse its id.
		p.writing.Lock()
		defer p.writing.Unlock()
		p.mu.Lock()
		delete(p.serving, *msg.ID)
		p.mu.Unlock()
		_, _ = p.out.Write(line) // Serve reports a broken connection.
	}()
	return nil
}

func (p *Peer) answer(ctx context.Context, msg inbound) (line []byte) {
	result, err := p.handle(ctx, msg)
	if result == nil {
		result = struct{}{}
	}
	if err == nil {
		line, err = encode(outbound{ID: msg.ID, Result: result})
	}
	if err != nil {
		line, _ = encode(outbound{ID: msg.ID, Error: &Error{Code: codeFailed, Message: err.Error()}})
	}
	return line
}

func (p *Peer) handle(ctx context.Context, msg inbound) (result any, err error) {
	defer func() {
		// The peer chooses the params, and must not be able to end this process with them.
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("panic in %s: %v", msg.Method, thrown)
		}
	}()
	handler, ok := p.handlers[msg.Method]
	if !ok {
		return nil, fmt.Errorf("unknown method %s", msg.Method)
	}
	return handler(ctx, msg.Params)
}

// Call sends a request and decodes its answer into result, unless that is nil.
// If ctx ends first, the peer is told to cancel.
func (p *Peer) Call(ctx context.Context, method string, params, result any) error {
	if p.calling != nil {
		select {
		case p.calling <- struct{}{}:
			defer func() { <-p.calling }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	answer := make(chan inbound, 1)
	p.mu.Lock()
	p.lastID++
	id := p.lastID
	p.waiting[id] = answer
	p.mu.Unlock()
	defer p.forget(id)

	if err := p.send(outbound{ID: &id, Method: method, Params: params}); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		_ = p.Notify(cancelMethod, cancelParams{id})
		return context.Cause(ctx)
	case msg := <-answer:
		return decodeAnswer(msg, result)
	case <-p.closed:
		if len(answer) > 0 {
			return decodeAnswer(<-answer, result)
		}
		return ErrClosed
	}
}

func decodeAnswer(msg inbound, result any) error {
	if msg.Error != nil {
		return msg.Error
	}
	if result == nil {
		return nil
	}
	if err := json.Unmarshal(msg.Result, result); err != nil {
		return fmt.Errorf("malformed answer: %w", err)
	}
	return nil
}

func (p *Peer) forget(id int64) chan inbound {
	p.mu.Lock()
	defer p.mu.Unlock()
	answer := p.waiting[id]
	delete(p.waiting, id)
	return answer
}

// Notify sends a message that gets no answer.
func (p *Peer) Notify(method string, params any) error {
	return p.send(outbound{Method: method, Params: params})
}

func (p *Peer) send(msg outbound) error {
	line, err := encode(msg)
	if err != nil {
		return err
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	if _, err := p.out.Write(line); err != nil {
		return ErrClosed
	}
	return nil
}
