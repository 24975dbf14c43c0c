package remote

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/remote/protocol"
	"github.com/chela-gateway/chela/internal/rpc"
	"github.com/chela-gateway/chela/plugin"
)

// maxPrograms is how many of one process's programs run at once. The rest wait.
const maxPrograms = 32

// outwardHandlers are [plugin.API.HTTPClient] and [plugin.API.Exec], so that they are checked and refused as for a plugin that is compiled in.
func (p *Plugin) outwardHandlers(proc *process) map[string]rpc.Handler {
	running := make(chan struct{}, maxPrograms)
	return map[string]rpc.Handler{
		"gateway.fetch": rpc.Typed(func(ctx context.Context, request protocol.Fetch) (protocol.Fetched, error) {
			return p.fetch(ctx, proc, request)
		}),
		"gateway.exec": rpc.Typed(func(ctx context.Context, program protocol.Exec) (int, error) {
			select {
			case running <- struct{}{}:
				defer func() { <-running }()
				return p.exec(ctx, proc, program)
			case <-ctx.Done():
				return 0, context.Cause(ctx)
			}
		}),
	}
}

func (p *Plugin) exec(ctx context.Context, proc *process, program protocol.Exec) (int, error) {
	// The process names the workspace, and could name any folder.
	i := slices.IndexFunc(p.options.Workspaces, func(workspace string) bool {
		return program.Workspace == "" || home.RealPath(workspace) == home.RealPath(program.Workspace)
	})
	if i < 0 {
		return 0, fmt.Errorf("%q is no agent's workspace", program.Workspace)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stdout, stderr := proc.peer.Borrow(ctx, program.Stdout), proc.peer.Borrow(ctx, program.Stderr)
	if program.Stderr == program.Stdout {
		stderr = stdout // They then share one pipe, which keeps their order.
	}
	return p.host().Exec(ctx, plugin.Caller{Workspace: p.options.Workspaces[i]}, plugin.Program{
		Argv: program.Argv, Dir: program.Dir,
		Stdin: proc.peer.Borrow(ctx, program.Stdin), Stdout: stdout, Stderr: stderr,
	})
}

// fetch answers with the head of the response. The exchange goes on until the process closes the body, or ends.
func (p *Plugin) fetch(ctx context.Context, proc *process, asked protocol.Fetch) (fetched protocol.Fetched, err error) {
	if err := proc.streams.CheckRoom(); err != nil {
		return fetched, err
	}
	exchange, end := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, end)()
	response, err := p.roundTrip(exchange, proc, asked)
	if err != nil {
		end()
		return fetched, err
	}
	body := proc.streams.LendReader(response.Body, func() { end(); response.Body.Close() })
	if ctx.Err() != nil { // Nobody is left to close it.
		proc.streams.Close(body)
	}
	return protocol.Fetched{Status: response.StatusCode, Headers: response.Header, Length: response.ContentLength, Body: body}, nil
}

func (p *Plugin) roundTrip(ctx context.Context, proc *process, asked protocol.Fetch) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, asked.Method, asked.URL, nil)
	if err != nil {
		return nil, err
	}
	if request.Host = asked.Host; asked.Headers != nil {
		request.Header = asked.Headers
	}
	if asked.Body != 0 {
		request.Body, request.ContentLength = proc.peer.Borrow(ctx, asked.Body), asked.Length
	}
	return p.host().HTTPClient().Transport.RoundTrip(request)
}
