package host

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/plugin"
)

// slotKeys are the kinds of which only one plugin runs, and their keys under plugins.slots.
var slotKeys = map[string]string{"memory": "memory", "context-engine": "contextEngine"}

// slotEvents are the events that only a plugin of one kind may hook. Of that kind, only the slot's holder is loaded.
var slotEvents = map[plugin.HookEvent]string{
	plugin.ContextAssemble: "context-engine", plugin.ContextIngest: "context-engine", plugin.MemoryPrompt: "memory",
}

// shares is what the plugins divide among themselves. The first to have come wins each contest.
type shares struct {
	// outside has the folders of those that lie outside the state folder.
	outside []string
	// channels has the plugin that gets each channel's config, and holders the one that runs of each exclusive kind.
	channels, holders map[string]string
}

func (h *Host) divide(cfg *Config, sources []source) shares {
	s := shares{channels: map[string]string{}, holders: map[string]string{}}
	// A manifest that another plugin could add there would run on the host.
	if dir := home.RealPath(cfg.pluginsDir()); !isUnder(cfg.Protected, dir) && !isUnder(cfg.Workspaces, dir) {
		s.outside = append(s.outside, dir)
	}
	rank, isOff := map[string]int{}, map[string]bool{}
	for i, earlier := range h.arrivals {
		rank[earlier.ID] = i - len(h.arrivals) // Before any newcomer.
	}
	for _, found := range sources {
		if found.bundled {
			rank[found.ID] = 1 // Ours hold a slot only by default.
		}
	}
	for _, found := range slices.SortedStableFunc(slices.Values(sources), func(a, b source) int { return cmp.Compare(rank[a.ID], rank[b.ID]) }) {
		if found.format != nil && !isUnder(cfg.Protected, found.dir) && !isUnder(cfg.Workspaces, found.dir) {
			s.outside = append(s.outside, found.dir)
		}
		if _, approved := config.Get(cfg.Plugins.Entries, found.ID, "consent", "digest"); found.origin == OriginWorkspace && !approved {
			continue // The agent cannot claim another plugin's channel or slot.
		}
		// A plugin that is off keeps its channels' secrets from the others, but gives way to a built-in channel.
		for _, channel := range slices.Concat(found.Channels, h.registeredChannels[found.ID]) {
			if holder := s.channels[channel]; holder == "" || found.bundled && isOff[holder] {
				s.channels[channel], isOff[found.ID] = found.ID, cfg.whyOff(found) != ""
			}
		}
		if key, exclusive := slotKeys[found.Kind]; exclusive && cfg.whyOff(found) == "" {
			s.holders[found.Kind] = cmp.Or(cfg.Plugins.Slots[key], s.holders[found.Kind], found.ID)
		}
	}
	return s
}

// whyDisplaced says why a plugin of an exclusive kind does not run, if it does not.
func (s shares) whyDisplaced(found source) string {
	if holder := s.holders[found.Kind]; holder != "" && holder != found.ID {
		return fmt.Sprintf("the %s slot is %q's; to use this plugin instead, set plugins.slots.%s to %q", found.Kind, holder, slotKeys[found.Kind], found.ID)
	}
	return ""
}

// channelsOf gives the sections of "channels" that belong to a plugin.
func (s shares) channelsOf(cfg *Config, id string) config.Tree {
	own := config.Tree{}
	for channel, section := range cfg.Channels {
		// Who is paired is the gateway's affair, and a change to it should restart nothing.
		if section = config.Without(section, "paired"); s.channels[channel] == id && len(section) > 0 {
			own[channel] = section
		}
	}
	return own
}

// noteChannels gives a plugin the config of a channel that it registered without naming it in its manifest.
// The caller holds the lock.
func (h *Host) noteChannels(s *slot) {
	ids := namesOf(s.live.channels, func(s *service) string { return s.ID })
	if len(ids) > 0 && !slices.Equal(ids, h.registeredChannels[s.id]) {
		h.registeredChannels[s.id] = ids
		h.rescan()
		s.live.interim.Store(s.next != nil)
	}
}
