package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
)

const (
	lockPoll = 5 * time.Millisecond
	// lockPatience outlasts the CLI's look at the lock.
	lockPatience = 250 * time.Millisecond
	// startPatience is how long the CLI waits for a gateway that is starting or stopping.
	startPatience = shutdownGrace + 10*time.Second
)

// Contact is how the CLI reaches the running gateway. It is kept in the state folder.
type Contact struct {
	PID        int    `json:"pid"`
	Address    string `json:"address"`
	Key        string `json:"key"`
	ConfigFile string `json:"configFile"`
}

// A port is the gateway's listener, which moves when the config does.
type port struct {
	server  *http.Server
	state   home.Dir
	contact Contact
	log     *slog.Logger
	// exposure applies to the connections that come from now on.
	exposure atomic.Pointer[exposure]

	mu       sync.Mutex
	wanted   netip.AddrPort
	listener net.Listener
}

// prepare binds a new address, and returns what switches over to it. A nil port does nothing.
func (p *port) prepare(address netip.AddrPort, exposed *exposure) (switchOver func(), err error) {
	if p == nil {
		return func() {}, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if address == p.wanted {
		return func() { p.exposure.Store(exposed) }, nil
	}
	if p.listener != nil && address.Port() == p.wanted.Port() && address.Port() != 0 {
		return nil, fmt.Errorf("to change gateway.bind and keep the port, %w", config.ErrNeedsRestart)
	}
	listener, err := net.Listen("tcp", address.String())
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		cure := fmt.Sprintf("stop what is using port %d, or choose another with --port or gateway.port", address.Port())
		if errors.Is(err, syscall.EADDRNOTAVAIL) {
			cure = `set gateway.bind to "loopback", "lan" or an address of this machine`
		} else if errors.Is(err, os.ErrPermission) {
			cure = "choose a port from 1024 up with --port or gateway.port"
		}
		return nil, portError{fmt.Errorf("cannot listen on %s (%w); %s", address, failure.Err, cure)}
	}
	return func() {
		p.exposure.Store(exposed)
		p.serve(address, listener)
	}, err
}

// portError is a fault of the machine, rather than of the config file.
type portError struct{ error }

func (p *port) serve(address netip.AddrPort, listener net.Listener) {
	p.mu.Lock()
	old := p.listener
	p.wanted, p.listener = address, listener
	p.mu.Unlock()
	go func() { _ = p.server.Serve(p.sort(listener)) }() // It ends when the listener is closed.

	contact := p.contact
	contact.Address = p.address().String()
	data, _ := json.Marshal(contact)
	if err := home.WriteFile(p.state.Path(home.ContactFile), data); err != nil {
		p.log.Error("the CLI will not find this gateway", "error", err)
	}
	p.log.Info("listening", "address", listener.Addr())
	if old != nil {
		_ = old.Close()
	}
}

// address is where this machine reaches the gateway.
func (p *port) address() netip.AddrPort {
	p.mu.Lock()
	defer p.mu.Unlock()
	addr := p.wanted.Addr()
	if addr.IsUnspecified() {
		addr = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.AddrPortFrom(addr, p.listener.Addr().(*net.TCPAddr).AddrPort().Port())
}

// claim makes this the state folder's one gateway. The system frees the lock however the process ends.
func claim(ctx context.Context, state home.Dir) (*flock.Flock, error) {
	lock := flock.New(state.Path(home.LockFile))
	waiting, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	if _, err := lock.TryLockContext(waiting, lockPoll); errors.Is(err, context.DeadlineExceeded) {
		running, _ := readContact(state)
		return nil, fmt.Errorf("a gateway is already running for %s (pid %d, on %s); stop it with `chela gateway stop`, or set CHELA_HOME to run a second",
			state, running.PID, running.Address)
	} else if err != nil {
		return nil, err
	}
	withdrawContact(state) // One that was killed has left its own.
	return lock, nil
}

func withdrawContact(state home.Dir) { _ = os.Remove(state.Path(home.ContactFile)) }

func readContact(state home.Dir) (contact Contact, err error) {
	data, err := os.ReadFile(state.Path(home.ContactFile))
	if err != nil {
		return contact, err
	}
	return contact, json.Unmarshal(data, &contact)
}

// Find returns the running gateway's contact, or nil if none runs. It goes by
// the lock, so that the key is never sent to whatever has taken a dead gateway's port.
func Find(ctx context.Context, state home.Dir) (*Contact, error) {
	lock := flock.New(state.Path(home.LockFile), flock.SetFlag(os.O_RDONLY))
	for deadline := time.Now().Add(startPatience); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(lockPoll) {
		if free, err := lock.TryRLock(); free || errors.Is(err, os.ErrNotExist) {
			return nil, lock.Unlock()
		} else if errors.Is(err, os.ErrPermission) {
			return nil, fmt.Errorf("%w; run this as the user who owns %s, or set CHELA_HOME to a folder of your own", err, state)
		} else if err != nil {
			return nil, err
		}
		if contact, err := readContact(state); err == nil {
			return &contact, nil
		}
	}
	return nil, errors.Join(ctx.Err(), fmt.Errorf("the gateway of %s is stuck starting or stopping; see `chela logs`", state))
}
