package schema

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/text"
)

// A checker is one walk over a value. Once its steps are below zero, nothing that it finds counts.
type checker struct {
	tracks   bool
	steps    int
	deadline time.Time

	// quiet is for a question whose answer is all that matters.
	quiet    bool
	path     []string
	problems []string
}

// evaluated has the keys, or the positions, that rules have looked at. It is nil if no one asks.
type evaluated map[string]bool

func (e evaluated) add(key string) {
	if e != nil {
		e[key] = true
	}
}

func newChecker(s *Schema, name string, valueBytes int, quiet bool) *checker {
	return &checker{tracks: s.tracks, steps: stepsFor(valueBytes), deadline: time.Now().Add(checkTimeout), quiet: quiet, path: []string{name}}
}

func (c *checker) spend(steps int) bool {
	if c.steps -= steps; c.steps >= 0 && time.Until(c.deadline) < 0 {
		c.steps = -1
	}
	return c.steps >= 0
}

func (c *checker) silent() bool { return c.quiet || len(c.problems) >= maxCollected || c.steps < 0 }

// fail notes a problem with the value at hand, and returns false.
func (c *checker) fail(format string, args ...any) bool {
	if !c.silent() {
		c.problems = append(c.problems, strings.Join(c.path, ".")+text.Shorten(fmt.Sprintf(format, args...), maxProblemBytes))
	}
	return false
}

// asks checks without blaming.
func (c *checker) asks(r *rule, value any, seen evaluated) bool {
	was := c.quiet
	c.quiet = true
	defer func() { c.quiet = was }()
	return c.check(r, value, seen)
}

// check adds to outer what a rule that passed has evaluated. A nil rule passes.
func (c *checker) check(r *rule, value any, outer evaluated) bool {
	if r == nil || !c.spend(1) {
		return r == nil
	}
	passed := true
	for _, try := range r.tests {
		passed = try(c, value) && passed
	}
	if !passed && c.silent() {
		return false
	}
	var seen evaluated
	if c.tracks {
		seen = evaluated{}
	}
	passed = c.checkChoices(r, value, seen) && passed
	switch value := value.(type) {
	case map[string]any:
		passed = c.spend(len(value)+len(r.dependents)) && c.checkObject(r, value, seen) && passed
	case []any:
		passed = c.spend(len(value)) && c.checkList(r, value, seen) && passed
	}
	if passed && outer != nil {
		maps.Copy(outer, seen)
	}
	return passed
}

func (c *checker) checkChoices(r *rule, value any, seen evaluated) bool {
	passed := true
	for _, each := range r.allOf {
		passed = c.check(each, value, seen) && passed
	}
	if r.anyOf != nil {
		passed = c.countFits(r.anyOf, value, seen, 1) > 0 && passed
	}
	if r.oneOf != nil {
		fits := c.countFits(r.oneOf, value, seen, 2)
		passed = (fits == 1 || fits > 1 && c.fail(": it fits more than one of the choices in oneOf")) && passed
	}
	if r.not != nil && c.asks(r.not, value, nil) {
		passed = c.fail(`: it fits what "not" rules out`)
	}
	if r.premise == nil {
		return passed
	}
	if c.asks(r.premise, value, seen) {
		return c.check(r.then, value, seen) && passed
	}
	return c.check(r.otherwise, value, seen) && passed
}

// countFits counts no further than enough, and keeps the choices' problems only if none fits.
func (c *checker) countFits(choices []*rule, value any, seen evaluated, enough int) (fits int) {
	before := len(c.problems)
	for i := 0; i < len(choices) && (fits < enough || c.tracks); i++ {
		if c.check(choices[i], value, seen) {
			fits++
		}
	}
	if fits > 0 {
		c.problems = c.problems[:before]
	}
	return fits
}

func (c *checker) checkMember(r *rule, key string, member any, seen evaluated) bool {
	if r == nil {
		return true
	}
	seen.add(key)
	c.path = append(c.path, text.Shorten(key, 100))
	defer func() { c.path = c.path[:len(c.path)-1] }()
	return c.check(r, member, nil)
}

// checkStranger is for a key that no rule has named.
func (c *checker) checkStranger(r *rule, key string, member any, seen evaluated) bool {
	if r != nil && r.refusesAll {
		seen.add(key)
		return c.fail(".%s is not a known key", text.Shorten(key, 100))
	}
	return c.checkMember(r, key, member, seen)
}

func (c *checker) checkObject(r *rule, object map[string]any, seen evaluated) bool {
	passed := true
	for _, d := range r.dependents {
		if _, there := object[d.key]; there {
			passed = c.check(d.rule, object, seen) && passed
		}
	}
	for key, member := range object {
		property, named := r.properties[key]
		passed = c.checkMember(property, key, member, seen) && passed
		for _, p := range r.patternProperties {
			if p.pattern.matches(c, key) {
				passed, named = c.checkMember(p.rule, key, member, seen) && passed, true
			}
		}
		if !named {
			passed = c.checkStranger(r.additionalProperties, key, member, seen) && passed
		}
		if !seen[key] {
			passed = c.checkStranger(r.unevaluatedProperties, key, member, seen) && passed
		}
		if r.propertyNames != nil && !c.asks(r.propertyNames, key, nil) {
			passed = c.fail(".%s is not a valid name for a key", text.Shorten(key, 100))
		}
		if !passed && c.silent() {
			break
		}
	}
	return passed
}

func (c *checker) checkList(r *rule, list []any, seen evaluated) bool {
	if r.prefixItems == nil && cmp.Or(r.items, r.contains, r.unevaluatedItems) == nil {
		return true
	}
	passed, contained := true, 0
	for i, item := range list {
		key := strconv.Itoa(i)
		passed = c.checkMember(r.item(i), key, item, seen) && passed
		if r.contains != nil && c.asks(r.contains, item, nil) {
			contained++
			seen.add(key)
		}
		if !seen[key] {
			passed = c.checkMember(r.unevaluatedItems, key, item, seen) && passed
		}
		if !passed && c.silent() {
			return false
		}
	}
	switch {
	case r.contains != nil && contained < r.minContains:
		return c.fail(`: at least %d of its items must fit "contains", and %d do`, r.minContains, contained)
	case r.contains != nil && contained > r.maxContains:
		return c.fail(`: at most %d of its items may fit "contains", and %d do`, r.maxContains, contained)
	}
	return passed
}
