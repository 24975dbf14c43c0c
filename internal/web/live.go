package web

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/chela-gateway/chela/internal/api"
)

const (
	// heartbeat lets both ends notice a connection that has silently gone.
	heartbeat    = 20 * time.Second
	frameTimeout = 10 * time.Second
	maxKeyBytes  = 256

	statusSignedOut websocket.StatusCode = 4401
)

var errSignedOut = errors.New("signed out")

// serveLive sends a tab its notices. The script's one frame is its key.
func (s *Server) serveLive(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil) // It refuses any origin but our own.
	if err != nil {
		return
	}
	conn.SetReadLimit(maxKeyBytes)
	status := websocket.StatusGoingAway
	if errors.Is(s.follow(conn, r), errSignedOut) {
		status = statusSignedOut
	}
	_ = conn.Close(status, "")
}

func (s *Server) follow(conn *websocket.Conn, r *http.Request) error {
	greeting, cancel := context.WithTimeout(r.Context(), frameTimeout)
	defer cancel()
	_, key, err := conn.Read(greeting)
	if err != nil {
		return err
	}
	secret := secretOf(r, string(key))
	if signedIn, err := s.check(r, secret); err != nil {
		return err
	} else if !signedIn {
		return errSignedOut
	}
	id, t := rand.Text(), newTab(conn.CloseRead(context.Background()), s.Guard.Bind(secret))
	s.tabs.Store(id, t)
	defer s.tabs.Delete(id)
	defer t.end(nil)

	for notices := []notice{{Tab: id}}; ; {
		if s.Guard.Bind(secret) != t.proof {
			return errSignedOut // The token has changed.
		}
		for _, n := range notices {
			if err := s.send(t, conn, n); err != nil {
				return err
			}
		}
		select {
		case <-t.client.Context.Done():
			return context.Cause(t.client.Context)
		case <-t.wake:
			notices = t.takeNotices()
		case <-time.After(heartbeat):
			if signedIn, err := s.Store.SignedIn(t.proof); err == nil && !signedIn {
				return errSignedOut
			}
			notices = []notice{{}}
		}
	}
}

func (s *Server) send(t *tab, conn *websocket.Conn, n notice) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.client.Context), frameTimeout)
	defer cancel()
	mask := s.Table.Redactor.Text
	if n.Toast, n.Progress = mask(n.Toast), mask(n.Progress); n.Conversation != "" {
		n.Draft = render(ctx, markdown(mask(t.draftOf(n.Conversation))))
	}
	return wsjson.Write(ctx, conn, n)
}

func (s *Server) openTabs() (open []*tab) {
	for _, t := range s.tabs.Range {
		open = append(open, t.(*tab))
	}
	return open
}

// Clients lists the open tabs, for the events that go to everyone.
func (s *Server) Clients() (clients []*api.Client) {
	for _, t := range s.openTabs() {
		clients = append(clients, t.client)
	}
	return clients
}

// Close hangs up on them.
func (s *Server) Close() {
	for _, t := range s.openTabs() {
		t.end(nil)
	}
}
