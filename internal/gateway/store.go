package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/store"
)

type storeSettings struct {
	URL string `json:"url"`
}

func (o Options) configPath() string { return cmp.Or(o.ConfigFile, o.Home.Config()) }

// storeURL is "" for SQLite. Only the file and the environment can set it: the other settings and the vault are in the store.
func (o Options) storeURL() (string, error) {
	type settings struct {
		Store storeSettings `json:"store"`
	}
	file, err := config.ReadFile(o.configPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, config.ErrEmpty) {
		return "", err
	}
	var read settings
	expanded, unset := config.Expand(config.Respell[settings](file), os.Getenv)
	_, err = config.Decode(expanded, &read)
	if err = errors.Join(err, unset.Under("store")); err != nil {
		return "", fmt.Errorf("%s: %w", o.configPath(), err)
	}
	return strings.TrimSpace(read.Store.URL), nil
}

func (g *gateway) openStore() (err error) {
	if g.storeURL, err = g.options.storeURL(); err != nil {
		return err
	}
	if g.storeURL != "" {
		if g.database, err = store.ServerAt(g.storeURL); err != nil {
			return fmt.Errorf("%s: %w", g.options.configPath(), err)
		}
		g.redactor.AddLikely(g.database.Password)
	}
	g.store, err = store.Open(cmp.Or(g.storeURL, g.options.Home.Database()))
	return g.redactor.Error(err)
}

func (g *gateway) checkStore(settings storeSettings) error {
	if strings.TrimSpace(settings.URL) != g.storeURL {
		return fmt.Errorf("store.url has changed; %w", config.ErrNeedsRestart)
	}
	return nil
}
