package web

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/secret/redact"
)

const (
	slowPoll = 5 * time.Second
	livePoll = 1500 * time.Millisecond

	denialsShown = 20
)

var formatNames = map[string]string{
	"openclaw": "OpenClaw", "oneclaw": "OneClaw", "microclaw": "MicroClaw", "bundle": "Bundle", "process": "Program", "go": "Go", "mcp": "MCP",
}

func formatOf(report host.Report) string { return cmp.Or(formatNames[report.Format], report.Format) }

func nameOf(report host.Report) string { return cmp.Or(report.Name, report.ID) }

func needsAttention(report host.Report) bool {
	return report.Status != host.StatusDisabled && (report.Error != "" || len(report.Warnings) > 0)
}

func pluginLink(id, tab string) string { return link(at("plugins", id), "tab", tab) }

// switching turns a plugin on or off, for all its agents.
func switching(report host.Report) order {
	return order{method: pick(report.Status == host.StatusDisabled, "plugins.enable", "plugins.disable"), params: api.PluginParams{ID: report.ID}}
}

func pluginsPage(v *visit) templ.Component {
	all := call[api.PluginList](v, "plugins.list", nil).Plugins
	var listed []host.Report
	troubled := 0
	for _, report := range all {
		troubled += pick(needsAttention(report), 1, 0)
		fits := map[string]bool{"": true, "attention": needsAttention(report), "off": report.Status == host.StatusDisabled}[v.text("show")]
		if fits && v.matches(report.ID, report.Name, report.Description, formatOf(report)) {
			listed = append(listed, report)
		}
	}
	return pluginsView(v, v.frame("Plugins", "plugins", slowPoll), listed, len(all), troubled, call[map[string]host.Usage](v, "plugins.usage", nil))
}

func pluginPage(v *visit) templ.Component {
	id := v.PathValue("id")
	report := call[host.Report](v, "plugins.inspect", api.PluginParams{ID: id})
	var body templ.Component
	poll := slowPoll
	switch v.text("tab") {
	case "settings":
		body, poll = settingsView(id, v.settingsOf(id)), 0
	case "access":
		body = accessView(report, v.agents(), v.denialsOf(report))
	case "tools":
		body = toolTable(v, slices.DeleteFunc(v.tools(), func(tool host.Offer) bool { return tool.Plugin != id }))
	case "logs":
		body, poll = v.logs(id), livePoll
	default:
		body = overview(report, call[map[string]host.Usage](v, "plugins.usage", nil)[id])
	}
	return pluginView(v, v.frame(nameOf(report), "plugins", poll), report, body)
}

func (v *visit) settingsOf(id string) []field {
	current := call[struct {
		Config json.RawMessage
		InFile []string
	}](v, "plugins.config", api.ConfigParams{ID: id})
	values, _ := config.ParseValue(current.Config) // This keeps the digits of long numbers.
	return formSource{Form: call[api.Form](v, "plugins.form", api.PluginParams{ID: id}), values: values, inFile: current.InFile}.fields()
}

// saveSettings sends only what was edited, so that defaults stay defaults and secrets stay where they are.
func saveSettings(v *visit) outcome {
	params := api.ConfigParams{ID: v.PathValue("id"), Set: map[string]string{}}
	fields := v.settingsOf(params.ID)
	for _, f := range inputs(fields) {
		switch typed := f.typed(v.Form[f.name()]); {
		case !f.edited(v.Form):
		case strings.Contains(typed, redact.Mask):
			return outcome{Error: f.label + " has hidden values, which you must type again to change it.", Field: f.name()}
		case typed != "":
			params.Set[f.key] = typed
		case f.value != nil && toJSON(f.value) != toJSON(f.fallback):
			params.Unset = append(params.Unset, f.key)
		}
	}
	report := call[api.PluginConfig](v, "plugins.config", params).Plugin
	return outcome{Toast: pick(report.Error == "", "Saved.", "Saved, but the plugin does not load yet."), Field: v.blame(fields, host.Manifest{ID: params.ID}.ConfigKey()+".")}
}

func addGrant(v *visit) outcome {
	call[any](v, "plugins.grant", api.GrantParams{ID: v.PathValue("id"), Grants: []string{v.text("grant")}})
	return outcome{Toast: "Granted.", Field: "grant"}
}

type denial struct {
	at      time.Time
	refused string
	cure    grant.Grant
}

// denialsOf gives the latest of each.
func (v *visit) denialsOf(report host.Report) (denials []denial) {
	for _, entry := range call[api.AuditLog](v, "audit.list", api.AuditParams{ID: report.ID}).Entries {
		refused, cure := host.ReadDenial(report.ID, entry.Detail)
		if entry.Kind == "denial" && len(denials) < denialsShown && !slices.ContainsFunc(denials, func(d denial) bool { return d.refused == refused }) {
			denials = append(denials, denial{entry.At, strings.TrimPrefix(refused, "plugin "+report.ID+" may not "), cure})
		}
	}
	return denials
}

// granting asks first for what is given only by name.
func granting(id string, g grant.Grant) order {
	o := order{method: "plugins.grant", params: api.GrantParams{ID: id, Grants: []string{string(g)}}, done: "Granted " + string(g) + "."}
	if g.NeedsNaming() {
		o.ask = "Give " + id + " the grant " + string(g) + "? It could then " + g.Meaning() + "."
	}
	return o
}

// approving agrees to the code and one item as they were shown, and to no grant.
func approving(report host.Report, items ...host.ItemReport) order {
	agreed := api.Agreement{Digest: report.Digest, Items: map[string]string{}}
	for _, item := range items {
		agreed.Items[item.Name] = item.Digest
	}
	return order{method: "plugins.approve", params: api.ApproveParams{ID: report.ID, Agreed: &agreed}, done: "Approved.", class: "primary"}
}

func isOnFor(report host.Report, agentID string) bool {
	return report.Status != host.StatusDisabled && (report.Agents == nil || slices.Contains(report.Agents, agentID))
}

func switchingFor(report host.Report, agents []agent, agentID string) order {
	if isOnFor(report, agentID) {
		return order{method: "plugins.disable", params: api.EnableParams{ID: report.ID, Agents: []string{agentID}}}
	}
	params := api.EnableParams{ID: report.ID}
	for _, a := range agents {
		if a.ID == agentID || isOnFor(report, a.ID) {
			params.Agents = append(params.Agents, a.ID)
		}
	}
	if len(params.Agents) == len(agents) {
		params.Agents, params.AllAgents = nil, true
	}
	return order{method: "plugins.enable", params: params}
}

// copyable names the parts that "plugins.copy" takes.
func copyable(report host.Report) (parts []string) {
	for folder, names := range map[string][]string{
		"skills": report.Skills, "agents": report.Subagents, "instructions": report.Instructions, "commands": pick(report.Format == "bundle", report.Commands, nil),
	} {
		for _, name := range names {
			parts = append(parts, folder+"/"+name[strings.LastIndex(name, ":")+1:])
		}
	}
	slices.Sort(parts)
	return parts
}
