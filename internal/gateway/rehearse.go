package gateway

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/devkit/expect"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/secret/vault"
	"github.com/chela-gateway/chela/plugin"
)

// harmless are the grants that reach nothing of the owner's, in a state folder made for a test.
var harmless = grant.NewSet(grant.Set{grant.Exec, grant.Workspace, grant.Conversation, grant.Agent})

// A Rehearsal is how one test file went.
type Rehearsal struct {
	File   string           `json:"file"`
	Plugin string           `json:"plugin"`
	Tests  []expect.Verdict `json:"tests"`
	// Warnings are the plugin's, after the last test.
	Warnings []string `json:"warnings"`
}

// Rehearse runs a test file in a state folder of its own, with no port and no model. Of the owner's it has only the grants given.
func Rehearse(ctx context.Context, owners Options, target expect.Target, grants []string) (_ Rehearsal, err error) {
	suite, err := expect.Read(target.File)
	if err != nil {
		return Rehearsal{}, err
	}
	if home.Contains(home.RealPath(target.Plugin), home.RealPath(string(owners.Home))) {
		return Rehearsal{}, fmt.Errorf("%s holds %s, which a plugin must not read; give the plugin a folder of its own", target.Plugin, owners.Home)
	}
	state, err := os.MkdirTemp("", "chela-test-")
	if err != nil {
		return Rehearsal{}, err
	}
	defer os.RemoveAll(state)
	g, err := open(Options{Home: home.Dir(state), OwnCommands: owners.OwnCommands}, false)
	if err != nil {
		return Rehearsal{}, err
	}
	defer func() { err = errors.Join(err, g.close("the test is over")) }()

	caller := g.host.Config().SampleCaller
	if err := suite.Furnish(caller.Workspace); err != nil {
		return Rehearsal{}, err
	}
	report, err := g.loadForTest(ctx, target.Plugin, suite, grants)
	if err != nil {
		return Rehearsal{}, err
	}
	rehearsal := Rehearsal{File: target.File, Plugin: report.ID}
	for _, test := range suite.Cases {
		rehearsal.Tests = append(rehearsal.Tests, test.Run(ctx, testedPlugin{g.host, report}, caller))
	}
	report, err = g.host.Report(report.ID)
	rehearsal.Warnings = report.Warnings
	return rehearsal, errors.Join(err, context.Cause(ctx))
}

func (g *gateway) loadForTest(ctx context.Context, path string, suite expect.Suite, grants []string) (host.Report, error) {
	plan := g.host.Try(ctx, host.Trial{Path: path, Consent: &host.Consent{Fixed: true}, Plan: true})
	if plan.Cause != nil {
		return plan, plan.Cause
	}
	consent := host.Consent{Fixed: true, Grants: harmless, Items: map[string]host.Approval{}}
	for _, item := range plan.Items {
		consent.Items[item.Name] = item.Approval
	}
	// Stored as the plugin's own, since an owner's config grants the paths and addresses in it.
	err := g.saveConfig(plan.ID, suite.Settings())
	for name, value := range suite.Secrets {
		err = errors.Join(err, g.vault.Set(vault.Ref{Scope: plan.ID, Name: name}, value))
	}
	if err != nil {
		return plan, err
	}
	err = g.config.Change(func(config.Tree) config.Tree {
		return config.Tree{
			"models": config.Tree{"mode": "replace"},
			"tools":  config.Tree{"alsoAllow": []string{plan.ID}, "askTimeoutSeconds": 0.001},
			"plugins": config.Tree{
				"links":   config.Tree{plan.ID: path},
				"entries": config.Tree{plan.ID: config.Tree{"enabled": true, "consent": consent, "grants": grants}},
			},
		}
	})
	if err != nil {
		return plan, err
	}
	g.host.Await(ctx, plan.ID)
	report, err := g.host.Report(plan.ID)
	if lacks, needsConfig := errors.AsType[host.ConfigError](report.Cause); needsConfig {
		return report, fmt.Errorf("%w; set it under config in the test file", lacks.Err)
	} else if err == nil && report.Status != host.StatusLoaded {
		err = fmt.Errorf("%s did not load: %s", plan.ID, strings.TrimSpace(strings.Join(append([]string{report.Error}, report.Warnings...), "\n")))
	}
	return report, err
}

// A testedPlugin is an [expect.Subject].
type testedPlugin struct {
	host   *host.Host
	report host.Report
}

func (p testedPlugin) CallTool(ctx context.Context, call plugin.ToolCall) (plugin.Result, error) {
	result, err := p.host.CallTool(ctx, call, func(tool policy.Tool) string {
		if tool.Plugin != p.report.ID {
			return "a test calls only its plugin's own tools"
		}
		return ""
	})
	if failure, _ := errors.AsType[host.CallError](err); failure.Stage == host.StageLookup && !slices.Contains(p.report.Tools, call.Name) {
		err = expect.Missing{Reason: err.Error()}
	}
	return result, err
}

func (p testedPlugin) RunCommand(ctx context.Context, name string, call plugin.CommandCall) (plugin.Reply, error) {
	reply, err := p.host.RunCommand(ctx, name, call)
	if errors.Is(err, host.ErrUnknown) {
		err = expect.NoCommand(call, name, p.report.Commands)
	}
	return reply, err
}

func (p testedPlugin) Emit(ctx context.Context, event *plugin.Event) error {
	return p.host.Rehearse(ctx, p.report.ID, event)
}
