package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/plugin"
)

// DefaultAccount is the account whose settings stand directly in channels.<id>.
const DefaultAccount = "default"

// accessKeys are those of a channel's settings that only the gateway reads, so that a change to them drops no connection.
var accessKeys = []string{"allowFrom", "groupAllowFrom", "paired", "ownerIds", "dmPolicy", "groupPolicy", "requireMention", "groups", "guilds"}

// An Account is one of a [plugin.Connector]'s.
type Account struct {
	plugin.Account
	Plugin, Channel, ID string
	// Err says why it could not be opened.
	Err error
}

// NamedAccounts lays each entry of a channel's "accounts" over the rest of its section.
func NamedAccounts(section config.Tree) map[string]config.Tree {
	accounts := map[string]config.Tree{}
	entries, _ := section["accounts"].(config.Tree)
	for name, entry := range entries {
		own, _ := entry.(config.Tree)
		accounts[name] = config.Merge(config.Without(section, "accounts"), own)
	}
	return accounts
}

// AccountSecret starts the name of a connector's secret that is a key of one account's settings.
func AccountSecret(channel, accountID string) string {
	return "channel." + channel + "." + accountID + "."
}

// adoptChannel makes a connector's config of its secrets and its channel's section, and turns it off if it has none.
func (w *want) adoptChannel(shared shares, secrets map[string]string) {
	connector, ok := w.compiled.(plugin.Connector)
	if !ok {
		return
	}
	id := connector.Channel()
	section, _ := w.channels[id].(config.Tree)
	switch holder := shared.channels[id]; {
	case holder != w.ID:
		w.off = cmp.Or(w.off, fmt.Sprintf("plugin %s has the channel %s", holder, id))
	case len(section) == 0:
		w.off = cmp.Or(w.off, fmt.Sprintf("channels.%s is not set; `chela channels add %[1]s` sets it", id))
	case section["enabled"] == false:
		w.off = cmp.Or(w.off, fmt.Sprintf("channels.%s.enabled is false", id))
	}
	accounts := NamedAccounts(section)
	if _, named := accounts[DefaultAccount]; !named {
		accounts[DefaultAccount] = config.Without(section, "accounts")
	}
	w.config = config.Tree{}
	for name, settings := range accounts {
		for _, key := range accessKeys {
			settings = config.Without(settings, key)
		}
		own := section
		if entry, named := config.Get(section, "accounts", name); named {
			own, _ = entry.(config.Tree)
		}
		for secret, value := range secrets {
			if key, ok := strings.CutPrefix(secret, AccountSecret(id, name)); ok && own[key] == nil {
				settings = config.With(settings, value, key)
			}
		}
		if server, ok := settings["host"].(string); ok && settings["port"] != nil {
			// As a URL, it is granted like any local address that the owner writes.
			settings = config.With(settings, "tcp://"+net.JoinHostPort(server, fmt.Sprint(settings["port"])), "serverUrl")
		}
		if settings["enabled"] != false {
			w.config[name] = settings
		}
	}
}

func openAccount(connector plugin.Connector, id string, settings json.RawMessage, transport *http.Transport) *Account {
	opened, err := connector.Open(plugin.AccountSetup{Settings: settings, HTTP: &http.Client{Transport: transport}, Dial: transport.DialContext})
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" { // Its own words name Go's types.
		err = fmt.Errorf("its setting %s must not be of the type %s", mismatch.Field, mismatch.Value)
	}
	return &Account{opened, connector.ID(), connector.Channel(), id, err}
}

// registerConnector adds the channel of a plugin that is a connector.
func (r *record) registerConnector() {
	connector, ok := r.plugin.(plugin.Connector)
	if !ok {
		return
	}
	var settings map[string]json.RawMessage
	_ = json.Unmarshal(r.config, &settings) // It is what adoptChannel made.
	s := &service{owner: r}
	for _, id := range slices.Sorted(maps.Keys(settings)) {
		account := openAccount(connector, id, settings[id], r.confinement.Transport)
		// Beside named accounts, the rest of the section may be only what they have in common.
		if account.Err == nil || id != DefaultAccount || len(settings) == 1 {
			s.accounts = append(s.accounts, account)
		}
	}
	var running sync.WaitGroup
	s.Service = plugin.Service{
		ID: connector.Channel(),
		Start: func(ctx context.Context) error {
			for _, account := range s.accounts {
				running.Go(func() { r.host.options.Chats.Run(ctx, account) })
			}
			return nil
		},
		Stop: func(context.Context) error { running.Wait(); return nil },
	}
	r.declare("channel "+s.ID, true, "", func() { r.channels = append(r.channels, s) })
}

// DownChannels lists the channels that are set up, but that no loaded plugin runs, and why.
func (h *Host) DownChannels() (down []Channel) {
	h.mu.Lock()
	defer h.mu.Unlock()
	sections := h.config.Load().Channels
	for _, id := range slices.Sorted(maps.Keys(sections)) {
		if _, runs := h.currentLocked().channels.find(id); runs || sections[id]["enabled"] == false {
			continue
		}
		channel := Channel{ID: id, Plugin: h.shares.channels[id], Err: errors.New("no plugin has this channel")}
		if s := h.slots[channel.Plugin]; s != nil {
			channel.Err = cmp.Or(s.want.err, fmt.Errorf("plugin %s does not run it; `chela plugins inspect %[1]s` says why", s.id))
		}
		down = append(down, channel)
	}
	return down
}

// TryAccount opens a connector's account with settings that are not in force yet.
func (h *Host) TryAccount(ctx context.Context, channel, accountID string, section config.Tree) (*Account, error) {
	h.Settle(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.slots[h.shares.channels[channel]]
	if s == nil {
		return nil, fmt.Errorf("there is no channel %.80q; the channels are: %s", channel, strings.Join(slices.Sorted(maps.Keys(h.shares.channels)), ", "))
	}
	connector, ok := s.want.compiled.(plugin.Connector)
	if !ok {
		return nil, fmt.Errorf("%s belongs to plugin %s, whose settings cannot be checked; set channels.%[1]s in the config file", channel, s.id)
	}
	cfg := *h.config.Load()
	cfg.Channels = map[string]config.Tree{channel: section}
	w := h.wantFor(&cfg, s.want.source, cfg.Plugins.Entries[s.id], h.options.Secrets.Scope(s.id), h.shares)
	settings, err := json.Marshal(w.config[accountID])
	return openAccount(connector, accountID, settings, h.confine(&cfg, w, w.rightsWith(declaredNeeds(w.compiled)).has, "").Transport), err
}
