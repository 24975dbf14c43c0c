package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var tools = []Tool{
	{Name: "read", Plugin: "chela-files", Group: "fs"},
	{Name: "web/Search", Plugin: "searx"},
	{Name: "deploy", Plugin: "ops", Optional: true},
}

func policyOf(global, agent Rules) Policy { return Policy{{"tools", global}, {"agent.tools", agent}} }

func list(entries ...string) []string { return entries }

func TestWhichToolsAreOffered(t *testing.T) {
	for _, c := range []struct {
		global, agent Rules
		want          string
	}{
		{want: "read web/Search"},
		{global: Rules{Profile: " Coding"}, want: "read"},
		{global: Rules{Profile: "full"}, want: "read web/Search"},
		{global: Rules{Profile: "minimal"}, want: ""},
		{global: Rules{Profile: "minimal"}, agent: Rules{Profile: "coding"}, want: "read"},
		{global: Rules{Profile: "minimal", AlsoAllow: list("group:plugins")}, want: "web/Search deploy"},
		{global: Rules{AlsoAllow: list("ops")}, want: "read web/Search deploy"},
		{global: Rules{Allow: list(" WEB* ")}, want: "web/Search"},
		{global: Rules{Allow: list("group:fs"), AlsoAllow: list("deploy")}, want: "read deploy"},
		{global: Rules{Allow: list("read")}, agent: Rules{AlsoAllow: list("searx")}, want: "read"},
		{global: Rules{Deny: list("*search")}, agent: Rules{Allow: list("*")}, want: "read deploy"},
		{agent: Rules{Deny: list("group:openclaw")}, want: "web/Search"},
	} {
		var offered []string
		for _, tool := range tools {
			if policyOf(c.global, c.agent).Decide(tool).Offered {
				offered = append(offered, tool.Name)
			}
		}
		if got := strings.Join(offered, " "); got != c.want {
			t.Errorf("%+v, then %+v: got %q, want %q", c.global, c.agent, got, c.want)
		}
	}
}

var rules = rapid.Custom(func(t *rapid.T) Rules {
	entries := rapid.SliceOfN(rapid.SampledFrom(list("read", "web*", "ops", "*", "group:fs", "group:plugins", "other")), 0, 2)
	return Rules{
		Profile: rapid.SampledFrom(list("", "minimal", "coding", "full")).Draw(t, "profile"),
		Allow:   entries.Draw(t, "allow"), AlsoAllow: entries.Draw(t, "alsoAllow"), Deny: entries.Draw(t, "deny"),
	}
})

func TestDenyAlwaysWins(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, tool := policyOf(rules.Draw(t, "global"), rules.Draw(t, "agent")), rapid.SampledFrom(tools).Draw(t, "tool")
		level := &p[rapid.IntRange(0, 1).Draw(t, "level")]
		level.Deny = append(level.Deny, tool.Name)
		if verdict := p.Decide(tool); verdict.Offered {
			t.Fatalf("offered, as %s", verdict.Reason)
		}
	})
}

func TestFollowingTheFixesGetsTheToolOffered_T1(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, tool := policyOf(rules.Draw(t, "global"), rules.Draw(t, "agent")), rapid.SampledFrom(tools).Draw(t, "tool")
		lists := map[string]*[]string{}
		for i := range p {
			lists[p[i].Key+".allow"], lists[p[i].Key+".alsoAllow"], lists[p[i].Key+".deny"] = &p[i].Allow, &p[i].AlsoAllow, &p[i].Deny
		}
		for fixes := 0; !p.Decide(tool).Offered; fixes++ {
			var verb, entry, preposition, key string
			fix := p.Decide(tool).Fix
			if _, err := fmt.Sscanf(fix, "%s %q %s %s", &verb, &entry, &preposition, &key); err != nil || lists[key] == nil || fixes > 8 {
				t.Fatalf("fix %d is %q", fixes, fix)
			}
			if verb == "add" {
				*lists[key] = append(*lists[key], entry)
			} else {
				*lists[key] = slices.DeleteFunc(*lists[key], func(written string) bool { return written == entry })
			}
		}
	})
}

func TestMistakenRulesAreRefused(t *testing.T) {
	for want, mistaken := range map[string]Rules{
		`tools.profile "codin" is not one of coding, full, messaging, minimal (did you mean "coding"?)`: {Profile: "codin"},
		`tools has the malformed pattern "web_[a"`:                                                      {Deny: list("web_[a")},
	} {
		if err := (Level{"tools", mistaken}).Validate(); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
