//go:build unix

package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"
	"unicode/utf8"
)

func start(ctx context.Context, spec Spec) (*Process, error) {
	// JSON would quietly change such a string, and with it what is run or hidden.
	for _, text := range slices.Concat(spec.Argv, spec.Env, spec.Read, spec.Write, spec.Hide, []string{spec.Dir}) {
		if !utf8.ValidString(text) {
			return nil, errors.New("an argument, variable or path is not valid UTF-8")
		}
	}
	if spec.Host {
		spec.Network, spec.Listen = nil, nil
		return launch(ctx, spec, Unconfined)
	}
	mode, err := chooseMode()
	if err != nil {
		return nil, err
	}
	return launch(ctx, spec, mode)
}

// A launcher is the gateway's hold on a launcher process.
type launcher struct {
	cmd       *exec.Cmd
	conn      *net.UnixConn
	notices   *json.Decoder
	stopProxy func()
	kill      func()
	gone      chan struct{}
}

// launch returns once the program has started.
func launch(ctx context.Context, spec Spec, mode Mode) (*Process, error) {
	l, err := startLauncher(spec, mode)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, l.kill)()
	started, err := l.begin(ctx, spec, mode)
	if err != nil || started.err() != nil {
		l.kill()
		return nil, l.finish(started, err)
	}
	return &Process{kill: l.kill, wait: l.wait}, nil
}

func startLauncher(spec Spec, mode Mode) (*launcher, error) {
	path, err := launcherPath()
	if err != nil {
		return nil, err
	}
	listeners, err := listenOnHost(spec.Listen)
	defer closeAll(listeners)
	if err != nil {
		return nil, err
	}
	conn, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := &exec.Cmd{
		Path: path,
		Args: []string{"chela", Role, spec.Label},
		// A thread that forks cannot be paused, and the child waits for an answer from
		// another. So there must be a second to run, and no collection until it is over.
		Env:         []string{"GOMAXPROCS=4", "GOGC=off"},
		ExtraFiles:  append([]*os.File{theirs}, listeners...),
		SysProcAttr: launcherAttributes(mode),
	}
	if err := startWithStreams(cmd, spec); err != nil {
		conn.Close()
		return nil, fmt.Errorf("start the sandbox's launcher: %w", err)
	}
	l := &launcher{cmd: cmd, conn: conn, stopProxy: func() {}, gone: make(chan struct{})}
	l.kill = sync.OnceFunc(func() { go l.end() })
	return l, nil
}

// begin sends the plan and waits for the first notice.
func (l *launcher) begin(ctx context.Context, spec Spec, mode Mode) (started notice, err error) {
	err = json.NewEncoder(l.conn).Encode(plan{
		Mode: mode, Landlock: landlockVersion(), TempRoot: os.TempDir(),
		Argv: spec.Argv, Env: spec.Env, Dir: spec.Dir,
		Read: spec.Read, Write: spec.Write, Exact: spec.Exact, Hide: spec.Hide, NoExec: spec.NoExec,
		Proxy: spec.Network != nil, Listen: spec.Listen, Limits: spec.Limits.orDefaults(),
	})
	if err != nil {
		return started, err
	}
	var proxy *os.File
	if l.notices, proxy, err = receiveNotices(l.conn); err != nil {
		return started, err
	}
	if proxy != nil {
		listener, err := tcpListener(proxy)
		if err != nil {
			return started, err
		}
		l.stopProxy = serveProxy(ctx, listener, spec.Network)
	}
	err = l.notices.Decode(&started)
	return started, err
}

// end asks the launcher to end the tree. Killing the launcher itself is the last
// resort, because without namespaces only it knows who belongs.
func (l *launcher) end() {
	_ = l.conn.CloseWrite()
	select {
	case <-l.gone:
	case <-time.After(2 * patience):
		_ = l.cmd.Process.Kill()
	}
}

func (l *launcher) wait() (int, error) {
	ended := notice{Code: -1}
	err := l.notices.Decode(&ended)
	return ended.Code, l.finish(ended, err)
}

// finish frees everything, and explains the last notice or the lack of one.
func (l *launcher) finish(last notice, lost error) error {
	err := l.cmd.Wait()
	close(l.gone)
	l.conn.Close()
	l.stopProxy()
	if lost != nil {
		return fmt.Errorf("lost the sandbox's launcher (%v): %w", l.cmd.ProcessState, lost)
	}
	return cmp.Or(last.err(), err)
}

// listenOnHost opens the ports that the launcher relays to the program. It
// returns those that it opened even when it fails.
func listenOnHost(ports []int) (files []*os.File, err error) {
	for _, port := range ports {
		file, err := listenerFile(&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if err != nil {
			return files, err
		}
		files = append(files, file)
	}
	return files, nil
}

func listenerFile(address *net.TCPAddr) (*os.File, error) {
	listener, err := net.ListenTCP("tcp4", address)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	return listener.File()
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
