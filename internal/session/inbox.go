package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/plugin"
)

// threadMark joins a chat's id and a thread's in one word, such as a job's address.
const threadMark = ":thread:"

// Why [Config.Admit] turns a message away.
var (
	ErrStranger = errors.New("the sender may ask to be paired")
	errIgnored  = errors.New("the message is not for the agent")
)

// An Inbox takes what plugins bring to the agents.
type Inbox struct{ Manager *Manager }

// ChannelSettings is what the gateway reads of channels.<id>, or of one of its accounts. The rest is the channel's own.
type ChannelSettings struct {
	// These list senders by their whole ids. Paired are those that `chela channels approve` added.
	AllowFrom      []any `json:"allowFrom"`
	GroupAllowFrom []any `json:"groupAllowFrom"`
	Paired         []any `json:"paired"`
	OwnerIDs       []any `json:"ownerIds"`
	// DMPolicy is "pairing" (the default), "allowlist", "open" or "disabled". GroupPolicy has no "pairing".
	DMPolicy       string `json:"dmPolicy"`
	GroupPolicy    string `json:"groupPolicy"`
	RequireMention *bool  `json:"requireMention"`
	TextChunkLimit int    `json:"textChunkLimit"`

	// OpenClaw lists chats under "groups", under "channels", or under "guilds" and then "channels".
	guilds, chats groupList
	accounts      map[string]ChannelSettings
}

// ReadChannels picks the gateway's settings out of the config's "channels" section.
func ReadChannels(sections map[string]config.Tree) (map[string]ChannelSettings, error) {
	channels := map[string]ChannelSettings{}
	for id, section := range sections {
		settings, err := readChannel(section, "channels", id)
		if err != nil {
			return nil, err
		}
		settings.accounts = map[string]ChannelSettings{}
		for name, account := range host.NamedAccounts(section) {
			if settings.accounts[name], err = readChannel(account, "channels", id, "accounts", name); err != nil {
				return nil, err
			}
		}
		channels[id] = settings
	}
	return channels, nil
}

func readChannel(section config.Tree, path ...string) (ChannelSettings, error) {
	var s ChannelSettings
	_, err := config.Decode(section, &s, path...)
	guilds, guildsErr := readGroups(section, "guilds", path...)
	groups, groupsErr := readGroups(section, "groups", path...)
	chats, chatsErr := readGroups(section, "channels", path...)
	if err := errors.Join(err, guildsErr, groupsErr, chatsErr); err != nil {
		return s, err
	}
	maps.Copy(chats, groups)
	s.guilds, s.chats = guilds, chats
	s.DMPolicy, s.GroupPolicy = cmp.Or(normalID(s.DMPolicy), "pairing"), cmp.Or(normalID(s.GroupPolicy), "allowlist")
	policies, key := []string{"allowlist", "open", "disabled"}, strings.Join(path, ".")
	switch {
	case s.DMPolicy != "pairing" && !slices.Contains(policies, s.DMPolicy):
		return s, fmt.Errorf(`%s.dmPolicy must be "pairing", "allowlist", "open" or "disabled"`, key)
	case !slices.Contains(policies, s.GroupPolicy):
		return s, fmt.Errorf(`%s.groupPolicy must be "allowlist", "open" or "disabled"`, key)
	case lists(s.OwnerIDs, "*"):
		return s, fmt.Errorf(`%s.ownerIds takes whole ids, and not "*"`, key)
	}
	return s, nil
}

// Account gives the settings in force for one of the channel's accounts.
func (c ChannelSettings) Account(name string) ChannelSettings {
	if own, ok := c.accounts[name]; ok {
		return own
	}
	return c
}

// Owners lists the owner's ids.
func (c ChannelSettings) Owners() (ids []string) {
	for _, listed := range c.OwnerIDs {
		ids = append(ids, idOf(listed))
	}
	return ids
}

// Listed gives the ids that the owner wrote in the channel's own lists.
func (c ChannelSettings) Listed() (ids []string) {
	for _, listed := range slices.Concat(c.OwnerIDs, c.AllowFrom, c.GroupAllowFrom) {
		if id := idOf(listed); id != "*" {
			ids = append(ids, id)
		}
	}
	return ids
}

