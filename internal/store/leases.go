package store

// LeaseFreed is the signal that a gateway has given up a lease. One that dies gives up its own with [Departed].
const LeaseFreed = "lease-freed"

// TakeLease reports whether this gateway has a name to itself, taking it if no live gateway does.
func (s *Store) TakeLease(name string) (held bool, err error) {
	if !s.Shared() {
		return true, nil
	}
	err = s.write(func(c conn) (err error) {
		if err := c.lock("lease " + name); err != nil {
			return err
		}
		held, err = c.change(`INSERT INTO leases (name, gateway) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET gateway = $2
			WHERE leases.gateway = $2 OR leases.gateway NOT IN (SELECT id FROM gateways)`, name, s.id)
		return err
	})
	return held, err
}

// FreeLease does nothing to another gateway's.
func (s *Store) FreeLease(name string) error {
	if !s.Shared() {
		return nil
	}
	return s.write(func(c conn) error {
		if freed, err := c.change(`DELETE FROM leases WHERE name = $1 AND gateway = $2`, name, s.id); !freed {
			return err
		}
		return c.signal(LeaseFreed, name)
	})
}
