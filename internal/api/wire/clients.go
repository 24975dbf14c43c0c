package wire

import "github.com/chela-gateway/chela/internal/api"

// Clients lists the operators that are logged in.
func (s *Server) Clients() (clients []*api.Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c, loggedIn := range s.conns {
		if loggedIn && !c.isNode {
			clients = append(clients, c.client)
		}
	}
	return clients
}
