package wire

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/version"
	"github.com/chela-gateway/chela/plugin"
)

// maxAnswer is above the largest result that a plugin can give.
const maxAnswer = 256 << 20

// Dialer says how to connect to a gateway.
type Dialer struct {
	URL, Token string
	// Transport replaces the network.
	Transport http.RoundTripper
	// OnEvent hears of each event, in order. If it is set, tool events are asked for.
	OnEvent func(name string, payload json.RawMessage)
	// Node, if set, logs in as that, in place of an operator.
	Node *NodeLogin
}

// A NodeLogin is who a node is, and what it offers.
type NodeLogin struct {
	Key            ed25519.PrivateKey
	Name, Platform string
	Caps, Commands []string
	Permissions    map[string]bool
	Code, Token    string
}

// Client is a connection to a gateway.
type Client struct {
	// DeviceToken is set if the gateway gave a node a new one.
	DeviceToken string

	challenged chan challenge
	ws         *websocket.Conn
	onEvent    func(string, json.RawMessage)

	gone chan struct{}
	why  error

	mu      sync.Mutex
	lastID  int
	waiting map[string]chan inbound
}

// Dial connects and logs in.
func (d Dialer) Dial(ctx context.Context) (*Client, error) {
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: d.Transport}}
	if d.Transport == nil {
		options.HTTPClient.Transport = &http.Transport{} // No proxy gets to see the token.
	}
	ws, answer, err := websocket.Dial(ctx, d.URL, options) //nolint:bodyclose // The library owns the body.
	if err != nil {
		var refusal struct{ Error *plugin.MethodError }
		if answer != nil && answer.Body != nil && json.NewDecoder(answer.Body).Decode(&refusal) == nil && refusal.Error != nil {
			err = refusal.Error
		} else if answer != nil {
			err = fmt.Errorf("it answered %s, so check that this is the gateway's address, and that any proxy passes WebSockets", answer.Status)
		} else if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err
		}
		return nil, fmt.Errorf("connect to the gateway at %s: %w", d.URL, err)
	}
	ws.SetReadLimit(maxAnswer)
	c := &Client{ws: ws, onEvent: d.OnEvent, challenged: make(chan challenge, 1), gone: make(chan struct{}), waiting: map[string]chan inbound{}}
	go c.read()

	login := c.loginAsOperator
	if d.Node != nil {
		login = c.loginAsNode
	}
	if err := login(ctx, d); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) loginAsOperator(ctx context.Context, d Dialer) error {
	params := connectParams{MinProtocol: Protocol, MaxProtocol: Protocol, Role: roleOperator, Scopes: []string{api.ScopeAdmin}}
	params.Client.ID, params.Client.Mode, params.Client.Version, params.Client.Platform = "cli", "cli", version.Number, runtime.GOOS
	params.Auth.Token = d.Token
	if d.OnEvent != nil {
		params.Caps = []string{capToolEvents}
	}
	_, err := c.Call(ctx, api.Connect, params)
	return err
}

func (c *Client) loginAsNode(ctx context.Context, d Dialer) error {
	params := connectParams{MinProtocol: Protocol, MaxProtocol: Protocol, Role: roleNode, Scopes: []string{}, Caps: d.Node.Caps, Commands: d.Node.Commands, Permissions: d.Node.Permissions}
	params.Client.ID, params.Client.Mode, params.Client.Version = "node-host", roleNode, version.Number
	params.Client.DisplayName, params.Client.Platform = d.Node.Name, d.Node.Platform
	params.Auth.DeviceToken, params.Auth.BootstrapToken = d.Node.Token, d.Node.Code
	select {
	case asked := <-c.challenged:
		params.Device = params.claims().Sign(d.Node.Key, asked.Nonce, asked.Time)
	case <-c.gone:
		return fmt.Errorf("the gateway hung up: %w", c.why)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	payload, err := c.Call(ctx, api.Connect, params)
	if err != nil {
		return err
	}
	var hello struct {
		Auth   struct{ DeviceToken string }
		Policy policy
	}
	if err := json.Unmarshal(payload, &hello); err != nil {
		return err
	}
	if c.DeviceToken = hello.Auth.DeviceToken; hello.Policy.PingMS > 0 {
		go keepAlive(c.ws, time.Duration(hello.Policy.PingMS)*time.Millisecond, c.gone)
	}
	return nil
}

// Gone is closed when the connection has ended.
func (c *Client) Gone() <-chan struct{} { return c.gone }

// Connected reports whether the gateway is still there.
func (c *Client) Connected() bool {
	select {
	case <-c.gone:
		return false
	default:
		return true
	}
}

// Close hangs up.
func (c *Client) Close() {
	_ = c.ws.CloseNow()
	<-c.gone
}

func (c *Client) read() {
	defer close(c.gone)
	for {
		_, data, err := c.ws.Read(context.Background())
		var in inbound
		if err == nil {
			err = json.Unmarshal(data, &in)
		}
		if err != nil {
			c.why = err
			return
		}
		if asked := (challenge{}); in.Event == challengeEvent && json.Unmarshal(in.Payload, &asked) == nil && len(c.challenged) == 0 {
			c.challenged <- asked
		} else if in.Type == "event" && c.onEvent != nil {
			c.onEvent(in.Event, in.Payload)
		}
		c.mu.Lock()
		answers := c.waiting[in.ID]
		c.mu.Unlock()
		select {
		case answers <- in:
		default:
		}
	}
}

// Call returns a method's payload, for "agent" the final one. A failure that
// the gateway reports is a [*plugin.MethodError].
func (c *Client) Call(ctx context.Context, method string, params any) (json.RawMessage, error) {
	answers := make(chan inbound, 2)
	c.mu.Lock()
	c.lastID++
	id := strconv.Itoa(c.lastID)
	c.waiting[id] = answers
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, id)
	}()

	if err := writeFrame(ctx, c.ws, outbound{Type: "req", ID: id, Method: method, Params: params}); err != nil {
		return nil, fmt.Errorf("send to the gateway: %w", err)
	}
	payload, err := c.await(ctx, answers)
	if err == nil && method == "agent" {
		return c.await(ctx, answers)
	}
	return payload, err
}

func (c *Client) await(ctx context.Context, answers chan inbound) (json.RawMessage, error) {
	var in inbound
	select {
	case in = <-answers:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-c.gone:
		if len(answers) == 0 {
			return nil, fmt.Errorf("the gateway hung up before it answered (%w); `chela gateway status` and `chela logs` may say why", c.why)
		}
		in = <-answers
	}
	if in.OK != nil && *in.OK {
		return in.Payload, nil
	}
	if in.Error == nil {
		in.Error = &plugin.MethodError{}
	}
	in.Error.Payload = in.Payload
	return in.Payload, in.Error
}
