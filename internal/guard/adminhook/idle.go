package adminhook

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/text"
)

// Idle describes the tools and arguments that the rules name and none of these tools has, as a mistyped one would be.
func Idle(rules []Rule, tools []policy.Tool, schemas map[string]json.RawMessage) (idle []string) {
	for i, rule := range rules {
		key := fmt.Sprintf("%s[%d]", section, i)
		idle = append(idle, policy.Policy{{Key: key, Rules: policy.Rules{Deny: rule.Tools}}}.Idle(tools)...)
		known := rule.argumentsOf(tools, schemas)
		for path := range rule.Args {
			path = strings.TrimSpace(path)
			first, _, _ := strings.Cut(path, ".")
			isIt := func(name string) bool { return strings.EqualFold(name, first) || strings.EqualFold(name, path) }
			if len(known) > 0 && first != "" && first != "*" && !slices.ContainsFunc(known, isIt) {
				idle = append(idle, fmt.Sprintf("%s never matches, as its tools have no argument %q; they have: %s", key, first, text.Shorten(strings.Join(known, ", "), 300)))
			}
		}
	}
	return idle
}

// argumentsOf is empty if one of the rule's tools does not list its arguments.
func (r Rule) argumentsOf(tools []policy.Tool, schemas map[string]json.RawMessage) (names []string) {
	for _, tool := range tools {
		if _, named := tool.In(r.Tools); !named {
			continue
		}
		var schema struct{ Properties map[string]json.RawMessage }
		if json.Unmarshal(schemas[tool.Name], &schema) != nil || len(schema.Properties) == 0 {
			return nil
		}
		names = slices.AppendSeq(names, maps.Keys(schema.Properties))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
