package store

import "time"

// AddSignIn records a browser's sign-in, and forgets those that have expired.
func (s *Store) AddSignIn(proof string, expires time.Time) error {
	return s.write(func(c conn) error {
		if err := c.exec(`DELETE FROM sign_ins WHERE expires_at <= $1`, time.Now().UnixMilli()); err != nil {
			return err
		}
		return c.exec(`INSERT INTO sign_ins (proof, expires_at) VALUES ($1, $2)`, proof, expires.UnixMilli())
	})
}

// SignedIn reports whether a sign-in is in force.
func (s *Store) SignedIn(proof string) (bool, error) {
	var count int
	err := s.use(func(c conn) error {
		return c.scan(`SELECT COUNT(*) FROM sign_ins WHERE proof = $1 AND expires_at > $2`, []any{proof, time.Now().UnixMilli()}, &count)
	})
	return count > 0, err
}

// EndSignIn forgets one.
func (s *Store) EndSignIn(proof string) error {
	return s.use(func(c conn) error { return c.exec(`DELETE FROM sign_ins WHERE proof = $1`, proof) })
}
