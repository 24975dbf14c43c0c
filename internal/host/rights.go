package host

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/text"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
)

// Consent is what the owner agreed to at an install or with `plugins approve`.
type Consent struct {
	Grants grant.Set `json:"grants,omitempty"`
	// Digest is that of the code, for a plugin that the agent could change.
	Digest string `json:"digest,omitempty"`
	// Fixed is set for an installed copy, which gets nothing unasked.
	Fixed bool `json:"fixed,omitempty"`
	// Items are the hooks and servers that may run, by name.
	Items map[string]Approval `json:"items,omitempty"`
	// Author is the agent that wrote the plugin, if one did. The grants are then that agent's rights.
	Author string `json:"author,omitempty"`
}

// given is the rights that follow from the config alone.
type given struct {
	// named were granted one by one.
	named, revoked grant.Set
	// written are the addresses and paths in the plugin's config.
	written grant.Set
	// leftOut has a warning for each named grant that is not given.
	leftOut []string
}

func (c *Config) givenTo(w want) (g given, err error) {
	parse := func(key string, typed []string) (set grant.Set) {
		for _, one := range typed {
			parsed, parseErr := c.ParseGrant(one, c.BaseDir)
			if parseErr != nil {
				err = errors.Join(err, fmt.Errorf("plugins.entries.%s.%s: %w", w.ID, key, parseErr))
				continue
			}
			set = append(set, parsed)
		}
		return grant.NewSet(set)
	}
	followable := slices.DeleteFunc(slices.Clone(w.entry.Grants), func(typed string) bool {
		linkErr := c.checkLinks(w.ID, typed)
		if linkErr != nil {
			g.leftOut = append(g.leftOut, linkErr.Error())
		}
		return linkErr != nil
	})
	g.named, g.revoked = parse("grants", followable), parse("revoked", w.entry.Revoked)
	values := slices.Collect(maps.Values(w.entry.Env))
	eachString([]any{w.config, w.channels}, "", func(_, value string) { values = append(values, value) })
	g.written = c.impliedByAll(values, g.named)
	return g, err
}

// impliedByAll leaves out a path below a writable one, since the plugin could make it lead anywhere.
func (c *Config) impliedByAll(values []string, named grant.Set) grant.Set {
	implied := map[string]grant.Set{}
	writable := named.Arguments(grant.Write)
	for _, value := range values {
		implied[value] = c.impliedBy(value)
		writable = append(writable, implied[value].Arguments(grant.Write)...)
	}
	var kept grant.Set
	for value, grants := range implied {
		kept = append(kept, grants.Where(func(g grant.Grant) bool {
			kind, _ := g.Split()
			return kind == grant.Net || kind == grant.Workspace || !passesThrough(writable, value)
		})...)
	}
	return grant.NewSet(kept)
}

// ownVariables hold the keys to the vault and to the gateway.
var ownVariables = []string{"CHELA_VAULT_KEY", "CHELA_GATEWAY_TOKEN"}

// ParseGrant reads a grant, and refuses one that would open Chela's own files or keys.
func (c *Config) ParseGrant(typed, base string) (grant.Grant, error) {
	g, err := grant.Parse(typed, base)
	kind, what := g.Split()
	if (kind == grant.Read || kind == grant.Write) && c.isProtected(what) || kind == grant.Env && slices.Contains(ownVariables, strings.ToUpper(what)) {
		return "", fmt.Errorf("%s is part of Chela's own state, which no grant but host reaches", what)
	}
	return g, err
}

func (c *Config) isProtected(path string) bool {
	return isUnder(c.Protected, path) && !isUnder(c.Workspaces, path)
}

func isUnder(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return home.Contains(folder, path) })
}

