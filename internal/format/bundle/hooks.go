package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/hook"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	maxHooks = 200
	// defaultTimeout is far below Claude Code's ten minutes, as a chat waits for it.
	defaultTimeout = time.Minute
	copilotTimeout = 30 * time.Second
)

var defaultHookFiles = []string{goclawFolder + "/hooks.json", copilotFolder + "/hooks/hooks.json", "hooks/hooks.json", "hooks.json"}

// A commandHook is one handler of a hooks.json.
type commandHook struct {
	name string
	// written is the event as the file has it. A small first letter asks for Copilot's payloads.
	written string
	event   event
	// copilot says whose rules its exit codes follow.
	copilot bool
	matcher matcher
	only    *condition

	shell, command string
	// cwd and env still have their placeholders.
	cwd     string
	env     map[string]string
	inputs  []string
	timeout time.Duration
	async   bool
}

// handler has the keys of both dialects.
type handler struct {
	Type        string            `json:"type"`
	Matcher     string            `json:"matcher"`
	If          string            `json:"if"`
	Command     string            `json:"command"`
	Bash        string            `json:"bash"`
	Linux       string            `json:"linux"`
	Shell       string            `json:"shell"`
	Exec        string            `json:"exec"`
	Args        []string          `json:"args"`
	Cwd         string            `json:"cwd"`
	Env         map[string]string `json:"env"`
	Timeout     float64           `json:"timeout"`
	TimeoutSec  float64           `json:"timeoutSec"`
	Async       bool              `json:"async"`
	AsyncRewake bool              `json:"asyncRewake"`
	// Hooks makes it one of Claude Code's groups, which share a matcher.
	Hooks []any `json:"hooks"`
}

func (b *bundle) readHooks() {
	// A repository with several layouts has the same hooks once for each.
	present := slices.DeleteFunc(slices.Clone(defaultHookFiles), func(name string) bool { return !b.has(name) })
	if b.file == claudeManifest && slices.Contains(present, "hooks/hooks.json") {
		present = slices.Insert(slices.DeleteFunc(present, func(name string) bool { return name == "hooks/hooks.json" }), 0, "hooks/hooks.json")
	}
	documents := b.documents("hooks", present[:min(1, len(present))])
	for _, name := range present[min(1, len(present)):] {
		if !slices.ContainsFunc(documents, func(d document) bool { return d.file == name }) {
			b.warn("%s is not loaded, as %s has this plugin's hooks", name, present[0])
		}
	}
	for _, d := range documents {
		byEvent, wrapped := d.tree["hooks"].(config.Tree)
		if !wrapped {
			byEvent = config.Without(config.Without(config.Without(d.tree, "description"), "version"), "$schema")
		}
		for _, written := range sortedKeys(byEvent) {
			for _, entry := range listOf(byEvent[written]) {
				b.addHooks(d, written, entry, nil)
			}
		}
	}
}

func (b *bundle) addHooks(d document, written string, entry any, group *handler) {
	var h handler
	_, err := config.Decode(entry, &h, written) // Both systems pass over keys that they do not know.
	if err == nil && h.Hooks != nil && group == nil {
		for _, member := range h.Hooks {
			b.addHooks(d, written, member, &h)
		}
		return
	}
	var made *commandHook
	if err == nil {
		made, err = b.newHook(d, written, h, group)
	}
	if err != nil {
		b.fault("%s: a hook on %s will never run: %v", d.file, written, err)
		return
	}
	if slices.ContainsFunc(b.hooks, func(other *commandHook) bool { return other.describe() == made.describe() }) {
		return
	}
	if h.AsyncRewake {
		b.warn("%s: a hook on %s runs in the background, but what it finds goes to the log and does not wake the agent", d.file, written)
	}
	if slices.Contains([]event{preToolUse, postToolUse, postToolUseFailure}, made.event) {
		for _, slip := range made.matcher.slips() {
			b.warn("%s: a hook on %s is for a tool that Chela does not have built in: %s", d.file, written, slip)
		}
	}
	made.name = "hook:" + written
	if earlier := len(slices.DeleteFunc(slices.Clone(b.hooks), func(other *commandHook) bool { return other.written != written })); earlier > 0 {
		made.name += fmt.Sprint(":", earlier+1)
	}
	b.hooks = append(b.hooks, made)
}

