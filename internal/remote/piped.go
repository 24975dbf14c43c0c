package remote

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/sandbox"
)

const (
	// maxRawLine is where a long line of raw output is broken.
	maxRawLine = 4 << 10
	// maxLastLines is how much raw output describes a process's end.
	maxLastLines = 12
)

// A piped is a program in the sandbox. Its stdout has the protocol.
// Its stderr has raw output, which joins the protocol as log messages.
type piped struct {
	*sandbox.Process
	stdin    *os.File
	messages *io.PipeReader

	// writing is held for a whole message.
	writing sync.Mutex
	merged  *io.PipeWriter
	copying sync.WaitGroup
	// lastLines is read once copying is over.
	lastLines []string
}

// Piped is a [Process] that can be asked to end.
type Piped interface {
	Process
	// Dismiss closes its input and waits for it to exit, killing it after grace.
	Dismiss(grace time.Duration)
}

// A Starter starts a program on the streams that it is given.
type Starter func(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (*sandbox.Process, error)

// StartPiped gives a program pipes. The context bounds only the start.
func StartPiped(ctx context.Context, start Starter) (Piped, error) {
	theirStdin, stdin, stdinErr := os.Pipe()
	stdout, theirStdout, stdoutErr := os.Pipe()
	stderr, theirStderr, stderrErr := os.Pipe()
	defer closeAll(theirStdin, theirStdout, theirStderr)

	p := &piped{stdin: stdin}
	err := errors.Join(stdinErr, stdoutErr, stderrErr, context.Cause(ctx))
	if err == nil {
		p.Process, err = start(context.WithoutCancel(ctx), theirStdin, theirStdout, theirStderr)
	}
	if err != nil {
		closeAll(stdin, stdout, stderr)
		return nil, err
	}
	p.messages, p.merged = io.Pipe()
	p.copying.Go(func() { p.copyMessages(bufio.NewReaderSize(stdout, 64<<10)) })
	p.copying.Go(func() { p.copyRawOutput(bufio.NewReaderSize(stderr, maxRawLine)) })
	go func() {
		p.copying.Wait()
		closeAll(stdout, stderr)
		p.merged.Close()
	}()
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (p *piped) Read(data []byte) (int, error)  { return p.messages.Read(data) }
func (p *piped) Write(data []byte) (int, error) { return p.stdin.Write(data) }

func (p *piped) copyMessages(stdout *bufio.Reader) {
	for {
		if _, err := stdout.Peek(1); err != nil {
			return
		}
		p.writing.Lock()
		for piece, err := []byte(nil), bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
			piece, err = stdout.ReadSlice('\n')
			_, _ = p.merged.Write(piece) // With no reader left, the rest is drained.
		}
		p.writing.Unlock()
	}
}

func (p *piped) copyRawOutput(stderr *bufio.Reader) {
	for {
		data, _, err := stderr.ReadLine()
		if err != nil {
			return
		}
		line := strings.ToValidUTF8(string(data), "")
		if strings.TrimSpace(line) == "" {
			continue
		}
		p.lastLines = append(p.lastLines[max(len(p.lastLines)+1-maxLastLines, 0):], line)
		p.writing.Lock()
		_ = json.NewEncoder(p.merged).Encode(map[string]any{"jsonrpc": "2.0", "method": "log", "params": map[string]string{"message": line}})
		p.writing.Unlock()
	}
}

func (p *piped) Dismiss(grace time.Duration) {
	p.stdin.Close()
	defer time.AfterFunc(grace, p.Kill).Stop()
	_, _ = p.Wait() // Reap tells.
}

// Reap implements [Process].
func (p *piped) Reap() error {
	p.Kill()
	p.messages.Close()
	code, err := p.Wait()
	p.stdin.Close()
	if err != nil {
		return err
	}
	p.copying.Wait()
	if len(p.lastLines) == 0 {
		return fmt.Errorf("exit status %d", code)
	}
	return fmt.Errorf("exit status %d: %s", code, strings.Join(p.lastLines, "\n"))
}
