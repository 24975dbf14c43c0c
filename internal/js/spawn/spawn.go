// Package spawn starts the programs of a JavaScript plugin, whose own process
// can start none. The other end is guest/node/programs.
//
// "spawn.start" answers once a program runs. "spawn.read" then gives its output
// as it comes, and last how it ended. The child is not trusted: it chooses the
// arguments, variables and folder, and all that a program may reach comes from
// the plugin's access.
package spawn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/js/files"
	"github.com/chela-gateway/chela/internal/rpc"
	"github.com/chela-gateway/chela/internal/sandbox"
	"github.com/chela-gateway/chela/internal/text"
)

// maxPrograms bounds the programs that run, or whose end has not been read.
const maxPrograms = 32

// maxInput bounds the input that comes with a start.
const maxInput = 16 << 20

// firstID is above every real process id, so that an id given to a `kill` program names nothing.
const firstID = 1 << 23

// Service serves the spawn calls of one child process.
type Service struct {
	access *grant.Access
	// ctx ends with Close, and every program with it.
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	nextID   int
	programs map[int]*program
	// listener is the program that has the plugin's ports, which only one can hold.
	listener *program
}

// New makes a service whose programs keep to access.
func New(access *grant.Access) *Service {
	ctx, stop := context.WithCancel(context.Background())
	return &Service{access: access, ctx: ctx, stop: stop, nextID: firstID, programs: map[int]*program{}}
}

// Handlers gives the methods that the guest calls.
func (s *Service) Handlers() map[string]rpc.Handler {
	return map[string]rpc.Handler{
		"spawn.start": rpc.Typed(s.start),
		"spawn.read":  s.onProgram(s.read),
		"spawn.write": s.onProgram(write),
		"spawn.kill":  s.onProgram(kill),
	}
}

// Close kills every program, waits until all are gone, and refuses new ones.
func (s *Service) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.running.Wait()
}

type command struct {
	Argv, Env []string
	Dir       string
	// Input is all that the program reads, unless OpenInput keeps its stdin open for "spawn.write".
	Input     []byte
	OpenInput bool
	// Timeout is in milliseconds. Zero is none.
	Timeout float64
}

// started carries a failure as a result, because an RPC error has no room for Node's code.
type started struct {
	ID      int            `json:"id,omitempty"`
	Failure *files.Failure `json:"failure,omitempty"`
}

func (s *Service) start(_ context.Context, c command) (started, error) {
	if len(c.Argv) == 0 {
		return started{}, errors.New("no program to start")
	}
	id, err := s.launch(c)
	if err != nil {
		return started{Failure: files.Describe(err)}, nil
	}
	return started{ID: id}, nil
}

func (s *Service) launch(c command) (int, error) {
	a, action := s.access, "start "+text.Shorten(c.Argv[0], 120)
	if !a.Exec && !a.Host {
		return 0, files.Refusal(a.Deny(action, grant.Exec))
	}
	if len(c.Input) > maxInput {
		return 0, files.NewFailure(syscall.E2BIG, fmt.Sprintf("the input is over %d MiB; write it to the stdin of spawn", maxInput>>20))
	}
	if err := files.MakeHome(a); err != nil {
		return 0, err
	}
	p, ports, err := s.admit(c)
	if err != nil {
		return 0, err
	}
	process, err := s.run(p, c, ports)
	if err != nil {
		s.forget(p)
		s.finish(p, 0, err)
		if errors.Is(err, sandbox.ErrUnavailable) {
			return 0, files.Refusal(a.Deny(action+", since "+sandbox.ErrUnavailable.Error(), grant.Host))
		}
		return 0, cause(err)
	}
	go func() {
		stopClock := p.limitTime(c.Timeout)
		code, err := process.Wait()
		stopClock()
		s.finish(p, code, err)
	}()
	return p.id, nil
}

func (s *Service) run(p *program, c command, ports []int) (*sandbox.Process, error) {
	stdout, err := p.pipe(s.ctx, 1)
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := p.pipe(s.ctx, 2)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	spec := s.access.Sandbox()
	spec.Argv, spec.Env, spec.Dir, spec.Listen = c.Argv, c.Env, cmp.Or(c.Dir, spec.Dir), ports
	spec.Stdin, spec.Stdout, spec.Stderr = p.stdin, stdout, stderr
	return sandbox.Start(p.ctx, spec)
}

// admit takes one of the places for a program, which must then be finished, and gives the ports that it may have.
func (s *Service) admit(c command) (p *program, ports []int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return nil, nil, errors.New("the plugin is stopping")
	}
	if len(s.programs) == maxPrograms {
		return nil, nil, files.NewFailure(syscall.EAGAIN, fmt.Sprintf("a plugin may run %d programs at once", maxPrograms))
	}
	p = newProgram(s.ctx, s.nextID, c)
	s.programs[p.id] = p
	s.nextID++
	s.running.Add(1)
	if s.listener == nil {
		s.listener, ports = p, s.access.Listen
	}
	return p, ports, nil
}

func (s *Service) finish(p *program, code int, err error) {
	s.mu.Lock()
	if s.listener == p {
		s.listener = nil
	}
	s.mu.Unlock()
	p.finish(code, err)
	s.running.Done()
}

func (s *Service) forget(p *program) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.programs, p.id)
}

// cause finds the system's error behind a failed start. From the launcher process, only its words arrive.
func cause(err error) error {
	if errors.Is(err, exec.ErrNotFound) || strings.Contains(err.Error(), "no readable program") {
		return syscall.ENOENT
	}
	for _, errno := range []syscall.Errno{syscall.ENOENT, syscall.EACCES, syscall.ENOTDIR, syscall.E2BIG} {
		if strings.HasPrefix(err.Error(), "sandbox: run ") && strings.HasSuffix(err.Error(), errno.Error()) {
			return errno
		}
	}
	return err
}

// call has the arguments of the methods that act on a program.
type call struct {
	ID   int
	Data []byte
	End  bool
}

func (s *Service) onProgram(act func(context.Context, *program, call) (any, error)) rpc.Handler {
	return rpc.Typed(func(ctx context.Context, c call) (any, error) {
		s.mu.Lock()
		p := s.programs[c.ID]
		s.mu.Unlock()
		if p == nil {
			return nil, errors.New("the program has ended")
		}
		return act(ctx, p, c)
	})
}

func (s *Service) read(ctx context.Context, p *program, _ call) (any, error) {
	news, err := p.next(ctx)
	if news.Exit != nil {
		s.forget(p)
	}
	return news, err
}

func write(_ context.Context, p *program, c call) (any, error) { return nil, p.write(c.Data, c.End) }

func kill(_ context.Context, p *program, _ call) (any, error) {
	p.end(errKilled)
	return nil, nil
}
