package store

import "time"

// A Pairing is a stranger who waits to be let in.
type Pairing struct {
	Code    string `json:"code"`
	Channel string `json:"channel"`
	PeerID  string `json:"peerId"`
	// Name is what they call themselves.
	Name    string    `json:"name,omitempty"`
	Expires time.Time `json:"expires"`
}

// AddPairing reports false if that person has a code already, or their channel has the most that it may.
func (s *Store) AddPairing(p Pairing, most int) (added bool, err error) {
	body, err := encode(p)
	if err != nil {
		return false, err
	}
	err = s.use(func(c conn) (err error) {
		if err := c.exec(`DELETE FROM chat_pairings WHERE expires_at <= $1`, time.Now().UnixMilli()); err != nil {
			return err
		}
		var waiting int
		if err := c.scan(`SELECT COUNT(*) FROM chat_pairings WHERE channel = $1`, []any{p.Channel}, &waiting); err != nil || waiting >= most {
			return err
		}
		added, err = c.change(`INSERT INTO chat_pairings (code, channel, peer, expires_at, body) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			p.Code, p.Channel, p.PeerID, p.Expires.UnixMilli(), body)
		return err
	})
	return added, err
}

// Pairings lists those that have not expired, oldest first.
func (s *Store) Pairings() ([]Pairing, error) {
	return documents[Pairing](s, `SELECT body FROM chat_pairings WHERE expires_at > $1 ORDER BY expires_at`, time.Now().UnixMilli())
}

// DeletePairing uses up a code.
func (s *Store) DeletePairing(code string) error {
	return s.use(func(c conn) error { return c.exec(`DELETE FROM chat_pairings WHERE code = $1`, code) })
}