func (b *bundle) newHook(d document, written string, h handler, group *handler) (made *commandHook, err error) {
	made = &commandHook{written: written, event: eventNamed(written), cwd: h.Cwd, env: h.Env, async: h.Async || h.AsyncRewake}
	made.copilot = made.camelCase() || group == nil && (d.tree["version"] != nil || h.Bash != "")
	switch {
	case len(b.hooks) == maxHooks:
		return nil, fmt.Errorf("a plugin may have %d hooks", maxHooks)
	case made.event == "":
		return nil, errors.New("Chela has no such event" + text.Suggest(written, sortedKeys(subscriptions())))
	case !strings.EqualFold(cmp.Or(strings.TrimSpace(h.Type), "command"), "command"):
		return nil, fmt.Errorf("its type is %q, and Chela runs only commands", h.Type)
	case h.Timeout < 0 || h.TimeoutSec < 0:
		return nil, errors.New("its timeout is negative")
	}
	if made.timeout = defaultTimeout; made.copilot {
		made.timeout = copilotTimeout
	}
	if seconds := cmp.Or(h.TimeoutSec, h.Timeout); seconds > 0 {
		made.timeout = time.Duration(min(seconds, (hook.MaxTimeout-timeoutMargin).Seconds()) * float64(time.Second))
	}
	if group != nil {
		h.Matcher = group.Matcher
	}
	if tool := toolOfRule(h.Matcher); tool != "" {
		h.Matcher, h.If = tool, cmp.Or(h.If, h.Matcher)
	}
	if made.matcher, err = newMatcher(h.Matcher, made.camelCase()); err != nil {
		return nil, err
	}
	if strings.TrimSpace(h.If) != "" {
		if made.only, err = newCondition(h.If); err != nil {
			return nil, err
		}
	}

	command := cmp.Or(h.Bash, h.Linux, h.Command)
	if made.shell = "sh"; h.Bash != "" || h.Shell == "bash" {
		made.shell = "bash"
	}
	if h.Exec != "" || h.Args != nil {
		command = quoteWords(append([]string{cmp.Or(h.Exec, command)}, h.Args...))
	}
	if strings.TrimSpace(command) == "" || h.Shell == "powershell" {
		return nil, errors.New("it has no command for sh or bash")
	}
	made.inputs = inputsIn(command, fmt.Sprint(h.Env), h.Cwd)
	rewriter := script{root: b.dir, bases: []string{path.Clean(fromRoot().ReplaceAllString(h.Cwd, "")), ".", path.Dir(d.file)}}
	made.command, err = rewriter.rewrite(strings.TrimSpace(command))
	return made, err
}

func (h *commandHook) camelCase() bool { return h.written != "" && h.written[0] >= 'a' }

// describe is what the owner approves.
func (h *commandHook) describe() string {
	when := "on " + h.written
	if h.matcher.written != "" {
		when += " of " + h.matcher.written
	}
	if h.only != nil {
		when += ", if " + h.only.written
	}
	if h.async {
		when += ", in the background"
	}
	lines := []string{fmt.Sprintf("%s, for at most %s, %s runs: %s", when, h.timeout, h.shell, h.command)}
	if h.cwd != "" && h.cwd != "." {
		lines = append(lines, "in "+h.cwd)
	}
	return visible(append(lines, assignments("with ", "=", h.env)...))
}

func assignments(prefix, sign string, values map[string]string) (lines []string) {
	for _, name := range sortedKeys(values) {
		lines = append(lines, prefix+name+sign+values[name])
	}
	return lines
}

// visible spells out the characters that would not show on a screen, so that nothing runs unseen.
func visible(lines []string) string { return text.Visible(strings.Join(lines, "\n")) }
