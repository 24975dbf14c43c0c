package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/text"
)

// sharedSections have the same shape in both gateways.
var sharedSections = []string{"models", "agents", "tools", "mcp", "channels", "bindings", "messages", "cron"}

func (s *Source) stateDatabase() string { return filepath.Join(s.Dir, "state", "openclaw.sqlite") }

func (s *Source) readOpenClaw(file config.Tree) error {
	whole, err := s.include(file, s.Dir, 0, new(0))
	if err != nil {
		return fmt.Errorf("%s: %w", s.Path, err)
	}
	file, _ = whole.(config.Tree)
	refs := s.readVariables(file)
	file, _ = refs.fill("", file).(config.Tree)
	for _, section := range sharedSections {
		if file[section] != nil {
			s.set(file[section], section)
		}
	}
	s.readAgents()
	s.readLogins(refs)
	s.readChannels()
	s.readOpenClawPlugins(file)
	s.readOpenClawSkills(treeAt(file, "skills"))
	s.readOpenClawJobs()
	if file["gateway"] != nil {
		s.leave(KindSetting, "gateway", "Chela has its own address and token; both use port 18789 unless you set gateway.port")
	}
	if inbound := config.Without(treeAt(file, "hooks"), "internal"); len(inbound) > 0 {
		s.leave(KindSetting, "hooks", "inbound webhooks start turns, so set them up again when you switch")
	}
	s.leave(KindData, "conversations", "chat history and the memory index stay where they are")
	s.leaveTheRest(file, append([]string{"gateway", "hooks", "plugins", "skills", "env", "secrets", "auth", "meta", "wizard", "$schema"}, sharedSections...)...)
	return nil
}

func (s *Source) readVariables(file config.Tree) references {
	refs := references{source: s, variables: map[string]string{}, stored: map[string]string{}, providers: treeAt(file, "secrets", "providers")}
	inline := config.Merge(treeAt(file, "env"), treeAt(file, "env", "vars"))
	for name := range inline {
		if value := textAt(inline, name); value != "" {
			refs.variables[name] = value
		}
	}
	if dotenv := filepath.Join(s.Dir, ".env"); home.IsFile(dotenv) {
		saved, err := text.ReadFile(dotenv)
		content, misread := text.Document(string(saved))
		if err = cmp.Or(err, misread); err != nil {
			s.leave(KindSecret, dotenv, err.Error())
		}
		maps.Copy(refs.variables, parseEnv(content))
	}
	for _, row := range s.query(s.stateDatabase(), "SELECT name, value FROM secret_store_entries WHERE scope_kind = 'team' AND deleted_at_ms IS NULL") {
		refs.stored[textAt(row, "name")] = textAt(row, "value")
	}
	maps.Copy(s.Variables, refs.stored)
	maps.Copy(s.Variables, refs.variables)
	return refs
}

// readLogins looks in each place where a version of OpenClaw has kept its auth profiles, the newest first.
func (s *Source) readLogins(refs references) {
	stores := slices.Concat(
		s.documents(s.stateDatabase(), "SELECT value_json AS document FROM config_machine_state WHERE state_key = 'authProfiles.store'"),
		s.documents(s.stateDatabase(), "SELECT store_json AS document FROM auth_profile_stores"))
	for _, agent := range entriesOf(filepath.Join(s.Dir, "agents")) {
		stores = append(stores, s.documents(filepath.Join(agent, "agent", "openclaw-agent.sqlite"), "SELECT store_json AS document FROM auth_profile_store")...)
		stores = append(stores, s.document(filepath.Join(agent, "agent", "auth-profiles.json")))
	}
	seen := map[string]bool{}
	for _, store := range stores {
		for _, name := range sortedKeys(treeAt(store, "profiles")) {
			if !seen[name] {
				profile, _ := refs.fill("", treeAt(store, "profiles", name)).(config.Tree)
				s.addLogin(name, profile)
			}
			seen[name] = true
		}
	}
}