// idOf reads an id that was written as text or as a number.
func idOf(listed any) string {
	if listed == nil {
		return ""
	}
	if number, isNumber := listed.(json.Number); isNumber {
		return strings.TrimSuffix(string(number), ".0") // As a spreadsheet writes it.
	}
	return strings.TrimSpace(fmt.Sprint(listed))
}

func lists(ids []any, id string) bool {
	return id != "" && slices.ContainsFunc(ids, func(listed any) bool { return idOf(listed) == id })
}

func (c ChannelSettings) names(peerID string) bool {
	return lists(slices.Concat(c.AllowFrom, c.Paired, c.OwnerIDs), peerID)
}

func (c ChannelSettings) admitsDirect(peerID string) bool {
	return c.DMPolicy == "open" || c.DMPolicy != "disabled" && (c.names(peerID) || lists(c.AllowFrom, "*"))
}

// Admit decides who a message's sender is, and which agent and conversation it is for. Each person has a conversation
// of their own in each chat and thread. Only a trusted channel can speak for the owner, and only in a direct chat.
func (c *Config) Admit(channel, accountID string, trusted bool, m plugin.Incoming) (plugin.Caller, error) {
	settings := c.Channels[channel].Account(accountID)
	key := []string{"channel", channel, url.QueryEscape(accountID), url.QueryEscape(m.SenderID)}
	switch {
	case strings.TrimSpace(m.SenderID) == "" || m.SenderID == "*" || len(m.SenderID) > maxKeyBytes || strings.ContainsRune(m.SenderID, 0):
		return plugin.Caller{}, errIgnored
	case m.Group:
		rules := settings.rulesIn(m.SpaceID, m.ChatID)
		if !rules.admits(m.SenderID) || rules.requireMention && !m.Mentioned {
			return plugin.Caller{}, errIgnored
		}
		key = append(key, "group", url.QueryEscape(m.ChatID))
	case settings.admitsDirect(m.SenderID):
		m.ChatID = m.SenderID
	case cmp.Or(settings.DMPolicy, "pairing") == "pairing":
		return plugin.Caller{}, ErrStranger
	default:
		return plugin.Caller{}, errIgnored
	}
	isOwner := trusted && !m.Group && lists(settings.OwnerIDs, m.SenderID)
	if isOwner {
		key = append(key, "owner") // Someone who stops being the owner must not keep what the owner's tools returned.
	}
	if m.ThreadID != "" {
		key = append(key, "thread", url.QueryEscape(m.ThreadID))
	}
	caller, err := c.Locate(c.Bindings.agentFor(channel, accountID, m), strings.Join(key, ":"))
	caller.Channel, caller.AccountID, caller.SenderID, caller.ChatID = channel, accountID, m.SenderID, JoinAddress(m.Address)
	if m.Group {
		caller.Group = cmp.Or(m.SpaceID, m.ChatID)
	}
	if caller.Owner = isOwner; isOwner {
		caller.AccountID = cmp.Or(accountID, host.DefaultAccount) // It tells the owner in a chat from the owner with the token.
	}
	caller.Control = caller.Owner || c.ControlChats[chat{channel, m.ChatID}]
	return caller, err
}

// readmit takes from a caller who once wrote in a chat the rights that they have lost since.
func (c *Config) readmit(caller plugin.Caller) (plugin.Caller, error) {
	settings, chatID := c.Channels[caller.Channel].Account(caller.AccountID), SplitAddress(caller.ChatID).ChatID
	admitted := settings.admitsDirect(caller.SenderID)
	if caller.Group != "" {
		admitted = settings.rulesIn(caller.Group, chatID).admits(caller.SenderID)
	}
	if !admitted {
		return caller, fmt.Errorf("%s, who made it, is no longer admitted on %s", caller.SenderID, caller.Channel)
	}
	caller.Owner = caller.Owner && lists(settings.OwnerIDs, caller.SenderID)
	caller.Control = caller.Owner || caller.Control && c.ControlChats[chat{caller.Channel, chatID}]
	return caller, nil
}

// JoinAddress writes an address as one word.
func JoinAddress(to plugin.Address) string {
	if to.ThreadID == "" {
		return to.ChatID
	}
	return to.ChatID + threadMark + to.ThreadID
}

// SplitAddress undoes [JoinAddress].
func SplitAddress(to string) plugin.Address {
	chatID, threadID, _ := strings.Cut(to, threadMark)
	return plugin.Address{ChatID: chatID, ThreadID: threadID}
}
