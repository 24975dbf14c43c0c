package session

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
)

// groupRules are those in force in one group chat.
type groupRules struct {
	closed, requireMention bool
	senders                []any
}

func (r groupRules) admits(peerID string) bool {
	return !r.closed && (lists(r.senders, peerID) || lists(r.senders, "*"))
}

// A groupEntry is the settings of one server or one chat.
type groupEntry struct {
	Enabled        *bool `json:"enabled"`
	Allow          *bool `json:"allow"`
	RequireMention *bool `json:"requireMention"`
	AllowFrom      []any `json:"allowFrom"`
	Users          []any `json:"users"`

	chats groupList
}

// A groupList has entries by id, and under "*" the one for all.
type groupList map[string]groupEntry

// readGroups passes over what is no object, such as IRC's list of channels to join.
func readGroups(section config.Tree, key string, path ...string) (list groupList, err error) {
	entries, _ := section[key].(config.Tree)
	list = groupList{}
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		var entry groupEntry
		var entryErr, chatsErr error
		switch value := entries[id].(type) {
		case bool:
			entry.Enabled = &value
		case config.Tree:
			own := slices.Concat(path, []string{key, id})
			_, entryErr = config.Decode(value, &entry, own...)
			entry.chats, chatsErr = readGroups(value, "channels", own...)
		}
		list[groupKey(id)], err = entry, errors.Join(err, entryErr, chatsErr)
	}
	return list, err
}

// groupKey folds IRC's names, which are the same in any letter case.
func groupKey(id string) string {
	if id = strings.TrimSpace(id); strings.HasPrefix(id, "#") {
		return strings.ToLower(id)
	}
	return id
}

// rulesIn lays a server's entry and then a chat's over the channel's own rules.
func (c ChannelSettings) rulesIn(spaceID, chatID string) groupRules {
	rules := groupRules{closed: c.GroupPolicy == "disabled" || chatID == "", requireMention: c.RequireMention == nil || *c.RequireMention, senders: c.GroupAllowFrom}
	open := c.GroupPolicy == "open"
	if len(rules.senders) == 0 && open {
		rules.senders = []any{"*"}
	} else if len(rules.senders) == 0 {
		rules.senders = slices.Concat(c.AllowFrom, c.Paired, c.OwnerIDs)
	}
	enter := func(list groupList, id string) groupEntry {
		entry, listed := list[groupKey(id)]
		shared, allListed := list["*"]
		if !listed {
			entry = shared
		}
		refused := entry.Enabled != nil && !*entry.Enabled || entry.Allow != nil && !*entry.Allow
		rules.closed = rules.closed || refused || len(list) > 0 && !listed && !allListed && !open
		rules.apply(shared)
		rules.apply(entry)
		return entry
	}
	enter(enter(c.guilds, spaceID).chats, chatID)
	enter(c.chats, chatID)
	return rules
}

func (r *groupRules) apply(entry groupEntry) {
	if entry.RequireMention != nil {
		r.requireMention = *entry.RequireMention
	}
	if senders := slices.Concat(entry.AllowFrom, entry.Users); len(senders) > 0 {
		r.senders = senders
	}
}
