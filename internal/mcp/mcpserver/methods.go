package mcpserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/llm/schema"
	"github.com/chela-gateway/chela/internal/mcp/mcpclient"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// detailsKey is in a result's _meta.
	detailsKey = "chela/details"
	// freeArgument is the one argument of a prompt whose skill names none.
	freeArgument = "arguments"
)

// uncached is on each list, since policy and plugins can change at any time.
var uncached = mcp.Cacheable{CacheScope: "private"}

// answer takes the requests for tools and prompts to the host, and leaves the protocol to the SDK.
func (d *door) answer(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		d.track(request.GetSession().(*mcp.ServerSession))
		ctx, cancel := context.WithCancel(host.Within(ctx, d.Gate))
		defer cancel()
		defer context.AfterFunc(d.open, cancel)()
		caller, err := d.Caller()
		if err != nil {
			return nil, err
		}
		switch request := request.(type) {
		case *mcp.ListToolsRequest:
			return d.listTools(ctx, caller), nil
		case *mcp.CallToolRequest:
			return d.callTool(ctx, caller, request)
		case *mcp.ListPromptsRequest:
			return d.listPrompts(ctx, caller), nil
		case *mcp.GetPromptRequest:
			return d.getPrompt(ctx, caller, request.Params)
		}
		return next(ctx, method, request)
	}
}

func (d *door) track(session *mcp.ServerSession) {
	if session.ID() == "" {
		return // It ends with its request or its stream.
	}
	if _, known := d.sessions.Get(session); !known {
		d.sessions.Add(session, struct{}{})
		go func() {
			_ = session.Wait() // However it ended.
			d.sessions.Remove(session)
		}()
	}
}

func (d *door) listTools(ctx context.Context, caller plugin.Caller) *mcp.ListToolsResult {
	list := &mcp.ListToolsResult{Cacheable: uncached, Tools: []*mcp.Tool{}}
	ours := mcp.Meta{mcpclient.GatewayKey: mcpclient.GatewayID()}
	for _, tool := range d.Host.Tools(ctx, caller) {
		if !tool.Relayed {
			list.Tools = append(list.Tools, &mcp.Tool{Meta: ours, Name: tool.Name, Description: tool.Description, InputSchema: asObject(tool.Schema)})
		}
	}
	return list
}

// asObject rewrites only a schema whose root is not an object's, for which clients would refuse the whole list.
func asObject(written json.RawMessage) json.RawMessage {
	var root struct {
		Type       string
		Properties map[string]struct{}
	}
	if json.Unmarshal(written, &root) == nil && root.Type == "object" {
		return written
	}
	return schema.OpenAI.Rewrite(written)
}

func (d *door) callTool(ctx context.Context, caller plugin.Caller, request *mcp.CallToolRequest) (mcp.Result, error) {
	if admit, limited := ctx.Value(admitKey{}).(Admit); limited {
		leave, err := admit(int64(len(request.Params.Arguments)))
		if err != nil {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
		}
		defer leave()
	}
	if token := request.Params.GetProgressToken(); token != nil {
		relay := d.relayProgress(ctx, request.Session, token)
		defer relay.finish()
		ctx = plugin.WithProgress(ctx, relay.report)
	}
	call := plugin.ToolCall{ID: "mcp_" + rand.Text(), Name: request.Params.Name, Args: request.Params.Arguments, Caller: caller}
	result, err := d.Host.CallTool(ctx, call)
	if failure, _ := errors.AsType[host.CallError](err); failure.Stage == host.StageLookup {
		return nil, invalidParams("%v", err)
	} else if err != nil {
		result = plugin.Result{Content: plugin.Text(err.Error()), IsError: true} // The client's model can act on it.
	}
	return answerOf(result), nil
}

func invalidParams(format string, args ...any) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}

func answerOf(result plugin.Result) *mcp.CallToolResult {
	answer := &mcp.CallToolResult{Content: []mcp.Content{}, IsError: result.IsError}
	for _, part := range result.Content {
		if part.Type != plugin.PartImage {
			answer.Content = append(answer.Content, &mcp.TextContent{Text: part.Text})
		} else if data, err := base64.StdEncoding.DecodeString(part.Data); err == nil {
			answer.Content = append(answer.Content, &mcp.ImageContent{Data: data, MIMEType: cmp.Or(part.MimeType, "image/png")})
		} else {
			answer.Content = append(answer.Content, &mcp.TextContent{Text: "[an image that is not valid base64]"})
		}
	}
	// Some clients show their model structured content in place of the text, so it must say the same.
	if isSameObject(result.Details, result.Content.Text()) {
		answer.StructuredContent = result.Details
	} else if len(result.Details) > 0 {
		answer.Meta = mcp.Meta{detailsKey: result.Details}
	}
	return answer
}

func isSameObject(details json.RawMessage, shown string) bool {
	var a, b map[string]any
	return json.Unmarshal(details, &a) == nil && a != nil && json.Unmarshal([]byte(shown), &b) == nil && reflect.DeepEqual(a, b)
}

func (d *door) prompts(ctx context.Context, caller plugin.Caller) []Prompt {
	if d.NoPrompts {
		return nil
	}
	d.Host.Settle(ctx)
	return d.Prompts(caller)
}

func (d *door) listPrompts(ctx context.Context, caller plugin.Caller) *mcp.ListPromptsResult {
	list := &mcp.ListPromptsResult{Cacheable: uncached, Prompts: []*mcp.Prompt{}}
	for _, prompt := range d.prompts(ctx, caller) {
		listed := &mcp.Prompt{Name: prompt.Name, Description: d.Redactor.Text(prompt.Description)}
		for _, name := range prompt.Arguments {
			listed.Arguments = append(listed.Arguments, &mcp.PromptArgument{Name: name})
		}
		if len(prompt.Arguments) == 0 {
			listed.Arguments = []*mcp.PromptArgument{{Name: freeArgument, Description: "What to use the skill for"}}
		}
		list.Prompts = append(list.Prompts, listed)
	}
	return list
}

func (d *door) getPrompt(ctx context.Context, caller plugin.Caller, params *mcp.GetPromptParams) (mcp.Result, error) {
	prompts := d.prompts(ctx, caller)
	i := slices.IndexFunc(prompts, func(prompt Prompt) bool { return prompt.Name == params.Name })
	if i < 0 {
		return nil, invalidParams("there is no prompt %q", text.Shorten(params.Name, 100))
	}
	typed, err := prompts[i].asTyped(params.Arguments)
	if err != nil {
		return nil, err
	}
	body, err := prompts[i].Text(typed)
	if err != nil {
		return nil, d.Redactor.Error(err)
	}
	message := &mcp.PromptMessage{Role: "user", Content: &mcp.TextContent{Text: d.Redactor.Text(body)}}
	return &mcp.GetPromptResult{Description: d.Redactor.Text(prompts[i].Description), Messages: []*mcp.PromptMessage{message}}, nil
}

// asTyped writes the arguments as a person would after the skill's command.
func (p Prompt) asTyped(arguments map[string]string) (string, error) {
	if len(p.Arguments) == 0 || len(arguments) == 0 {
		return arguments[freeArgument], nil
	}
	words := make([]string, len(p.Arguments))
	for i, name := range p.Arguments {
		switch value := arguments[name]; {
		case !strings.Contains(value, `"`):
			words[i] = `"` + value + `"`
		case !strings.Contains(value, "'"):
			words[i] = "'" + value + "'"
		default:
			return "", invalidParams("the argument %s cannot hold both kinds of quotation mark", name)
		}
	}
	return strings.Join(words, " "), nil
}
