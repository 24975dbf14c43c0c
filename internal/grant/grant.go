// Package grant names the rights that a plugin can be given.
package grant

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/egress"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/text"
)

// A Grant is one right, as the owner types it: a kind, and for some a colon and what it is for.
type Grant string

// The kinds. Net may stand alone or take an address.
const (
	Net          Grant = "net"
	Listen       Grant = "listen"
	Workspace    Grant = "workspace"
	Read         Grant = "read"
	Write        Grant = "write"
	Exec         Grant = "exec"
	Conversation Grant = "conversation"
	Agent        Grant = "agent"
	Env          Grant = "env"
	Provider     Grant = "provider"
	Google       Grant = "google"
	Host         Grant = "host"
)

// meanings are by form: a kind, with a colon if it takes an argument.
var meanings = map[Grant]string{
	Net:            "connect to the public internet",
	Net + ":":      "connect to %s",
	Listen + ":":   "accept connections from this machine on port %s",
	Workspace:      "read and write the agent's workspace",
	Read + ":":     "read %s",
	Write + ":":    "read and write %s",
	Exec:           "start programs, inside its sandbox",
	Conversation:   "see and change your chats and other plugins' tool calls",
	Agent:          "call the model or text-to-speech and start turns, with no more than its own rights",
	Env + ":":      "read your secret or variable %s",
	Provider + ":": "read your API key for %s",
	Google:         "act as you in your Google account",
	Host:           "use your files, programs and network with no sandbox",
}

const forms = "net, net:HOST:PORT, listen:PORT, workspace, read:PATH, write:PATH, exec, conversation, agent, env:NAME, provider:NAME, google, host"

var validName = text.Pattern(`^[A-Za-z_][\w.-]{0,127}$`)

// For makes the grant of this kind for one thing.
func (g Grant) For(argument string) Grant { return g + ":" + Grant(argument) }

// Split returns the kind, and what the grant is for.
func (g Grant) Split() (kind Grant, argument string) {
	name, argument, _ := strings.Cut(string(g), ":")
	return Grant(name), argument
}

func (g Grant) form() Grant {
	if kind, argument := g.Split(); argument != "" {
		return kind + ":"
	}
	return g
}

// Parse reads a grant that a person typed. A relative path starts at base.
func Parse(typed, base string) (Grant, error) {
	name, argument, hasColon := strings.Cut(typed, ":")
	kind := Grant(strings.ToLower(strings.TrimSpace(name)))
	if kind != Read && kind != Write { // A file's name may end in a space.
		argument = strings.TrimSpace(argument)
	}
	g := kind
	if argument != "" {
		g = kind.For(argument)
	}
	if _, known := meanings[g.form()]; !known || hasColon && argument == "" {
		return "", fmt.Errorf("%q is not a grant%s; the grants are %s", typed, text.Suggest(typed, strings.Split(forms, ", ")), forms)
	}
	if argument == "" {
		return g, nil
	}
	argument, err := normalize(kind, argument, base)
	if err != nil {
		return "", fmt.Errorf("%q is not a grant: %w", typed, err)
	}
	return kind.For(argument), nil
}

func normalize(kind Grant, argument, base string) (string, error) {
	switch kind {
	case Net:
		if prefix, err := netip.ParsePrefix(argument); err == nil {
			return prefix.Masked().String(), nil
		}
		service, ok := egress.Canonical(argument)
		if !ok {
			return "", errors.New("write net:HOST:PORT, or a range such as net:198.18.0.0/15")
		}
		return service, nil
	case Listen:
		if !isPort(argument) {
			return "", errors.New("a port is a number from 1 to 65535")
		}
	case Read, Write:
		path, err := home.Resolve(base, argument)
		return home.RealPath(path), err // The grant is for the place, wherever a link points later.
	default:
		if !validName().MatchString(argument) {
			return "", errors.New("a name has only letters, digits, _, . and -")
		}
	}
	return argument, nil
}

func isPort(s string) bool {
	port, err := strconv.ParseUint(s, 10, 16)
	return err == nil && port > 0 && strconv.FormatUint(port, 10) == s
}

// Meaning says what the grant lets a plugin do.
func (g Grant) Meaning() string {
	_, argument := g.Split()
	return strings.Replace(meanings[g.form()], "%s", argument, 1)
}

// NeedsNaming reports whether only `plugins grant` gives it, and no blanket yes.
func (g Grant) NeedsNaming() bool {
	switch kind, argument := g.Split(); kind {
	case Env, Provider, Google, Host, Read, Write:
		return true
	case Net:
		return argument != "" && egress.NeedsNaming(argument)
	}
	return false
}

// Unasked reports whether a plugin that the owner put in place gets it, if it needs it, with no question.
func (g Grant) Unasked() bool {
	kind, _ := g.Split()
	return (kind == Net || kind == Workspace || kind == Exec) && !g.NeedsNaming()
}

// A Set is grants in order, each once.
type Set []Grant

// NewSet merges lists of grants.
func NewSet(lists ...[]Grant) Set {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func (s Set) String() string {
	names := make([]string, len(s))
	for i, g := range s {
		names[i] = string(g)
	}
	return strings.Join(names, ", ")
}

// Has reports whether the set holds g itself.
func (s Set) Has(g Grant) bool { return slices.Contains(s, g) }

// Where returns the grants that pass a test.
func (s Set) Where(keep func(Grant) bool) Set {
	return slices.DeleteFunc(slices.Clone(s), func(g Grant) bool { return !keep(g) })
}

// Without returns the grants that other lacks.
func (s Set) Without(other Set) Set { return s.Where(func(g Grant) bool { return !other.Has(g) }) }

// Arguments lists what the grants of one kind are for.
func (s Set) Arguments(kind Grant) (arguments []string) {
	for _, g := range s {
		if its, argument := g.Split(); its == kind && argument != "" {
			arguments = append(arguments, argument)
		}
	}
	return arguments
}
