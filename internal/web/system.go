package web

import (
	"slices"
	"strconv"
	"time"

	"github.com/a-h/templ"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/ops/doctor"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
)

const auditDepth = 1000

type status struct {
	URL, Version, Home, ConfigFile, ConfigError, Model string
	ConfigWarnings                                     []string
	UptimeMS                                           int64
	Plugins                                            struct{ Loaded []string }
}

func systemPage(v *visit) templ.Component {
	var body templ.Component
	var poll time.Duration
	switch v.text("tab") {
	case "hooks":
		body, poll = hooksView(v, call[api.HookList](v, "hooks.list", nil)), slowPoll
	case "extensions":
		body = extensionsView(v, call[api.ExtensionList](v, "extensions.list", nil).Extensions)
	case "secrets":
		body = secretsView(call[api.SecretList](v, "secrets.list", nil))
	case "audit":
		entries := call[api.AuditLog](v, "audit.list", api.AuditParams{Limit: auditDepth}).Entries
		body = auditView(v, slices.DeleteFunc(entries, func(e store.AuditEntry) bool { return !v.matches(e.Kind, e.Plugin, e.Detail) }))
	case "logs":
		body, poll = v.logs(""), livePoll
	default:
		body = healthView(call[status](v, "status", nil))
	}
	return systemView(v, v.frame("System", "system", poll), body)
}

// runDoctor waits to be asked, as it sends each model a message.
func runDoctor(v *visit) outcome {
	findings := call[doctor.Report](v, "doctor", nil).Findings
	levels := []string{doctor.Fail, doctor.Warn, doctor.OK}
	slices.SortStableFunc(findings, func(a, b doctor.Finding) int { return slices.Index(levels, a.Level) - slices.Index(levels, b.Level) })
	return outcome{Output: v.html(doctorView(findings))}
}

func saveSecret(v *visit) outcome {
	call[any](v, "secrets.set", api.SecretParams{ID: v.text("plugin"), Name: v.text("name"), Value: v.text("value")})
	return outcome{Toast: "Saved."}
}

type logLine struct{ clock, level, message, rest string }

var logFormat = text.Pattern(`^time=\S+T(\d\d:\d\d:\d\d)\S* level=(\w+) msg=("(?:[^"\\]|\\.)*"|\S*) ?(.*)`)

func (v *visit) logs(pluginID string) templ.Component {
	var lines []logLine
	for _, written := range call[api.LogLines](v, "logs.list", api.LogParams{ID: pluginID, Query: v.text("q")}).Lines {
		line := logLine{message: written}
		if match := logFormat().FindStringSubmatch(written); match != nil {
			unquoted, err := strconv.Unquote(match[3])
			line = logLine{match[1], match[2], pick(err == nil, unquoted, match[3]), match[4]}
		}
		lines = append(lines, line)
	}
	return logsView(v, lines)
}
