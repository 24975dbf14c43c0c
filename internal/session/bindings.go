package session

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/plugin"
)

// Bindings is the config's list of that name, which routes chats to agents.
type Bindings []struct {
	AgentID string     `json:"agentId"`
	Comment string     `json:"comment"`
	Match   chatFilter `json:"match"`
}

type chatFilter struct {
	Channel string `json:"channel"`
	// AccountID is the default account if it is empty, and any if it is "*".
	AccountID string `json:"accountId"`
	Peer      struct {
		Kind string `json:"kind"`
		ID   any    `json:"id"`
	} `json:"peer"`
	GuildID any   `json:"guildId"`
	TeamID  any   `json:"teamId"`
	Roles   []any `json:"roles"`
}

// peerIsGroup has the kinds of peer.
var peerIsGroup = map[string]bool{"direct": false, "dm": false, "group": true, "channel": true}

// Validate refuses a binding that could never apply.
func (b Bindings) Validate(roster *Roster) error {
	for i, binding := range b {
		_, knownKind := peerIsGroup[normalID(binding.Match.Peer.Kind)]
		if _, err := roster.Locate(binding.AgentID, ""); err != nil {
			return fmt.Errorf("bindings.%d.agentId: %w", i, err)
		} else if binding.AgentID == "" || binding.Match.Channel == "" {
			return fmt.Errorf("bindings.%d needs an agentId and a match.channel", i)
		} else if peer := binding.Match.Peer; (peer.Kind != "" || peer.ID != nil) && (!knownKind || idOf(peer.ID) == "") {
			return fmt.Errorf(`bindings.%d.match.peer needs an id, and a kind of "direct", "group" or "channel"`, i)
		}
	}
	return nil
}

// agentFor gives the agent of the narrowest binding that matches, the first among equals, or "" for the default one.
func (b Bindings) agentFor(channel, accountID string, m plugin.Incoming) (agentID string) {
	best := 0
	for _, binding := range b {
		if rank := binding.Match.rank(channel, accountID, m); rank > best {
			best, agentID = rank, binding.AgentID
		}
	}
	return agentID
}

// rank is 0 unless all that the filter names matches.
func (f chatFilter) rank(channel, accountID string, m plugin.Incoming) int {
	account, peer, space := cmp.Or(normalID(f.AccountID), host.DefaultAccount), idOf(f.Peer.ID), cmp.Or(idOf(f.GuildID), idOf(f.TeamID))
	switch {
	case normalID(f.Channel) != normalID(channel),
		account != "*" && account != cmp.Or(normalID(accountID), host.DefaultAccount),
		space != "" && space != m.SpaceID,
		len(f.Roles) > 0 && !slices.ContainsFunc(m.Roles, func(role string) bool { return lists(f.Roles, role) }),
		peer != "" && peerIsGroup[normalID(f.Peer.Kind)] != m.Group:
		return 0
	}
	inThread := m.ThreadID != "" && (peer == m.ThreadID || peer == JoinAddress(m.Address))
	narrowestFirst := []bool{inThread, peer != "" && peer == m.ChatID, peer == "*", len(f.Roles) > 0, space != "", account != "*", true}
	place := slices.Index(narrowestFirst, true)
	if peer != "" && place > 2 {
		return 0
	}
	return len(narrowestFirst) - place
}
