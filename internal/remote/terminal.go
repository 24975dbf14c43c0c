package remote

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/chela-gateway/chela/internal/remote/protocol"
	"github.com/chela-gateway/chela/internal/rpc"
	"github.com/chela-gateway/chela/plugin"
)

// exited is a command that called process.exit.
type exited struct {
	Code int `json:"code"`
}

func (exited) Error() string { return "it exited" }

func (p *Plugin) cliCommand(spec protocol.CLICommand) plugin.CLICommand {
	return plugin.CLICommand{Name: spec.Name, Description: spec.Description, Run: func(ctx context.Context, args []string, terminal plugin.Terminal) (code int, err error) {
		err = p.atTerminal(ctx, terminal, "cli.run", append([]string{spec.Name}, args...), &code)
		if exit, ok := errors.AsType[exited](err); ok {
			return exit.Code, nil
		}
		return code, err
	}}
}

func (p *Plugin) login(spec protocol.Login) plugin.Login {
	return plugin.Login{Provider: spec.Provider, Label: spec.Label, Run: func(ctx context.Context, method string, terminal plugin.Terminal) (credentials plugin.Credentials, err error) {
		err = p.atTerminal(ctx, terminal, "login.run", protocol.LoginCall{Provider: spec.Provider, Method: method}, &credentials)
		return credentials, err
	}}
}

// atTerminal makes one call in a process of its own, which may then print, read and exit as it likes.
func (p *Plugin) atTerminal(ctx context.Context, terminal plugin.Terminal, method string, params, result any) error {
	started := make(chan *process, 1)
	current := sync.OnceValue(func() *process { return <-started })
	feed := sync.OnceFunc(func() { go feedLines(terminal.Stdin, current().peer) })
	proc, err := p.spawn(ctx, map[string]rpc.Handler{
		"terminal.write": rpc.Typed(func(_ context.Context, piece protocol.Output) (any, error) {
			out := terminal.Stdout
			if piece.Stream == "stderr" {
				out = terminal.Stderr
			}
			return io.WriteString(out, p.options.Mask(piece.Text+string(piece.Data)))
		}),
		"terminal.read": rpc.Typed(func(context.Context, struct{}) (any, error) { feed(); return nil, nil }),
		"terminal.exit": rpc.Typed(func(_ context.Context, exit exited) (any, error) { current().kill(exit); return nil, nil }),
	})
	if err != nil {
		return err
	}
	started <- proc
	defer proc.dismiss()
	defer context.AfterFunc(ctx, func() { proc.kill(errStopped) })()
	hello := p.hello()
	hello.Stdin = proc.streams.LendReader(terminal.Stdin, nil)
	if _, err := proc.register(ctx, hello); err != nil {
		return err
	}
	return proc.call(ctx, method, params, result)
}

// feedLines goes a line at a time, so that no character is cut in two.
func feedLines(stdin io.Reader, peer *rpc.Peer) {
	type input struct {
		Data []byte `json:"data"`
	}
	for in := bufio.NewReader(stdin); ; {
		line, err := in.ReadBytes('\n')
		if len(line) > 0 && peer.Notify("terminal.input", input{line}) != nil {
			return
		}
		if err != nil {
			_ = peer.Notify("terminal.input", input{})
			return
		}
	}
}
