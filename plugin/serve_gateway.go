package plugin

import (
	"context"
	"encoding/json"
	"log/slog"
	"reflect"

	"github.com/chela-gateway/chela/internal/remote/protocol"
)

func ask[Answer any](ctx context.Context, g *guest, method string, params any) (answer Answer, err error) {
	err = g.peer.Call(ctx, method, params, &answer)
	return answer, err
}

func (g *guest) Config() json.RawMessage { return g.hello.Config }
func (g *guest) Gateway() Gateway        { return g }

func (g *guest) Warn(message string)  { g.note("warn", &g.declared.Warnings, message) }
func (g *guest) Fault(message string) { g.note("fault", &g.declared.Faults, message) }

// note puts a message into the registration while it can, so that it still shows while the plugin sleeps.
func (g *guest) note(method string, declared *[]string, message string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.sealed {
		*declared = append(*declared, message)
		return
	}
	_ = g.peer.Notify(method, protocol.Note{Message: message}) // With the gateway gone, nobody is left to warn.
}

// Logger has each line written as the params of a "log" notification.
func (g *guest) Logger() *slog.Logger {
	send := writerFunc(func(line []byte) error { return g.peer.Notify("log", json.RawMessage(line)) })
	return slog.New(slog.NewJSONHandler(send, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: func(groups []string, attr slog.Attr) slog.Attr {
		if len(groups) == 0 && attr.Key == slog.MessageKey {
			attr.Key = "message"
		}
		return attr
	}})).WithGroup("attrs")
}

func (g *guest) Exec(ctx context.Context, caller Caller, program Program) (int, error) {
	call := protocol.Exec{
		Argv: program.Argv, Workspace: caller.Workspace, Dir: program.Dir,
		Stdin: g.streams.LendReader(program.Stdin, nil), Stdout: g.streams.LendWriter(program.Stdout),
	}
	// As with an [exec.Cmd], one writer for both is written to in order, and by one goroutine at a time.
	if call.Stderr = call.Stdout; !reflect.ValueOf(program.Stderr).Comparable() || program.Stderr != program.Stdout {
		call.Stderr = g.streams.LendWriter(program.Stderr)
	}
	defer g.streams.Close(call.Stdin, call.Stdout, call.Stderr)
	return ask[int](ctx, g, "gateway.exec", call)
}

func (g *guest) Complete(ctx context.Context, request ModelRequest) (ModelReply, error) {
	return ask[ModelReply](ctx, g, "gateway.complete", request)
}

func (g *guest) Speak(ctx context.Context, request SpeechRequest) (Speech, error) {
	return ask[Speech](ctx, g, "gateway.speak", request)
}

func (g *guest) Converse(ctx context.Context, conversation, message string) (string, error) {
	return ask[string](ctx, g, "gateway.converse", protocol.Said{Conversation: conversation, Text: message})
}

func (g *guest) Delegate(ctx context.Context, conversation, label, message string) (string, error) {
	return ask[string](ctx, g, "gateway.delegate", protocol.Said{Conversation: conversation, Label: label, Text: message})
}

func (g *guest) Send(ctx context.Context, channel, peerID, text string) error {
	return g.peer.Call(ctx, "gateway.send", protocol.ChannelMessage{Channel: channel, PeerID: peerID, Text: text}, nil)
}

func (g *guest) Remind(sessionKey, text string) error {
	return g.peer.Call(context.Background(), "gateway.remind", protocol.Said{Conversation: sessionKey, Text: text}, nil)
}

func (g *guest) Jobs(ctx context.Context, order JobOrder) (json.RawMessage, error) {
	return ask[json.RawMessage](ctx, g, "gateway.jobs", order)
}

func (g *guest) Notify(title, text string) error {
	return g.peer.Call(context.Background(), "gateway.notify", protocol.Notice{Title: title, Text: text}, nil)
}

func (g *guest) SaveConfig(changes json.RawMessage) error {
	return g.peer.Call(context.Background(), "gateway.saveConfig", changes, nil)
}
