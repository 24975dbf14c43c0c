package host

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"
)

// maxNamedChanges is how many changed files a warning names.
const maxNamedChanges = 8

// An Item is a hook or a server that a plugin declares. It is off until the owner approves it, and again once it changes.
type Item struct {
	Name string
	// Runs says exactly what it does, with no secret filled in.
	Runs string
	// Uses reports whether it could run a file of the plugin's. It is nil if it runs none.
	Uses func(file string) bool
}

// Itemized is [Code] with items. It must load only those in [Spec.Approved].
type Itemized interface {
	Items() []Item
}

// An Approval is an item as the owner saw it.
type Approval struct {
	Runs string `json:"runs"`
	// Files has the digest of each file that it could run.
	Files map[string]string `json:"files,omitempty"`
}

// changesSince says how an item differs from its approval.
func (a Approval) changesSince(old Approval) string {
	var changes []string
	all := maps.Collect(maps.All(old.Files))
	maps.Copy(all, a.Files)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch was, is := old.Files[name], a.Files[name]; {
		case was == "":
			changes = append(changes, name+" is new")
		case is == "":
			changes = append(changes, name+" is gone")
		case was != is:
			changes = append(changes, name+" changed")
		}
	}
	if extra := len(changes) - maxNamedChanges; extra > 0 {
		changes = append(changes[:maxNamedChanges], fmt.Sprintf("and %d more files", extra))
	}
	if a.Runs != old.Runs {
		changes = append(changes, "its definition changed from: "+strings.ReplaceAll(old.Runs, "\n", "; "))
	}
	return strings.Join(changes, ", ")
}

// An ItemReport is an item, and where its approval stands.
type ItemReport struct {
	Name string `json:"name"`
	Approval
	Approved bool `json:"approved"`
	// Changed says what is no longer as it was approved.
	Changed string `json:"changed,omitempty"`
	// Digest stands for the item as it is now.
	Digest string `json:"digest"`

	item Item
}

func (r ItemReport) remark(id string) string {
	cure := fmt.Sprintf("`chela plugins approve %s %s`", id, r.Name)
	if r.Changed != "" {
		return fmt.Sprintf("%s is off again until you run %s: %s", r.Name, cure, r.Changed)
	}
	return fmt.Sprintf("%s is off until you approve it with %s", r.Name, cure)
}

// judgeItems compares a plugin's items, as its folder is now, with what the owner approved.
func (w want) judgeItems(items []Item) (reports []ItemReport, err error) {
	var files map[string]string
	if slices.ContainsFunc(items, func(item Item) bool { return item.Uses != nil }) {
		if files, err = digestFiles(w.dir); err != nil {
			return nil, err
		}
	}
	// An approval goes by content, so that a hook stays on when another is put before it.
	approved := map[string]bool{}
	for _, approval := range w.entry.Consent.Items {
		approved[Digest(approval)] = true
	}
	for _, item := range items {
		report := ItemReport{Name: item.Name, Approval: Approval{Runs: item.Runs, Files: map[string]string{}}, item: item}
		for name, digest := range files {
			if item.Uses != nil && item.Uses(name) {
				report.Files[name] = digest
			}
		}
		report.Digest = Digest(report.Approval)
		report.Approved = approved[report.Digest]
		if old, known := w.entry.Consent.Items[item.Name]; known && !report.Approved {
			report.Changed = report.changesSince(old)
		}
		reports = append(reports, report)
	}
	return reports, nil
}

// digestFiles has a digest for each file of a folder, but only one for each tree of dependencies.
func digestFiles(dir string) (map[string]string, error) {
	const dependencies = "node_modules/"
	sums := map[string]hash.Hash{}
	err := hashFolder(dir, func(name string) hash.Hash {
		if above, _, found := strings.Cut(name, dependencies); found {
			name = above + dependencies
		}
		if sums[name] == nil {
			sums[name] = sha256.New()
		}
		return sums[name]
	})
	digests := map[string]string{}
	for name, sum := range sums {
		digests[name] = base64.RawURLEncoding.EncodeToString(sum.Sum(nil))
	}
	return digests, err
}

// admitItems tells the format which items may run.
func (l *load) admitItems() (err error) {
	itemized, ok := l.code.(Itemized)
	if !ok {
		return nil
	}
	l.rights.items, err = l.want.judgeItems(itemized.Items())
	l.spec.Approved = map[string]string{}
	var lapsed []string
	for _, item := range l.rights.items {
		if item.Approved {
			l.spec.Approved[item.Name] = item.Digest
		} else if item.Changed != "" && l.spec.Serving {
			l.spec.Log.Warn(item.remark(l.want.ID))
			if l.live != nil && slices.ContainsFunc(l.live.items, func(was ItemReport) bool { return was.Approved && was.Name == item.Name }) {
				lapsed = append(lapsed, item.remark(l.want.ID))
			}
		}
	}
	if len(lapsed) > 0 { // One may be a guard that the owner relies on.
		l.host.options.Notify(l.want.ID, "A part of "+l.want.ID+" has changed, and is off", strings.Join(lapsed, "\n"))
	}
	return err
}

// itemsHold reports whether the items that a version runs are still as approved.
func (r *record) itemsHold(w want) bool {
	var running []Item
	for _, report := range r.items {
		if report.Approved {
			running = append(running, report.item)
		}
	}
	now, err := w.judgeItems(running)
	return err == nil && !slices.ContainsFunc(now, func(report ItemReport) bool { return !report.Approved })
}
