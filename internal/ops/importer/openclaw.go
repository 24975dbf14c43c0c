package importer

import (
	"cmp"
	"encoding/json"
	"errors"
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

const (
	maxIncludes     = 100
	maxIncludeDepth = 10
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

// include puts files in place of each "$include". Like OpenClaw, it reads none outside the config's folder.
func (s *Source) include(value any, dir string, depth int, count *int) (any, error) {
	var err error
	if items, isList := value.([]any); isList {
		items = slices.Clone(items)
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = s.include(items[i], dir, depth, count)
		}
		return items, err
	}
	tree, isTree := value.(config.Tree)
	if !isTree {
		return value, nil
	}
	own, names := config.Without(tree, "$include"), textsAt(tree, "$include")
	for key := range own {
		if own[key], err = s.include(own[key], dir, depth, count); err != nil {
			return nil, err
		}
	}
	if name := textAt(tree, "$include"); name != "" {
		names = []string{name}
	}
	var under config.Tree
	for _, name := range names {
		file, _ := home.Resolve(dir, name)
		if *count++; depth >= maxIncludeDepth || *count > maxIncludes {
			return nil, fmt.Errorf("it includes over %d files, or over %d levels of them", maxIncludes, maxIncludeDepth)
		} else if !home.Contains(s.Dir, home.RealPath(file)) {
			return nil, errors.New("it includes " + file + ", which is outside its folder; copy that in")
		}
		included, err := config.ReadFile(file)
		if err != nil {
			return nil, err
		}
		whole, err := s.include(included, filepath.Dir(file), depth+1, count)
		if err != nil {
			return nil, err
		}
		under = config.Merge(under, whole.(config.Tree))
	}
	return config.Merge(under, own), nil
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

// readAgents gives each agent a workspace of Chela's own, with a copy of the old one.
func (s *Source) readAgents() {
	entries := config.Merge(treeAt(s.Config, "agents", "entries"), nil)
	for _, listed := range at[[]any](s.Config, "agents", "list") {
		if entry, _ := listed.(config.Tree); textAt(entry, "id") != "" {
			entries[strings.ToLower(textAt(entry, "id"))] = config.Without(entry, "id")
		}
	}
	usual := cmp.Or(textAt(s.Config, "agents", "defaults", "workspace"), "workspace")
	if usual == "workspace" && !home.IsFolder(s.resolve(usual)) && filepath.Base(s.Dir) == ".clawdbot" {
		usual = "../clawd"
	}
	s.Config = config.Without(config.Without(s.Config, "agents", "list"), "agents", "defaults", "workspace")
	s.limitExec("tools")
	s.limitFiles(treeAt(s.Config, "agents", "defaults", "sandbox"), "tools")
	ids := sortedKeys(entries)
	first := "main"
	if i := slices.IndexFunc(ids, func(id string) bool { return at[bool](entries, id, "default") }); i >= 0 {
		first = ids[i]
	}
	if entries[first] == nil {
		s.addFolder(Folder{From: s.resolve(usual)})
	}
	for _, id := range ids {
		workspace := "workspace-" + id
		if id == first {
			workspace = usual
		}
		s.addFolder(Folder{Agent: id, From: s.resolve(cmp.Or(textAt(entries, id, "workspace"), workspace))})
		s.set(config.Merge(config.Without(config.Without(treeAt(entries, id), "workspace"), "agentDir"), nil), "agents", "entries", id)
		s.limitExec("agents", "entries", id, "tools")
		s.limitFiles(treeAt(entries, id, "sandbox"), "agents", "entries", id, "tools")
	}
}

// limitExec keeps an agent that could not run commands freely from doing so here.
func (s *Source) limitExec(tools ...string) {
	exec, list := treeAt(s.Config, append(tools, "exec")...), ""
	s.Config = config.Without(s.Config, append(tools, "exec")...)
	for _, key := range sortedKeys(exec) {
		if key != "mode" && key != "security" && key != "ask" {
			s.leave(KindSetting, strings.Join(append(tools, "exec", key), "."), "Chela's exec has no such setting")
		}
	}
	switch mode := cmp.Or(wordAt(exec, "mode"), wordAt(exec, "security")); {
	case mode == "deny":
		list = "deny"
	case mode != "" && mode != "full" || wordAt(exec, "ask") == "always":
		list = "ask"
	default:
		return
	}
	s.set(append(at[[]any](s.Config, append(tools, list)...), "exec"), append(tools, list)...)
}

// limitFiles keeps an agent that could not write its workspace, or not read it, from doing so here.
func (s *Source) limitFiles(sandbox config.Tree, tools ...string) {
	sandbox = config.Merge(treeAt(s.Config, "agents", "defaults", "sandbox"), sandbox)
	access, denied := wordAt(sandbox, "workspaceAccess"), []any{"write", "edit", "exec"}
	if mode := wordAt(sandbox, "mode"); mode == "" || mode == "off" || mode == "non-main" || access == "rw" {
		return
	}
	if access != "ro" {
		denied = append(denied, "read", "list")
	}
	s.set(append(at[[]any](s.Config, append(tools, "deny")...), denied...), append(tools, "deny")...)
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

func (s *Source) readOpenClawPlugins(file config.Tree) {
	section := treeAt(file, "plugins")
	records := treeAt(section, "installs")
	indexes := append(
		s.documents(s.stateDatabase(), "SELECT json_extract(value_json, '$.index.installRecords') AS document FROM config_machine_state WHERE state_key = 'plugins.installedIndex'"),
		s.documents(s.stateDatabase(), "SELECT install_records_json AS document FROM installed_plugin_index")...)
	for _, index := range append([]config.Tree{treeAt(s.document(filepath.Join(s.Dir, "plugins", "installs.json")), "installRecords")}, indexes...) {
		records = config.Merge(records, index)
	}
	for _, id := range sortedKeys(records) {
		record := treeAt(records, id)
		installed := Plugin{Path: s.resolve(cmp.Or(textAt(record, "installPath"), filepath.Join("extensions", id)))}
		if here := filepath.Join(s.Dir, "extensions", id); home.IsFolder(here) {
			installed.Path = here // The folder may be a copy.
		}
		if textAt(record, "source") == "npm" {
			installed.Spec = cmp.Or(textAt(record, "resolvedSpec"), textAt(record, "spec"))
		}
		s.addPlugin(installed)
	}
	s.addPlugins(filepath.Join(s.Dir, "extensions"))
	for _, path := range textsAt(section, "load", "paths") {
		if manifests, _ := filepath.Glob(filepath.Join(s.resolve(path), "*.json")); len(manifests) > 0 || !home.IsFolder(s.resolve(path)) {
			s.addPlugin(Plugin{Path: s.resolve(path)})
		} else {
			s.addPlugins(s.resolve(path))
		}
	}
	hooks := treeAt(file, "hooks", "internal")
	s.Entries = config.Merge(treeAt(hooks, "entries"), treeAt(section, "entries"))
	for _, id := range textsAt(section, "deny") {
		s.Entries = config.With(s.Entries, false, id, "enabled")
	}
	if s.Allowed = textsAt(section, "allow"); section["enabled"] == false {
		s.Allowed = []string{}
	}
	for _, dir := range append([]string{"hooks"}, textsAt(hooks, "load", "extraDirs")...) {
		for _, folder := range slices.DeleteFunc(entriesOf(s.resolve(dir)), home.IsFile) {
			id := filepath.Base(folder)
			s.addPlugin(Plugin{Path: folder})
			if hooks["enabled"] == false || !at[bool](hooks, "entries", id, "enabled") {
				s.Entries = config.With(s.Entries, false, id, "enabled")
			} else if s.Allowed != nil {
				s.Allowed = append(s.Allowed, id)
			}
		}
	}
}

func (s *Source) readOpenClawSkills(section config.Tree) {
	for _, dir := range append([]string{"skills"}, textsAt(section, "load", "extraDirs")...) {
		s.addSkills(s.resolve(dir))
	}
	for _, name := range sortedKeys(treeAt(section, "entries")) {
		entry := treeAt(section, "entries", name)
		if i := slices.IndexFunc(s.Skills, func(dir string) bool { return filepath.Base(dir) == name }); i >= 0 && entry["enabled"] == false {
			s.Skills = slices.Delete(s.Skills, i, i+1)
			s.leave(KindSkill, name, "it was turned off")
		} else if len(config.Without(entry, "enabled")) > 0 {
			s.leave(KindSetting, "skills.entries."+name, "a skill has no settings here; `chela skills list` says which variables it lacks")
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
		if job["declarationKey"] != nil {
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

func (s *Source) addOpenClawPlugins(config.Tree) {
	s.addPlugins(filepath.Join(s.Dir, "extensions"))
	s.addPlugins(filepath.Join(s.Dir, "hooks"))
}
