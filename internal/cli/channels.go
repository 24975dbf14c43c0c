package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/channel"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
)

// credentials are the settings that `channels add` asks for if they are not given.
var credentials = map[string][]string{"telegram": {"botToken"}, "discord": {"token"}, "slack": {"botToken", "appToken"}}

func (a *app) channelsCommand() *cobra.Command {
	var params api.ChannelParams
	add := command("add CHANNEL [KEY=VALUE...]", "Set up telegram, discord, slack or irc; tokens are asked for, checked, and kept in the vault", 1, 64, func(ctx context.Context, args []string) error {
		params.Channel = strings.ToLower(args[0])
		added, err := a.addChannel(ctx, params, args[1:])
		if err != nil {
			return err
		} else if a.json {
			return a.printJSON(added)
		}
		a.showAdded(added)
		return nil
	})
	remove := command("remove CHANNEL", "Undo add, and forget who was let in", 1, 1, func(ctx context.Context, args []string) error {
		params.Channel = args[0]
		return errorOf(show(ctx, a, "channels.remove", params, func(api.ChannelParams) { a.say("Removed.") }))
	})
	approve := command("approve CODE", "Let in the person who was given a pairing code", 1, 1, func(ctx context.Context, args []string) error {
		params.Code = args[0]
		return errorOf(show(ctx, a, "channels.approve", params, func(p store.Pairing) {
			if a.say("%s may now talk to the agent on %s.", brief(p.PeerID), p.Channel); params.Owner {
				a.say("Their direct chat has your rights, and gets your approvals and notifications.")
			}
		}))
	})
	approve.Flags().BoolVar(&params.Owner, "owner", false, "this is you: give the direct chat your rights")
	send := command("send CHANNEL TO MESSAGE", "Send a message", 3, 3, func(ctx context.Context, args []string) error {
		params.Channel, params.To, params.Message = args[0], args[1], args[2]
		return errorOf(show(ctx, a, "send", params, func(api.ChannelParams) { a.say("Sent.") }))
	})
	for _, cmd := range []*cobra.Command{add, remove, send} {
		cmd.Flags().StringVar(&params.AccountID, "account", "", "the account's `name`, for a channel that has several")
	}
	return group("channels", "Set up chat channels, and let people in",
		add, remove, approve, send,
		command("list", "List the channels, who is let in, and who is waiting", 0, 0, func(ctx context.Context, _ []string) error {
			return errorOf(show(ctx, a, "channels.list", nil, a.listChannels))
		}),
		command("status", "Check each account's token, and show how it is doing", 0, 0, func(ctx context.Context, _ []string) error {
			return errorOf(show(ctx, a, "channels.status", api.ChannelParams{Probe: true}, a.showAccounts))
		}),
		command("revoke CHANNEL SENDER", "Undo a pairing", 2, 2, func(ctx context.Context, args []string) error {
			return errorOf(show(ctx, a, "channels.revoke", api.ChannelParams{Channel: args[0], To: args[1]}, func(api.ChannelParams) { a.say("Revoked.") }))
		}),
	)
}

// isListSetting knows the settings that may be typed with commas between their items.
func isListSetting(key string) bool {
	return slices.Contains([]string{"channels", "allowfrom", "groupallowfrom", "ownerids"}, strings.ToLower(key))
}

func (a *app) addChannel(ctx context.Context, params api.ChannelParams, pairs []string) (added channel.Status, err error) {
	if params.Settings, err = channelSettings(pairs); err != nil {
		return added, err
	}
	// A channel that is only turned off, as an imported one is, needs nothing more if its token is still good.
	// A setting other than a list could send that token somewhere new.
	var notResumed error
	if !slices.ContainsFunc(slices.Collect(maps.Keys(params.Settings)), func(key string) bool { return !isListSetting(key) }) {
		resume := params
		resume.Resume = true
		if added, notResumed = call[channel.Status](ctx, a, "channels.add", resume); notResumed == nil && added.State != "" {
			return added, nil
		}
	}
	if notResumed != nil && a.options.Interactive && credentials[params.Channel] != nil {
		fmt.Fprintf(a.errOut, "%v\nType another token, or nothing to give up.\n", notResumed)
	}
	if err := a.askForCredentials(params.Channel, params.Settings); err != nil {
		return added, cmp.Or(notResumed, err)
	}
	return call[channel.Status](ctx, a, "channels.add", params)
}

