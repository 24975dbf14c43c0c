package plugintest_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/plugin"
	"github.com/chela-gateway/chela/plugin/plugintest"
)

type counter struct {
	api    plugin.API
	total  int
	heard  []string
	closed bool
}

func (*counter) ID() string     { return "counter" }
func (c *counter) Close() error { c.closed = true; return nil }

func (c *counter) Register(api plugin.API) error {
	type args struct {
		By int `json:"by"`
	}
	c.api = api
	add := plugin.NewTool("add", "Add.", func(_ context.Context, _ plugin.Caller, in args) (plugin.Result, error) {
		c.total += in.By
		return plugin.Result{Content: plugin.Text(strings.Repeat("|", c.total))}, nil
	})
	add.OwnerOnly = true
	api.RegisterToolFactory(plugin.ToolFactory{Make: func(context.Context, plugin.Caller) ([]plugin.Tool, error) { return []plugin.Tool{add}, nil }})
	api.RegisterCommand(plugin.Command{Name: "Config", Run: func(context.Context, plugin.CommandCall) (plugin.Reply, error) {
		return plugin.Reply{Text: string(api.Config())}, nil
	}})
	api.RegisterHook(plugin.BeforeToolCall, "cap", 0, func(_ context.Context, event *plugin.Event) error {
		if string(event.Tool.Args) == `{"by":99}` {
			event.Tool.Args = json.RawMessage(`{"by":1}`)
		}
		return nil
	})
	api.RegisterHook(plugin.MessageReceived, "listen", 0, func(_ context.Context, event *plugin.Event) error {
		c.heard = append(c.heard, event.Text)
		return errors.New("deaf")
	})
	return nil
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("the error is %v, and should mention %q", err, part)
	}
}

func TestCallsGoAsInTheGateway(t *testing.T) {
	c := &counter{}
	t.Cleanup(func() {
		if !c.closed {
			t.Error("the plugin was not closed")
		}
	})
	loaded := plugintest.Load(t, c, `{"a":1}`)
	if result, err := loaded.Call("add", `{"by":99}`); err != nil || result.Content.Text() != "|" {
		t.Errorf("a call past the plugin's own guard gave %v, %v", result, err)
	}
	if reply, err := loaded.Command("/config"); err != nil || reply.Text != `{"a":1}` {
		t.Errorf("the command gave %v, %v", reply, err)
	}
	_, err := loaded.Call("add", `{"by":"two"}`)
	wantError(t, err, "invalid arguments for add")
	_, err = loaded.Call("ad", `{}`)
	wantError(t, err, `did you mean "add"`)
	_, err = loaded.Command("/config now")
	wantError(t, err, "does not accept arguments")
	_, err = loaded.Emit(plugin.Event{Name: plugin.MessageReceived, Text: "hi"})
	if wantError(t, err, "deaf"); len(c.heard) != 1 {
		t.Errorf("the observer heard %v", c.heard)
	}
	_, err = loaded.Emit(plugin.Event{Name: plugin.AgentEnd})
	wantError(t, err, "no hook")

	loaded.Caller.Owner = false
	_, err = loaded.Call("add", `{"by":1}`)
	wantError(t, err, "for the owner alone")
}

func TestAPluginReachesAMockButNoModel(t *testing.T) {
	c, mock := &counter{}, httptest.NewServer(http.NotFoundHandler())
	defer mock.Close()
	plugintest.Load(t, c, "")
	response, err := c.api.HTTPClient().Get(mock.URL)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	_, err = c.api.Gateway().Complete(t.Context(), plugin.ModelRequest{})
	wantError(t, err, "no gateway")
}
