package mcpclient

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"github.com/chela-gateway/chela/internal/remote"
	"github.com/chela-gateway/chela/internal/remote/protocol"
	"github.com/chela-gateway/chela/internal/sandbox"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	// exitGrace is how long a server has to exit once its input is closed.
	exitGrace = 500 * time.Millisecond

	maxLogLine     = 4 << 10
	linesPerSecond = 10
	burstOfLines   = 200
)

var errExited = errors.New("its process ended")

// A program is a server in the sandbox, spoken to on its stdin and stdout. It is an
// [mcp.Connection] of its own because the SDK's gives up at the first line that is not
// a message, and many servers print such lines.
type program struct {
	link      *link
	process   remote.Piped
	lines     *bufio.Scanner
	allowance *rate.Limiter
	writing   sync.Mutex
	// reap ends the process, and describes how it ended.
	reap func() error
}

func (p *program) Connect(ctx context.Context) (mcp.Connection, error) {
	launch, err := p.link.launch(ctx)
	if err != nil {
		return nil, err
	}
	p.process, err = remote.StartPiped(ctx, func(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (*sandbox.Process, error) {
		launch.Stdin, launch.Stdout, launch.Stderr = stdin, stdout, stderr
		return p.link.pool.spec.Confinement.Start(ctx, launch)
	})
	if err != nil {
		return nil, err
	}
	p.lines, p.allowance = bufio.NewScanner(p.process), rate.NewLimiter(linesPerSecond, burstOfLines)
	p.lines.Buffer(nil, maxMessageBytes)
	p.reap = sync.OnceValue(func() error {
		p.process.Dismiss(exitGrace)
		return p.process.Reap()
	})
	context.AfterFunc(ctx, func() { _ = p.Close() }) // This also frees a write that the server is not reading.
	return p, nil
}

func (p *program) Read(context.Context) (jsonrpc.Message, error) {
	for p.lines.Scan() {
		line := strings.TrimPrefix(p.lines.Text(), "\ufeff")
		message, err := jsonrpc.DecodeMessage([]byte(line))
		// Its stderr comes as notes, whose method MCP does not have.
		if request, ok := message.(*jsonrpc.Request); ok && request.Method == "log" {
			var note protocol.Note
			_ = json.Unmarshal(request.Params, &note) // An empty one is dropped.
			line = note.Message
		} else if err == nil {
			return message, nil
		}
		if strings.TrimSpace(line) != "" && p.allowance.Allow() {
			p.link.pool.spec.Log.Info(text.Shorten(line, maxLogLine), "server", p.link.Name)
		}
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("%w, as it sent a message of over %d MiB", errExited, maxMessageBytes>>20)
	}
	return nil, errExited
}

func (p *program) Write(ctx context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	written, err := p.process.Write(append(data, '\n'))
	if written > 0 {
		noteDelivery(ctx, true)
	}
	if err != nil {
		return errExited
	}
	return nil
}

func (p *program) Close() error {
	_ = p.reap() // finish tells.
	return nil
}

func (*program) SessionID() string { return "" }

func (*program) refused(err error) bool { return isAnswer(err) }

func (p *program) finish(err error) error {
	if p.reap == nil {
		return err
	}
	return fmt.Errorf("%w; %w", err, p.reap())
}
