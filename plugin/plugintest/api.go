package plugintest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/plugin"
)

// A recorder is the [plugin.API]. A registration that the gateway would drop fails the test.
type recorder struct {
	t          testing.TB
	id, config string

	tools     map[string]plugin.Tool
	factories []plugin.ToolFactory
	commands  map[string]plugin.Command
	hooks     []*hook.Handler
}

func newRecorder(t testing.TB, id, config string) *recorder {
	return &recorder{t: t, id: id, config: cmp.Or(config, "{}"), tools: map[string]plugin.Tool{}, commands: map[string]plugin.Command{}}
}

func (r *recorder) Config() json.RawMessage { return json.RawMessage(r.config) }
func (r *recorder) Logger() *slog.Logger    { return slog.New(slog.NewTextHandler(r.t.Output(), nil)) }
func (r *recorder) Warn(message string)     { r.t.Log("warning: " + message) }
func (r *recorder) Fault(message string)    { r.t.Error("fault: " + message) }
func (r *recorder) Gateway() plugin.Gateway { return noGateway{r.t} }

func (r *recorder) HTTPClient() *http.Client {
	dialer := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error { return checkLoopback(address) }}
	return &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}}
}

func checkLoopback(address string) error {
	if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsLoopback() {
		return errors.New("a test reaches only loopback; serve what the plugin needs with net/http/httptest")
	}
	return nil
}

func (r *recorder) Exec(ctx context.Context, caller plugin.Caller, program plugin.Program) (int, error) {
	cmd := exec.CommandContext(ctx, program.Argv[0], program.Argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = filepath.Join(caller.Workspace, program.Dir), program.Stdin, program.Stdout, program.Stderr
	err := cmd.Run()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		return exit.ExitCode(), nil
	}
	return 0, err
}

func (r *recorder) RegisterTool(tool plugin.Tool) {
	if _, taken := r.tools[tool.Name]; taken || tool.Name == "" || tool.Run == nil {
		r.t.Errorf("tool %q needs a name of its own, and Run", tool.Name)
		return
	}
	r.tools[tool.Name] = tool
}

func (r *recorder) RegisterToolFactory(factory plugin.ToolFactory) {
	r.factories = append(r.factories, factory)
}

func (r *recorder) RegisterCommand(command plugin.Command) {
	name := strings.ToLower(command.Name)
	if _, taken := r.commands[name]; taken || name == "" || command.Run == nil {
		r.t.Errorf("command %q needs a name of its own, and Run", command.Name)
		return
	}
	r.commands[name] = command
}

func (r *recorder) RegisterHook(event plugin.HookEvent, name string, priority int, handler plugin.HookHandler) {
	r.AddHook(plugin.Hook{Event: event, Name: name, Priority: priority, Run: handler})
}

func (r *recorder) AddHook(h plugin.Hook) {
	if !slices.Contains(hook.Events(), h.Event) || h.Run == nil {
		r.t.Errorf("hook %q needs an event that fires, and a handler", h.Name)
		return
	}
	r.hooks = append(r.hooks, &hook.Handler{Plugin: r.id, Name: h.Name, Event: h.Event, Priority: h.Priority, Timeout: h.Timeout, Run: h.Run})
}

// Nothing in a test calls these.

func (*recorder) RegisterHTTPRoute(string, string, http.HandlerFunc) {}
func (*recorder) RegisterWebhook(plugin.Webhook)                     {}
func (*recorder) RegisterMethod(plugin.Method)                       {}
func (*recorder) RegisterCLI(plugin.CLICommand)                      {}
func (*recorder) RegisterLogin(plugin.Login)                         {}
func (*recorder) RegisterSkill(plugin.Skill)                         {}
func (*recorder) RegisterService(plugin.Service)                     {}
func (*recorder) RegisterChannel(plugin.ChannelAdapter)              {}
func (*recorder) RegisterProvider(plugin.Provider)                   {}
func (*recorder) RegisterContext(plugin.ContextProvider)             {}

// noGateway logs what needs no answer, and fails the rest.
type noGateway struct{ t testing.TB }

func unavailable(method string) error {
	return fmt.Errorf("a test has no gateway to %s with", method)
}

func (g noGateway) Notify(title, text string) error {
	g.t.Logf("notification: %s: %s", title, text)
	return nil
}

func (g noGateway) SaveConfig(changes json.RawMessage) error {
	g.t.Logf("saved config: %s", changes)
	return nil
}

func (noGateway) Complete(context.Context, plugin.ModelRequest) (plugin.ModelReply, error) {
	return plugin.ModelReply{}, unavailable("ask a model")
}

func (noGateway) Speak(context.Context, plugin.SpeechRequest) (plugin.Speech, error) {
	return plugin.Speech{}, unavailable("speak")
}

func (noGateway) Converse(context.Context, string, string) (string, error) {
	return "", unavailable("take a turn")
}

func (noGateway) Delegate(context.Context, string, string, string) (string, error) {
	return "", unavailable("take a turn")
}

func (noGateway) Send(context.Context, string, string, string) error { return unavailable("send") }
func (noGateway) Remind(string, string) error                        { return unavailable("leave a note") }

func (noGateway) Jobs(context.Context, plugin.JobOrder) (json.RawMessage, error) {
	return nil, unavailable("manage jobs")
}
