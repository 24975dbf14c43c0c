package importer

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/format/microclaw"
)

func (s *Source) microClawData(file config.Tree) string {
	return s.resolve(cmp.Or(textAt(file, "data_dir"), "~/.microclaw"))
}

func (s *Source) addMicroClawPlugins(file config.Tree) {
	data := s.microClawData(file)
	s.addPlugins(s.resolve(cmp.Or(textAt(file, "plugins", "dir"), filepath.Join(data, "plugins"))))
	s.addPlugins(filepath.Join(data, "hooks"))
}

func (s *Source) readMicroClaw(file config.Tree) error {
	data := s.microClawData(file)
	s.readMicroClawModels(file)
	s.readMicroClawChannels(file)
	s.readMicroClawTools(file)
	for _, servers := range append([]string{filepath.Join(data, "mcp.json")}, entriesOf(filepath.Join(data, "mcp.d"))...) {
		s.readMicroClawServers(treeAt(s.document(servers), "mcpServers"))
	}
	s.addMicroClawPlugins(file)
	if treeAt(file, "plugins")["enabled"] == false {
		s.Allowed = []string{}
	}
	s.addSkills(s.resolve(cmp.Or(textAt(file, "skills_dir"), filepath.Join(data, "skills"))))
	s.addFolder(Folder{From: s.resolve(cmp.Or(textAt(file, "working_dir"), filepath.Join(data, "working_dir")))})
	s.addFolder(Folder{From: s.resolve(cmp.Or(textAt(file, "soul_path"), filepath.Join(data, "SOUL.md"))), To: "AGENTS.md"})
	s.addFolder(Folder{From: filepath.Join(data, "runtime", "groups", "AGENTS.md"), To: "MEMORY.md"})
	if zone := textAt(file, "timezone"); zone != "" && zone != "auto" {
		s.set(zone, "cron", "timezone")
	}
	s.readMicroClawTasks(filepath.Join(data, "runtime", "microclaw.db"))
	if len(textsAt(file, "control_chat_ids")) > 0 {
		s.leave(KindSetting, "control_chat_ids", `those are MicroClaw's own numbers; write each as "CHANNEL:ID" in Chela's config`)
	}
	s.leave(KindData, "conversations", "chat history and each chat's memory stay where they are")
	s.leaveTheRest(file, "data_dir", "llm_provider", "api_key", "model", "llm_base_url", "llm_providers", "provider_presets", "channels", "telegram_bot_token",
		"discord_bot_token", "web_search", "tool_policy", "plugins", "skills_dir", "working_dir", "soul_path", "timezone", "control_chat_ids")
	s.Dir = data // The config's own folder may be anything.
	return nil
}

func (s *Source) readMicroClawModels(file config.Tree) {
	add := func(id, kind string, profile config.Tree) {
		if address := textAt(profile, "llm_base_url"); address != "" {
			s.set(address, "models", "providers", id, "baseUrl")
			if kind == "anthropic" {
				s.set("anthropic-messages", "models", "providers", id, "api")
			}
		}
		s.addKey(id, textAt(profile, "api_key"))
	}
	provider := strings.ToLower(cmp.Or(textAt(file, "llm_provider"), "anthropic"))
	add(provider, provider, file)
	profiles := config.Merge(treeAt(file, "llm_providers"), treeAt(file, "provider_presets"))
	for _, id := range sortedKeys(profiles) {
		add(strings.ToLower(id), cmp.Or(textAt(profiles, id, "provider"), id), treeAt(profiles, id))
	}
	if model := textAt(file, "model"); model != "" {
		s.set(provider+"/"+model, "agents", "defaults", "model")
	}
}

// microClawChannelKeys has our name for each key of a channel.
var microClawChannelKeys = map[string]map[string]string{
	"telegram": {"bot_token": "botToken", "allowed_user_ids": "allowFrom"},
	"discord":  {"bot_token": "token"},
	"slack":    {"bot_token": "botToken", "app_token": "appToken"},
	"irc":      {"server": "host", "port": "port", "nick": "nick", "username": "username", "real_name": "realname", "password": "password", "tls": "tls"},
}

