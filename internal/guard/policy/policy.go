// Package policy decides which tools an agent gets, and says why.
package policy

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
)

// Rules are the tool settings at one level of the config.
type Rules struct {
	Profile   string   `json:"profile,omitempty"`
	Allow     []string `json:"allow,omitempty"`
	AlsoAllow []string `json:"alsoAllow,omitempty"`
	Deny      []string `json:"deny,omitempty"`
	// Ask lists the tools that the owner approves call by call.
	Ask []string `json:"ask,omitempty"`
}

// A Level is rules and the config key that they stand under.
type Level struct {
	Key string
	Rules
}

// A Policy is the levels that apply to an agent, the most general first. The
// last profile counts, and every level's lists do.
type Policy []Level

// Tool is what a policy knows of a tool.
type Tool struct {
	Name, Plugin string
	// Group is set for Chela's own tools only, so that no plugin can slip into a profile.
	Group    string
	Optional bool
}

// Verdict says whether a tool is offered, why, and if it is not, what would change that.
type Verdict struct {
	Offered bool   `json:"offered"`
	Reason  string `json:"reason"`
	Fix     string `json:"fix,omitempty"`
	// Ask says why each call needs the owner's approval, if it does.
	Ask string `json:"ask,omitempty"`
}

var profiles = map[string][]string{
	"minimal":   {},
	"coding":    {"group:fs", "group:runtime", "group:web", "group:sessions", "group:memory"},
	"messaging": {"group:messaging"},
	"full":      {"*"},
}

// Validate refuses rules that would not do what they seem to.
func (l Level) Validate() error {
	if _, known := profiles[normal(l.Profile)]; !known && l.Profile != "" {
		names := slices.Sorted(maps.Keys(profiles))
		return fmt.Errorf("%s.profile %q is not one of %s%s", l.Key, l.Profile, strings.Join(names, ", "), text.Suggest(l.Profile, names))
	}
	for _, entry := range slices.Concat(l.Allow, l.AlsoAllow, l.Deny, l.Ask) {
		if _, err := path.Match(entry, ""); err != nil {
			return fmt.Errorf("%s has the malformed pattern %q; use a name, with * for any text", l.Key, entry)
		}
	}
	return nil
}

// Decide applies the policy to a tool.
func (p Policy) Decide(tool Tool) Verdict {
	verdict := p.offer(tool)
	for _, level := range p {
		if entry, asked := tool.In(level.Ask); asked && verdict.Offered {
			verdict.Ask = fmt.Sprintf("%s.ask has %q", level.Key, entry)
		}
	}
	return verdict
}

func (p Policy) offer(tool Tool) Verdict {
	var profile, last Level
	added, named := false, false
	for _, level := range p {
		if entry, denied := tool.In(level.Deny); denied {
			return Verdict{Reason: fmt.Sprintf("%s.deny has %q", level.Key, entry), Fix: fmt.Sprintf("remove %q from %s.deny", entry, level.Key)}
		}
		_, allowed := tool.In(level.Allow)
		_, alsoAllowed := tool.In(level.AlsoAllow)
		if len(level.Allow) > 0 && !allowed && !alsoAllowed {
			return Verdict{Reason: level.Key + ".allow does not list it", Fix: fmt.Sprintf("add %q to %s.allow", tool.Name, level.Key)}
		}
		added, named = added || alsoAllowed, named || allowed || alsoAllowed
		if level.Profile != "" {
			profile = level
		}
		if last.Key == "" || level.Profile != "" {
			last = level
		}
	}
	leftOut := func(reason string) Verdict {
		return Verdict{Reason: reason, Fix: fmt.Sprintf("add %q to %s.alsoAllow", tool.Name, last.Key)}
	}
	if _, inProfile := tool.In(profiles[normal(profile.Profile)]); profile.Profile != "" && !inProfile && !added {
		return leftOut(fmt.Sprintf("%s.profile %q leaves it out", profile.Key, profile.Profile))
	}
	if named {
		return Verdict{Offered: true, Reason: "an allow list has it"}
	}
	if tool.Optional {
		return leftOut("it is optional, and no allow list has it")
	}
	return Verdict{Offered: true, Reason: "no profile or list leaves it out"}
}

// Idle describes the names in its lists that are none of these tools'.
func (p Policy) Idle(tools []Tool) (idle []string) {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	for _, level := range p {
		for _, entry := range slices.Concat(level.Allow, level.AlsoAllow, level.Deny, level.Ask) {
			covers := func(tool Tool) bool { return tool.is(normal(entry)) }
			if !strings.ContainsAny(entry, "*:") && !slices.ContainsFunc(tools, covers) {
				idle = append(idle, fmt.Sprintf("%s lists %q, which is no tool or plugin that is loaded%s", level.Key, entry, text.Suggest(entry, names)))
			}
		}
	}
	return idle
}

// In finds the entry of a list that covers the tool: its name, a pattern, its plugin or its group.
func (t Tool) In(list []string) (string, bool) {
	for _, written := range list {
		if t.is(normal(written)) {
			return written, true
		}
	}
	return "", false
}

func (t Tool) is(entry string) bool {
	if group, ok := strings.CutPrefix(entry, "group:"); ok {
		if t.Group == "" {
			return group == "plugins"
		}
		return group == t.Group || group == "openclaw"
	}
	// path.Match's * stops at a slash, which a tool's name may hold.
	matched, _ := path.Match(strings.ReplaceAll(entry, "/", " "), strings.ReplaceAll(normal(t.Name), "/", " "))
	return matched || entry == normal(t.Plugin)
}

func normal(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
