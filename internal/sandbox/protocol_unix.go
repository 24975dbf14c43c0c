//go:build unix

package sandbox

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
)

// The gateway and the launcher share one socket. The gateway sends a plan. The
// launcher sends one notice when the program has started, and one when it has
// ended. When the gateway's side closes, by its choice or its death, all ends.

// The launcher's descriptors after the standard three.
const (
	gatewayFD       = 3
	firstListenerFD = 4 // one for each port of plan.Listen
)

// A plan is the part of a [Spec] that the launcher needs. Without Argv it is a trial.
type plan struct {
	Mode     Mode
	Landlock int // the version to use
	TempRoot string

	Argv, Env                []string
	Dir                      string
	Read, Write, Exact, Hide []string
	NoExec                   bool
	Proxy                    bool
	Listen                   []int
	Limits                   Limits
}

// A notice tells how the start or the run went.
type notice struct {
	Code  int
	Error string
	Limit string // the one that was passed
}

func (n notice) err() error {
	switch {
	case n.Limit != "":
		return fmt.Errorf("%w of %s", errLimit, n.Limit)
	case n.Error != "":
		return fmt.Errorf("sandbox: %s", n.Error)
	default:
		return nil
	}
}

// send writes a notice, with a copy of a descriptor if file is not nil.
func (n notice) send(conn *net.UnixConn, file *os.File) error {
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	var rights []byte
	if file != nil {
		rights = syscall.UnixRights(int(file.Fd()))
	}
	_, _, err = conn.WriteMsgUnix(data, rights, nil)
	return err
}

// receiveNotices waits for the first notice, and returns its descriptor, if it has one.
func receiveNotices(conn *net.UnixConn) (*json.Decoder, *os.File, error) {
	first, rights := make([]byte, 1), make([]byte, syscall.CmsgSpace(4))
	n, size, _, _, err := conn.ReadMsgUnix(first, rights)
	if err != nil {
		return nil, nil, err
	}
	notices := json.NewDecoder(io.MultiReader(bytes.NewReader(first[:n]), conn))
	messages, err := syscall.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) == 0 {
		return notices, nil, err
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil || len(fds) == 0 {
		return notices, nil, err
	}
	return notices, os.NewFile(uintptr(fds[0]), "proxy"), nil
}

// socketPair returns our end, and the one for the launcher.
func socketPair() (*net.UnixConn, *os.File, error) {
	// Not every system can make them close-on-exec at once, so no fork may come between.
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, err := unixConn(fds[0])
	if err != nil {
		syscall.Close(fds[1])
		return nil, nil, err
	}
	return ours, os.NewFile(uintptr(fds[1]), "gateway"), nil
}

// unixConn takes over a descriptor.
func unixConn(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return nil, syscall.EPROTOTYPE
	}
	return socket, nil
}

// tcpListener takes over a file.
func tcpListener(file *os.File) (net.Listener, error) {
	defer file.Close()
	return net.FileListener(file)
}