func channelSettings(pairs []string) (config.Tree, error) {
	settings := config.Tree{}
	for i, pair := range pairs {
		key, typed, ok := strings.Cut(pair, "=")
		if !ok || key == "" || strings.Contains(key, ".") {
			return nil, fmt.Errorf("setting %d is not KEY=VALUE, as in host=irc.example.org; leave a token out to be asked for it", i+1)
		}
		settings[key] = strings.TrimSpace(typed)
		value, err := config.ParseValue([]byte(typed))
		_, isList := value.([]any)
		if _, isTree := value.(config.Tree); !isList && !isTree && isListSetting(key) {
			var items []any
			for item := range strings.SplitSeq(strings.Trim(typed, "[] "), ",") {
				items = append(items, strings.TrimSpace(item))
			}
			settings[key] = items
		} else if err == nil && value != nil && !redact.NamesSecret(key) {
			settings[key] = value
		}
	}
	return settings, nil
}

// askForCredentials adds those that the settings lack.
func (a *app) askForCredentials(id string, settings config.Tree) error {
	var piped []string
	for _, key := range credentials[id] {
		if settings[key] != nil {
			continue
		}
		if len(piped) == 0 {
			typed, err := a.readSecret(key)
			if piped = strings.Fields(typed); len(piped) == 0 {
				return cmp.Or(err, fmt.Errorf("%s needs its %s; give it on standard input", id, key))
			}
		}
		settings[key], piped = piped[0], piped[1:]
	}
	return nil
}

func (a *app) showAdded(added channel.Status) {
	a.say("%s knows the bot as %s.", added.Channel, brief(added.Bot))
	if added.Error != "" {
		fmt.Fprintln(a.errOut, "Warning:", added.Error)
	}
	if added.State == channel.StateStopped {
		a.say("Start `chela gateway`.")
	}
	a.say("Write to the bot. If it answers with a code, run `chela channels approve CODE --owner`.")
}

const noChannels = "No channel is set up; `chela channels add` takes telegram, discord, slack or irc."

func (a *app) showAccounts(status api.ChannelStatus) {
	if len(status.Accounts) == 0 {
		a.say(noChannels)
		return
	}
	rows := [][]string{{"CHANNEL", "ACCOUNT", "STATE", "BOT", "UNSENT", "PROBLEM"}}
	for _, account := range status.Accounts {
		rows = append(rows, []string{account.Channel, account.AccountID, account.State, brief(account.Bot), strconv.Itoa(account.Unsent), text.OneLine(account.Error)})
	}
	a.table(rows)
}

func (a *app) listChannels(list api.ChannelList) {
	if len(list.Channels)+len(list.Off) == 0 {
		a.say(noChannels)
	}
	for _, id := range list.Off {
		a.say("%s is off, as channels.%[1]s.enabled is false", id)
	}
	for _, id := range slices.Sorted(maps.Keys(list.Channels)) {
		a.say("%s (plugin %s)", id, list.Channels[id])
		for _, person := range list.People {
			if role := "a guest"; person.Channel == id {
				if person.Owner {
					role = "the owner"
				}
				a.say("  %s is %s", brief(person.PeerID), role)
			}
		}
		for _, waiting := range list.Waiting {
			if waiting.Channel == id {
				a.say("  %s waits with the code %s", strings.TrimSuffix(brief(waiting.PeerID)+" ("+brief(waiting.Name)+")", " ()"), waiting.Code)
			}
		}
	}
}
