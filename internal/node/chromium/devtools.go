package chromium

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-gateway/chela/internal/child"
)

const (
	// closeGrace lets Chromium write its cookies.
	closeGrace = 3 * time.Second
	lastWords  = 600
)

type object = map[string]any

type message struct {
	ID        int
	Method    string
	SessionID string
	Params    json.RawMessage
	Result    json.RawMessage
	Error     *struct{ Message string }
}

// devtools is a Chromium process, spoken to over its pipes. With no port, no other program can drive it.
type devtools struct {
	out     *os.File
	kill    context.CancelFunc
	onEvent func(*devtools, message)
	// gone is closed once the process has ended, and why is then set.
	gone chan struct{}
	why  error

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
}

// start sends Chromium's own output to a file, which tells why it ended.
func start(argv []string, logFile string, onEvent func(*devtools, message)) (*devtools, error) {
	log, logErr := os.Create(logFile)
	theirIn, out, outErr := os.Pipe()
	in, theirOut, inErr := os.Pipe()
	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, argv[0], slices.Concat(argv[1:], []string{"--remote-debugging-pipe"})...)
	cmd.ExtraFiles, cmd.Stderr = []*os.File{theirIn, theirOut}, log
	child.CancelAsGroup(cmd)
	err := errors.Join(logErr, outErr, inErr)
	if err == nil {
		err = cmd.Start()
	}
	if _ = errors.Join(log.Close(), theirIn.Close(), theirOut.Close()); err != nil {
		kill()
		_ = errors.Join(in.Close(), out.Close())
		return nil, fmt.Errorf("start %s: %w", argv[0], err)
	}
	d := &devtools{out: out, kill: kill, onEvent: onEvent, gone: make(chan struct{}), waiting: map[int]chan message{}}
	go func() {
		d.read(in)
		late := time.AfterFunc(closeGrace, kill)
		ended := cmd.Wait()
		late.Stop()
		kill()
		_ = errors.Join(in.Close(), out.Close())
		said, _ := os.ReadFile(logFile)
		d.why = fmt.Errorf("the browser has ended (%w): %s", cmp.Or(ended, errors.New("closed")), strings.TrimSpace(string(said[max(0, len(said)-lastWords):])))
		close(d.gone)
	}()
	return d, nil
}

func (d *devtools) read(in *os.File) {
	for messages := bufio.NewReader(in); ; {
		data, err := messages.ReadBytes(0)
		var m message
		if err != nil || json.Unmarshal(data[:len(data)-1], &m) != nil {
			return
		}
		if m.ID == 0 {
			d.onEvent(d, m)
			continue
		}
		d.mu.Lock()
		if answer := d.waiting[m.ID]; answer != nil {
			answer <- m
		}
		d.mu.Unlock()
	}
}

// call takes "" as the session for the browser itself, and nil as into for a result that is of no use.
func (d *devtools) call(ctx context.Context, session, method string, params object, into any) error {
	answer := make(chan message, 1)
	d.mu.Lock()
	d.lastID++
	id := d.lastID
	d.waiting[id] = answer
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.waiting, id)
	}()
	data, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  object `json:"params,omitempty"`
	}{id, session, method, params})
	if err != nil {
		return err
	}
	_, _ = d.out.Write(append(data, 0)) // If it has ended, gone tells why.
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-d.gone:
		return d.why
	case m := <-answer:
		if m.Error != nil {
			return errors.New(m.Error.Message)
		} else if into == nil {
			return nil
		}
		return json.Unmarshal(m.Result, into)
	}
}

func (d *devtools) ended() bool {
	select {
	case <-d.gone:
		return true
	default:
		return false
	}
}

func (d *devtools) close() {
	defer time.AfterFunc(closeGrace, d.kill).Stop()
	_ = d.call(context.Background(), "", "Browser.close", nil, nil) // It may end before it answers.
	<-d.gone
}
