package api

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/channel"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/secret/vault"
	"github.com/chela-gateway/chela/internal/store"
)

// Channels is the methods that set channels up, let strangers in and send messages.
type Channels struct {
	*channel.Hub
	Settings Settings
	Vault    *vault.Vault
	Audit    func(kind, pluginID, detail string)
}

// Methods lists them.
func (c *Channels) Methods() Methods {
	return Methods{
		"channels.list":    Handle(ScopeAdmin, c.list),
		"channels.status":  Handle(ScopeRead, c.status),
		"channels.add":     Handle(ScopeAdmin, c.add),
		"channels.remove":  Handle(ScopeAdmin, c.remove),
		"channels.approve": Handle(ScopeAdmin, c.approve),
		"channels.revoke":  Handle(ScopeAdmin, c.revoke),
		"send":             Handle(ScopeWrite, c.send),
	}
}

// ChannelList is the result of "channels.list".
type ChannelList struct {
	// Channels has each channel's plugin.
	Channels map[string]string `json:"channels"`
	// Off are those that are set up, but turned off.
	Off     []string        `json:"off"`
	Waiting []store.Pairing `json:"waiting"`
	// People are the owner's ids, and those who were let in by a code.
	People []Person `json:"people"`
}

// A Person is someone on a channel.
type Person struct {
	Channel string `json:"channel"`
	PeerID  string `json:"peerId"`
	Owner   bool   `json:"owner"`
}

func (c *Channels) list(ctx context.Context, _ Call, _ struct{}) (list ChannelList, err error) {
	list.Channels = map[string]string{}
	for _, report := range c.Host.Reports(ctx) {
		for _, id := range report.Channels {
			list.Channels[id] = report.ID
		}
	}
	for _, found := range c.Host.Channels() {
		list.Channels[found.ID] = found.Plugin
	}
	list.Off, list.People = c.turnedOff(), []Person{}
	for id, settings := range c.Sessions.Config().Channels {
		for i, peer := range slices.Concat(settings.OwnerIDs, settings.Paired) {
			list.People = append(list.People, Person{id, fmt.Sprint(peer), i < len(settings.OwnerIDs)})
		}
	}
	list.Waiting, err = c.Store.Pairings()
	return list, err
}

// ChannelParams are those of the other channel methods.
type ChannelParams struct {
	Code      string `json:"code,omitempty"`
	Channel   string `json:"channel,omitempty"`
	AccountID string `json:"accountId,omitempty"`
	To        string `json:"to,omitempty"`
	Message   string `json:"message,omitempty"`
	// Owner says that the person who is let in is the owner.
	Owner bool `json:"owner,omitempty"`
	// Probe has each service check its credentials.
	Probe bool `json:"probe,omitempty"`
	// Resume adds only a channel that is turned off, with the settings that it has. For any other, the result has no state.
	Resume bool `json:"resume,omitempty"`
	// Settings are keys of channels.<id>.
	Settings config.Tree `json:"settings,omitempty"`
}

// ChannelStatus is the result of "channels.status".
type ChannelStatus struct {
	Accounts []channel.Status `json:"accounts"`
}

func (c *Channels) status(ctx context.Context, _ Call, params ChannelParams) (ChannelStatus, error) {
	c.Host.Settle(ctx)
	accounts, err := c.Statuses(ctx, params.Probe)
	for _, down := range c.Host.DownChannels() {
		accounts = append(accounts, channel.Status{Channel: down.ID, Plugin: down.Plugin, State: channel.StateFailed, Error: down.Err.Error()})
	}
	for _, id := range c.turnedOff() {
		accounts = append(accounts, channel.Status{Channel: id, State: channel.StateStopped, Error: "channels." + id + ".enabled is false"})
	}
	return ChannelStatus{accounts}, err
}

func (c *Channels) turnedOff() []string {
	sections, off := c.Host.Config().Channels, []string{}
	for _, id := range slices.Sorted(maps.Keys(sections)) {
		if sections[id]["enabled"] == false {
			off = append(off, id)
		}
	}
	return off
}

func (c *Channels) approve(ctx context.Context, _ Call, params ChannelParams) (store.Pairing, error) {
	waiting, err := c.Store.Pairings()
	i := slices.IndexFunc(waiting, func(p store.Pairing) bool { return strings.EqualFold(p.Code, strings.TrimSpace(params.Code)) })
	if i < 0 {
		return store.Pairing{}, cmp.Or(err, invalid("nobody is waiting with the code %.40q; `chela channels list` shows who is", params.Code))
	}
	pairing, key, kind := waiting[i], "paired", "pair"
	if params.Owner {
		key, kind = "ownerIds", "pair-owner"
		if found, _ := c.Host.Channel(ctx, pairing.Channel); !found.Trusted {
			return pairing, invalid("the plugin of %s could pose as you, so nobody can be the owner there; approve without --owner", pairing.Channel)
		}
	}
	if err := c.notInFile(pairing.Channel, key); err != nil {
		return pairing, err
	}
	if err := c.changeIDs(pairing.Channel, []string{key}, func(ids []any) []any { return append(ids, pairing.PeerID) }); err != nil {
		return pairing, err
	}
	c.Audit(kind, "", pairing.PeerID+" on "+pairing.Channel)
	return pairing, c.Store.DeletePairing(pairing.Code)
}

// notInFile refuses to store a key that the config file would override.
func (c *Channels) notInFile(path ...string) error {
	_, written, _, err := c.Settings.Layers()
	if _, set := config.Get(written, append([]string{"channels"}, path...)...); set {
		return invalid("the config file sets channels.%s, and wins over this command; change it there", strings.Join(path, "."))
	}
	return err
}

func (c *Channels) revoke(_ context.Context, _ Call, params ChannelParams) (ChannelParams, error) {
	wasPaired := false
	err := c.changeIDs(params.Channel, []string{"paired", "ownerIds"}, func(ids []any) []any {
		wasPaired = wasPaired || slices.Contains(ids, any(params.To))
		return slices.DeleteFunc(ids, func(id any) bool { return id == params.To })
	})
	if err == nil && !wasPaired {
		return params, invalid("%q is not paired on %s; `chela channels list` has the whole ids. If channels.%[2]s.allowFrom lists them, take them out there", params.To, params.Channel)
	}
	c.Audit("unpair", "", params.To+" on "+params.Channel)
	return params, err
}

func (c *Channels) changeIDs(id string, keys []string, change func([]any) []any) error {
	return c.Settings.Change(func(overlay config.Tree) config.Tree {
		for _, key := range keys {
			stored, _ := config.Get(overlay, "channels", id, key)
			ids, _ := stored.([]any)
			if ids = change(ids); len(ids) == 0 {
				overlay = config.Without(overlay, "channels", id, key)
			} else {
				overlay = config.With(overlay, ids, "channels", id, key)
			}
		}
		return overlay
	})
}

func (c *Channels) send(ctx context.Context, _ Call, params ChannelParams) (ChannelParams, error) {
	if params.Channel == "" || params.To == "" || params.Message == "" {
		return params, invalid("send needs a channel, a to and a message")
	}
	return ChannelParams{Channel: params.Channel, To: params.To}, c.Send(ctx, params.Channel, params.AccountID, params.To, params.Message)
}
