package api

import (
	"cmp"
	"slices"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/install"
)

// Changes are how a plugin differs from the version that it would replace.
type Changes struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Files and Items, which are hooks and MCP servers, say of each name whether it is added, changed or removed.
	Files map[string]string `json:"files"`
	Items map[string]string `json:"items"`
	// Grants are what it needs that the old version did not, and Dropped what it no longer does.
	Grants  grant.Set `json:"grants"`
	Dropped grant.Set `json:"dropped"`
	// NeedsOwner is true if it needs more, or if something that the owner approved would stop running.
	NeedsOwner bool `json:"needsOwner"`
}

// versionOf adds the commit, since many plugins change without a new number, or have none.
func versionOf(manifest host.Manifest, receipt install.Receipt) string {
	version := cmp.Or(manifest.Version, receipt.Version)
	if commit := receipt.Commit[:min(len(receipt.Commit), 7)]; commit != "" && version != "" {
		return version + " (" + commit + ")"
	} else if commit != "" {
		return commit
	}
	return version
}

func changedFiles(old host.Report, dir string) (map[string]string, error) {
	files, err := host.ChangedFiles(home.RealPath(old.Path), dir)
	delete(files, install.ReceiptName)
	return files, err
}

func changesBetween(old, next host.Report, c candidate) *Changes {
	changes := &Changes{
		From: versionOf(old.Manifest, install.ReadReceipt(old.Path)), To: versionOf(next.Manifest, c.Receipt),
		Items:   host.Compare(itemDigests(old), itemDigests(next)),
		Grants:  append(grant.Set{}, next.Lacking.Without(old.Grants).Without(old.Lacking)...),
		Dropped: append(grant.Set{}, old.Entry.Consent.Grants.Without(next.Lacking).Without(next.Grants)...),
	}
	changes.Files, _ = changedFiles(old, c.dir) // An old version that cannot be read is the more worth replacing.
	changes.NeedsOwner = len(changes.Grants) > 0 ||
		slices.ContainsFunc(old.Items, func(item host.ItemReport) bool { return item.Approved && changes.Items[item.Name] != "" }) ||
		slices.ContainsFunc(next.Items, func(item host.ItemReport) bool { return changes.Items[item.Name] == host.Added })
	return changes
}

func itemDigests(report host.Report) map[string]string {
	digests := map[string]string{}
	for _, item := range report.Items {
		digests[item.Name] = item.Digest
	}
	return digests
}
