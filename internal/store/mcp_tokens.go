package store

import "time"

// An MCPToken describes a token that reaches /mcp alone. Only a hash of the token itself is stored.
type MCPToken struct {
	Name    string `json:"name"`
	AgentID string `json:"agentId"`
	// Tools, if there are any, are all that it reaches, as in a tool policy's allow list.
	Tools   []string  `json:"tools"`
	Created time.Time `json:"created"`
}

// AddMCPToken reports false if the name is taken.
func (s *Store) AddMCPToken(token MCPToken, hash string) (added bool, err error) {
	body, err := encode(token)
	if err != nil {
		return false, err
	}
	err = s.use(func(c conn) (err error) {
		added, err = c.change(`INSERT INTO mcp_tokens (name, hash, body) VALUES ($1, $2, $3) ON CONFLICT (name) DO NOTHING`, token.Name, hash, body)
		return err
	})
	return added, err
}

// MCPTokens lists them by name.
func (s *Store) MCPTokens() ([]MCPToken, error) {
	return documents[MCPToken](s, `SELECT body FROM mcp_tokens ORDER BY name`)
}

// FindMCPToken returns nil if no token has that hash.
func (s *Store) FindMCPToken(hash string) (*MCPToken, error) {
	found, err := documents[MCPToken](s, `SELECT body FROM mcp_tokens WHERE hash = $1`, hash)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// DeleteMCPToken reports false if there is none of that name.
func (s *Store) DeleteMCPToken(name string) (deleted bool, err error) {
	err = s.use(func(c conn) (err error) {
		deleted, err = c.change(`DELETE FROM mcp_tokens WHERE name = $1`, name)
		return err
	})
	return deleted, err
}