func (s *Source) readMicroClawChannels(file config.Tree) {
	channels := config.Without(treeAt(file, "channels"), "web")
	for _, id := range []string{"telegram", "discord"} {
		if token := textAt(file, id+"_bot_token"); token != "" && textAt(channels, id, "bot_token") == "" {
			channels = config.With(channels, token, id, "bot_token")
		}
	}
	for _, id := range sortedKeys(channels) {
		section, keys := treeAt(channels, id), microClawChannelKeys[id]
		if keys == nil {
			s.leave(KindChannel, id, "Chela has no such channel built in; `chela plugins search "+id+"` may find one")
			continue
		}
		ours := picked(section, keys)
		if rooms := textAt(section, "channels"); id == "irc" && rooms != "" {
			ours["channels"] = strings.Fields(strings.ReplaceAll(rooms, ",", " "))
		}
		for name := range treeAt(section, "accounts") {
			account := treeAt(section, "accounts", name)
			ours = config.With(ours, config.Merge(picked(account, keys), picked(account, map[string]string{"enabled": "enabled"})), "accounts", name)
		}
		if len(ours) > 0 {
			s.set(ours, "channels", id)
		}
		for _, key := range []string{"allowed_groups", "allowed_channels"} {
			if len(textsAt(section, key)) > 0 {
				s.leave(KindSetting, "channels."+id+"."+key, "Chela answers in no group until its config lists it")
			}
		}
	}
}

func (s *Source) readMicroClawTools(file config.Tree) {
	switch search := treeAt(file, "web_search"); wordAt(search, "backend") {
	case "searxng":
		s.set(config.Tree{"provider": "searxng", "baseUrl": textAt(search, "searxng_base_url")}, "tools", "web", "search")
	case "brave":
		s.Variables["BRAVE_API_KEY"] = textAt(search, "brave_api_key")
	case "":
	default:
		s.leave(KindSetting, "web_search", "Chela searches with Brave or SearXNG")
	}
	policy := treeAt(file, "tool_policy")
	if wordAt(policy, "mode") != "block" {
		return
	}
	var denied []any
	for _, name := range textsAt(policy, "deny_tools") {
		if !slices.Contains(textsAt(policy, "allow_tools"), name) {
			denied = append(denied, microclaw.OurTool(name))
		}
	}
	if denied != nil {
		s.set(denied, "tools", "deny")
	}
	if policy["max_risk"] != nil || policy["grants"] != nil {
		s.leave(KindSetting, "tool_policy", "max_risk and grants have no counterpart; limit the tools with tools.allow")
	}
}

func (s *Source) readMicroClawServers(servers config.Tree) {
	for name := range servers {
		server := treeAt(servers, name)
		ours := picked(server, map[string]string{"command": "command", "args": "args", "env": "env", "endpoint": "url", "url": "url", "headers": "headers"})
		if seconds, err := at[json.Number](server, "request_timeout_secs").Float64(); err == nil {
			ours["requestTimeoutMs"] = seconds * 1000
		}
		s.set(ours, "mcp", "servers", name)
	}
}

func (s *Source) readMicroClawTasks(database string) {
	for _, task := range s.query(database, `SELECT t.*, c.channel, c.external_chat_id FROM scheduled_tasks t LEFT JOIN chats c USING (chat_id)
		WHERE t.status IN ('active', 'paused') ORDER BY t.id`) {
		name, when := "MicroClaw task "+textAt(task, "id"), textAt(task, "schedule_value")
		job := config.Tree{"name": name, "payload": config.Tree{"kind": "agentTurn", "message": textAt(task, "prompt")}}
		switch kind := textAt(task, "schedule_type"); {
		case textAt(task, "max_runs")+textAt(task, "not_after") != "":
			s.leave(KindJob, name, "it ends after some runs or at a date, which a job here cannot")
			continue
		case kind == "once":
			job["schedule"] = config.Tree{"kind": "at", "at": when, "tz": textAt(task, "timezone")}
		case kind == "cron":
			job["schedule"] = config.Tree{"kind": "cron", "expr": fromSundayAsOne(when), "tz": textAt(task, "timezone")}
		default:
			s.leave(KindJob, name, "Chela has no schedule of the kind "+kind)
			continue
		}
		if channel, account, _ := strings.Cut(textAt(task, "channel"), "."); microClawChannelKeys[channel] != nil {
			job["delivery"] = config.Tree{"channel": channel, "accountId": account, "to": cmp.Or(textAt(task, "external_chat_id"), textAt(task, "chat_id"))}
		}
		s.Jobs = append(s.Jobs, job)
	}
}

// fromSundayAsOne renumbers the weekdays of a cron expression with seconds. MicroClaw's run from 1 to 7, and ours from 0 to 6.
func fromSundayAsOne(expression string) string {
	const weekdays = 5
	fields := strings.Fields(expression)
	if len(fields) <= weekdays {
		return expression
	}
	ranges := strings.Split(fields[weekdays], ",")
	for i, one := range ranges {
		days, step, hasStep := strings.Cut(one, "/")
		ends := strings.Split(days, "-")
		for j, end := range ends {
			if day, err := strconv.Atoi(end); err == nil {
				ends[j] = strconv.Itoa(day - 1)
			}
		}
		if ranges[i] = strings.Join(ends, "-"); hasStep {
			ranges[i] += "/" + step
		}
	}
	fields[weekdays] = strings.Join(ranges, ",")
	return strings.Join(fields, " ")
}
