package schema

import (
	"net/mail"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/chela-gateway/chela/internal/text"
)

// A pattern is a JavaScript regular expression, as schemas are written for; Go's own lack look-ahead.
type pattern struct{ *regexp2.Regexp }

func compilePattern(source string) (pattern, error) {
	compiled, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
	if err == nil {
		compiled.MatchTimeout = patternTimeout
	}
	return pattern{compiled}, err
}

func (c *compiler) pattern(source, at string) pattern {
	compiled, err := compilePattern(source)
	if err != nil {
		c.complain(at, "must be a valid regex: %s", text.Shorten(err.Error(), maxProblemBytes))
	}
	return compiled
}

func (p pattern) matches(c *checker, s string) bool {
	if !c.spend(1) {
		return false
	}
	matched, err := p.MatchString(s)
	if err != nil {
		c.steps = -1 // Not knowing is no mismatch, which "not" would accept.
	}
	return matched
}

const (
	pointerSyntax = `(/([^~/]|~[01])*)*`
	clockSpan     = `T(\d+H(\d+M)?(\d+S)?|\d+M(\d+S)?|\d+S)`
	hostLabel     = `[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?`
	versionNumber = `(0|[1-9]\d*)`
	versionLabel  = `(` + versionNumber + `|\d*[a-z-][a-z\d-]*)`
)

var (
	uuid            = text.Pattern(`(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	duration        = text.Pattern(`^P(\d+W|(\d+Y(\d+M)?(\d+D)?|\d+M(\d+D)?|\d+D)(` + clockSpan + `)?|` + clockSpan + `)$`)
	clock           = text.Pattern(`^([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?([zZ]|[+-]([01]\d|2[0-3]):[0-5]\d)$`)
	hostname        = text.Pattern(`(?i)^` + hostLabel + `(\.` + hostLabel + `)*\.?$`)
	pointer         = text.Pattern(`^` + pointerSyntax + `$`)
	relativePointer = text.Pattern(`^` + versionNumber + `(#|` + pointerSyntax + `)$`)
	uriTemplate     = text.Pattern(`^([^{}]|\{[^{}]*\})*$`)
	semver          = text.Pattern(`(?i)^` + versionNumber + `(\.` + versionNumber + `){2}(-` + versionLabel + `(\.` + versionLabel + `)*)?(\+[a-z\d-]+(\.[a-z\d-]+)*)?$`)
)

// formatCalled gives nil for a format that we do not know, which any text then passes.
func formatCalled(name string) func(string) bool {
	switch name {
	case "uuid":
		return uuid().MatchString
	case "duration":
		return duration().MatchString
	case "time":
		return clock().MatchString
	case "json-pointer":
		return pointer().MatchString
	case "relative-json-pointer":
		return relativePointer().MatchString
	case "uri-template":
		return uriTemplate().MatchString
	case "semver":
		return semver().MatchString
	case "date":
		return isDate
	case "date-time":
		return isDateTime
	case "hostname":
		return isHostname
	case "email":
		return isEmail
	case "ipv4", "ipv6":
		return func(s string) bool {
			address, err := netip.ParseAddr(s)
			return err == nil && address.Zone() == "" && address.Is4() == (name == "ipv4")
		}
	case "uri", "iri":
		return func(s string) bool { address, err := url.Parse(s); return err == nil && address.IsAbs() }
	case "uri-reference", "iri-reference":
		return func(s string) bool { _, err := url.Parse(s); return err == nil && !strings.Contains(s, `\`) }
	case "regex":
		return func(s string) bool { _, err := compilePattern(s); return err == nil }
	}
	return nil
}

func isDate(s string) bool {
	_, err := time.Parse(time.DateOnly, s)
	return err == nil
}

func isDateTime(s string) bool {
	date, rest, _ := strings.Cut(strings.ToUpper(s), "T")
	return isDate(date) && clock().MatchString(rest)
}

func isHostname(s string) bool {
	return len(strings.TrimSuffix(s, ".")) <= 253 && hostname().MatchString(s)
}

// isEmail takes a bare address, with no name or comment around it.
func isEmail(s string) bool {
	_, err := mail.ParseAddress(s)
	domain := s[strings.LastIndexByte(s, '@')+1:]
	return err == nil && len(s) <= 254 && s[0] != ' ' && (isHostname(domain) || strings.HasPrefix(domain, "[") && strings.HasSuffix(domain, "]"))
}
