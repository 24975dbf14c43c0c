// Package skills tells an agent which skills there are, and lets it or a person use one when it is needed.
package skills

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-gateway/chela/builtin/shell"
	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/watch"
	"github.com/chela-gateway/chela/plugin"
)

// recheckAfter is how long we trust what nothing watches, such as which programs are installed.
const recheckAfter = 3 * time.Second

var execID = shell.Plugin{}.ID()

// Where a skill is from.
const (
	FromWorkspace = "workspace"
	FromAgents    = "workspace/.agents"
	FromState     = "installed"
	// FromPlugin is followed by its id.
	FromPlugin = "plugin "
)

// Library is every agent's skills. It reads nothing until it is first used.
type Library struct {
	Home home.Dir
	Host *host.Host
	// Watch is for a gateway that stays up.
	Watch bool
	Log   *slog.Logger

	mu        sync.Mutex
	watcher   *watch.Watcher
	shelves   map[place]*shelf
	catalogs  map[reader]*catalog
	edition   host.Edition
	listeners []func()
	config    config.Tree
	closed    bool
}

// An Entry is a skill as one agent has it.
type Entry struct {
	plugin.Skill
	// Source is one of the From constants.
	Source string
	// HiddenBy is the source of the skill that is used in its place, if one is.
	HiddenBy string
	// Missing says what it requires and does not have.
	Missing []string
}

// Prompt is the skill's instructions, with what was typed after its name filled in.
func (e Entry) Prompt(args string) (string, error) {
	document, err := skill.Read(e.Skill, skill.File)
	if err != nil {
		return "", err
	}
	_, body, err := skill.Split(skill.File, document)
	if err != nil {
		return "", err
	}
	heading := fmt.Sprintf("Follow the skill %q.", e.Name)
	if e.Dir != "" {
		heading += fmt.Sprintf(" Its files are in %s, from where exec can run its scripts.", e.Dir)
	}
	return heading + "\n\n" + skill.Call{Dir: e.Dir, Vars: e.Vars, Args: args, Names: e.Arguments}.Expand(body), nil
}

// A reader has a workspace only if it is the owner, as other people get no workspace files.
type reader struct{ agentID, workspace string }

// A catalog is one reader's skills. It does not change.
type catalog struct {
	// all and usable are in order of precedence.
	all, usable []Entry
	// byCommand has the skills that are not hidden, those of plugins also without "plugin:".
	byCommand map[string]Entry
	problems  []string
	index     func() string
	expires   time.Time
}

// commandName is how a skill is typed, and what makes two names the same.
func commandName(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(" ._", r) {
			return '-'
		}
		return r
	}, strings.ToLower(strings.TrimSpace(name)))
}

func (l *Library) catalogFor(caller plugin.Caller) *catalog {
	r, edition := reader{agentID: caller.AgentID}, l.Host.Edition()
	if caller.Owner {
		r.workspace = caller.Workspace
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.shelves == nil {
		l.shelves = map[place]*shelf{}
	}
	if l.edition != edition {
		l.edition, l.catalogs = edition, map[reader]*catalog{}
	}
	if c := l.catalogs[r]; c == nil || isPast(c.expires) {
		l.catalogs[r] = l.compile(r)
	}
	return l.catalogs[r]
}

func (l *Library) compile(r reader) *catalog {
	places := []place{{FromState, l.Home.Skills(), "."}}
	if r.workspace != "" {
		places = slices.Insert(places, 0, place{FromWorkspace, r.workspace, "skills"}, place{FromAgents, r.workspace, ".agents/skills"})
	}
	// Requirements go by what the exec tool has, since that is where a skill's commands run.
	env := l.Host.Environment(execID)
	c, gate, unwatched := &catalog{byCommand: map[string]Entry{}}, &skill.Gate{Path: env["PATH"], Config: l.config}, false
	for _, p := range places {
		s := l.shelfAt(p)
		for _, found := range s.skills {
			c.add(Entry{Skill: found, Source: p.source, Missing: missing(gate, found, env)})
		}
		c.problems, unwatched = append(c.problems, s.problems...), unwatched || !s.expires.IsZero()
	}
	for _, found := range l.Host.Skills(r.agentID) {
		c.add(Entry{Skill: found.Skill, Source: FromPlugin + found.Plugin, Missing: missing(gate, found.Skill, env, l.Host.Environment(found.Plugin))})
	}
	if unwatched || gate.LookedForPrograms() {
		c.expires = time.Now().Add(recheckAfter)
	}
	c.index = sync.OnceValue(func() string { return indexOf(c.forModel()) })
	return c
}

func missing(gate *skill.Gate, s plugin.Skill, environments ...map[string]string) []string {
	cures := gate.Missing(s.Requires)
	for _, name := range s.Requires.Env {
		if !slices.ContainsFunc(environments, func(env map[string]string) bool { return env[name] != "" }) {
			cures = append(cures, fmt.Sprintf("run `chela secrets set %s` and `%s`", name, host.GrantCommand(execID, grant.Env.For(name))))
		}
	}
	return cures
}

func (c *catalog) add(e Entry) {
	name := commandName(e.Name)
	short := name[strings.LastIndex(name, ":")+1:]
	first, shortTaken := c.byCommand[short]
	if same, taken := c.byCommand[name]; taken && commandName(same.Name) == name {
		e.HiddenBy = same.Source
	} else if shortTaken && strings.HasPrefix(e.Source, FromPlugin) && !strings.HasPrefix(first.Source, FromPlugin) {
		e.HiddenBy, c.byCommand[name] = first.Source, first
	} else if c.byCommand[name] = e; !shortTaken {
		c.byCommand[short] = e
	}
	if c.all = append(c.all, e); e.HiddenBy == "" && len(e.Missing) == 0 {
		c.usable = append(c.usable, e)
	}
}

func (c *catalog) forModel() []Entry {
	return slices.DeleteFunc(slices.Clone(c.usable), func(e Entry) bool { return e.CommandOnly })
}

// All lists an agent's skills, the hidden and the unready too, and says what is wrong with those that could not be read.
func (l *Library) All(caller plugin.Caller) (entries []Entry, problems []string) {
	c := l.catalogFor(caller)
	return c.all, c.problems
}

// Usable lists the skills that a caller can use. The list must not be changed.
func (l *Library) Usable(caller plugin.Caller) []Entry {
	if !l.admits(caller) {
		return nil
	}
	return l.catalogFor(caller).usable
}

// admits keeps a command from showing others what the tool policy keeps from them.
func (l *Library) admits(caller plugin.Caller) bool {
	return caller.Owner && caller.Plugin == "" || l.Host.Offered(toolName, caller)
}

// Configure takes the whole config, as a skill may require any key of it.
func (l *Library) Configure(tree config.Tree) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.config = tree
	clear(l.catalogs)
}

// OnChange adds a function to call when a folder of skills that was read has changed.
func (l *Library) OnChange(listener func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listeners = append(l.listeners, listener)
}

// Close stops watching.
func (l *Library) Close() {
	l.mu.Lock()
	watcher := l.watcher
	l.watcher, l.closed = nil, true
	l.mu.Unlock()
	if watcher != nil {
		watcher.Close()
	}
}
