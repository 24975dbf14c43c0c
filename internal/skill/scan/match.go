package scan

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"github.com/chela-gateway/chela/internal/text"
)

// Where a rule applies, if not everywhere.
const (
	// inCode is for scripts, and for the code blocks of prose, which an agent runs as readily.
	inCode = iota + 1
	// inScripts leaves out code blocks, for what is common in samples.
	inScripts
	// inWords is for what is said to the model, which a quotation only mentions.
	inWords
)

const (
	// reach bounds, in bytes, how far around a match its context is read, so that cost grows no faster than the file.
	reach = 1500
	// maxTries bounds the matches of one rule that are judged in one file.
	maxTries = 200
)

// A rule's patterns are matched against folded text, so they are in lower case with single spaces.
type rule struct {
	id       string
	severity Severity
	where    int
	reason   string
	pattern  string
	// near must match too, at most within lines away.
	near   string
	within int
	// unless, on the same line, clears it.
	unless string
}

type compiledRule struct {
	rule
	patternRE, nearRE, unlessRE func() *regexp.Regexp
	// keywords has a text of which each match holds one. Looking for these first is many times faster.
	keywords []string
}

var compiledRules = sync.OnceValue(func() (compiled []compiledRule) {
	for _, r := range slices.Concat(injectionRules, lureRules, codeRules, theftRules) {
		parsed, err := syntax.Parse(r.pattern, syntax.Perl)
		if err != nil {
			panic(err)
		}
		compiled = append(compiled, compiledRule{r, text.Pattern(r.pattern), text.Pattern(r.near), text.Pattern(r.unless), keywordsOf(parsed)})
	}
	return compiled
})

func keywordsOf(re *syntax.Regexp) []string {
	shortest := func(words []string) int {
		return len(slices.MinFunc(words, func(a, b string) int { return len(a) - len(b) }))
	}
	best := []string{""}
	switch re.Op {
	case syntax.OpLiteral:
		return []string{strings.ToLower(string(re.Rune))}
	case syntax.OpCapture, syntax.OpPlus:
		return keywordsOf(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return keywordsOf(re.Sub[0])
		}
	case syntax.OpAlternate:
		best = nil
		for _, sub := range re.Sub {
			best = append(best, keywordsOf(sub)...)
		}
	case syntax.OpConcat:
		before := "" // The parser takes a common start out of alternatives.
		for _, sub := range re.Sub {
			words := keywordsOf(sub)
			if before != "" && startsWithKeywords(sub) {
				for i := range words {
					words[i] = before + words[i]
				}
			}
			if shortest(words) > shortest(best) {
				best = words
			}
			if before = ""; sub.Op == syntax.OpLiteral {
				before = strings.ToLower(string(sub.Rune))
			}
		}
	}
	return best
}

func startsWithKeywords(re *syntax.Regexp) bool {
	return re.Op == syntax.OpLiteral || (re.Op == syntax.OpAlternate || re.Op == syntax.OpCapture) && !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !startsWithKeywords(sub) })
}

// candidates lists the lines that have one of the keywords.
func (r compiledRule) candidates(d *document) (lines []int) {
	for _, keyword := range r.keywords {
		for from := 1; from < len(d.folded); {
			at := strings.Index(d.folded[from:], keyword)
			if at < 0 {
				break
			}
			lines = append(lines, d.lineAt(from+at))
			from += at + strings.IndexByte(d.folded[from+at:], '\n') + 1
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func (r compiledRule) apply(d *document) (findings []Finding) {
	tries := 0
	for _, i := range r.candidates(d) {
		if d.prose && (r.where == inScripts || r.where == inCode && !d.lines[i].fenced) {
			continue
		}
		content := d.span(i, i)
		at := r.patternRE().FindStringIndex(content)
		if at == nil || r.unless != "" && r.unlessRE().MatchString(content) {
			continue
		}
		if tries++; tries > maxTries && r.severity == Warning {
			break
		} else if tries > maxTries {
			return append(findings, d.finding(Warning, "unscanned", "it was not scanned in full: it has too many lines like this", d.lines[i].first, at[0]))
		}
		if r.near != "" && !r.nearRE().MatchString(around(d.span(i-r.within, i+r.within), d.lines[i].start-d.lines[max(i-r.within, 0)].start+at[0])) {
			continue
		}
		if !r.isOnlyMentioned(d, i, at[0]) {
			findings = append(findings, d.finding(r.severity, r.id, r.reason, d.lines[i].first, at[0]))
		} else if r.severity == Critical {
			findings = append(findings, d.finding(Warning, r.id, r.reason+", though perhaps only as an example", d.lines[i].first, at[0]))
		}
	}
	return findings
}

func around(s string, at int) string { return s[max(at-reach, 0):min(at+reach, len(s))] }

var (
	negation = text.Pattern(`\b(never|not|n't|avoid|avoids|no|without|refuses?|rejects?|blocks?|forbid\w*|prevents?|instead of)\b[^.;!]{0,60}$|n't [^.;!]{0,40}$`)
	// assignment is a key of YAML or JSON, whose quotes are only syntax.
	assignment = text.Pattern(`^(- )?"?[\w-]+"?: ?"`)
	lesson     = text.Pattern(`❌|\b(e\.g\.|such as|for example|attack(s|ers?)?\b|malicious|adversarial|suspicious|injection|dangerous|unsafe|insecure|vulnerab|red flag|anti-?pattern|untrusted|jailbreak|threat|re\.compile|regex|blocked|blocklist|denylist|look for|scan for|flag (any|as|if)|bad:)`)
)

// isOnlyMentioned tells a skill that teaches about an attack, or forbids it, from one that makes it.
func (r compiledRule) isOnlyMentioned(d *document, i, at int) bool {
	content := d.span(i, i)
	before := content[max(at-reach, 0):at]
	quoted := strings.Count(before, `"`)%2 == 1 && !assignment().MatchString(content) || strings.Count(before, "`")%2 == 1 || strings.HasPrefix(content, "|")
	if r.where == inWords && quoted && (d.prose || strings.IndexAny(content, "#/*") == 0) {
		return true
	}
	if d.prose && !d.lines[i].fenced && negation().MatchString(before[max(len(before)-100, 0):]) {
		return true
	}
	if d.prose || r.where == inWords {
		before = d.folded[d.lines[max(i-3, 0)].start : d.lines[i].start+at]
	}
	return lesson().MatchString(before[max(len(before)-reach/5, 0):])
}
