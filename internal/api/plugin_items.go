package api

import (
	"context"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/text"
)

// ApproveParams are those of "plugins.approve" and "plugins.withdraw".
type ApproveParams struct {
	ID string `json:"pluginId"`
	// Items names hooks and MCP servers. None means all of them.
	Items []string `json:"items,omitempty"`
	// Agreed is the owner's answer to what they were shown.
	Agreed *Agreement `json:"agreed,omitempty"`
}

// ItemsNamed picks a plugin's items by name, or with no names, all of them.
func ItemsNamed(report host.Report, names []string) (items []host.ItemReport, err error) {
	if len(names) == 0 {
		return report.Items, nil
	}
	var known []string
	for _, item := range report.Items {
		known = append(known, item.Name)
	}
	for _, name := range names {
		// A name may leave out its kind, as "github" does for "mcp:github".
		i := slices.IndexFunc(known, func(full string) bool {
			_, short, _ := strings.Cut(full, ":")
			return strings.EqualFold(full, name) || strings.EqualFold(short, name)
		})
		if i < 0 {
			return nil, invalid("%s has no item %q%s; %s", report.ID, name, text.Suggest(name, known), itHas(known))
		}
		items = append(items, report.Items[i])
	}
	return items, nil
}

// approvalsWith gives the approvals of a plugin whose chosen items are turned on or off. Those of items that are gone lapse.
func approvalsWith(report host.Report, chosen []host.ItemReport, on bool) map[string]host.Approval {
	approvals := map[string]host.Approval{}
	for _, item := range report.Items {
		isChosen := slices.ContainsFunc(chosen, func(other host.ItemReport) bool { return other.Name == item.Name })
		switch {
		case isChosen && on, !isChosen && item.Approved:
			approvals[item.Name] = item.Approval
		case !isChosen && item.Changed != "":
			approvals[item.Name] = report.Entry.Consent.Items[item.Name] // So that it can still say what changed.
		}
	}
	return approvals
}

// agreedItems gives the items that an approval turns on, each as the owner saw it.
func agreedItems(report host.Report, params ApproveParams) ([]host.ItemReport, error) {
	items, err := ItemsNamed(report, params.Items)
	if err != nil || params.Agreed == nil {
		return items, err
	}
	items = slices.DeleteFunc(slices.Clone(items), func(item host.ItemReport) bool { return params.Agreed.Items[item.Name] == "" })
	for _, item := range items {
		if params.Agreed.Items[item.Name] != item.Digest {
			return nil, invalid("%s of %s changed while you were looking; approve it again", item.Name, report.ID)
		}
	}
	return items, nil
}

func (p *Plugins) withdraw(ctx context.Context, _ Call, params ApproveParams) (host.Report, error) {
	report, err := p.settled(ctx, params.ID)
	if err != nil {
		return report, err
	}
	items, err := ItemsNamed(report, params.Items)
	if err != nil {
		return report, err
	}
	consent := report.Entry.Consent
	consent.Items = approvalsWith(report, items, false)
	if err := p.Settings.Change(func(overlay config.Tree) config.Tree { return withConsent(overlay, params.ID, consent) }); err != nil {
		return report, err
	}
	p.auditItems("withdraw", params.ID, items)
	return p.settled(ctx, params.ID)
}

func (p *Plugins) auditItems(verb, id string, items []host.ItemReport) {
	for _, item := range items {
		p.Audit(verb, id, item.Name+": "+item.Runs)
	}
}