func (s *Source) addLogin(name string, profile config.Tree) {
	provider, key := textAt(profile, "provider"), cmp.Or(textAt(profile, "keyRef"), textAt(profile, "key"))
	switch held := textAt(s.Config, "models", "providers", provider, "apiKey"); {
	case textAt(profile, "type") != "api_key":
		s.leave(KindModel, name, "it is a sign-in, which two gateways cannot share; give "+provider+" an API key")
	case key == "" || provider == "":
		s.leave(KindModel, name, cmp.Or(string(at[Unresolved](profile, "keyRef")), "it has no key"))
	case held != "" && held != key:
		s.leave(KindModel, name, "Chela keeps one key for each provider")
	default:
		s.addKey(provider, key)
	}
}

// readChannels takes in the tokens and the paired senders that OpenClaw keeps outside its config.
func (s *Source) readChannels() {
	s.Config = config.Without(config.Without(s.Config, "channels", "defaults"), "channels", "modelByChannel")
	variables := map[string]map[string]string{
		"telegram": {"botToken": "TELEGRAM_BOT_TOKEN"}, "discord": {"token": "DISCORD_BOT_TOKEN"},
		"slack": {"botToken": "SLACK_BOT_TOKEN", "appToken": "SLACK_APP_TOKEN"},
	}
	paired := s.query(s.stateDatabase(), "SELECT channel_key, account_id, entry FROM channel_pairing_allow_entries ORDER BY sort_order")
	for id := range treeAt(s.Config, "channels") {
		section := treeAt(s.Config, "channels", id)
		for key, variable := range variables[id] {
			if section[key] == nil && s.Variables[variable] != "" {
				s.set(Secret(s.Variables[variable]), "channels", id, key)
				delete(s.Variables, variable)
			}
		}
		if file := textAt(section, "tokenFile"); file != "" && id == "telegram" {
			s.set(config.With(config.Without(section, "tokenFile"), Secret(s.secretIn(file, "")), "botToken"), "channels", id)
		}
		if senders := at[[]any](s.document(filepath.Join(s.Dir, "credentials", id+"-allowFrom.json")), "allowFrom"); len(senders) > 0 {
			s.set(senders, "channels", id, "paired")
		}
	}
	for _, row := range paired {
		path := []string{"channels", textAt(row, "channel_key")}
		if account := textAt(row, "account_id"); account != "default" || treeAt(s.Config, append(path, "accounts", account)...) != nil {
			path = append(path, "accounts", account)
		}
		if section := treeAt(s.Config, path...); section != nil {
			s.set(append(at[[]any](section, "paired"), textAt(row, "entry")), append(path, "paired")...)
		}
	}
}

func (s *Source) readOpenClawJobs() {
	jobs := s.documents(s.stateDatabase(), "SELECT job_json AS document FROM cron_jobs ORDER BY sort_order, job_id")
	if len(jobs) == 0 {
		for _, listed := range at[[]any](s.document(s.resolve(cmp.Or(textAt(s.Config, "cron", "store"), "cron/jobs.json"))), "jobs") {
			if job, ok := listed.(config.Tree); ok {
				jobs = append(jobs, job)
			}
		}
	}
	for _, job := range jobs {
		name := cmp.Or(textAt(job, "name"), textAt(job, "id"))
		if strings.HasPrefix(textAt(job, "declarationKey"), "heartbeat:") {
			s.leave(KindJob, name, "Chela has no heartbeat; `chela cron add` makes a job that checks in")
			continue
		} else if job["declarationKey"] != nil {
			s.leave(KindJob, name, "OpenClaw made it for its own upkeep")
			continue
		}
		// Older versions kept the delivery in the payload.
		if payload := treeAt(job, "payload"); job["delivery"] == nil && payload["deliver"] != false && payload["to"] != nil {
			job["delivery"] = picked(payload, map[string]string{"channel": "channel", "to": "to"})
		}
		if milliseconds, err := at[json.Number](job, "schedule", "atMs").Int64(); err == nil {
			job = config.With(job, time.UnixMilli(milliseconds).UTC().Format(time.RFC3339), "schedule", "at")
		}
		s.Jobs = append(s.Jobs, config.With(job, name, "name"))
	}
}
