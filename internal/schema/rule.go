package schema

import (
	"encoding/json"
	"slices"
)

// A rule is one schema object, or true or false. Its fields are nil where it has no such keyword.
type rule struct {
	// place is its JSON pointer.
	place    string
	fallback json.RawMessage

	// tests are the keywords that need no other rule.
	tests      []test
	refusesAll bool

	// allOf also has what $ref leads to.
	allOf, anyOf, oneOf           []*rule
	not, premise, then, otherwise *rule

	dependents                                                 []dependent
	properties                                                 map[string]*rule
	patternProperties                                          []patternRule
	additionalProperties, propertyNames, unevaluatedProperties *rule

	prefixItems                       []*rule
	items, contains, unevaluatedItems *rule
	minContains, maxContains          int
}

// A test reports whether a value passes, and tells the checker if it does not.
type test func(c *checker, value any) bool

type patternRule struct {
	pattern pattern
	rule    *rule
}

// A dependent applies to an object that has its key.
type dependent struct {
	key  string
	rule *rule
}

func (r *rule) item(i int) *rule {
	if i < len(r.prefixItems) {
		return r.prefixItems[i]
	}
	return r.items
}

// inPlace lists the rules that apply to the same value as r does.
func (r *rule) inPlace() []*rule {
	rules := slices.Concat([]*rule{r.not, r.premise, r.then, r.otherwise}, r.allOf, r.anyOf, r.oneOf)
	for _, d := range r.dependents {
		rules = append(rules, d.rule)
	}
	return slices.DeleteFunc(rules, func(r *rule) bool { return r == nil })
}
