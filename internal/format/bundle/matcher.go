package bundle

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/chela-gateway/chela/internal/text"
)

const matchTimeout = 100 * time.Millisecond

var (
	plainNames = text.Pattern(`^[\w|, :-]+$`)
	ruleForm   = text.Pattern(`^([\w-]+) ?(?:\((.*)\))?$`)
)

// A matcher picks the tools, or for other events the agents or sources, that a hook is for. The zero one picks all.
type matcher struct {
	written string
	names   []string
	pattern *regexp2.Regexp
}

func newMatcher(written string, anchored bool) (m matcher, err error) {
	if m.written = strings.TrimSpace(written); strings.Trim(m.written, "*") == "" {
		return matcher{}, nil
	}
	if plainNames().MatchString(m.written) {
		m.names = strings.FieldsFunc(m.written, func(r rune) bool { return strings.ContainsRune("|, ", r) })
		return m, nil
	}
	source := m.written
	if anchored {
		source = "^(?:" + source + ")$"
	}
	if m.pattern, err = regexp2.Compile(source, regexp2.ECMAScript); err != nil {
		return m, fmt.Errorf("its matcher is not a regular expression: %w", err)
	}
	m.pattern.MatchTimeout = matchTimeout
	return m, nil
}

// matches takes a name, and others that a plain list may use for it. In doubt, the hook runs.
func (m matcher) matches(name string, aliases ...string) bool {
	if m.pattern != nil {
		matched, err := m.pattern.MatchString(name)
		return matched || err != nil
	}
	return m.names == nil || slices.ContainsFunc(append(aliases, name), func(known string) bool {
		return slices.ContainsFunc(m.names, func(listed string) bool { return strings.EqualFold(listed, known) })
	})
}

// slips lists the names that are no tool's, but nearly one's. Any other may be a plugin's tool.
func (m matcher) slips() (slips []string) {
	var known []string
	for ours, theirs := range claudeTools {
		known = append(known, ours, theirs.Name, cmp.Or(copilotTools[ours].Name, ours))
	}
	for _, name := range m.names {
		isKnown := slices.ContainsFunc(known, func(tool string) bool { return strings.EqualFold(tool, name) })
		if nearest := text.Suggest(name, known); !isKnown && nearest != "" && len(name) > 2 {
			slips = append(slips, strconv.Quote(name)+nearest)
		}
	}
	return slips
}

// toolOfRule knows a matcher that is written as a rule, such as Bash(git *). As a regular expression, that would match no tool.
func toolOfRule(written string) string {
	rule := ruleForm().FindStringSubmatch(strings.TrimSpace(written))
	if m, err := newMatcher(written, false); rule == nil || err == nil && m.matches(rule[1]) {
		return ""
	}
	for _, tool := range claudeTools {
		if strings.EqualFold(tool.Name, rule[1]) {
			return tool.Name
		}
	}
	return ""
}

// A condition is a handler's "if", such as Bash(git push *).
type condition struct {
	written, tool string
	// subject finds the pattern in any one of several commands, or at the end of a path.
	subject *regexp.Regexp
}

func newCondition(written string) (*condition, error) {
	written = text.OneLine(written)
	match := ruleForm().FindStringSubmatch(written)
	if match == nil {
		return nil, fmt.Errorf("its if is %q, but must be a rule such as Bash(git *)", written)
	}
	pattern := strings.TrimPrefix(strings.TrimPrefix(match[2], "domain:"), "./")
	pattern = strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(pattern, ":*"), " *"), "**/", "*")
	source := strings.NewReplacer(`\*`, `.*`, " ", `\s+`).Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "")))
	if source != "" {
		source = `(?s)(^|[^\w-])` + source + `($|[^\w-])`
	}
	subject, _ := regexp.Compile(source) // If it is too large, the hook runs for every call of the tool.
	return &condition{written, match[1], subject}, nil
}

func (c *condition) holds(tool string, args map[string]any) bool {
	if !strings.EqualFold(c.tool, tool) && (c.tool != "Edit" || tool != "Write") {
		return false
	}
	for _, key := range []string{"command", "file_path", "url", "subagent_type"} {
		if subject, isText := args[key].(string); isText && c.subject != nil {
			return c.subject.MatchString(subject)
		}
	}
	return true
}
