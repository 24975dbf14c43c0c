package wire

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/plugin"
)

const (
	tickInterval = 30 * time.Second
	// maxRequests bounds one connection's unanswered requests.
	maxRequests = 1024
)

// A conn is one client's connection.
type conn struct {
	server *Server
	ws     *websocket.Conn
	ctx    context.Context
	cancel context.CancelFunc
	token  string
	client *api.Client
	isNode bool

	// busy counts the running requests and the writer, for a shutdown to wait on.
	busy sync.WaitGroup

	mu       sync.Mutex
	requests int
	closing  bool
	seq      int64
	queue    [][]byte
	buffered int
	writing  bool
}

func (c *conn) serve() {
	defer context.AfterFunc(c.ctx, func() { _ = c.ws.CloseNow() })()
	if c.isNode {
		defer c.client.Node.Leave()
		go keepAlive(c.ws, time.Duration(c.server.NodePing.Load()), c.ctx.Done())
	}
	var tick func()
	tick = func() {
		if c.ctx.Err() == nil {
			c.sendEvent("tick", object{"ts": time.Now().UnixMilli()})
			time.AfterFunc(tickInterval, tick)
		}
	}
	defer time.AfterFunc(tickInterval, tick).Stop()

	for {
		_, data, err := c.ws.Read(context.Background())
		if err != nil {
			return
		}
		var request inbound
		if err := json.Unmarshal(data, &request); err != nil || request.Type != "req" || request.ID == "" || request.Method == "" {
			c.send(response(request.ID, nil, &plugin.MethodError{Code: api.CodeInvalid, Message: `a frame must be {"type":"req","id":"…","method":"…"}`}))
			continue
		}
		c.dispatch(request)
	}
}

func (c *conn) dispatch(request inbound) {
	if !c.begin() {
		c.send(response(request.ID, nil, &plugin.MethodError{Code: api.CodeUnavailable, Message: "the gateway is stopping, or this connection has too many requests open"}))
		return
	}
	accepted := make(chan struct{})
	proceed := sync.OnceFunc(func() { close(accepted) })
	go func() {
		defer c.end()
		defer proceed()
		c.server.BeforeCall()
		result, failure := c.server.Table.Call(c.ctx, api.Call{Method: request.Method, Params: request.Params, Client: c.client, Accepted: func(early any) {
			c.send(response(request.ID, early, nil))
			proceed()
		}})
		if _, answered := result.(api.Answered); !answered {
			c.send(response(request.ID, result, failure))
		}
	}()
	if c.server.Table.Methods[request.Method].Ordered {
		<-accepted
	}
}

func (c *conn) begin() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing || c.requests >= maxRequests {
		return false
	}
	c.requests++
	c.busy.Add(1)
	return true
}

func (c *conn) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests--
	c.busy.Done()
}

func (c *conn) sendEvent(name string, payload any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seq++
	c.enqueue(encode(outbound{Type: "event", Event: name, Payload: payload, Seq: c.seq}))
}

func (c *conn) send(out outbound) {
	data := encode(out)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.enqueue(data)
}

func encode(out outbound) []byte {
	data, err := json.Marshal(out)
	if err != nil {
		data, _ = json.Marshal(response(out.ID, nil, &plugin.MethodError{Code: api.CodeUnavailable, Message: "the result cannot be sent: " + err.Error()}))
	}
	return data
}

// enqueue never waits for the client: one that does not read is dropped instead.
func (c *conn) enqueue(data []byte) {
	if c.buffered > maxBuffered {
		c.cancel()
	}
	if c.ctx.Err() != nil || c.closing && c.requests == 0 && !c.writing {
		return
	}
	c.queue, c.buffered = append(c.queue, data), c.buffered+len(data)
	if !c.writing {
		c.writing = true
		c.busy.Go(c.write)
	}
}

func (c *conn) write() {
	for {
		c.mu.Lock()
		batch := c.queue
		c.queue, c.writing = nil, len(batch) > 0
		c.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, data := range batch {
			if writeMessage(context.Background(), c.ws, data) != nil {
				c.cancel()
			}
			c.mu.Lock()
			c.buffered -= len(data)
			c.mu.Unlock()
		}
	}
}

func (c *conn) shutDown(reason string) {
	c.mu.Lock()
	c.closing = true
	c.mu.Unlock()
	c.busy.Wait()
	if writeFrame(c.ctx, c.ws, outbound{Type: "event", Event: "shutdown", Payload: object{"reason": reason}}) == nil {
		_ = c.ws.Close(websocket.StatusServiceRestart, reason)
	}
}
