package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/egress"
	"github.com/chela-gateway/chela/internal/store"
)

type storeSettings struct {
	URL string `json:"url"`
}

func (o Options) configPath() string { return cmp.Or(o.ConfigFile, o.Home.Config()) }

// storeURL is "" for SQLite. Only the file and the environment can set it: the other settings and the vault are in the store.
func (o Options) storeURL() (string, error) {
	read, err := readSection[struct {
		Store storeSettings `json:"store"`
	}](o.configPath(), "store")
	url := strings.TrimSpace(read.Store.URL)
	if err == nil && url != "" {
		if _, err = store.ServerAt(url); err != nil {
			err = fmt.Errorf("%s: %w", o.configPath(), err)
		}
	}
	return url, err
}

// readSection reads part of a config file, which need not exist. Only under the key needed is an unset variable an error.
func readSection[Part any](path, needed string) (part Part, err error) {
	file, err := config.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, config.ErrEmpty) {
		return part, err
	}
	expanded, unset := config.Expand(config.Respell[Part](file), os.Getenv)
	_, err = config.Decode(expanded, &part)
	if err = errors.Join(err, unset.Under(needed)); err != nil {
		return part, fmt.Errorf("%s: %w", path, err)
	}
	return part, nil
}

func (g *gateway) openStore() (err error) {
	if g.storeURL, err = g.options.storeURL(); err != nil {
		return err
	}
	if g.storeURL != "" {
		server, _ := store.ServerAt(g.storeURL) // It has been checked.
		if server.Password != "" {
			g.redactor.Add(g.storeURL)
			g.redactor.AddLikely(server.Password) // A word such as "postgres" would be masked wherever it stood.
		}
		egress.Reserve(server.Ports)
		if _, err := os.Stat(g.options.Home.Database()); err == nil {
			g.log.Warn("store.url is set, so what is in the SQLite file is not used; docs/operations.md says how to move it, and then you can delete it", "file", g.options.Home.Database())
		}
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

// checkVault keeps a gateway with the wrong key from serving beside the others, with none of their secrets.
func (g *gateway) checkVault(serving bool) error {
	err := g.vault.Problem()
	if err != nil && serving && g.store.Shared() {
		return err
	} else if err != nil {
		g.log.Error(err.Error())
	}
	return nil
}

// followPeers puts in force what other gateways set.
func (g *gateway) followPeers() {
	if !g.store.Shared() {
		return
	}
	refresh := func(withConfig bool) {
		if err := g.vault.Reload(); err != nil {
			g.log.Error("could not read the secrets that another gateway set", "error", err)
			return // The store signals again when its connection is back.
		}
		if !withConfig {
			_ = g.checkVault(false) // It only logs.
		} else if err := g.config.Refresh(); err != nil {
			g.log.Error("could not apply the settings that another gateway made", "error", err)
		}
	}
	g.store.OnSignal(store.SecretsChanged, func(string) { refresh(false) })
	g.store.OnSignal(store.SettingsChanged, func(string) { refresh(true) })
	refresh(true) // For a change during the start.
}

// StoreStatus is how a shared store is doing. It is empty for SQLite.
type StoreStatus struct {
	Name string `json:"name"`
	// Gateways counts those on the store, this one too.
	Gateways int    `json:"gateways"`
	Error    string `json:"error,omitempty"`
}

func (s StoreStatus) String() string {
	if s.Error != "" {
		return s.Name + " cannot be reached: " + s.Error
	} else if s.Name != "" {
		return fmt.Sprintf("%s (gateways: %d)", s.Name, s.Gateways)
	}
	return ""
}

func (g *gateway) storeStatus() (status StoreStatus) {
	if !g.store.Shared() {
		return status
	}
	peers, err := g.store.Peers()
	if status.Name = g.store.Name(); err != nil {
		status.Error = err.Error()
	} else {
		status.Gateways = peers + 1
	}
	return status
}
