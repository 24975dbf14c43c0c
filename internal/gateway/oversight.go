package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/guard/approval"
	"github.com/chela-gateway/chela/internal/ops/doctor"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const maxAuditDetail = 4000

func (g *gateway) audit(kind, pluginID, detail string) {
	entry := store.AuditEntry{At: time.Now(), Kind: kind, Plugin: pluginID, Detail: text.Shorten(g.redactor.Text(detail), maxAuditDetail)}
	if err := g.store.AddAudit(entry); err != nil {
		g.log.Error("could not write to the audit log", "error", err)
	}
}

func (g *gateway) ask(ctx context.Context, call plugin.ToolCall, reason string, limit time.Duration) error {
	if g.port == nil && !g.options.Interactive {
		return errors.New("there is nobody to ask; run this in a terminal, or start `chela gateway` and answer with `chela approvals`")
	}
	call.Args = g.redactor.JSON(call.Args)
	return g.desk.Ask(ctx, call, g.redactor.Text(reason), limit)
}

func (g *gateway) announcer(oversight *api.Oversight) func(approval.Request) {
	return func(request approval.Request) {
		if request.Decision == "" {
			g.log.Warn(fmt.Sprintf("a call to %s waits for `chela approvals approve %s`", request.Tool, request.ID))
			g.askInChats(request)
		} else {
			g.audit("approval", "", request.Decision+": "+request.String())
		}
		oversight.Announce(request)
	}
}

func (g *gateway) doctor(ctx context.Context, _ api.Call, _ struct{}) (doctor.Report, error) {
	g.host.Await(ctx)
	warnings, rejected := g.config.Problems()
	findings := doctor.Config(g.config.Path, slices.Concat(warnings, g.host.IdleRules()), rejected)
	elsewhere := api.LookElsewhere(g.host)
	findings = append(findings, doctor.Elsewhere(g.config.Path, elsewhere.Configs, elsewhere.Advice)...)
	if status := g.storeStatus(); status.Error != "" {
		findings = append(findings, doctor.Finding{Area: "store", Level: doctor.Fail, Message: status.String(), Fix: "check the server and the network; the gateway reconnects by itself"})
	}
	if err := g.vault.Problem(); err != nil {
		findings = append(findings, doctor.Finding{Area: "vault", Level: doctor.Fail, Message: err.Error()})
	}
	return doctor.Report{Findings: slices.Concat(
		findings, doctor.Plugins(g.host.Reports(ctx)), doctor.Models(ctx, g.sessions.Config()),
		doctor.Files(g.options.Home, g.config.Path), g.checkMarkdown(), doctor.Containment(),
	)}, nil
}

// checkMarkdown names each file once, as agents share skills and may share a workspace.
func (g *gateway) checkMarkdown() (findings []doctor.Finding) {
	agents := g.sessions.Config()
	for _, id := range agents.IDs() {
		caller, _ := agents.Locate(id, "") // The roster lists it.
		skills, _ := g.skills.All(caller)
		var dirs []string
		for _, skill := range skills {
			if skill.Dir != "" {
				dirs = append(dirs, skill.Dir)
			}
		}
		for _, finding := range doctor.Markdown(caller.Workspace, dirs) {
			if !slices.Contains(findings, finding) {
				findings = append(findings, finding)
			}
		}
	}
	return findings
}
