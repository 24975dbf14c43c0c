package mcpclient

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/plugin"
)

// pulseTimeout is how long a server has to show that it still listens, after a call to it timed out.
const pulseTimeout = 3 * time.Second

var errStuck = errors.New("it stopped responding")

// A delivery is told by the carrier whether a call may have reached the server's tool.
type delivery struct{ possible atomic.Bool }

type deliveryKey struct{}

func noteDelivery(ctx context.Context, possible bool) {
	if d, ok := ctx.Value(deliveryKey{}).(*delivery); ok {
		d.possible.Store(possible)
	}
}

func (l *link) offer(spec plugin.ToolSpec) plugin.Tool {
	tool := plugin.Tool{ToolSpec: spec, Run: func(ctx context.Context, call plugin.ToolCall) (plugin.Result, error) {
		return l.call(ctx, spec.Name, call.Args)
	}}
	tool.Name = l.offeredName(spec.Name)
	return tool
}

// call sends a call again only if the first is known not to have arrived, as when the server has forgotten the session.
func (l *link) call(ctx context.Context, name string, args json.RawMessage) (plugin.Result, error) {
	for again := false; ; again = true {
		r, err := l.acquire(ctx)
		if err != nil {
			return plugin.Result{}, err
		}
		var sent delivery
		answer, err := l.send(context.WithValue(ctx, deliveryKey{}, &sent), r, &mcp.CallToolParams{Name: name, Arguments: args})
		l.release(r)
		switch {
		case err == nil:
			return resultOf(answer)
		case ctx.Err() != nil:
			return plugin.Result{}, context.Cause(ctx)
		case !sent.possible.Load() && !again:
			l.drop(r, err)
			continue
		case r.conn.broke(err):
			l.drop(r, err)
			err = r.conn.abandon(err)
		}
		if sent.possible.Load() && !isAnswer(err) {
			err = fmt.Errorf("no answer came from MCP server %s; the call may have had effects and was not sent again: %w", l.Name, err)
		}
		return plugin.Result{}, err
	}
}

func (l *link) send(ctx context.Context, r *run, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(r.conn.lifetime, func() { stop(context.Cause(r.conn.lifetime)) })()
	if l.CallTimeout > 0 {
		defer time.AfterFunc(l.CallTimeout, func() { stop(isolate.Timeout{After: l.CallTimeout}) }).Stop()
	}
	if plugin.WantsProgress(ctx) {
		token := rand.Text()
		params.Meta = mcp.Meta{"progressToken": token}
		r.conn.listeners.Store(token, ctx)
		defer r.conn.listeners.Delete(token)
	}
	answer, err := r.conn.session.CallTool(ctx, params)
	if err == nil {
		return answer, nil
	}
	if _, timedOut := errors.AsType[isolate.Timeout](context.Cause(ctx)); timedOut {
		go l.takePulse(r)
	}
	return nil, cmp.Or(context.Cause(ctx), withoutURL(err))
}

// isAnswer reports whether an error is the server's own reply. The SDK gives its failures to deliver a code too.
func isAnswer(err error) bool {
	const undelivered = -32005
	reply, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && reply.Code != undelivered
}

// broke reports whether a call failed because the connection did. The call may be the first to hear of it.
func (c *connection) broke(err error) bool {
	return c.lifetime.Err() != nil || errors.Is(err, errExited) || errors.Is(err, mcp.ErrConnectionClosed)
}

// takePulse drops a server that can no longer answer anything. Even an error is an answer.
func (l *link) takePulse(r *run) {
	defer time.AfterFunc(pulseTimeout, func() { l.drop(r, errStuck) }).Stop()
	_ = r.conn.session.Ping(r.conn.lifetime, nil)
}

func resultOf(answer *mcp.CallToolResult) (result plugin.Result, err error) {
	if answer.NeedsInput() {
		return result, errors.New("it asked for input from a person or a model, which Chela does not give to MCP servers")
	}
	for _, content := range answer.Content {
		result.Content = append(result.Content, partOf(content))
	}
	if result.IsError = answer.IsError; answer.StructuredContent != nil {
		result.Details, err = json.Marshal(answer.StructuredContent)
		if result.Content.Text() == "" { // The model does not see details.
			result.Content = append(result.Content, plugin.Text(string(result.Details))...)
		}
	}
	return result, err
}

func partOf(content mcp.Content) plugin.Part {
	switch content := content.(type) {
	case *mcp.TextContent:
		return textPart(content.Text)
	case *mcp.ImageContent:
		return mediaPart(content.MIMEType, content.Data)
	case *mcp.AudioContent:
		return mediaPart(content.MIMEType, content.Data)
	case *mcp.ResourceLink:
		return textPart(strings.TrimSpace(fmt.Sprintf("[%s](%s) %s", content.Name, content.URI, content.Description)))
	case *mcp.EmbeddedResource:
		if resource := content.Resource; resource != nil && resource.Blob != nil {
			return mediaPart(resource.MIMEType, resource.Blob)
		} else if resource != nil {
			return textPart(resource.URI + ":\n" + resource.Text)
		}
	}
	return textPart("[content of a kind that cannot be shown]")
}

func textPart(text string) plugin.Part { return plugin.Part{Type: plugin.PartText, Text: text} }

func mediaPart(mimeType string, data []byte) plugin.Part {
	if strings.HasPrefix(mimeType, "image/") {
		return plugin.Part{Type: plugin.PartImage, MimeType: mimeType, Data: base64.StdEncoding.EncodeToString(data)}
	}
	return textPart(fmt.Sprintf("[%d bytes of %s, which cannot be shown]", len(data), cmp.Or(mimeType, "binary data")))
}
