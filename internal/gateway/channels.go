package gateway

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/builtin/discord"
	"github.com/chela-gateway/chela/builtin/irc"
	"github.com/chela-gateway/chela/builtin/slack"
	"github.com/chela-gateway/chela/builtin/telegram"
	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/channel"
	"github.com/chela-gateway/chela/internal/guard/approval"
	"github.com/chela-gateway/chela/plugin"
)

// withChannels adds the built-in channels, and the tool that writes to any channel.
func (g *gateway) withChannels(bundled []plugin.Plugin) []plugin.Plugin {
	return append(bundled, channel.Plugin{Hub: &g.chats}, telegram.Plugin{}, discord.Plugin{}, slack.Plugin{}, irc.Plugin{})
}

// assembleChannels needs the queue.
func (g *gateway) assembleChannels(serving bool) api.Methods {
	g.chats.Assemble(channel.Parts{
		Store: g.store, Queue: g.automation.queue, Host: g.host, Sessions: g.sessions, Redactor: &g.redactor, Log: g.log, Serving: serving, Notify: g.notify,
	})
	return (&api.Channels{Hub: &g.chats, Settings: g.config, Vault: g.vault, Audit: g.audit}).Methods()
}

// notifyInChats writes to the owner's direct chats, and to the one that the config's "notifications" names.
func (g *gateway) notifyInChats(words string) {
	chats := g.chats.OwnersChats()
	if named := g.ownersChat.Load(); named != nil && named.Channel != "" {
		if chat := [2]string{strings.TrimSpace(named.Channel), strings.TrimSpace(fmt.Sprint(named.To))}; !slices.Contains(chats, chat) {
			chats = append(chats, chat)
		}
	}
	for _, chat := range chats {
		prefix := " " + g.chats.CommandPrefix(chat[0])
		g.chats.Tell(chat[0], chat[1], strings.NewReplacer(" /approve ", prefix+"approve ", " /deny ", prefix+"deny ").Replace(words), time.Time{})
	}
}

// askInChats puts the call, which is one line, in a code block, so that no markup in it can hide a part.
func (g *gateway) askInChats(request approval.Request) {
	for _, chat := range g.chats.OwnersChats() {
		words := fmt.Sprintf("    %s\n\nAnswer `%sapprove %s` or `%[2]sdeny %[3]s`.", request, g.chats.CommandPrefix(chat[0]), request.ID)
		g.chats.Tell(chat[0], chat[1], words, time.UnixMilli(request.ExpiresAt))
	}
}