// impliedBy gives the grant for a local URL or a path that the owner wrote.
func (c *Config) impliedBy(value string) []grant.Grant {
	if g, ok := grant.ForURL(value); ok {
		return []grant.Grant{g}
	}
	g, ok := grant.ForPath(value)
	if !ok {
		return nil
	}
	_, path := g.Split()
	written, _ := home.Resolve(".", value)
	switch {
	case isUnder(c.Workspaces, path) || isUnder(c.Workspaces, written): // The agent could have put a link on the way.
		return []grant.Grant{grant.Workspace}
	case c.isProtected(path) || c.isProtected(written):
		return nil
	}
	return []grant.Grant{g}
}

// eachString visits the texts in a config, with their keys.
func eachString(value any, key string, visit func(key, value string)) {
	switch value := value.(type) {
	case string:
		visit(key, value)
	case []any:
		for _, item := range value {
			eachString(item, key, visit)
		}
	case config.Tree:
		for name, member := range value {
			eachString(member, strings.TrimPrefix(key+"."+name, "."), visit)
		}
	}
}

// rights are what a plugin needs and has, now that its code is known.
type rights struct {
	needs, has grant.Set
	// digest is set for code that the agent could change. It covers its folder, and built, the digest of its build.
	digest, built string
	items         []ItemReport
	author        string
}

func (w want) rightsWith(needs grant.Set) rights {
	isControlPort := func(g grant.Grant) bool { kind, _ := g.Split(); return kind == grant.Net && g.NeedsNaming() }
	controlPorts := w.written.Where(isControlPort)
	var unasked grant.Set
	if w.compiled != nil {
		unasked = grant.NewSet(needs) // It is part of the program.
	} else if !w.entry.Consent.Fixed {
		unasked = needs.Where(grant.Grant.Unasked)
	}
	if w.placed && !w.agentWritable {
		unasked = grant.NewSet(unasked, needs.Where(w.WhenPlaced.Has))
	}
	agreed := w.entry.Consent.Grants.Where(func(g grant.Grant) bool { return !g.NeedsNaming() })
	return rights{
		author: w.entry.Consent.Author,
		needs: grant.NewSet(needs, controlPorts).Where(func(g grant.Grant) bool {
			kind, name := g.Split()
			_, set := w.env[name]
			supplied := kind == grant.Env && set || kind == grant.Provider && (grant.KeyIn(w.env, name) != "" || w.hasProvider(name))
			return !supplied || w.named.Has(g)
		}),
		has: grant.NewSet(w.named, agreed, unasked, w.written.Without(controlPorts)).Without(w.revoked),
	}
}

// hasProvider goes by any letter case, as OneClaw's plugins ask for "OpenAI".
func (w want) hasProvider(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(w.providers)), func(id string) bool { return strings.EqualFold(id, name) })
}

// lacking lists the needs that are not met.
func (r rights) lacking() grant.Set {
	return r.needs.Without(r.has).Where(func(g grant.Grant) bool {
		kind, _ := g.Split()
		return !r.has.Has(grant.Host) || kind == grant.Env || kind == grant.Provider || kind == grant.Google || kind == grant.Conversation
	})
}

// GrantCommand is the command that gives a plugin a right. A plugin chooses the
// path in it, so it is quoted for whoever pastes it into a shell.
func GrantCommand(id string, g grant.Grant) string {
	return "chela plugins grant " + id + " " + text.ShellWord(string(g))
}

// Lack words the warning for a right that a plugin needs and does not have.
func Lack(id string, g grant.Grant) string {
	if kind, name := g.Split(); kind == grant.Env {
		return fmt.Sprintf("it reads the variable %s, which is left unset; share yours with `%s`, or give it one of its own with `chela secrets set %[1]s --plugin %[3]s`",
			name, GrantCommand(id, g), id)
	}
	cure := "`" + GrantCommand(id, g) + "`"
	if !g.NeedsNaming() {
		cure += " or `chela plugins approve " + id + "`"
	}
	return fmt.Sprintf("it needs to %s, and may not; to allow it, run %s", g.Meaning(), cure)
}
