package session

import (
	"errors"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/plugin"
)

func chatConfig(t *testing.T, members string) (*Config, error) {
	t.Helper()
	var settings struct {
		Agents   Settings               `json:"agents"`
		Channels map[string]config.Tree `json:"channels"`
		Bindings Bindings               `json:"bindings"`
	}
	tree, err := config.Parse("chela.json", []byte(`{agents: {entries: {a: {}, b: {}, c: {}, d: {}}}, `+members+`}`))
	if err == nil {
		_, err = config.Decode(tree, &settings)
	}
	roster, rosterErr := settings.Agents.Roster(home.Dir(t.TempDir()))
	if err = errors.Join(err, rosterErr); err != nil {
		t.Fatal(err)
	}
	channels, err := ReadChannels(settings.Channels)
	return &Config{Roster: roster, Channels: channels, Bindings: settings.Bindings}, errors.Join(err, settings.Bindings.Validate(roster))
}

func inGroup(sender, space, chatID string, mentioned bool) plugin.Incoming {
	return plugin.Incoming{SenderID: sender, SpaceID: space, Address: plugin.Address{ChatID: chatID}, Group: true, Mentioned: mentioned}
}

func TestWhoIsAdmitted_D13(t *testing.T) {
	from := func(id string) plugin.Incoming { return plugin.Incoming{SenderID: id, SenderName: "ann"} }
	for _, c := range []struct {
		section string
		message plugin.Incoming
		want    error
	}{
		{`allowFrom: [" ann "]`, from("ann"), nil},
		{`allowFrom: ["ann"]`, from("anna"), ErrStranger},
		{`allowFrom: [9007199254740993]`, from("9007199254740992"), ErrStranger},
		{`allowFrom: ["", "*"]`, from(""), errIgnored},
		{`allowFrom: [null]`, from("<nil>"), ErrStranger},
		{`dmPolicy: "Allowlist"`, from("ann"), errIgnored},
		{`dmPolicy: "open", accounts: {work: {dmPolicy: "disabled"}}`, from("ann"), errIgnored},
		{`dmPolicy: "open"`, inGroup("ann", "", "1", true), errIgnored},
		{`paired: ["ann"]`, inGroup("ann", "", "1", true), nil},
		{`paired: ["ann"]`, inGroup("ann", "", "1", false), errIgnored},
		{`paired: ["ann"], groupAllowFrom: ["bob"]`, inGroup("ann", "", "1", true), errIgnored},
		{`paired: ["ann"], groupPolicy: "disabled"`, inGroup("ann", "", "1", true), errIgnored},
		{`paired: ["ann"], groups: {"2": {}}`, inGroup("ann", "", "1", true), errIgnored},
		{`groupPolicy: "open", groups: {"*": {requireMention: false}}`, inGroup("eve", "", "1", false), nil},
		{`groupPolicy: "open", channels: {"1": {enabled: false}}`, inGroup("eve", "", "1", true), errIgnored},
		{`channels: ["#a"], groups: {"#A": {allowFrom: ["eve"]}}`, inGroup("eve", "", "#a", true), nil},
		{`guilds: {"7": {users: ["eve"], channels: {"1": {}}}}`, inGroup("eve", "7", "1", true), nil},
		{`guilds: {"7": {users: ["eve"], channels: {"1": {}}}}`, inGroup("eve", "7", "2", true), errIgnored},
		{`guilds: {"7": {users: ["eve"]}}`, inGroup("eve", "8", "1", true), errIgnored},
	} {
		cfg, err := chatConfig(t, `channels: {x: {`+c.section+`}}`)
		if err == nil {
			_, err = cfg.Admit("x", "work", true, c.message)
		}
		if !errors.Is(err, c.want) {
			t.Errorf("%s, %+v: got %v, want %v", c.section, c.message, err, c.want)
		}
	}
}

func TestNarrowestBindingWins(t *testing.T) {
	cfg, err := chatConfig(t, `channels: {x: {groupPolicy: "open", dmPolicy: "open"}}, bindings: [
		{agentId: "a", match: {channel: "x"}},
		{agentId: "b", match: {channel: "x", accountId: "*", guildId: 7}},
		{agentId: "c", match: {channel: "x", guildId: 7, roles: ["staff"]}},
		{agentId: "d", match: {channel: "x", peer: {kind: "channel", id: 1}}},
	]`)
	if err != nil {
		t.Fatal(err)
	}
	staff, thread := inGroup("ann", "7", "2", true), inGroup("ann", "7", "1", true)
	staff.Roles, thread.ThreadID = []string{"staff"}, "5"
	for _, c := range []struct {
		account string
		message plugin.Incoming
		want    string
	}{
		{"default", plugin.Incoming{SenderID: "1"}, "a"}, {"work", plugin.Incoming{SenderID: "1"}, "main"},
		{"default", inGroup("ann", "7", "2", true), "b"}, {"work", staff, "b"}, {"default", staff, "c"}, {"default", thread, "d"},
	} {
		if caller, err := cfg.Admit("x", c.account, true, c.message); caller.AgentID != c.want {
			t.Errorf("%s, %+v: got %q (%v), want %q", c.account, c.message, caller.AgentID, err, c.want)
		}
	}
}

func TestBadChannelSettingsAreNamed(t *testing.T) {
	for members, want := range map[string]string{
		`channels: {x: {ownerIds: ["*"]}}`:                                   "channels.x.ownerIds",
		`channels: {x: {accounts: {work: {groupPolicy: "all"}}}}`:            "channels.x.accounts.work.groupPolicy",
		`channels: {x: {groups: {"1": {requireMention: "sometimes"}}}}`:      "channels.x.groups.1.requireMention",
		`bindings: [{agentId: "z", match: {channel: "x"}}]`:                  "bindings.0.agentId",
		`bindings: [{agentId: "a", match: {channel: "x", peer: {id: "1"}}}]`: "bindings.0.match.peer",
	} {
		if _, err := chatConfig(t, members); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a word of %s", members, err, want)
		}
	}
}
