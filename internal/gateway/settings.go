package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/builtin/web"
	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/automation/cron"
	"github.com/chela-gateway/chela/internal/automation/webhook"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/guard/adminhook"
	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/llm"
	"github.com/chela-gateway/chela/internal/mcp/mcpclient"
	"github.com/chela-gateway/chela/internal/session"
)

const (
	tokenVariable      = "CHELA_GATEWAY_TOKEN"
	defaultPort        = 18789
	defaultToolTimeout = 120 * time.Second
	defaultAskTimeout  = 120 * time.Second
)

// Settings is the whole config. Each part declares its own section.
type Settings struct {
	api.SourceSettings
	Gateway        serverSettings         `json:"gateway"`
	Models         llm.Settings           `json:"models"`
	Agents         session.Settings       `json:"agents"`
	Tools          toolSettings           `json:"tools"`
	Plugins        host.Settings          `json:"plugins"`
	MCP            mcpclient.Settings     `json:"mcp"`
	Channels       map[string]config.Tree `json:"channels"`
	Bindings       session.Bindings       `json:"bindings"`
	Store          storeSettings          `json:"store"`
	Cron           cron.Settings          `json:"cron"`
	Hooks          webhook.Settings       `json:"hooks"`
	ControlChatIDs []any                  `json:"control_chat_ids"`
	Messages       struct {
		TTS llm.SpeechSettings `json:"tts"`
	} `json:"messages"`
	Notifications noticeSettings `json:"notifications"`
	Logging       struct {
		Level string `json:"level"`
	} `json:"logging"`
}

type toolSettings struct {
	policy.Rules
	Hooks             []adminhook.Rule `json:"hooks"`
	TimeoutSeconds    float64          `json:"timeoutSeconds"`
	AskTimeoutSeconds float64          `json:"askTimeoutSeconds"`
	Web               struct {
		Search web.SearchSettings `json:"search"`
	} `json:"web"`
}

func (t toolSettings) validate() error {
	if t.TimeoutSeconds < 0 || t.AskTimeoutSeconds < 0 {
		return errors.New("tools.timeoutSeconds and askTimeoutSeconds must not be negative")
	}
	return t.Web.Search.Validate()
}

func secondsOr(seconds float64, fallback time.Duration) time.Duration {
	return cmp.Or(time.Duration(seconds*float64(time.Second)), fallback)
}

// prepare checks all of a config before any of it takes effect.
func (g *gateway) prepare(loaded config.Loaded[Settings]) (func(), error) {
	search := &loaded.Settings.Tools.Web.Search
	if *search == (web.SearchSettings{}) || strings.EqualFold(search.Provider, "brave") && search.APIKey == "" {
		search.APIKey = g.vault.Getenv("BRAVE_API_KEY")
	}
	loaded.Settings.Models = g.withKeys(loaded.Settings.Models, loaded.Unset)
	settings := loaded.Settings
	learnModelKeys(&g.redactor, settings.Models)
	for _, key := range settings.Messages.TTS.Keys() {
		g.redactor.AddLikely(key)
	}
	var level slog.Level
	if level.UnmarshalText([]byte(cmp.Or(settings.Logging.Level, "info"))) != nil {
		return nil, errors.New("logging.level must be debug, info, warn or error")
	}
	roster, rosterErr := settings.Agents.Roster(g.options.Home)
	address, addressErr := settings.Gateway.address(g.options.Port)
	rules, rulesErr := g.accessRules(loaded)
	channels, channelsErr := session.ReadChannels(settings.Channels)
	global := policy.Level{Key: "tools", Rules: settings.Tools.Rules}
	if err := errors.Join(rosterErr, addressErr, rulesErr, channelsErr, global.Validate(), settings.Tools.validate(), settings.Models.Validate(),
		settings.Messages.TTS.Validate(), g.checkStore(settings.Store), settings.Notifications.validate(), settings.Gateway.Nodes.validate(), loaded.Unset.Under("tools"), loaded.Unset.Under("agents")); err != nil {
		return nil, err
	}
	for _, agent := range roster.Agents {
		if err := g.options.Home.CheckWorkspace(agent.Workspace, g.config.Path); err != nil {
			return nil, fmt.Errorf("agent %s: %w", agent.ID, err)
		}
	}
	if err := errors.Join(settings.Bindings.Validate(roster), checkAutomation(loaded, roster.IDs(), rules.Token, g.port != nil)); err != nil {
		return nil, err
	}
	g.redactor.AddLikely(rules.Token)
	weak, err := settings.Gateway.checkToken(rules, address.Addr())
	if err != nil {
		return nil, err
	}
	plugins := g.hostConfig(loaded, roster, global)
	adminHooks, err := g.compileAdminHooks(settings.Tools.Hooks, roster.IDs())
	if err != nil {
		return nil, err
	}
	plugins.AdminHooks, plugins.AdminRules = adminHooks.bus, settings.Tools.Hooks
	controlChats, unclear := session.ReadControlChats(settings.ControlChatIDs, channels)
	sessions := &session.Config{
		Roster: roster, Channels: channels, ControlChats: controlChats, Bindings: settings.Bindings,
		Models: llm.NewRouter(settings.Models, g.vault.Getenv, g.host.Provider),
	}
	exposed, err := settings.Gateway.expose(g.options.Home, address.Addr(), rules, g.port != nil)
	if err != nil {
		return nil, err
	}
	listen, err := g.port.prepare(address, exposed)
	if err != nil {
		return nil, err
	}
	return func() {
		g.logLevel.Set(level)
		for _, warning := range slices.Concat(unclear, weak) {
			g.log.Warn(warning)
		}
		for _, agent := range roster.Agents {
			_ = os.MkdirAll(agent.Workspace, 0o700) // So that there is a place for AGENTS.md. A tool that needs it says what is wrong.
		}
		g.guard.Configure(rules)
		g.socket.DropStale()
		g.socket.NodePing.Store(int64(secondsOr(settings.Gateway.Nodes.PingSeconds, defaultNodePing)))
		g.http.Settings.Store(&settings.Gateway.Settings)
		g.ownersChat.Store(&settings.Notifications)
		g.voice.Store(g.newVoice(loaded))
		g.sessions.Configure(sessions)
		g.skills.Configure(loaded.Tree)
		g.adminHooks.Store(adminHooks)
		g.host.Configure(plugins)
		g.automation.configure(settings)
		listen()
	}, nil
}

