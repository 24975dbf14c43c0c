package store

import "database/sql"

// A SealedSecret is a secret as it is stored.
type SealedSecret struct{ Scope, Name, Sealed string }

// Secrets returns them all.
func (s *Store) Secrets() (secrets []SealedSecret, err error) {
	err = s.use(func(c conn) error {
		return c.each(`SELECT scope, name, sealed FROM secrets`, nil, func(rows *sql.Rows) error {
			var secret SealedSecret
			err := rows.Scan(&secret.Scope, &secret.Name, &secret.Sealed)
			secrets = append(secrets, secret)
			return err
		})
	})
	return secrets, err
}

// PutSecret adds or replaces one.
func (s *Store) PutSecret(secret SealedSecret) error {
	return s.changeSecret(`INSERT INTO secrets (scope, name, sealed) VALUES ($1, $2, $3) ON CONFLICT (scope, name) DO UPDATE SET sealed = excluded.sealed`,
		secret.Scope, secret.Name, secret.Sealed)
}

// DeleteSecret removes one, if it is there.
func (s *Store) DeleteSecret(scope, name string) error {
	return s.changeSecret(`DELETE FROM secrets WHERE scope = $1 AND name = $2`, scope, name)
}

func (s *Store) changeSecret(query string, args ...any) error {
	return s.write(func(c conn) error {
		if err := c.exec(query, args...); err != nil {
			return err
		}
		return c.signal(SecretsChanged, "")
	})
}
