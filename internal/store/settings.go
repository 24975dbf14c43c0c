package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"strings"
)

const (
	configDocument  = "config"
	pluginsDocument = "plugins"
)

// Settings returns what the CLI has set, in the shape of the config file.
func (s *Store) Settings() (map[string]any, error) {
	settings := map[string]any{}
	return settings, s.use(func(c conn) error { return c.document(configDocument, &settings) })
}

// ChangeSettings stores what change makes of the settings, unless it fails.
func (s *Store) ChangeSettings(change func(map[string]any) (map[string]any, error)) error {
	return s.write(func(c conn) error {
		settings := map[string]any{}
		if err := c.lock(configDocument); err != nil {
			return err
		}
		if err := c.document(configDocument, &settings); err != nil {
			return err
		}
		settings, err := change(settings)
		if err != nil {
			return err
		}
		return errors.Join(c.setDocument(configDocument, settings), c.signal(SettingsChanged, ""))
	})
}

// Arrivals decodes the list of plugins in the order in which they first came.
func (s *Store) Arrivals(into any) error {
	return s.use(func(c conn) error { return c.document(pluginsDocument, into) })
}

// SetArrivals replaces that list.
func (s *Store) SetArrivals(list any) error {
	return s.use(func(c conn) error { return c.setDocument(pluginsDocument, list) })
}

// document leaves into as it is if there is none.
func (c conn) document(name string, into any) error {
	var body string
	if err := c.scan(`SELECT body FROM settings WHERE name = $1`, []any{name}, &body); errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func (c conn) setDocument(name string, value any) error {
	body, err := encode(value)
	if err != nil {
		return err
	}
	return c.exec(`INSERT INTO settings (name, body) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET body = excluded.body`, name, body)
}