func (g *gateway) hostConfig(loaded config.Loaded[Settings], roster *session.Roster, global policy.Level) *host.Config {
	settings := loaded.Settings
	policies, agents := map[string]policy.Policy{}, config.Tree{}
	agentsIn := map[string][]string{}
	workspaces := []string{home.RealPath(roster.Agents[roster.Default].Workspace)}
	for _, id := range roster.IDs() {
		agent := roster.Agents[id]
		workspace := home.RealPath(agent.Workspace)
		if agentsIn[workspace] = append(agentsIn[workspace], id); !slices.Contains(workspaces, workspace) {
			workspaces = append(workspaces, workspace)
		}
		policies[id] = policy.Policy{global, agent.Tools}
		agents[id] = config.Tree{"name": agent.Name, "workspace": agent.Workspace, "model": agent.Model}
	}
	sample, _ := roster.Locate("", "")
	sample.Owner, sample.Control = true, true
	protected := []string{home.RealPath(string(g.options.Home))}
	if file := home.RealPath(g.config.Path); !home.Contains(protected[0], file) {
		protected = append(protected, file)
	}
	settings.Plugins.Entries = config.With(settings.Plugins.Entries, settings.Tools.Web.Search, web.Search{}.ID(), "config")
	if dir := strings.TrimSpace(settings.Plugins.Dir); dir != "" {
		settings.Plugins.Dir, _ = home.Resolve(filepath.Dir(g.config.Path), dir) // A MicroClaw config has its plugins beside it.
	}
	return &host.Config{
		Workspaces:   workspaces,
		AgentsIn:     agentsIn,
		Channels:     settings.Channels,
		Protected:    protected,
		Provider:     providerView(settings.Models, g.vault.Getenv),
		AskTimeout:   secondsOr(settings.Tools.AskTimeoutSeconds, defaultAskTimeout),
		Plugins:      settings.Plugins,
		Declared:     settings.MCP.Plugins(string(g.options.Home), loaded.Unset),
		Unset:        loaded.Unset,
		BaseDir:      string(g.options.Home),
		Policies:     policies,
		ToolTimeout:  secondsOr(settings.Tools.TimeoutSeconds, defaultToolTimeout),
		SampleCaller: sample,
		// Listed key by key, so that no new setting reaches plugins by accident.
		Public: config.Tree{
			"gateway": config.Tree{"mode": "local", "port": *cmp.Or(settings.Gateway.Port, new(defaultPort))},
			"agents":  config.Tree{"defaults": agents[roster.Default], "entries": agents},
			"tools":   settings.Tools.Rules,
		},
	}
}
