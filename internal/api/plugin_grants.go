package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/host"
)

// GrantParams are those of "plugins.grant" and "plugins.revoke".
type GrantParams struct {
	ID     string   `json:"pluginId"`
	Grants []string `json:"grants"`
	// Base is where relative paths start.
	Base string `json:"base,omitempty"`
}

// grantLists are the two lists in a plugin's entry, by their keys.
type grantLists map[string]grant.Set

// listsIn gives the lists as they stand. Parsing them would follow a link that has since been put on a granted path.
func listsIn(layer config.Tree, id string) grantLists {
	lists := grantLists{}
	for _, key := range []string{"grants", "revoked"} {
		items, present := fileEntry(layer, id)[key].([]any)
		if present {
			lists[key] = grant.Set{}
		}
		for _, item := range items {
			lists[key] = append(lists[key], grant.Grant(fmt.Sprint(item)))
		}
	}
	return lists
}

// parsed respells lists that a person wrote.
func (lists grantLists) parsed(base string) grantLists {
	for _, list := range lists {
		for i, typed := range list {
			list[i], _ = grant.Parse(string(typed), base) // A bad one matches nothing.
		}
	}
	return lists
}

// changeGrants moves grants onto one list and off the other. A revoked grant
// stays listed, or the plugin would get it again unasked.
func (p *Plugins) changeGrants(verb, onto, off string) func(context.Context, Call, GrantParams) (host.Report, error) {
	return func(ctx context.Context, _ Call, params GrantParams) (host.Report, error) {
		report, err := p.settled(ctx, params.ID)
		if err != nil {
			return report, err
		}
		changed, err := p.parseGrants(params)
		if err != nil {
			return report, err
		}
		if unheld := changed.Without(report.Grants); verb == "revoke" && report.Status == host.StatusLoaded && len(unheld) > 0 {
			return report, invalid("%s does not have %s; it has %s", params.ID, unheld[0], cmp.Or(report.Grants.String(), "no grants"))
		}
		_, _, file, err := p.Settings.Layers()
		if err != nil {
			return report, err
		}
		inFile := listsIn(file, params.ID).parsed(string(p.Home))
		if _, fileDecides := inFile[onto]; fileDecides && len(changed.Without(inFile[onto])) > 0 {
			return report, p.fileWins("plugins.entries." + params.ID + "." + onto)
		} else if verb == "grant" && slices.ContainsFunc(changed, inFile[off].Has) {
			return report, p.fileWins("plugins.entries." + params.ID + "." + off)
		}
		err = p.Settings.Change(func(overlay config.Tree) config.Tree {
			stored := listsIn(overlay, params.ID)
			overlay = config.With(overlay, grant.NewSet(stored[onto], changed), entryPath(params.ID, onto)...)
			return config.With(overlay, append(grant.Set{}, stored[off].Without(changed)...), entryPath(params.ID, off)...)
		})
		if err != nil {
			return report, err
		}
		for _, g := range changed {
			p.Audit(verb, params.ID, string(g))
		}
		return p.settled(ctx, params.ID)
	}
}

func (p *Plugins) parseGrants(params GrantParams) (grants grant.Set, err error) {
	for _, typed := range params.Grants {
		parsed, err := p.Host.Config().ParseGrant(typed, params.Base)
		if err != nil {
			return nil, invalid("%v", err)
		}
		grants = append(grants, parsed)
	}
	if len(grants) == 0 {
		return nil, invalid("name at least one grant")
	}
	return grants, nil
}

// An Agreement is what the owner saw and said yes to. Nothing that turns up afterwards is covered.
type Agreement struct {
	Grants grant.Set `json:"grants"`
	Digest string    `json:"digest,omitempty"`
	// Items has the digest of each hook and server that was shown. An install takes none.
	Items map[string]string `json:"items,omitempty"`
}

// Askable is what a yes to a plugin's needs can cover.
func Askable(report host.Report) Agreement {
	return Agreement{Grants: report.Lacking.Where(func(g grant.Grant) bool { return !g.NeedsNaming() }), Digest: report.Digest}
}

// approve takes the params' agreement, or with none, agrees to all that is askable now.
func (p *Plugins) approve(ctx context.Context, _ Call, params ApproveParams) (host.Report, error) {
	p.Host.HandOver(params.ID)
	report, err := p.settled(ctx, params.ID)
	if err != nil {
		return report, err
	}
	agreed := Askable(report)
	if params.Agreed != nil {
		if params.Agreed.Digest != agreed.Digest {
			return report, invalid("the code of %s changed while you were looking; read it and approve again", params.ID)
		}
		agreed.Grants = agreed.Grants.Where(params.Agreed.Grants.Has)
	}
	items, err := agreedItems(report, params)
	if err != nil {
		return report, err
	}
	consent := report.Entry.Consent
	consent.Items = approvalsWith(report, items, true)
	consent.Grants, consent.Digest = grant.NewSet(consent.Grants, agreed.Grants), agreed.Digest
	err = p.Settings.Change(func(overlay config.Tree) config.Tree {
		if revoked := listsIn(overlay, params.ID)["revoked"]; len(revoked) > 0 {
			overlay = config.With(overlay, append(grant.Set{}, revoked.Without(agreed.Grants)...), entryPath(params.ID, "revoked")...)
		}
		return withConsent(overlay, params.ID, consent)
	})
	if err != nil {
		return report, err
	}
	p.Audit("approve", params.ID, describeAgreement(agreed))
	p.auditItems("approve", params.ID, items)
	return p.settled(ctx, params.ID)
}

func withConsent(overlay config.Tree, id string, consent host.Consent) config.Tree {
	if len(consent.Grants)+len(consent.Items) == 0 && consent.Digest == "" && !consent.Fixed {
		return config.Without(overlay, entryPath(id, "consent")...)
	}
	return config.With(overlay, consent, entryPath(id, "consent")...)
}

func describeAgreement(agreed Agreement) string {
	if agreed.Digest != "" {
		return fmt.Sprintf("grants [%s] and code %s", agreed.Grants, agreed.Digest)
	}
	return fmt.Sprintf("grants [%s]", agreed.Grants)
}
