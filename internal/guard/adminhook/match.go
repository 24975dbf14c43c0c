package adminhook

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/guard/policy"
	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

func (r Rule) matcher(key string, known []string) (func(*plugin.Event) bool, error) {
	if err := (policy.Level{Key: key, Rules: policy.Rules{Deny: r.Tools}}).Validate(); err != nil {
		return nil, err
	}
	var agents []string
	for _, written := range r.Agents {
		id := strings.ToLower(strings.TrimSpace(written))
		if !slices.Contains(known, id) {
			return nil, fmt.Errorf("%s.agents has %q, which is no agent%s", key, written, text.Suggest(id, known))
		}
		agents = append(agents, id)
	}
	patterns := map[string]*regexp.Regexp{}
	for path, pattern := range r.Args {
		var err error
		if patterns[strings.TrimSpace(path)], err = regexp.Compile(pattern); err != nil {
			return nil, fmt.Errorf("%s.args.%s is not a regular expression in Go's syntax: %w", key, path, err)
		}
	}
	return func(event *plugin.Event) bool {
		_, named := policy.Tool{Name: event.Tool.Name, Plugin: event.Tool.Plugin, Group: event.Tool.Group}.In(r.Tools)
		if len(r.Tools) > 0 && !named || len(agents) > 0 && !slices.Contains(agents, event.Caller.AgentID) {
			return false
		}
		if len(patterns) == 0 {
			return true
		}
		args, _ := hook.Arguments(event.Tool.Args) // They have been checked.
		for path, pattern := range patterns {
			if !holds(args, path, pattern) {
				return false
			}
		}
		return true
	}, nil
}

// holds reports whether any value at or below a path matches. Lists are looked through, and
// keys match in any letter case, as they do for a tool written in Go.
func holds(value any, path string, pattern *regexp.Regexp) bool {
	anywhere := path == "" || path == "*"
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return holds(item, path, pattern) })
	case map[string]any:
		first, rest, _ := strings.Cut(path, ".")
		for key, member := range value {
			if (anywhere || strings.EqualFold(key, path)) && holds(member, "", pattern) || rest != "" && strings.EqualFold(key, first) && holds(member, rest, pattern) {
				return true
			}
		}
		return false
	}
	return anywhere && value != nil && pattern.MatchString(fmt.Sprint(value))
}
