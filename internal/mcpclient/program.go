package mcpclient

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"github.com/chela-gateway/chela/internal/sandbox"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	// exitGrace is how long a server has to exit once its input is closed.
	exitGrace = 500 * time.Millisecond

	maxLogLine     = 2 << 10
	linesPerSecond = 20
	burstOfLines   = 200
	maxLastLines   = 12
)

var errExited = errors.New("its process ended")

// A program is a server in the sandbox, spoken to on its stdin and stdout. It is an
// [mcp.Connection] of its own because the SDK's gives up at the first line that is not
// a message, and many servers print such lines.
type program struct {
	link     *link
	process  *sandbox.Process
	stdin    *os.File
	stdout   *os.File
	messages *bufio.Scanner
	writing  sync.Mutex
	closing  sync.Once
	logging  sync.WaitGroup

	mu        sync.Mutex
	allowance *rate.Limiter
	lastLines []string
}

func (p *program) Connect(ctx context.Context) (mcp.Connection, error) {
	launch, err := p.link.launch(ctx)
	if err != nil {
		return nil, err
	}
	theirStdin, stdin, stdinErr := os.Pipe()
	stdout, theirStdout, stdoutErr := os.Pipe()
	stderr, theirStderr, stderrErr := os.Pipe()
	launch.Stdin, launch.Stdout, launch.Stderr = theirStdin, theirStdout, theirStderr
	if err = errors.Join(stdinErr, stdoutErr, stderrErr); err == nil {
		p.process, err = p.link.pool.spec.Confinement.Start(context.WithoutCancel(ctx), launch)
	}
	if closeAll(theirStdin, theirStdout, theirStderr); err != nil {
		closeAll(stdin, stdout, stderr)
		return nil, err
	}
	p.stdin, p.stdout, p.messages = stdin, stdout, bufio.NewScanner(stdout)
	p.messages.Buffer(nil, maxMessageBytes)
	p.allowance = rate.NewLimiter(linesPerSecond, burstOfLines)
	p.logging.Go(func() { p.logAll(stderr) })
	context.AfterFunc(ctx, func() { _ = p.Close() }) // This also frees a write that the server is not reading.
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (p *program) Read(context.Context) (jsonrpc.Message, error) {
	for p.messages.Scan() {
		line := p.messages.Text()
		if message, err := jsonrpc.DecodeMessage([]byte(strings.TrimPrefix(line, "\ufeff"))); err == nil {
			return message, nil
		}
		p.log(line)
	}
	if errors.Is(p.messages.Err(), bufio.ErrTooLong) {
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
	written, err := p.stdin.Write(append(data, '\n'))
	if written > 0 {
		noteDelivery(ctx, true)
	}
	if err != nil {
		return errExited
	}
	return nil
}

func (p *program) Close() error {
	p.closing.Do(func() {
		p.stdin.Close()
		defer time.AfterFunc(exitGrace, p.process.Kill).Stop()
		_, _ = p.process.Wait() // finish tells of it.
		p.stdout.Close()
	})
	return nil
}

func (*program) SessionID() string { return "" }

func (p *program) logAll(stderr io.ReadCloser) {
	defer stderr.Close()
	for lines := bufio.NewReaderSize(stderr, maxLogLine); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		p.log(string(line))
	}
}

func (p *program) log(line string) {
	if line = strings.ToValidUTF8(text.Shorten(strings.TrimSpace(line), maxLogLine), ""); line == "" {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastLines = append(p.lastLines[max(len(p.lastLines)+1-maxLastLines, 0):], line)
	if p.allowance.Allow() {
		p.link.pool.spec.Log.Info(line, "server", p.link.Name)
	}
}

func (*program) refused(err error) bool {
	_, answered := errors.AsType[*jsonrpc.Error](err)
	return answered
}

func (p *program) finish(err error) error {
	if p.process == nil {
		return err
	}
	_ = p.Close()
	p.logging.Wait()
	code, waitErr := p.process.Wait()
	if errors.Is(err, errExited) || errors.Is(err, mcp.ErrConnectionClosed) {
		err = cmp.Or(waitErr, fmt.Errorf("%w (exit status %d)", err, code))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.lastLines) == 0 {
		return err
	}
	return fmt.Errorf("%w; its output ended:\n  %s", err, strings.Join(p.lastLines, "\n  "))
}
