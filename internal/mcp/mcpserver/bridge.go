package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/chela-gateway/chela/internal/text"
)

const (
	// maxAnswerBytes is above the largest result that a plugin can give.
	maxAnswerBytes = 256 << 20
	// settleDelay gathers the several writes of one change.
	settleDelay = 200 * time.Millisecond
)

// A Stream leads to a gateway's [Server.ServeLines].
type Stream struct {
	io.ReadWriter
	Close func()
	// Outdated reports whether a new stream should take its place. Stirred, if set, says when that may have become so.
	Outdated func() bool
	Stirred  <-chan struct{}
}

// A bridge joins a client on stdio to a [Stream]. It outlasts the gateway: the next
// one is told what the client said to open the session, but never a call a second time.
type bridge struct {
	dial func(context.Context) (Stream, error)
	out  io.Writer

	// gateway and answers are zero from its loss until the client next speaks.
	gateway Stream
	answers <-chan []byte
	// opening has the messages that set up the session.
	opening [][]byte
	// waiting has the requests that are not answered yet.
	waiting map[jsonrpc.ID]bool
}

// Bridge serves a client until ctx ends, or its input does and all that it asked is answered.
func Bridge(ctx context.Context, in io.Reader, out io.Writer, dial func(context.Context) (Stream, error)) error {
	b := &bridge{dial: dial, out: out, waiting: map[jsonrpc.ID]bool{}}
	if err := b.connect(ctx); err != nil {
		return err
	}
	defer b.hangUp()
	var inputErr error
	var settled <-chan time.Time
	requests := linesOf(text.NewReader(in), maxRequestBytes, &inputErr)
	for requests != nil || len(b.waiting) > 0 {
		select {
		case <-ctx.Done():
			return nil
		case <-b.gateway.Stirred:
			if settled == nil {
				settled = time.After(settleDelay)
			}
		case <-settled:
			if settled = nil; b.isReplaceable() {
				b.hangUp()
				_ = b.connect(ctx) // The client's next request tries again, and is told.
			}
		case line, more := <-requests:
			if more {
				b.forward(ctx, line)
			} else if requests = nil; inputErr != nil {
				return fmt.Errorf("reading a message of at most %d MiB: %w", maxRequestBytes>>20, inputErr)
			}
		case line, more := <-b.answers:
			if more {
				b.deliver(line)
			} else {
				b.hangUp()
			}
		}
	}
	return nil
}

// linesOf reads well ahead, so that two sides that both write do not block each other. It sets failure before it closes the channel.
func linesOf(in io.Reader, limit int, failure *error) <-chan []byte {
	lines := make(chan []byte, 1024)
	go func() {
		defer close(lines)
		scanner := bufio.NewScanner(in)
		for scanner.Buffer(nil, limit); scanner.Scan(); {
			if line := bytes.TrimSpace(scanner.Bytes()); len(line) > 0 {
				lines <- slices.Concat(line, []byte("\n"))
			}
		}
		*failure = scanner.Err()
	}()
	return lines
}

func (b *bridge) connect(ctx context.Context) error {
	gateway, err := b.dial(ctx)
	if err != nil {
		return err
	}
	b.gateway, b.answers = gateway, linesOf(gateway, maxAnswerBytes, new(error))
	for _, line := range b.opening {
		_, _ = gateway.Write(line) // A loss shows in the answers.
	}
	if len(b.opening) > 0 {
		b.tell(&jsonrpc.Request{Method: "notifications/tools/list_changed"})
		b.tell(&jsonrpc.Request{Method: "notifications/prompts/list_changed"})
	}
	return nil
}

func (b *bridge) isReplaceable() bool {
	return b.answers != nil && len(b.waiting) == 0 && b.gateway.Outdated()
}

func (b *bridge) hangUp() {
	if b.answers != nil {
		b.gateway.Close()
	}
	for id := range b.waiting {
		b.refuse(id, jsonrpc.CodeInternalError, "the gateway stopped before it answered; a call may have had effects, and was not sent again")
	}
	b.gateway, b.answers = Stream{}, nil
	clear(b.waiting)
}

func (b *bridge) forward(ctx context.Context, line []byte) {
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		fmt.Fprintf(b.out, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"each line must be one JSON-RPC message"}}`+"\n", jsonrpc.CodeParseError)
		return
	}
	request, isRequest := message.(*jsonrpc.Request)
	if !isRequest {
		return // The server asks nothing.
	}
	if b.isReplaceable() {
		b.hangUp()
	}
	if b.answers == nil {
		if err := b.connect(ctx); err != nil {
			if request.IsCall() {
				b.refuse(request.ID, jsonrpc.CodeInternalError, err.Error())
			}
			return
		}
	}
	switch request.Method {
	case "initialize":
		b.opening = [][]byte{withID(*request, "opening")}
	case "notifications/initialized", "subscriptions/listen":
		b.opening = append(b.opening, line)
	case "notifications/cancelled":
		var cancelled struct{ RequestID any }
		_ = json.Unmarshal(request.Params, &cancelled) // One that names no request cancels none.
		id, _ := jsonrpc.MakeID(cancelled.RequestID)
		delete(b.waiting, id)
	}
	if request.IsCall() && request.Method != "subscriptions/listen" {
		b.waiting[request.ID] = true
	}
	_, _ = b.gateway.Write(line) // A loss shows in the answers.
}

func withID(request jsonrpc.Request, id string) []byte {
	request.ID, _ = jsonrpc.MakeID(id)
	line, _ := jsonrpc.EncodeMessage(&request) // It was just decoded.
	return append(line, '\n')
}

// deliver drops an answer that the client is not waiting for.
func (b *bridge) deliver(line []byte) {
	message, err := jsonrpc.DecodeMessage(line)
	response, isResponse := message.(*jsonrpc.Response)
	if err != nil || isResponse && !b.waiting[response.ID] {
		return
	}
	if isResponse {
		delete(b.waiting, response.ID)
	}
	_, _ = b.out.Write(line) // A client that has gone has closed its input too.
}

func (b *bridge) refuse(id jsonrpc.ID, code int64, why string) {
	b.tell(&jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: code, Message: why}})
}

func (b *bridge) tell(message jsonrpc.Message) {
	line, _ := jsonrpc.EncodeMessage(message) // Ours can be encoded.
	_, _ = b.out.Write(append(line, '\n'))
}
